"""Paths as users write them, code that changes mid-run, and trials' files under our names."""

import json
import shutil
import subprocess

import pytest
from harness import BUILD, PLUGIN

NAMES = [
    "result.json",
    "progress.csv",
    "params.json",
    "error.txt",
    "stdout.log",
    "checkpoint_000000/weights",
    "checkpoint_000007/weights",
]
WRITE_ALL = f"""
    def write_all(text):
        for name in {NAMES}:
            path = tunectl.trial_dir() / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(text + name)
"""


def texts_under(folder):
    return {path.read_bytes().decode("latin-1") for path in folder.rglob("*") if path.is_file()}


def assert_ours_are_right(lab, steps):
    folder = lab.trial_dir(0)
    rows = (folder / "result.json").read_text().splitlines()
    assert [json.loads(row)["step"] for row in rows] == steps
    assert len((folder / "progress.csv").read_text().splitlines()) == len(steps) + 1
    assert json.loads((folder / "params.json").read_text()) == {"a": 1}
    assert [path.name for path in (folder / "checkpoint_000000").iterdir()] == ["w"]


@pytest.mark.parametrize("where", ["head", "node"])
@pytest.mark.parametrize("when", [0, 2])
def test_a_trials_files_under_our_names_are_set_aside(lab, where, when):
    body = f"""
    for step in range(2):
        step == {when} and write_all("mine ")
        tunectl.report({{"step": step}}, save=lambda to: (to / "w").touch())
    2 == {when} and write_all("mine ")
    sys.exit(1)
    """
    flags = lab.cluster() if where == "node" else []
    if flags:
        lab.worker("node")
    lab.write(trainable=lab.script(WRITE_ALL + body), config={"a": 1}, checkpoint={"every": 1})
    assert "set_aside" in lab.run(*flags, "--quiet", expect=1).stderr
    lab.run(*flags, expect=1)
    assert {"mine " + name for name in NAMES} <= texts_under(lab.trial_dir(0) / "set_aside")
    assert_ours_are_right(lab, [0, 1])
    assert (lab.trial_dir(0) / "error.txt").read_text().startswith("Failure 1")


def test_they_survive_a_kill_and_go_to_the_store(lab):
    body = """
    first_time("first") and (write_all("mine "), mark("written"), hang())
    tunectl.report({"step": 0}, save=lambda to: (to / "w").touch())
    """
    settings = {"config": {"a": 1}, "checkpoint": {"every": 1}, "upload": "store"}
    head = lab.start(trainable=lab.script(WRITE_ALL + body), **settings)
    head.until(lambda: lab.has("written"))
    head.kill()
    lab.run()
    for folder in (lab.trial_dir(0), lab.path / "store"):
        assert {"mine " + name for name in NAMES} <= texts_under(folder)
    assert_ours_are_right(lab, [0])


def test_a_script_that_changes_is_named_and_one_that_is_touched_is_not(lab):
    (lab.path / "data").mkdir()
    (lab.path / "data" / "rows").write_text("1")
    trainable = lab.script("""
        os.utime("kept.txt", (0, 0))
        if tunectl.trial_id() == 0:
            for name in ("train.py", "data/rows"):
                Path(name).write_text(Path(name).read_text() + "#")
    """)
    lab.mark("kept.txt")
    files = {"data": "data", "kept": "kept.txt"}
    done = lab.run("--quiet", "--cpus", 1, trainable=trainable, files=files, num_samples=3)
    for said in (done.stderr, lab.tunectl("events", lab.dir).stdout):
        assert said.count("train.py has changed") == said.count("data/rows has changed") == 1
        assert "kept.txt" not in said


def test_a_plugin_that_is_rebuilt_keeps_its_version_and_its_libraries(lab):
    for folder in ("bin", "lib"):
        (lab.path / folder).mkdir()
    shutil.copy(PLUGIN, lab.path / "lib" / "libreal.so")
    # An empty library that gets the trainables from another, by $ORIGIN.
    link = ["-Wl,--no-as-needed,-rpath,$ORIGIN/../lib", "-Llib", "-lreal"]
    compile = ["cc", "-shared", "-xc", "/dev/null", "-o", "bin/plugin.so", *link]
    subprocess.run(compile, cwd=lab.path, check=True)
    lab.write(
        trainable={"plugin": "bin/plugin.so", "name": "Counter"},
        stop={"training_iteration": 1},
        num_samples=2,
    )
    # The only worker is the head's own, whose first trial waits for this one's CPU.
    spoil = lab.script("Path('bin/plugin.so').write_text('half built')")
    lab.write("spoil", trainable=spoil)
    done = lab.tunectl("run", "spoil.json", "exp.json", "--cpus", 1, "--quiet")
    assert lab.statuses() == 2 * ["TERMINATED"]
    assert "bin/plugin.so has changed during the run; trials keep the version" in done.stderr


def test_a_linked_program_may_be_rebuilt_while_it_runs(lab):
    program = lab.path / "program"
    shutil.copy(BUILD / "bin" / "linked_example", program)
    head = lab.spawn(program, "results")
    head.until(lambda: lab.has("results/linked/trials"))
    program.unlink()
    program.write_text("half built")
    assert "gives a loss of" in head.wait()
    assert {trial["status"] for trial in lab.read("trials", dir="results/linked")} == {"TERMINATED"}


def test_home_folders_and_variables_are_expanded_in_paths(lab):
    home = lab.path / "home"
    home.mkdir()
    (home / "rows").write_text("1")
    (home / "true").symlink_to(shutil.which("true"))
    lab.env.update(HOME=str(home), DISK=str(lab.path / "disk"))
    lab.run(
        trainable={"command": ["~/true"]},
        storage="~/runs",
        files={"rows": "~/rows"},
        upload="$DISK/store",
        callbacks=[{"type": "heartbeat", "file": "~/beat.json"}],
    )
    lab.run("--storage=~/other", "--set", "upload=null")
    lab.tunectl("dashboard", "~/runs/exp", "--out=~/page.html")
    for name in ("runs/exp/experiment.db", "other/exp", "beat.json", "page.html"):
        assert (home / name).exists()
    assert lab.has("disk/store/exp")
    assert "NO_SUCH" in lab.run("--set", "storage=$NO_SUCH/runs", expect=2).stderr
    assert not [path for path in lab.path.iterdir() if path.name[0] in "~$"]


@pytest.mark.parametrize("how", [["--set", "storage=~/runs"], ["--storage=~/runs"]])
def test_an_experiment_in_a_folder_named_tilde_goes_on_there(lab, how):
    lab.env["HOME"] = str(lab.path / "home")
    lab.run("--storage", "./~/runs", trainable={"command": ["true"]})
    assert "the ~ is a folder's name" in lab.run(*how, "--set", "num_samples=2", "--quiet").stderr
    assert len(lab.read("trials", dir="~/runs/exp")) == 2
    assert not lab.has("home")
