"""Horovod with PyTorch, and with neither horovodrun nor mpirun."""

from pathlib import Path

import fashion_data
import horovod.torch as hvd
import torch
import tunectl
from torch import nn

config = tunectl.config()
hvd.init()
images, labels = map(torch.from_numpy, fashion_data.load(config["images"]))

model = nn.Sequential(nn.Linear(784, 64), nn.ReLU(), nn.Linear(64, 10))
if restored := tunectl.checkpoint():
    model.load_state_dict(torch.load(restored / "model.pt"))
hvd.broadcast_parameters(model.state_dict(), root_rank=0)
optimizer = hvd.DistributedOptimizer(
    torch.optim.SGD(model.parameters(), lr=config["lr"]), model.named_parameters()
)


def save(folder: Path) -> None:
    if hvd.rank() == 0:
        torch.save(model.state_dict(), folder / "model.pt")


training_images = len(images) * 5 // 6
while True:
    for batch in tunectl.shard(training_images, 64, epoch=tunectl.iteration()):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        hits = model(images[training_images:]).argmax(1) == labels[training_images:]
    place = {"rank": hvd.rank(), "size": hvd.size(), "local_size": hvd.local_size()}
    tunectl.report({"val_accuracy": hits.float().mean(), "horovod": place}, save=save)
