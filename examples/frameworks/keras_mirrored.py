"""Keras 2 with MultiWorkerMirroredStrategy, which finds the ranks in TF_CONFIG."""

from pathlib import Path

import fashion_data
import numpy as np
import tensorflow as tf
import tunectl

config = tunectl.config()
strategy = tf.distribute.MultiWorkerMirroredStrategy()
images, labels = fashion_data.load(config["images"])
data = tf.data.Dataset.from_tensor_slices((images, labels))

with strategy.scope():
    model = tf.keras.Sequential(
        [tf.keras.Input([784]), tf.keras.layers.Dense(64, "relu"), tf.keras.layers.Dense(10)]
    )
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(tf.keras.optimizers.SGD(config["lr"]), loss, ["accuracy"])
if restored := tunectl.checkpoint():
    model.set_weights(list(np.load(restored / "weights.npz").values()))


def save(folder: Path) -> None:
    if tunectl.rank() == 0:
        np.savez(folder / "weights.npz", *model.get_weights())


def report(epoch: int, logs: dict[str, float]) -> None:
    tunectl.report({**logs, "replicas": strategy.num_replicas_in_sync}, save=save)


model.fit(
    data.batch(64 * tunectl.world_size()),
    initial_epoch=tunectl.iteration(),
    epochs=100,
    callbacks=[tf.keras.callbacks.LambdaCallback(on_epoch_end=report)],
    verbose=0,
)
