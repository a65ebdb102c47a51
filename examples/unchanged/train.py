"""A program that knows nothing of tunectl, and only prints its progress."""

import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
lr = parser.parse_args().lr
x = 0.0
for epoch in range(10):
    x -= lr * 2 * (x - 3)
    print(f"epoch {epoch}: val_loss={(x - 3) ** 2:.6g}")
