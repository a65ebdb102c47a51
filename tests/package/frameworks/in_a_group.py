"""Each rank reports what its framework takes the group to be."""

import sys

import torch
import tunectl

if sys.argv[1] == "accelerate":
    from accelerate import Accelerator

    accelerator = Accelerator()
    rank = accelerator.process_index
    total = accelerator.reduce(torch.tensor(rank + 1.0), "sum")
else:
    from lightning.fabric import Fabric

    fabric = Fabric(accelerator="cpu", strategy="ddp", devices=2)
    fabric.launch()
    rank = fabric.global_rank
    total = fabric.all_reduce(torch.tensor(rank + 1.0), reduce_op="sum")
tunectl.report({"rank": rank, "total": total.item()})
torch.distributed.destroy_process_group()
