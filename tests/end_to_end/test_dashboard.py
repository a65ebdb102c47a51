"""The page's data, and in tests marked `services` the page itself, in headless Chromium."""

import html
import json
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import PATIENCE, PLUGIN, TUNECTL, counter

HOSTILE = "</script><!--<img src=x onerror=alert(1)>@data@"
SWEEP = {
    "trainable": {"plugin": PLUGIN, "name": "Counter"},
    "config": {"rate": {"uniform": [0, 1]}, "idle": {"choice": ["a", "b"]}, "steps": 3},
    "metric": "sum",
    "mode": "max",
    "num_samples": 40,
    "seed": 1,
    "reuse_processes": True,
}
# Runs after the page's own scripts, and leaves its findings in the document.
PROBE = """<script>
const all = (query) => [...document.querySelectorAll(query)];
const texts = (query) => all(query).map((node) => node.textContent);
const click = (query, text) => all(query).find((node) => node.textContent === text).click();
const filter = (value) => {
  Object.assign(all("input")[0], {value}).dispatchEvent(new Event("input"));
  return texts("tbody td:first-child").map(Number);
};
const isPainted = (canvas) =>
  canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
const cutsPoints = (chart) => chart.data.datasets.some(({data}) => data.some((point) =>
  ["x", "y"].some((way) => point[way] < chart.scales[way].min - 1e-9 ||
    point[way] > chart.scales[way].max + 1e-9)));
const findings = {
  cards: all(".card").map((card) => card.id),
  notices: texts(".notice").join(" "),
  broken: all("canvas").filter((canvas) => !isPainted(canvas)).length +
    Object.values(Chart.instances).filter(cutsPoints).length +
    all("path").filter((path) => /NaN|undefined/.test(path.getAttribute("d"))).length,
  answer: (() => { %s })(),
  errors,
};
document.body.replaceChildren(JSON.stringify(findings));
</script>"""
ERROR_TRAP = "<script>const errors = []; onerror = (message) => errors.push(message);</script>"


def write_page(lab):
    assert lab.tunectl("dashboard", lab.dir).stdout == f"{lab.dir / 'dashboard.html'}\n"
    return (lab.dir / "dashboard.html").read_text()


def data_in(page):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', page)[1])


def browse(lab, script=""):
    """Opens the page, which must draw without an error, and then runs `script` in it."""
    probed = lab.path / "probed.html"
    probed.write_text(write_page(lab).replace("<body>", "<body>" + ERROR_TRAP, 1) + PROBE % script)
    flags = ["--headless", "--no-sandbox", f"--user-data-dir={lab.path}/chromium", "--dump-dom"]
    done = subprocess.run(
        ["chromium", *flags, probed.as_uri()], capture_output=True, text=True, timeout=PATIENCE
    )
    findings = json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.S)[1]))
    assert findings["errors"] == [] and findings["broken"] == 0
    return findings


def multiply_trials(lab, count, error=""):
    """Copies trial 0 in the tables that the page is made from; running so many would be slow."""
    with closing(sqlite3.connect(lab.dir / "experiment.db")) as db, db:
        db.execute("CREATE TEMP TABLE copies(n, x)")
        db.executemany(
            "INSERT INTO copies VALUES(?, ?)", ((n, n * 0.618 % 1) for n in range(1, count))
        )
        db.execute(
            """INSERT INTO trials SELECT n, status, json_set(config, '$.rate', x, '$.y', 1.0 / n),
               iterations, attempts, objective * x, objective_sequence, ?, cause, seed, standing
               FROM trials, copies""",
            [error],
        )
        db.execute(
            """INSERT INTO attempts SELECT n, attempt, node, config, from_sequence, from_time_s,
               started + n, hostname, node_ip, pid, ended + n + 4, error FROM attempts, copies"""
        )
        db.execute(
            """INSERT INTO results SELECT NULL, n, attempt, sequence, iteration, timestamp,
               time_this_iter_s, time_total_s, done, objective * x, '{}', NULL
               FROM copies CROSS JOIN (SELECT * FROM results WHERE trial = 0)"""
        )


def test_the_page_holds_the_trials_and_what_matters_and_needs_nothing_else(lab):
    lab.run(**SWEEP)
    page = write_page(lab)
    assert not re.search(r"<(link|img|iframe)|<script[^>]* src|@import|url\(", page)
    data = data_in(page)
    assert data["rows"][0]["id"] == lab.read("best")["id"]
    assert {row["id"]: row["values"] for row in data["rows"]} == {
        trial["id"]: [trial["last_result"]["sum"]] for trial in lab.trials()
    }
    assert (data["parameters"], data["constants"]) == (["idle", "rate"], {"steps": 3})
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


@pytest.mark.services
def test_ten_thousand_trials_fit_and_the_page_says_where_it_thinned_them(lab):
    lab.run(**counter(steps=100), metric="sum", mode="max")
    multiply_trials(lab, 10000)
    found = browse(lab, 'return [texts(".card:has(.note)>.heading h2"), texts(".pager span")]')
    assert (lab.dir / "dashboard.html").stat().st_size < 10_000_000
    thinned = ["Best so far", "Learning curves", "Parallel coordinates", "Parameters"]
    assert found["answer"] == [thinned, ["1 to 25 of 10,000"]]


