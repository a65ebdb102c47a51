"""`upload` to a folder and through commands. test_s3.py has the same for S3, and its faults."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from harness import TUNECTL, counter

# Counts to 10, and hangs once before step 6. Its checkpoints hold all that is awkward to store.
SURVIVOR = """
    step = 0
    if folder := tunectl.checkpoint():
        step = int((folder / "a b+c%20&ü" / "step").read_text())
        assert (folder / "empty").is_dir() and os.access(folder / "tool", os.X_OK)

    def save(folder):
        (folder / "empty").mkdir()
        (folder / "tool").touch(0o755)
        (folder / "a b+c%20&ü").mkdir()
        (folder / "a b+c%20&ü" / "step").write_text(str(step))

    trial, began = tunectl.trial_id(), step
    print("hello from", trial, flush=True)
    while True:
        step += 1
        if step == 6 and trial == 1 and first_time("held"):
            hang()
        tunectl.report({"step": step, "began": began, "x": tunectl.config()["x"],
                        "done": step == 10}, save=save)
"""
COMMANDS = {
    "sync_command": ["rsync", "-a", "{source}", "{target}"],
    "delete_command": ["rm", "-rf", "{target}"],
}


def survivor(lab, upload):
    return {
        "trainable": lab.script(SURVIVOR),
        "config": {"x": {"uniform": [0, 1]}},
        "num_samples": 3,
        "max_concurrent_trials": 1,
        "checkpoint": {"every": 2, "keep": 1},
        "upload": upload,
    }


def check_survived(lab):
    assert lab.statuses() == 3 * ["TERMINATED"]
    assert [r["began"] for r in lab.results(1)] == 4 * [0] + 6 * [4]
    assert len({r["x"] for r in lab.results(1)}) == 1
    assert lab.trials()[0]["attempts"] == 1
    assert (lab.trial_dir(0) / "stdout.log").read_text() == "hello from 0\n"
    assert len((lab.trial_dir(0) / "result.json").read_text().splitlines()) == 10


def snapshot_names(store, part):
    for manifest in store.glob("record/*/uploads.json"):
        with suppress(FileNotFoundError):
            if part in manifest.read_text():
                return True
    return False


def serial(lab):
    """Of the newest snapshot that the head has begun to send."""
    file = lab.dir / "uploads" / "serial"
    return int(file.read_text()) if file.exists() else 0


def lose_disk_midway(lab, flags, upload):
    head = lab.start(*flags, **survivor(lab, upload))
    store = lab.path / "store" / "exp"
    head.until(lambda: lab.has("held") and snapshot_names(store, "00001-checkpoint_000001"))
    head.kill()
    shutil.rmtree(lab.path / "results")
    return store


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"wait_for_upload": True},
        {"sync_to_head": False},
        COMMANDS,
        {**COMMANDS, "sync_command": ["cp", "-a", "{source}", "{target}"]},
    ],
    ids=["folder", "waiting", "lazy", "rsync", "cp"],
)
def test_the_same_command_resumes_on_an_empty_disk(lab, options):
    store = lose_disk_midway(lab, [], {"to": "store", **options})
    assert "fetching" in lab.run().stderr
    check_survived(lab)
    assert lab.checkpoints(0) == ([4] if options.get("sync_to_head", True) else [])
    (snapshot,) = store.glob("record/0*")
    named = json.loads((snapshot / "uploads.json").read_text()).values()
    wanted, found = {store / key for key in named}, set(store.glob("trials/0*"))
    # Commands cannot list, so what the killed head was sending may stay.
    assert wanted <= found and len(found - wanted) <= ("sync_command" in options)
    assert len(named) == 6
    assert lab.read("trials", dir=snapshot)[2]["iterations"] == 10


def test_commands_reach_a_store_that_is_no_path_here(lab):
    (lab.path / "shell").write_text('#!/bin/sh\nshift\ncd "$LAB" && exec sh -c "$*"\n')
    (lab.path / "shell").chmod(0o755)
    (lab.path / "store").mkdir()
    command = ["rsync", "-a", "--rsh=./shell", "{source}", "{target}"]
    lose_disk_midway(lab, [], {"to": "elsewhere:store", "sync_command": command})
    lab.run()
    check_survived(lab)
    assert "--rsh" not in (lab.dir / "experiment.json").read_text()


def test_checkpoints_can_bypass_the_head_and_be_fetched_later(lab):
    flags = lab.cluster()
    first = lab.worker("a")
    lose_disk_midway(lab, flags, {"to": "store", "sync_to_head": False})
    first.kill()
    lab.worker("b")
    lab.run(*flags)
    check_survived(lab)
    assert not list(lab.dir.glob("trials/*/checkpoint_*"))
    lab.run("--set", "upload/sync_to_head=true")
    assert [lab.checkpoints(trial) for trial in range(3)] == 3 * [[4]]


@pytest.mark.parametrize("workers_can", [True, False])
def test_workers_upload_and_the_head_steps_in_if_they_cannot(lab, workers_can):
    flags = lab.cluster()
    lab.env["WHO"] = "worker" if workers_can else "nobody"
    lab.worker("a")
    lab.env["WHO"] = "head"
    copy = '[ $WHO != nobody ] && cp -a "$0" "$1" && echo "$WHO $1" >>"$LAB/copies"'
    upload = {"to": "store", "sync_command": ["sh", "-c", copy, "{source}", "{target}"]}
    head = lab.start(*flags, **{**survivor(lab, upload), "checkpoint": {"every": 5}})
    head.until(lambda: snapshot_names(lab.path / "store" / "exp", "00001-checkpoint_000000"))
    copies = [line for line in lab.marked("copies").splitlines() if "checkpoint" in line]
    assert [line.split()[0] for line in copies] == 3 * ["worker" if workers_can else "head"]
    assert ("steps in" in lab.read("logs", 0)["stderr"]) != workers_can


def test_a_checkpoint_damaged_in_the_store_sends_its_trial_back(lab):
    store = lose_disk_midway(lab, [], "store")
    next(store.glob("trials/00001-checkpoint_000001*/*/step")).write_text("9")
    assert "damaged" in lab.run().stderr
    assert [r["step"] for r in lab.results(1)] == list(range(1, 11))


def test_a_damaged_snapshot_is_not_taken_for_a_new_experiment(lab):
    lab.run(**counter(steps=2), upload="store")
    shutil.rmtree(lab.dir)
    next(lab.path.glob("store/exp/record/*/experiment.db")).write_text("rubbish")
    assert "copy of the record is damaged" in lab.run(expect=1).stderr


def test_a_folder_never_overwrites_another_history(lab):
    lab.run(**counter(steps=2), upload="store")
    lab.run("--storage", "second", "--set", "num_samples=2")
    before = sorted(lab.path.glob("store/**/*"))
    assert "a later state of this experiment" in lab.run(expect=1).stderr
    lab.run("--storage", "third", "--set", "upload=null")
    assert "another experiment of this name" in lab.run("--storage", "third", expect=1).stderr
    assert sorted(lab.path.glob("store/**/*")) == before


def test_a_new_store_gets_everything(lab):
    lab.run(**counter(steps=2), upload="store")
    lab.run("--set", "upload=other")
    shutil.rmtree(lab.dir)
    lab.run("--set", "upload=other")
    assert lab.checkpoints(0) == [0]


def test_a_store_that_is_used_again_gets_what_it_missed(lab):
    lab.run(**counter(steps=2), upload="store")
    lab.run("--set", "upload=other", "--set", "num_samples=2")
    lab.run("--set", "num_samples=2")
    shutil.rmtree(lab.dir)
    lab.run("--set", "num_samples=2")
    assert lab.checkpoints(0) == lab.checkpoints(1) == [0]


def test_a_store_that_vanishes_shows_in_the_exit_status(lab):
    trainable = lab.script("""
        while not (LAB / "go").exists():
            tunectl.report({})
            time.sleep(0.05)
    """)
    head = lab.start(trainable=trainable, upload="store")
    head.until(lambda: serial(lab) > 1)
    (lab.path / "store").rename(lab.path / "unmounted")
    lab.mark("go")
    assert "mounted" in head.wait(1)


def test_what_a_trial_writes_after_its_last_report_is_uploaded(lab):
    trainable = lab.script("""
        try:
            tunectl.report({"done": True})
        finally:
            await_mark("go")
            (tunectl.trial_dir() / "late").touch()
            (tunectl.trial_dir() / "circle").symlink_to(".")
    """)
    head = lab.start(trainable=trainable, upload="store", failure={"grace_s": 1000})

    def stored_as_ended():
        for snapshot in lab.path.glob("store/exp/record/*"):
            if "TERMINATED" in lab.tunectl("trials", snapshot, expect=None).stdout:
                return True

    head.until(stored_as_ended)
    lab.mark("go")
    head.wait()
    assert len(list(lab.path.glob("store/exp/trials/*/late"))) == 1


def test_a_forged_receipt_deletes_nothing_outside_the_prefix(lab):
    lab.run(**counter(steps=2), upload="store")
    neighbour = lab.path / "store" / "exp2"
    neighbour.mkdir()
    (lab.dir / "uploads" / "00007-checkpoint_000000-ab").write_text("trials/0/../../../exp2")
    (lab.path / "store" / "exp" / "trials" / "notes").touch()
    lab.run()
    assert neighbour.exists() and (lab.path / "store" / "exp" / "trials" / "notes").exists()


@pytest.mark.parametrize(
    ("upload", "message"),
    [
        ("gs://bucket", "needs a `sync_command`"),
        ("s3://", "s3://BUCKET/PREFIX"),
        ("s3://bucket/a/../b", "s3://BUCKET/PREFIX"),
        ("s3://me:hunter2@bucket", "must not hold a password"),
        ("results", "apart from the experiment's own"),
        ({"to": "store", "sync_to_haed": True}, "sync_to_head"),
        ({"to": "store", "sync_command": ["cp", "{source}"]}, "needs {target}"),
        ({"to": "store", "delete_command": ["rm", "{target}"]}, "needs a `sync_command`"),
        ({"to": "a", "sync_command": ["rsync", "--delete", "{source}", "{target}"]}, "only copy"),
    ],
)
def test_bad_settings_are_refused(lab, upload, message):
    lab.write(**counter(steps=1), upload=upload)
    errors = lab.tunectl("check", "exp.json", expect=2).stderr
    assert message in errors and "hunter2" not in errors


@pytest.fixture
def elsewhere():
    """What to put before a command, so that it runs on a host of another name."""
    rename = 'hostname far && exec "$@"'
    prefix = ["unshare", "--uts", "--mount", "--map-root-user", "sh", "-c", rename, ""]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make namespaces")
    return prefix


def test_the_record_is_copied_only_for_a_reader_and_only_if_it_has_changed(lab, elsewhere):
    script = 'tunectl.report({"a": 1}); await_mark("more"); tunectl.report({"a": 2}); hang()'
    head = lab.start(trainable=lab.script(script))
    head.until(lambda: lab.status().get("results") and lab.status()["elapsed_s"] > 2)
    snapshot = lab.dir / "experiment.snapshot"
    assert not snapshot.exists()

    def status_through_read_only_mount():
        mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
        command = [*elsewhere, "sh", "-c", mount, lab.dir, TUNECTL, "status", lab.dir]
        done = subprocess.run([*command, "--format", "json"], capture_output=True)
        return json.loads(done.stdout) if done.returncode == 0 else None

    first = head.until(status_through_read_only_mount)
    assert first["results"] == 1
    with snapshot.open() as copy:
        matched = snapshot.stat().st_mtime
        head.until(lambda: status_through_read_only_mount()["elapsed_s"] > first["elapsed_s"])
        assert os.fstat(copy.fileno()).st_ino == snapshot.stat().st_ino
        assert snapshot.stat().st_mtime > matched
    lab.mark("more")
    head.until(lambda: status_through_read_only_mount()["results"] == 2)


def test_a_round_passes_over_trials_that_have_not_changed(lab):
    trainable = lab.script("""
        while tunectl.trial_id() == 1:
            tunectl.report({}, save=lambda folder: (folder / "state").touch())
            time.sleep(0.05)
    """)
    head = lab.start(
        trainable=trainable, num_samples=2, checkpoint={"every": 1, "keep": 1}, upload="store"
    )
    store = lab.path / "store" / "exp"
    head.until(lambda: snapshot_names(store, "00000-files"))
    # A round that read this row would fail.
    with closing(sqlite3.connect(lab.dir / "experiment.db", timeout=60)) as record, record:
        record.execute("UPDATE trials SET config = 'no JSON' WHERE id = 0")
    early, began = list(store.glob("trials/00001-checkpoint*")), serial(lab)

    def rounds_have_passed():
        assert "cannot upload" not in head.output()
        return serial(lab) > began + 2 and not any(path.exists() for path in early)

    head.until(rounds_have_passed)
    head.until(lambda: snapshot_names(store, "00000-files"))


def test_another_host_reads_a_snapshot_and_is_told_its_age(lab, elsewhere):
    lab.write(trainable=lab.script('tunectl.report({"a": 1}); await_mark("go")'))
    head = lab.spawn(*elsewhere, TUNECTL, "run", "exp.json")

    def read_result():
        done = lab.tunectl("results", lab.dir, "--format", "json", expect=None)
        return done.returncode == 0 and json.loads(done.stdout) and done.stderr

    assert "this is a snapshot from" in head.until(read_result)
    head.signal(signal.SIGSTOP)
    with closing(sqlite3.connect(lab.dir / "experiment.snapshot")) as snapshot, snapshot:
        snapshot.execute("""UPDATE results SET metrics = '{"a": "from the snapshot"}'""")
    assert lab.results()[0]["a"] == "from the snapshot"
    assert lab.status()["head"]["host"] == "far" and lab.status()["snapshot_age_s"] >= 0
    head.signal(signal.SIGCONT)
    lab.mark("go")
    head.wait()
    assert "snapshot_age_s" not in lab.status() and lab.results()[0]["a"] == 1
    assert [path.name for path in lab.dir.glob("experiment.[ds]*")] == ["experiment.db"]


def test_hosts_that_do_not_see_each_others_locks_do_not_share_a_folder(lab, elsewhere):
    head = lab.start(trainable=lab.script("first_time('up') and hang()"))
    head.until(lambda: lab.has("up"))
    # No other process can now see the head's locks.
    for lock in ("experiment.lock", ".work/keepers.lock"):
        (lab.dir / lock).unlink()
    run = [*elsewhere, TUNECTL, "run", "exp.json", "--cpus", 1]
    for command in (run, [*elsewhere, TUNECTL, "status", lab.dir]):
        assert f"being run on {os.uname().nodename}" in lab.spawn(*command).wait(expect=2)
    head.signal(signal.SIGSTOP)
    lab.spawn(*run).wait()
    head.signal(signal.SIGCONT)
    assert "another host has taken over" in head.wait(expect=1)
    assert lab.statuses() == ["TERMINATED"] and not (lab.dir / ".heads").exists()
