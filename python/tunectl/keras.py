"""Tunes a Keras model: `model.fit(..., callbacks=[tunectl.keras.Callback()])`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import keras

from . import _callbacks

__all__ = ["Callback"]

_FILE = "model.weights.h5"
# The callbacks that write, and the attribute that says where.
_OUTPUTS = {
    keras.callbacks.ModelCheckpoint: "filepath",
    keras.callbacks.CSVLogger: "filename",
    keras.callbacks.TensorBoard: "log_dir",
}
# The callbacks that watch a metric, and what they remember from epoch to epoch.
_WATCHERS = (keras.callbacks.EarlyStopping, keras.callbacks.ReduceLROnPlateau)
_MEMORY = ("best", "best_epoch", "best_weights", "cooldown_counter", "wait")


class Callback(keras.callbacks.Callback):  # type: ignore[misc]
    """Reports the logs after each epoch, saves `model.weights.h5` when asked, and resumes.

    The `epochs` of `fit` count from the trial's beginning. With `redirect_output`, the files of
    Keras's own callbacks go into the trial's folder.
    """

    def __init__(self, *, redirect_output: bool = True) -> None:
        super().__init__()
        self._redirects = redirect_output

    def set_model(self, model: Any) -> None:
        """Keras calls this before any callback writes, and again for each validation."""
        super().set_model(model)
        callers = _callbacks.callers_variables(
            lambda names: isinstance(names.get("self"), keras.callbacks.CallbackList)
        )
        others = callers["self"]
        # Last, so that a checkpoint holds what the others do at the end of its epoch.
        others.callbacks = [*(other for other in others.callbacks if other is not self), self]
        if any(isinstance(other, keras.callbacks.BackupAndRestore) for other in others.callbacks):
            raise ValueError(
                "BackupAndRestore would load another trial's weights: leave it out, as tunectl's "
                "Callback does its work"
            )
        self._watchers = [other for other in others.callbacks if isinstance(other, _WATCHERS)]
        for other in others.callbacks if self._redirects else []:
            _redirect_output(other, model)

    def on_train_begin(self, logs: Any = None) -> None:
        training = self._training = _callbacks.Training(self._save)
        training.state["learning_rate"] = self._learning_rate()
        self._resume_at: int | None = None
        if training.checkpoint is None or training.restored is None:
            return
        model, restored = self.model, training.restored
        if not model.built:
            model.build_from_config(restored["build_config"])
        # Keras skips the state of an optimiser that is not built.
        if model.optimizer is not None and not getattr(model.optimizer, "built", False):
            model.optimizer.build(model.trainable_variables)
        model.load_weights(training.checkpoint / _FILE)
        old, new = restored["learning_rate"], training.state["learning_rate"]
        if old != new and None not in (old, new):
            rate = _callbacks.carry_over(old, self._learning_rate(), new)
            model.optimizer.learning_rate.assign(rate)
        for watcher, memory in zip(self._watchers, restored["watchers"]):
            vars(watcher).update(memory)
        self._resume_at = self.params["epochs"] if restored["stopped"] else restored["epochs"]
        # As Keras's own BackupAndRestore does.
        model._initial_epoch = self._resume_at

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        expected, self._resume_at = self._resume_at, None
        if expected not in (None, epoch):
            raise RuntimeError(
                f"the trial's checkpoint has {expected} epochs, but fit starts at epoch {epoch}: "
                "pass it initial_epoch=tunectl.iteration()"
            )

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._training.state.update(
            epochs=epoch + 1,
            stopped=self.model.stop_training,
            watchers=[
                {name: value for name, value in vars(watcher).items() if name in _MEMORY}
                for watcher in self._watchers
            ],
        )
        self._training.report(logs or {})

    def on_train_end(self, logs: Any = None) -> None:
        self.model._initial_epoch = None
        self._training.keep_offering()

    def _learning_rate(self) -> float | None:
        """None for a schedule, which no checkpoint overwrites. Nor does one the other settings."""
        rate = getattr(self.model.optimizer, "learning_rate", None)
        return float(rate.numpy()) if hasattr(rate, "assign") else None  # type: ignore[union-attr]

    def _save(self, folder: Path) -> None:
        self._training.state["build_config"] = self.model.get_build_config()
        self.model.save_weights(folder / _FILE)


def _redirect_output(callback: Any, model: Any) -> None:
    for kind, attribute in _OUTPUTS.items():
        if isinstance(callback, kind):
            path = getattr(callback, attribute)
            if moved := _callbacks.own_folder(path, f"keras/{Path(path).name}"):
                Path(moved).parent.mkdir(exist_ok=True)
                setattr(callback, attribute, moved)
                # TensorBoard opens its files here.
                callback.set_model(model)
