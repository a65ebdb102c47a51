"""Tunes with Hugging Face: `Trainer(..., callbacks=[tunectl.transformers.Callback()])`."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

import transformers

from . import _callbacks

__all__ = ["Callback"]


class Callback(transformers.TrainerCallback):  # type: ignore[misc]
    """Reports after each evaluation, saves the Trainer's usual files when asked, and resumes.

    If the Trainer does not evaluate, each logged step is a result. With `redirect_output`,
    `output_dir` moves into the trial's folder.
    """

    def __init__(self, *, redirect_output: bool = True) -> None:
        self._redirects = redirect_output
        self._trainer: Any = None
        self._logs: dict[str, Any] = {}
        self._is_due = False

    def on_init_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._trainer = _callbacks.callers_variables(
            lambda names: isinstance(names.get("self"), transformers.Trainer)
        )["self"]
        _callbacks.refuse_several_processes(args.world_size)
        if self._redirects and (folder := _callbacks.own_folder(args.output_dir, "transformers")):
            args.output_dir = folder
            if getattr(args, "logging_dir", None):
                args.logging_dir = f"{folder}/runs"
        self._wrap(self._trainer)

    def _wrap(self, trainer: Any) -> None:
        """Puts our steps into this trainer's methods, as no hook comes before it loads."""
        train, load = trainer.train, trainer._load_optimizer_and_scheduler
        plan = trainer.set_initial_training_values

        def train_or_resume(resume_from_checkpoint: Any = None, *rest: Any, **options: Any) -> Any:
            self._training = _callbacks.Training(self._save)
            if self._training.checkpoint is not None:
                resume_from_checkpoint = str(self._training.checkpoint)
                # Such as how long early stopping has waited.
                trainer.args.restore_callback_states_from_checkpoint = True
                # Early stopping would count it.
                trainer.args.eval_on_start = False
            result = train(resume_from_checkpoint, *rest, **options)
            self._training.keep_offering()
            return result

        def load_and_keep_settings(checkpoint: str | None) -> None:
            self._note_settings()
            load(checkpoint)
            if self._training.restored is not None:
                old, new = self._training.restored["settings"], self._training.state["settings"]
                _callbacks.carry_torch_settings(
                    [trainer.optimizer], [trainer.lr_scheduler], old, new
                )

        def plan_what_is_left(*arguments: Any, **options: Any) -> Any:
            """A restored Trainer would take another step, even if its training had ended."""
            epochs, *rest, max_steps = plan(*arguments, **options)
            restored = self._training.restored
            has_ended = restored and (restored["stopped"] or restored["step"] >= max_steps)
            return (0 if has_ended else epochs, *rest, max_steps)

        trainer.train = train_or_resume
        trainer.set_initial_training_values = plan_what_is_left
        trainer._load_optimizer_and_scheduler = load_and_keep_settings
        # The hook on_evaluate comes once for each data set, and before a plateau scheduler steps
        # and the best model is noted.
        _callbacks.follow_with(trainer, "_maybe_log_save_evaluate", self._report_if_due)

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        if self._trainer is None:
            raise RuntimeError(
                "tunectl's Callback cannot resume when add_callback adds it: pass it as "
                "Trainer(..., callbacks=[tunectl.transformers.Callback()])"
            )
        if "settings" not in self._training.state:
            self._note_settings()
        if self._training.is_clone:
            # They name files of the donor, or of this trial's discarded weights.
            state.best_model_checkpoint = state.best_global_step = state.best_metric = None

    def on_step_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        # The evaluation of `eval_on_start` is no result.
        if self._is_due:
            self._logs, self._is_due = {}, False

    def on_log(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._logs.update(others["logs"])
        self._is_due |= args.eval_strategy == "no"

    def on_evaluate(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._logs.update(others["metrics"])
        self._is_due = True

    def _note_settings(self) -> None:
        self._training.state["settings"] = _callbacks.torch_settings(
            [self._trainer.optimizer], [self._trainer.lr_scheduler]
        )

    def _report_if_due(self) -> None:
        if self._is_due:
            state, control = self._trainer.state, self._trainer.control
            stopped = control.should_training_stop and state.global_step < state.max_steps
            self._training.state.update(step=state.global_step, stopped=stopped)
            logs, self._logs, self._is_due = self._logs, {}, False
            self._training.report(logs)

    def _save(self, folder: Path) -> None:
        trainer = self._trainer
        args = trainer.args
        trainer.args = copy.copy(args)
        trainer.args.output_dir = str(folder)
        trainer.args.save_only_model = trainer.args.push_to_hub = False
        # Or else the Trainer would take this folder for its best checkpoint.
        trainer.args.save_strategy = transformers.trainer_utils.SaveStrategy.NO
        try:
            trainer._save_checkpoint(trainer.model_wrapped, None)
        finally:
            trainer.args = args
        (written,) = folder.iterdir()
        for path in list(written.iterdir()):
            path.rename(folder / path.name)
        written.rmdir()
