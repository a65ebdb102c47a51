"""A clone's optimiser goes on as if it had had the mutated settings from the start."""

import pickle

import torch
from torch.optim import lr_scheduler as kinds
from tunectl import _callbacks

SCHEDULES = {
    "none": lambda optimizer, lr: None,
    "step": lambda optimizer, lr: kinds.StepLR(optimizer, 2, 0.5),
    "milestones": lambda optimizer, lr: kinds.MultiStepLR(optimizer, [2, 6]),
    "warm-up": lambda optimizer, lr: kinds.LambdaLR(optimizer, lambda step: min(step / 6, 1)),
    "cosine": lambda optimizer, lr: kinds.CosineAnnealingLR(optimizer, 10),
    "restarts": lambda optimizer, lr: kinds.CosineAnnealingWarmRestarts(optimizer, 3, 2),
    "one cycle": lambda optimizer, lr: kinds.OneCycleLR(optimizer, lr, 10),
    "cyclic": lambda optimizer, lr: kinds.CyclicLR(optimizer, lr / 10, lr, 3),
    "plateau": lambda optimizer, lr: kinds.ReduceLROnPlateau(optimizer, patience=1),
    "sequence": lambda optimizer, lr: kinds.SequentialLR(
        optimizer, [kinds.LinearLR(optimizer), kinds.CosineAnnealingLR(optimizer, 9)], [6]
    ),
}


def build(schedule, lr, decay, beta):
    weights = [{"params": [torch.zeros(1)]}, {"params": [torch.zeros(1)], "lr": lr / 2}]
    optimizer = torch.optim.AdamW(weights, lr, (0.9, beta), weight_decay=decay)
    schedulers = [scheduler] if (scheduler := schedule(optimizer, lr)) else []
    return optimizer, schedulers, _callbacks.torch_settings([optimizer], schedulers)


def advance(optimizer, schedulers, steps):
    seen = []
    for _ in range(steps):
        for group in optimizer.param_groups:
            seen += [float(group["lr"]), group["weight_decay"], *group["betas"]]
        optimizer.step()
        for scheduler in schedulers:
            scheduler.step(*[1.0] * isinstance(scheduler, kinds.ReduceLROnPlateau))
    return torch.tensor(seen, dtype=torch.float64)


for name, schedule in SCHEDULES.items():
    for number in [float, torch.tensor] if name in ("none", "step") else [float]:
        optimizer, schedulers, old = build(schedule, number(0.1), 0, 0.99)
        advance(optimizer, schedulers, 4)
        saved = pickle.dumps([old, *(part.state_dict() for part in [optimizer, *schedulers])])

        optimizer, schedulers, new = build(schedule, number(0.3), 0.01, 0.95)
        old, *states = pickle.loads(saved)
        for part, state in zip([optimizer, *schedulers], states):
            part.load_state_dict(state)
        _callbacks.carry_torch_settings([optimizer], schedulers, old, new)
        got = advance(optimizer, schedulers, 5)

        optimizer, schedulers, _ = build(schedule, number(0.3), 0.01, 0.95)
        advance(optimizer, schedulers, 4)
        wanted = advance(optimizer, schedulers, 5)
        assert torch.allclose(got, wanted), (name, got, wanted)
