"""Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), from the experiment's file `data`."""

import gzip
from typing import Any

import numpy as np
import tunectl


def load(count: int) -> tuple[Any, Any]:
    """The first `count` images, each as 784 numbers, and their labels."""

    def read(name: str, header: int, size: int) -> Any:
        with gzip.open(tunectl.file("data") / name) as source:
            return np.frombuffer(source.read(header + size), np.uint8, offset=header)

    images = read("train-images-idx3-ubyte.gz", 16, count * 784).reshape(count, 784)
    labels = read("train-labels-idx1-ubyte.gz", 8, count)
    return images.astype(np.float32) / 255, labels.astype(np.int64)
