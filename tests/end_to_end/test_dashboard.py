"""The `dashboard` command and the page's data. test_dashboard_page.py drives the page itself."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import PLUGIN, TUNECTL, counter

SWEEP = {
    "trainable": {"plugin": PLUGIN, "name": "Counter"},
    "config": {"rate": {"uniform": [0, 1]}, "idle": {"choice": ["a", "b"]}, "steps": 3},
    "metric": "sum",
    "mode": "max",
    "num_samples": 40,
    "seed": 1,
    "reuse_processes": True,
}


def write_page(lab):
    assert lab.tunectl("dashboard", lab.dir).stdout == f"{lab.dir / 'dashboard.html'}\n"
    return (lab.dir / "dashboard.html").read_text()


def data_in(page):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])


def multiply_trials(lab, count, error=""):
    """Copies trial 0 in the tables that the page is made from; running so many would be slow."""
    with closing(sqlite3.connect(lab.dir / "experiment.db")) as db, db:
        db.execute("CREATE TEMP TABLE copies(n, x)")
        db.executemany(
            "INSERT INTO copies VALUES(?, ?)", ((n, n * 0.618 % 1) for n in range(1, count))
        )
        for table, key, changes in [
            ("trials", "id", "config = json_set(config, '$.rate', x), objective = x, error = :e"),
            ("attempts", "trial", "started = started + n, ended = ended + n + 4"),
            ("results", "trial", "id = NULL, objective = objective * x, metrics = '{}'"),
        ]:
            names = ", ".join(row[1] for row in db.execute(f"PRAGMA table_info({table})"))
            db.execute(f"CREATE TEMP TABLE made AS SELECT * FROM {table}, copies")
            db.execute(f"UPDATE made SET {key} = n, {changes}", {"e": error})
            db.execute(f"INSERT INTO {table} SELECT {names} FROM made")
            db.execute("DROP TABLE made")


def test_the_page_holds_the_trials_and_what_matters_and_needs_nothing_else(lab):
    lab.run(**SWEEP)
    page = write_page(lab)
    assert not re.search(r"<(link|img|iframe)|<script[^>]* src|@import|\burl\(", page)
    data = data_in(page)
    assert data["rows"][0]["id"] == lab.read("best")["id"]
    assert {row["id"]: row["values"] for row in data["rows"]} == {
        trial["id"]: [trial["last_result"]["sum"]] for trial in lab.trials()
    }
    assert data["parameters"] == [
        {"path": ["idle"]},
        {"path": ["rate"]},
        {"path": ["steps"], "constant": "3"},
    ]
    by_rank = sorted(data["rows"], key=lambda row: row["rank"])
    assert [row["id"] for row in by_rank] == [one["id"] for one in lab.read("trials", "--top", 40)]
    assert data["importance"][0]["parameter"] == "rate" and data["importance"][0]["share"] > 0.8
    assert data["thinned"] == {}


def test_out_names_the_file(lab):
    lab.run(**counter(steps=1))
    lab.tunectl("dashboard", lab.dir, "--out", "page.html")
    assert data_in(lab.marked("page.html"))["name"] == "exp"
    assert "no folder" in lab.tunectl("dashboard", lab.dir, "--out", "a/b.html", expect=2).stderr
    assert "no plain file" in lab.tunectl("dashboard", lab.dir, "--out", ".", expect=2).stderr
    assert "no experiment" in lab.tunectl("dashboard", lab.path, expect=2).stderr


def test_a_long_curve_is_thinned_and_keeps_its_ends(lab):
    lab.run(**counter(steps=1000))
    data = data_in(write_page(lab))
    curve = data["curves"]["sum"]["0"]
    assert curve[:2] + curve[-2:] == [1, 1, 1000, 1000]
    assert len(curve) / 2 <= data["thinned"]["points"]


@pytest.mark.parametrize("ending", ["run ends", "ctrl-c"])
def test_watch_keeps_the_page_current_and_leaves_one_that_is_still(lab, ending):
    head = lab.start(trainable=lab.script("mark('up'); await_mark('go'); tunectl.report({'a': 1})"))
    head.until(lambda: lab.has("up"))
    watcher = lab.spawn(TUNECTL, "dashboard", lab.dir, "--watch", "--out", "w.html")
    watcher.until(lambda: lab.has("w.html"))
    live = data_in(lab.marked("w.html"))
    assert live["state"] == "running" and live["reload_s"] > 0
    if ending == "ctrl-c":
        watcher.signal(signal.SIGINT)
    else:
        lab.mark("go")
    watcher.wait()
    last = data_in(lab.marked("w.html"))
    assert (last["state"], last["reload_s"]) == ("running" if ending == "ctrl-c" else "finished", 0)


def test_the_page_stays_small_whatever_trials_hold(lab):
    lab.run(**counter(steps=1), metric="sum", mode="max")
    multiply_trials(lab, 1000, error="<" * 10000)
    page = write_page(lab)
    assert len(page.encode()) < 10_000_000
    assert data_in(page)["thinned"]["trials"] == len(data_in(page)["rows"]) > 100


def test_the_best_so_far_counts_the_steps_of_all_trials_and_only_those_that_may_win(lab):
    script = """
        loss, steps, fails = tunectl.config()["plan"]
        for _ in range(steps):
            tunectl.report({"loss": loss})
        sys.exit(fails)
    """
    plans = {"grid_search": [[5, 2, 0], [1, 3, 1], [6, 1, 0], [4, 4, 0], [7, 2, 0]]}
    settings = {"config": {"plan": plans}, "metric": "loss", "mode": "min"}
    lab.run("--cpus", 1, trainable=lab.script(script), **settings, expect=None)
    progress = data_in(write_page(lab))["progress"]
    records = [(one["trial"], one["value"], one["spent"][0]) for one in progress["records"]]
    assert records == [(0, 5, 2), (3, 4, 10)] and progress["spent"][0] == 12
    seconds = sum(result["time_this_iter_s"] for result in lab.results())
    assert progress["spent"][1] == pytest.approx(seconds, rel=1e-4)


def test_every_trial_of_many_has_a_curve_of_the_objective(lab):
    lab.run(**counter(steps=3), metric="sum", mode="max")
    multiply_trials(lab, 500)
    data = data_in(write_page(lab))
    assert len(data["curves"]["sum"]) == 500 and "curves" not in data["thinned"]


def test_comparing_needs_a_file_and_different_experiments(lab, tunectl):
    for name in ("exp", "other"):
        lab.run("--set", f"name={name}", **counter(steps=1))
    other = lab.dir.with_name("other")
    assert "--out FILE" in lab.tunectl("dashboard", lab.dir, other, expect=2).stderr
    for second, problem in [("results/exp", "given twice"), (lab.path, "no experiment")]:
        assert problem in lab.tunectl("dashboard", lab.dir, second, "--out", "a", expect=2).stderr

    analysis = tunectl.open(lab.dir)
    assert analysis.dashboard() == lab.dir / "dashboard.html"
    page = analysis.dashboard(tunectl.open(other), out="both.html")
    assert [one["name"] for one in data_in(page.read_text())["experiments"]] == ["exp", "other"]
    with pytest.raises(ValueError, match="--out"):
        analysis.dashboard(other)


def test_watch_waits_for_an_experiment_that_has_yet_to_start(lab):
    watcher = lab.spawn(TUNECTL, "dashboard", lab.dir, "--watch", "--out", "w.html")
    watcher.until(lambda: "waiting for a run" in watcher.output())
    lab.run(**counter(steps=1))
    watcher.wait()
    assert data_in(lab.marked("w.html"))["state"] == "finished"
    assert "did you mean" in lab.tunectl("dashboard", lab.dir.parent, "--watch", expect=2).stderr


def test_no_time_counts_what_lies_between_runs(lab):
    for count in (1, 2, 3):
        lab.run(**counter(steps=1), metric="sum", mode="max", num_samples=count)
    data = data_in(write_page(lab))
    ((ended, started),) = lab.sql(
        "SELECT (SELECT min(time) FROM facts WHERE kind = 'run_ended'),"
        " (SELECT time FROM facts WHERE kind = 'run_started' ORDER BY id LIMIT 1 OFFSET 1)"
    )
    first, second = lab.sql("SELECT started FROM attempts ORDER BY trial LIMIT 2")
    (shown,) = (row["attempts"][0][1] for row in data["rows"] if row["id"] == 1)
    assert data["resumed"]
    assert shown == pytest.approx(second[0] - first[0] - (started - ended), abs=0.002)


def test_python_functions_files_are_no_difference_between_experiments(lab):
    lab.python("for name in 'ab': tunectl.tune(lambda config: 1, name=name, seed=1)").wait()
    lab.tunectl("dashboard", "results/a", "results/b", "--out", "both.html")
    assert data_in(lab.marked("both.html"))["settings"] == []
