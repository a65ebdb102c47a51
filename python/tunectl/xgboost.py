"""Tunes an XGBoost model: `xgboost.train(..., callbacks=[tunectl.xgboost.Callback()])`."""

from __future__ import annotations

from typing import Any

import xgboost

from . import _callbacks

__all__ = ["Callback"]

_FILE = "model.ubj"
# XGBoost's callbacks that keep something from round to round.
_STATEFUL = (xgboost.callback.EarlyStopping, xgboost.callback.LearningRateScheduler)


class Callback(xgboost.callback.TrainingCallback):  # type: ignore[misc]
    """Reports `DATA-METRIC` after each round, saves `model.ubj` when asked, and resumes.

    The number of rounds counts from the trial's beginning. Under `xgboost.cv` it reports the
    folds' means, and cannot save.
    """

    def before_training(self, model: Any) -> Any:
        # It keeps nothing on itself, as scikit-learn copies and pickles an estimator's callbacks.
        container = _callbacks.callers_variables(
            lambda names: isinstance(names.get("self"), xgboost.callback.CallbackContainer)
        )["self"]
        # First, since a callback that ends the training hides that round from those after it.
        container.callbacks = [_Rounds(model, container), *container.callbacks]
        return model


class _Rounds(xgboost.callback.TrainingCallback):  # type: ignore[misc]
    """Does a Callback's work for one training."""

    def __init__(self, model: Any, container: Any) -> None:
        super().__init__()
        self._container = container
        self._training = _callbacks.Training(
            None if container.is_cv else lambda folder: model.save_model(folder / _FILE)
        )
        self._training.state = {"history": container.history, "base": model.num_boosted_rounds()}
        self._is_loaded = True
        if self._training.restored is not None:
            self._count_from(self._training.restored, model)

    def _count_from(self, restored: dict[str, Any], model: Any) -> None:
        """Has every callback see the rounds' numbers as if the training had never stopped."""
        if restored["base"] != model.num_boosted_rounds():
            raise RuntimeError(
                "tunectl's Callback loads the checkpoint itself: do not pass it as xgb_model"
            )
        self._is_loaded = False
        self._total = _callbacks.callers_variables(
            lambda names: "num_boost_round" in names and "cb_container" in names
        )["num_boost_round"]
        done = self._training.state["rounds"] = restored["rounds"]
        before, after = self._container.before_iteration, self._container.after_iteration
        self._container.before_iteration = lambda booster, epoch, *rest: (
            self._load(booster, restored)
            or done + epoch >= self._total
            or before(booster, done + epoch, *rest)
        )
        self._container.after_iteration = lambda booster, epoch, *rest: after(
            booster, done + epoch, *rest
        )

    def _load(self, model: Any, restored: dict[str, Any]) -> bool:
        """Acts once, after all callbacks have seen the new model. True if training had ended."""
        if self._is_loaded:
            return False
        self._is_loaded = True
        assert self._training.checkpoint is not None
        # A model's file holds the objective's parameters, which may have been mutated.
        parameters = model.save_config()
        model.load_model(self._training.checkpoint / _FILE)
        model.load_config(parameters)
        history = restored["history"]
        self._container.history.update(history)
        stateful = [other for other in self._container.callbacks if isinstance(other, _STATEFUL)]
        for epoch in range(restored["rounds"]):
            scores = {
                data: {metric: [values[epoch]] for metric, values in metrics.items()}
                for data, metrics in history.items()
            }
            if any(other.after_iteration(model, epoch, scores) for other in stateful):
                return True
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self._training.state["rounds"] = epoch + 1
        self._training.report(
            {
                f"{data}-{metric}": values[-1][0] if self._container.is_cv else values[-1]
                for data, metrics in evals_log.items()
                for metric, values in metrics.items()
            }
        )
        return False

    def after_training(self, model: Any) -> Any:
        self._training.keep_offering()
        return model
