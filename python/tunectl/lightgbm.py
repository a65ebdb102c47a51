"""Tunes a LightGBM model.

lightgbm.train(..., callbacks=[tunectl.lightgbm.Callback()],
               init_model=tunectl.lightgbm.checkpoint())
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import lightgbm
from lightgbm import callback as builtin

from . import _callbacks, _client

__all__ = ["Callback", "checkpoint"]

_FILE = "model.txt"
# LightGBM's callbacks that keep something from round to round.
_STATEFUL = (builtin._EarlyStoppingCallback, builtin._RecordEvaluationCallback)


def checkpoint() -> str | None:
    """The model to pass as `init_model`, if the trial is restored."""
    folder = _client.checkpoint()
    return None if folder is None else str(folder / _FILE)


class Callback:
    """Reports `DATA-METRIC` after each round, and saves `model.txt` when asked.

    LightGBM builds its booster before it calls any callback, so a restored trial needs
    `init_model=checkpoint()`, and fails without it. The number of rounds counts from the trial's
    beginning. Under `lightgbm.cv` it reports the folds' means, and cannot save.
    """

    # LightGBM reads these two. A callback that ends the training hides that round from later ones.
    order = -math.inf
    before_iteration = True

    def __call__(self, env: Any) -> None:
        # It keeps nothing on itself, as scikit-learn copies and pickles an estimator's arguments.
        if env.iteration == env.begin_iteration:
            names = _callbacks.callers_variables(lambda names: "callbacks_after_iter" in names)
            _Rounds(env, names["callbacks_before_iter"], names["callbacks_after_iter"])


class _Rounds:
    """Does a Callback's work for one training, from within the loop's own lists of callbacks."""

    def __init__(self, env: Any, before: list[Any], after: list[Any]) -> None:
        self._model = env.model
        can_save = isinstance(env.model, lightgbm.Booster)
        self._training = _callbacks.Training(self._save if can_save else None)
        restored = self._training.restored
        self._history: list[Any] = [] if restored is None else restored["history"]
        self._first: int = env.begin_iteration if restored is None else restored["first"]
        self._total: int = env.end_iteration - env.begin_iteration
        self._training.state = {"history": self._history, "first": self._first}
        self._unreplayed: list[Any] = []
        if restored is not None:
            if env.begin_iteration != restored["trees"]:
                raise RuntimeError(
                    "this trial is restored, but LightGBM has not loaded its checkpoint: pass "
                    "init_model=tunectl.lightgbm.checkpoint() to train or fit"
                )
            self._offset = self._first + len(self._history) - env.begin_iteration
            self._unreplayed = [other for other in after if isinstance(other, _STATEFUL)]
            # Only those that are replayed can do without the call in which they set themselves up.
            before[:] = [
                self._renumbered(other)
                if isinstance(other, builtin._ResetParameterCallback)
                else other
                for other in before
            ]
            after[:] = [
                self._renumbered(other) if other in self._unreplayed else other for other in after
            ]
            after.append(self._end_at_total)
        after.insert(0, self._report)

    def _at(self, env: Any, iteration: int, **changes: Any) -> Any:
        """`env` at that round of a training that has never stopped."""
        span = {"begin_iteration": self._first, "end_iteration": self._first + self._total}
        return dataclasses.replace(env, iteration=iteration, **span, **changes)

    def _renumbered(self, callback: Any) -> Callable[[Any], Any]:
        last = self._first + self._total - 1
        return lambda env: callback(self._at(env, min(env.iteration + self._offset, last)))

    def _report(self, env: Any) -> None:
        # Not before the round, where LightGBM would not catch the exception that ends a training.
        stateful, self._unreplayed = self._unreplayed, []
        for index, scores in enumerate(self._history if stateful else []):
            for callback in stateful:
                callback(self._at(env, self._first + index, evaluation_result_list=scores))
        self._end_at_total(env)
        scores = env.evaluation_result_list
        self._history.append(scores)
        self._training.report({f"{score[0]}-{score[1]}": score[2] for score in scores})
        self._training.keep_offering()

    def _end_at_total(self, env: Any) -> None:
        if len(self._history) >= self._total:
            last = self._first + len(self._history) - 1
            raise builtin.EarlyStopException(last, self._history[-1])

    def _save(self, folder: Any) -> None:
        self._model.save_model(folder / _FILE, num_iteration=-1)
        self._training.state["trees"] = self._model.current_iteration()
