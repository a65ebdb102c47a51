"""What the frameworks' callbacks share. It imports no framework."""

from __future__ import annotations

import copy
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _client

_STATE_FILE = "tunectl_callback.pickle"

# The trial, as the client holds it, for which a callback has reported in this process.
_reported_for: object = None


class Training:
    """One call of a framework's training loop: what it starts from, and its reports.

    `restored` is the `state` that was saved with `checkpoint`. Both are None at a trial's start.
    """

    def __init__(self, save_model: Callable[[Path], object] | None) -> None:
        self._session = _client._session()
        if not self._session.alone and _reported_for is self._session.trial:
            raise RuntimeError(
                "a trial can give a tunectl Callback to only one training, as its checkpoint holds "
                "one model: leave the Callback out of the others"
            )
        self._save_model = save_model
        self.state: dict[str, Any] = {}
        self.checkpoint = _client.checkpoint()
        self.restored: dict[str, Any] | None = None
        self.is_clone = False
        if self.checkpoint is not None:
            path = self.checkpoint / _STATE_FILE
            if not path.exists():
                raise RuntimeError(f"{self.checkpoint} was not saved by a tunectl Callback")
            trial, self.restored = pickle.loads(path.read_bytes())
            self.is_clone = trial != _client.trial_id()

    def report(self, metrics: Mapping[str, Any]) -> None:
        global _reported_for
        _reported_for = self._session.trial
        _client.report(metrics, save=self._save if self._save_model else None)

    def keep_offering(self) -> None:
        """Lets the trial's own later reports save the model, so that it still ends with one."""
        if self._save_model and _reported_for is self._session.trial:
            self._session.standing_save = self._save

    def _save(self, folder: Path) -> None:
        assert self._save_model is not None
        self._save_model(folder)
        (folder / _STATE_FILE).write_bytes(pickle.dumps((_client.trial_id(), self.state)))


def own_folder(folder: str | Path | None, name: str) -> str | None:
    """`name` in the trial's folder, to use in place of `folder`. None if `folder` will do."""
    own = _client.trial_dir().resolve()
    if _client._session().alone or (folder and Path(folder).resolve().is_relative_to(own)):
        return None
    return str(own / name)


def refuse_several_processes(world_size: int) -> None:
    if world_size > 1 and not _client._session().alone:
        raise RuntimeError(
            f"a tunectl Callback works with one training process, and here there are {world_size}: "
            "call tunectl.report yourself, as docs/data-parallel.md shows"
        )


def callers_variables(accept: Callable[[Mapping[str, Any]], bool]) -> Mapping[str, Any]:
    """The variables of the nearest caller that `accept` takes.

    Frameworks give a callback too little to resume with, such as no trainer or no count of rounds.
    """
    frame = sys._getframe(1).f_back
    while frame is not None:
        if accept(frame.f_locals):
            return frame.f_locals
        frame = frame.f_back
    raise RuntimeError("tunectl's Callback does not know this version of the framework")


def follow_with(owner: object, method: str, action: Callable[[], None]) -> None:
    """Calls `action` after each call of this object's method, where the framework has no hook."""
    original = getattr(owner, method)

    def followed(*arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        action()
        return result

    setattr(owner, method, followed)


def carry_over(old: Any, loaded: Any, new: Any) -> Any:
    """`loaded`, with what has changed from the settings `old` to the settings `new`.

    `old` is what the checkpoint's training began with, and `new` what this trial's code has built.
    A number that training has moved, as a schedule does, is scaled by the same factor.
    """
    if old == new:
        return loaded
    if all(isinstance(value, dict) for value in (old, loaded, new)) and old.keys() == new.keys():
        merged = copy.copy(loaded)
        for key in loaded.keys() & new.keys():
            merged[key] = carry_over(old[key], loaded[key], new[key])
        return merged
    if all(
        isinstance(value, (list, tuple)) and len(value) == len(new) for value in (new, old, loaded)
    ):
        return type(loaded)(map(carry_over, old, loaded, new))
    if loaded == old:
        return new
    if old and all(isinstance(value, (int, float)) for value in (old, loaded, new)):
        return loaded * new / old
    return loaded


def _comparable(value: Any) -> Any:
    """A copy that pickles, with tensors as numbers, and None for functions and the like."""
    if isinstance(value, dict):
        copied = copy.copy(value)
        for key, item in value.items():
            copied[key] = _comparable(item)
        return copied
    if isinstance(value, (list, tuple)):
        return [_comparable(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if isinstance(value, (int, float, str)) else None


def torch_settings(optimizers: Sequence[Any], schedulers: Sequence[Any]) -> dict[str, Any]:
    """The settings of PyTorch optimisers and their schedulers, to take before any load or step."""
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    return {
        "groups": [_comparable({**group, "params": None}) for group in groups],
        "schedulers": [_comparable(scheduler.state_dict()) for scheduler in schedulers],
    }


def carry_torch_settings(
    optimizers: Sequence[Any], schedulers: Sequence[Any], old: dict[str, Any], new: dict[str, Any]
) -> None:
    """Puts back the mutated settings that loading a checkpoint has overwritten."""
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    for group, was, wanted in zip(groups, old["groups"], new["groups"]):
        # A warm-up begins with `lr` at 0 whatever the config says, but not `initial_lr`.
        base = "initial_lr" if "initial_lr" in was and "initial_lr" in wanted else "lr"
        for key in was.keys() & wanted.keys() & group.keys():
            source = base if key == "lr" else key
            if was[source] == wanted[source]:
                continue
            if hasattr(group[key], "fill_"):
                group[key].fill_(carry_over(was[source], group[key].item(), wanted[source]))
            else:
                group[key] = carry_over(was[source], group[key], wanted[source])
    for scheduler, was, wanted in zip(schedulers, old["schedulers"], new["schedulers"]):
        if was != wanted:
            state = carry_over(was, scheduler.state_dict(), wanted)
            if "_last_lr" in state:
                state["_last_lr"] = [group["lr"] for group in scheduler.optimizer.param_groups]
            scheduler.load_state_dict(state)