@pytest.mark.services
def test_the_charts_are_drawn_and_the_table_sorts_and_filters(lab):
    lab.run(**SWEEP)
    script = """
        const byMetric = filter("");
        click("th button", "trial");
        click("th button", "trial");
        const byId = filter("");
        click(".pager button", "Next");
        const rest = texts("tbody td:first-child").map(Number);
        return [byMetric[0], [...byId, ...rest], filter("rate < 0.5 idle=a"), filter("absent")];
    """
    found = browse(lab, script)
    cards = ["progress", "curves", "importance", "parallel", "parameters", "timeline", "trials"]
    assert (found["cards"], found["notices"]) == (cards, "")
    configs = [(trial["id"], trial["config"]) for trial in reversed(lab.trials())]
    assert found["answer"] == [
        lab.read("best")["id"],
        [number for number, _ in configs],
        [number for number, config in configs if config["rate"] < 0.5 and config["idle"] == "a"],
        [],
    ]


@pytest.mark.services
def test_dragging_along_an_axis_picks_trials_out(lab):
    lab.run(**SWEEP)
    script = """
        const top = all(".parallel")[0].getBoundingClientRect().top;
        const at = (kind, y) => new PointerEvent(kind, {clientY: top + y});
        all(".grip").pop().dispatchEvent(at("pointerdown", 0));
        dispatchEvent(at("pointerup", (PARALLEL.top + PARALLEL.bottom) / 2));
        return all(".parallel path:not(.out)").length;
    """
    sums = [trial["last_result"]["sum"] for trial in lab.trials()]
    middle = (min(sums) + max(sums)) / 2
    assert browse(lab, script)["answer"] == sum(value > middle for value in sums)


@pytest.mark.services
def test_users_text_stays_text(lab):
    script = """
        text = tunectl.config()["x"]
        for step in range(2):
            tunectl.report({"loss": step, text: step})
        sys.exit(text)
    """
    config = {"x": {"grid_search": [HOSTILE, "plain"]}, HOSTILE: 1}
    lab.run(trainable=lab.script(script), config=config, metric="loss", mode="min", expect=1)
    script = """
        all("tbody tr")[0].click();
        return [all("img").length, texts("dialog[open] :is(dt, dd)"), texts("dialog pre")[0]];
    """
    images, details, error = browse(lab, script)["answer"]
    assert images == 0 and details.count(HOSTILE) == 2 and HOSTILE in error


@pytest.mark.services
@pytest.mark.parametrize(
    "body, notice",
    [
        ("sys.exit(1)", "Every trial failed"),
        ("for _ in range(2): tunectl.report({'loss': float('nan')})", "NaN"),
    ],
    ids=["failed", "nan"],
)
def test_without_a_valid_result_the_page_says_so(lab, body, notice):
    settings = {"config": {"x": {"uniform": [0, 1]}}, "metric": "loss", "mode": "min"}
    lab.run(trainable=lab.script(body), num_samples=2, expect=None, **settings)
    found = browse(lab)
    assert notice in found["notices"] and found["cards"] == ["timeline", "trials"]


@pytest.mark.services
def test_without_trials_the_page_says_so(lab):
    lab.run(**counter(steps=1))
    with closing(sqlite3.connect(lab.dir / "experiment.db")) as db, db:
        db.execute("DELETE FROM trials")
    found = browse(lab)
    assert "no trials" in found["notices"] and found["cards"] == []


@pytest.mark.services
def test_pbt_gets_a_family_tree_and_the_winners_schedule(lab):
    mutations = {"rate": {"uniform": [1, 9]}}
    pbt = {"type": "pbt", "perturbation_interval": 2, "synch": True, "quantile_fraction": 0.5}
    scheduler = {**pbt, "hyperparam_mutations": mutations}
    lab.run(**{**SWEEP, "config": {"steps": 20}, "num_samples": 4, "scheduler": scheduler})
    script = 'return Chart.getChart(all("#schedule canvas")[0]).data.datasets[0].data'
    found = browse(lab, script)
    assert "family" in found["cards"]
    ancestry = lab.read("lineage", "--trial", lab.read("best")["id"])
    assert [(point["x"], point["y"]) for point in found["answer"][1:-1]] == [
        (exploit["donor_iteration"], exploit["config"]["rate"]) for exploit in ancestry
    ]


@pytest.mark.services
def test_several_objectives_get_a_pareto_front(lab):
    points = {"grid_search": [[1, 1], [2, 3], [3, 2], [4, 5]]}
    script = "tunectl.report(dict(zip(['cost', 'gain'], tunectl.config()['point'])))"
    objectives = {"metric": ["cost", "gain"], "mode": ["min", "max"]}
    lab.run(trainable=lab.script(script), config={"point": points}, **objectives)
    script = """
        const [front] = Chart.getChart(all("#front canvas")[0]).data.datasets;
        return front.data.map(({x, y}) => [x, y]);
    """
    assert browse(lab, script)["answer"] == [[1, 1], [2, 3], [4, 5]]
