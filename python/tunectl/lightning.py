"""Tunes a PyTorch Lightning model: `Trainer(callbacks=[tunectl.lightning.Callback()])`."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
from pathlib import Path
from typing import Any

import fsspec

from . import _callbacks

__all__ = ["Callback"]

_FILE = "model.ckpt"
# Lightning comes under two names, and a Trainer takes only callbacks of its own name's class.
_PACKAGES = [
    importlib.import_module(name)
    for name in ("lightning.pytorch", "pytorch_lightning")
    if importlib.util.find_spec(name.partition(".")[0])
] or [importlib.import_module("lightning.pytorch")]
_FILE_LOGGERS = tuple(
    kind
    for package in _PACKAGES
    for kind in (package.loggers.CSVLogger, package.loggers.TensorBoardLogger)
)
_CHECKPOINTERS = tuple(package.callbacks.ModelCheckpoint for package in _PACKAGES)


class Callback(*(package.Callback for package in _PACKAGES)):  # type: ignore[misc]
    """Reports what the model logs after each epoch, saves `model.ckpt` when asked, and resumes.

    A validation in the middle of an epoch is a result too. With `redirect_output`, Lightning's own
    logs and checkpoints go into the trial's folder.
    """

    def __init__(self, *, redirect_output: bool = True) -> None:
        self._redirects = redirect_output
        self._training: _callbacks.Training | None = None
        self._reported: dict[str, Any] = {}

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if self._redirects:
            _redirect_output(trainer)

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        _callbacks.refuse_several_processes(trainer.world_size)
        training = _callbacks.Training(lambda folder: trainer.save_checkpoint(folder / _FILE))
        training.state["settings"] = _callbacks.torch_settings(*_optimization(trainer))
        if training.checkpoint is not None:
            _load(trainer, training.checkpoint / _FILE)
        self._training = training

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        # Lightning's learning rate finder trains with no on_fit_start.
        training = self._training
        if training is None:
            return
        if training.restored is not None:
            old, new = training.restored["settings"], training.state["settings"]
            _callbacks.carry_torch_settings(*_optimization(trainer), old, new)
            trainer.should_stop = training.restored["stopped"]
        # The hook on_train_epoch_end comes before the model's own, early stopping's and the step
        # of a plateau scheduler, so a checkpoint there would lack all three.
        _callbacks.follow_with(trainer.fit_loop, "on_advance_end", lambda: self._report(trainer))

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        in_fit = self._training is not None and not trainer.sanity_checking
        is_last = trainer.is_last_batch or trainer.global_step == trainer.max_steps
        if in_fit and not is_last and not trainer.should_stop:
            self._report(trainer)

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        vars(trainer.fit_loop).pop("on_advance_end", None)
        if self._training is not None:
            self._training.keep_offering()
        self._training = None

    def _report(self, trainer: Any) -> None:
        assert self._training is not None
        self._training.state["stopped"] = trainer.should_stop
        # Lightning keeps each value until it is logged again, even with no validation since.
        earlier, self._reported = self._reported, dict(trainer.callback_metrics)
        self._training.report(
            {key: value for key, value in self._reported.items() if value is not earlier.get(key)}
        )


def _optimization(trainer: Any) -> tuple[list[Any], list[Any]]:
    return trainer.optimizers, [config.scheduler for config in trainer.lr_scheduler_configs]


def _load(trainer: Any, path: Path) -> None:
    """As `fit(ckpt_path=path)`. Lightning goes on to restore the loops and the optimisers."""
    restore = trainer._checkpoint_connector._restore_modules_and_callbacks
    # From 2.6, it would refuse hyperparameters of the user's own classes.
    is_wary = "weights_only" in inspect.signature(restore).parameters
    restore(str(path), **({"weights_only": False} if is_wary else {}))


def _redirect_output(trainer: Any) -> None:
    if folder := _callbacks.own_folder(trainer.default_root_dir, "lightning"):
        trainer._default_root_dir = folder
    for logger in trainer.loggers:
        if isinstance(logger, _FILE_LOGGERS) and (
            folder := _callbacks.own_folder(logger.save_dir, "lightning")
        ):
            # Lightning opens each logger before it calls any callback.
            if hasattr(logger.experiment, "close"):
                logger.experiment.close()
            logger._root_dir = logger._save_dir = folder
            logger._fs = fsspec.filesystem("file")
            logger._experiment = logger._version = None
    for callback in trainer.callbacks:
        if isinstance(callback, _CHECKPOINTERS):
            name = f"lightning/{Path(callback.dirpath or 'checkpoints').name}"
            callback.dirpath = _callbacks.own_folder(callback.dirpath, name) or callback.dirpath
