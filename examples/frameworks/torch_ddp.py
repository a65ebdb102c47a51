"""PyTorch's DistributedDataParallel, with autocast and a fitted preprocessor."""

from pathlib import Path

import fashion_data
import torch
import tunectl
from torch import nn

config = tunectl.config()
torch.distributed.init_process_group("gloo")
images, labels = map(torch.from_numpy, fashion_data.load(config["images"]))
scale = tunectl.preprocessor(lambda: {"mean": images.mean(), "deviation": images.std()})
images = (images - scale["mean"]) / scale["deviation"]

layers = nn.Sequential(nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))
optimizer = torch.optim.SGD(layers.parameters(), lr=config["lr"], momentum=0.9)
if restored := tunectl.checkpoint():
    state = torch.load(restored / "state.pt")
    layers.load_state_dict(state["layers"])
    optimizer.load_state_dict(state["optimizer"])
    # PBT may have changed it.
    optimizer.param_groups[0]["lr"] = config["lr"]
model = nn.parallel.DistributedDataParallel(layers)


def save(folder: Path) -> None:
    if tunectl.rank() == 0:
        state = {"layers": layers.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save(state, folder / "state.pt")


training_images = len(images) * 5 // 6
while True:
    for batch in tunectl.shard(training_images, 64, epoch=tunectl.iteration()):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        hits = layers(images[training_images:]).argmax(1) == labels[training_images:]
    tunectl.report({"train_loss": loss, "val_accuracy": hits.float().mean()}, save=save)
