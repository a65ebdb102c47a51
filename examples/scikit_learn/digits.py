"""Tunes a neural network on the handwritten digits that come with scikit-learn: python3 digits.py

Interrupt it and run it again, and it goes on where it stood.
"""

import pickle
from pathlib import Path
from typing import Any

import tunectl
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

# `train` captures these, so they are loaded once and go to the trials with it.
images, labels = load_digits(return_X_y=True)
x, x_test, y, y_test = train_test_split(images / 16, labels, test_size=0.2, random_state=0)
x_train, x_valid, y_train, y_valid = train_test_split(x, y, test_size=0.25, random_state=0)


def load(checkpoint: Path) -> Any:
    return pickle.loads((checkpoint / "model.pickle").read_bytes())


def train(config: dict[str, Any]) -> None:
    checkpoint = tunectl.checkpoint()
    model = load(checkpoint) if checkpoint else MLPClassifier(**config, random_state=tunectl.seed())

    def save(folder: Path) -> None:
        (folder / "model.pickle").write_bytes(pickle.dumps(model))

    for _ in range(tunectl.iteration(), 16):
        model.partial_fit(x_train, y_train, classes=range(10))
        tunectl.report({"accuracy": model.score(x_valid, y_valid)}, save=save)


analysis = tunectl.tune(
    train,
    name="digits",
    config={
        "learning_rate_init": tunectl.loguniform(1e-4, 1e-1),
        "alpha": tunectl.loguniform(1e-6, 1),
        "hidden_layer_sizes": tunectl.ordinal([16, 32, 64, 128]),
        "activation": tunectl.choice(["relu", "tanh"]),
    },
    metric="accuracy",
    mode="max",
    num_samples=24,
    scheduler="asha",
)
best = analysis.best()
assert best.checkpoint is not None
print("best config:", best.config)
print("test accuracy:", load(Path(best.checkpoint)).score(x_test, y_test))
