"""The row "power on the head" of docs/crashes.md's table."""

import json
import random
import re
import resource
import shutil

import pytest
from harness import counter
from power_loss import Disk, last_entry
from test_resume import SCHEDULERS, story

EXPERIMENT = {
    **counter(rate={"uniform": [0, 1]}),
    "storage": "disk/new/results",
    "metric": "sum",
    "mode": "max",
    "seed": 5,
    "num_samples": 4,
    "max_concurrent_trials": 1,
    "stop": {"training_iteration": 7},
    "checkpoint": {"every": 2, "keep": 1},
}
ASHA = {"scheduler": SCHEDULERS["asha"]}
PBT = {"scheduler": SCHEDULERS["pbt"]}
# A daemon's checkpoints go only to the store, so a receipt is all that leads to each.
STORED = {**ASHA, "upload": {"to": "disk/mount/store", "sync_to_head": False}}
VIEWS = ("result.json", "progress.csv", "params.json", "events.out.tfevents.*")


class Trace:
    """One unbroken run on the disk, and the moments at which its power could have failed."""

    def __init__(self, lab, settings, **options):
        # The disk keeps every file open.
        resource.setrlimit(
            resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:]
        )
        self.lab, self.root = lab, lab.path / "disk"
        lab.dir = self.root / "new" / "results" / "exp"
        flags = lab.cluster() if "upload" in settings else ["--cpus", 1]
        disk = Disk(self.root, lab.dir / "experiment.db", share=0.3, **options)
        usual, lab.env = lab.env, {**lab.env, **disk.env}
        if "upload" in settings:
            lab.worker("a")
        lab.run(*flags, **EXPERIMENT, **settings)
        lab.close()
        lab.env = usual
        disk.close()
        self.moments, self.story, self.entries = disk.moments, story(lab), self.read_entries()

    def read_entries(self):
        facts = self.lab.sql("SELECT id, kind, body FROM facts")
        return sorted(facts + self.lab.sql("SELECT id, trial, metrics FROM results"))

    def cut_power(self, moment, rng, luck):
        """Leaves the disk as after that moment, and checks that all it had promised is there."""
        lab = self.lab
        shutil.rmtree(self.root)
        moment.leave(self.root, rng, luck)
        if not (lab.dir / "experiment.db").exists():
            # The first entry, with the settings, shows while the record is still being made.
            assert moment.committed <= 1, "the record is lost"
            return
        if (lab.dir / "experiment.db-journal").exists():
            lab.status()  # Rolls it back.
        assert lab.sql("PRAGMA integrity_check") == [("ok",)], "the record is damaged"
        kept = last_entry(lab.dir / "experiment.db")
        assert kept >= moment.committed, "entries are lost"
        assert self.read_entries() == self.entries[:kept]
        saved = "SELECT trial, number, metrics FROM checkpoints JOIN results USING(trial, sequence)"
        for trial, number, metrics in lab.sql(saved):
            assert self.saved_sum(trial, number) == json.loads(metrics)["sum"], (
                "a checkpoint is lost"
            )

    def saved_sum(self, trial, number):
        name = f"checkpoint_{number:06}"
        receipts = self.lab.dir.glob(f"uploads/{trial:05}-{name}-*")
        stored = [self.root / "mount/store/exp" / receipt.read_text() for receipt in receipts]
        for folder in [self.lab.trial_dir(trial) / name, *stored]:
            if (folder / "sum").exists():
                return json.loads((folder / "sum").read_text().strip("\0") or "null")

    def resume(self):
        lab = self.lab
        said = lab.run("--cpus", 1).stderr
        assert "damaged" not in said and "missing" not in said
        assert story(lab) == self.story
        results, views = lab.results(), self.read_views()
        for trial in lab.trials():
            folder = lab.trial_dir(trial["id"])
            rows = [json.loads(line) for line in views[folder / "result.json"].splitlines()]
            assert rows == [row for row in results if row["trial_id"] == trial["id"]]
            assert views[folder / "progress.csv"].count(b"\n") == len(rows) + 1
            assert json.loads(views[folder / "params.json"]) == rows[-1]["config"]
        # They are what the record gives when they are made from nothing.
        for path in views:
            if path.name != "params.json":
                path.unlink()
        lab.run("--cpus", 1)
        assert self.read_views() == views

    def read_views(self):
        paths = (path for name in VIEWS for path in self.lab.dir.glob(f"trials/*/{name}"))
        return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize("settings", [ASHA, PBT, STORED], ids=["asha", "pbt", "stored"])
def test_a_loss_of_power_loses_only_training_since_the_last_checkpoint(lab, settings):
    trace, rng = Trace(lab, settings), random.Random(1)
    assert len(trace.moments) > 15
    for moment in trace.moments:
        for luck in (0, 0.5, 0.9):
            trace.cut_power(moment, rng, luck)
    resumed = [*rng.sample(trace.moments, 4), *2 * trace.moments[-1:]]
    for moment, luck in zip(resumed, 3 * [0, 0.8]):
        trace.cut_power(moment, rng, luck)
        trace.resume()


@pytest.mark.parametrize(
    ("settings", "synced", "loss"),
    [
        (ASHA, r"\.", "the record is lost"),
        (ASHA, r".*-wal", "entries are lost"),
        (ASHA, r".*/sum", "a checkpoint is lost"),
        (ASHA, r".*/trials/\d+", "a checkpoint is lost"),
        (STORED, r".*/uploads", "a checkpoint is lost"),
    ],
    ids=["storage", "record", "content", "name", "receipt"],
)
def test_a_missing_sync_would_be_noticed(lab, settings, synced, loss):
    trace = Trace(lab, settings, ignores=re.compile(synced).fullmatch)
    with pytest.raises(AssertionError, match=loss):
        for moment in trace.moments:
            trace.cut_power(moment, random.Random(1), luck=0)
