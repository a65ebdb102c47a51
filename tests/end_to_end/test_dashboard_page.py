"""The dashboard as people use it, in Chromium."""

import html
import json
import shlex
import sqlite3
import statistics
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import TUNECTL, Lab, counter, wait_for

pytestmark = pytest.mark.services(together=True)

HOSTILE = "</script><!--<img src=x onerror=alert(1)>@data@"
COUNTER = {**counter(), "metric": "sum", "mode": "max", "seed": 1, "reuse_processes": True}
LOSS = {"metric": "loss", "mode": "min"}
# WebDriver's codes for keys.
TAB, ENTER, ESCAPE, UP, DOWN, DELETE = "\ue004\ue007\ue00c\ue013\ue015\ue017"


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser  # It needs Selenium, which collecting must not.

    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.run("return errors") == []


def page_of(lab):
    return Path(lab.tunectl("dashboard", lab.dir).stdout.strip())


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A page of 20 trials, whose `sum` is 4 times their `rate`; and each one's config by id."""
    lab = Lab(tmp_path_factory.mktemp("sweep"))
    config = {"rate": {"uniform": [0, 1]}, "my kind": {"choice": ["a b", "c"]}, "steps": 4}
    lab.run(**{**COUNTER, "config": config}, searcher="random", num_samples=20)
    return page_of(lab), {trial["id"]: trial["config"] for trial in lab.trials()}


def where(configs, test):
    return {trial for trial, config in configs.items() if test(config)}


def middle_gap(configs):
    """A rate that is near the median, and well clear of every trial's."""
    rates = sorted(config["rate"] for config in configs.values())[6:14]
    return sum(max(zip(rates, rates[1:], strict=False), key=lambda pair: pair[1] - pair[0])) / 2


def assert_all_show(browser, trials):
    assert set(browser.rows()) == trials
    assert browser.text("#count") == f"{len(trials)} of 20 trials"
    for card in ("#progress", "#curves", "#parallel", "#parameters", "#timeline"):
        assert browser.lit(card) == trials, card


def test_a_range_the_filter_and_picks_are_one_selection(browser, sweep):
    page, configs = sweep
    browser.open(page)
    limit = middle_gap(configs)
    x, y = browser.point("#parallel", 1, limit, "y1")
    browser.drag((x, y), (x, y - 30), (x, y - 250))
    high = where(configs, lambda config: config["rate"] > limit)
    assert_all_show(browser, high)
    assert browser.text(".chip span").startswith("rate ≥ 0.")

    browser.press("/")
    browser.press("my kind != c")
    narrowed = high & where(configs, lambda config: config["my kind"] == "a b")
    assert_all_show(browser, narrowed)
    leader = max(narrowed, key=lambda trial: configs[trial]["rate"])
    assert f"trial {leader}," in browser.text("#leader")

    browser.resize(500)
    assert_all_show(browser, narrowed)
    browser.click("#clear")
    assert len(browser.rows()) == 20 and browser.find("#filter").get_property("value") == ""

    picked = browser.rows()[-2:]
    for trial in picked:
        browser.click(f"[aria-label='Pick trial {trial}']")
    assert_all_show(browser, set(picked))
    assert len(browser.all("#trials tbody tr")) == 20 and not browser.all("dialog[open]")
    assert {str(trial) for trial in picked} <= set(browser.labels("#curves"))


def test_a_finger_selects_and_opens_on_a_phone(browser, sweep):
    page, configs = sweep
    browser.open(page, width=360)
    browser.check_layout()
    limit = middle_gap(configs)
    x, y = browser.point("#parameters", limit, 2)
    browser.touch((x, y), (x - 30, y), (5, y))
    low = where(configs, lambda config: config["rate"] < limit)
    assert_all_show(browser, low)

    x, y = browser.point("#parallel", 2, 0.6, "y2")
    browser.touch((x, y), (x, y - 30), (x, y - 90))
    left = low & where(configs, lambda config: config["my kind"] == "c")
    assert_all_show(browser, left)

    trial = min(left)
    rate = configs[trial]["rate"]
    browser.touch(browser.point("#parameters", rate, 4 * rate))
    assert wait_for(lambda: browser.texts("dialog[open] h2")) == [f"Trial {trial}"]


def test_the_keyboard_does_it_all(browser, sweep):
    page, configs = sweep
    by_rank = sorted(configs, key=lambda trial: -configs[trial]["rate"])
    browser.open(page)

    def tab_to(query):
        assert any(browser.press(TAB) or browser.has_focus(query) for _ in range(40)), query

    tab_to("#curves .plot")
    browser.press(DOWN, DOWN)
    assert browser.text("#tip").startswith(f"trial {by_rank[1]}\n")
    browser.press(ENTER)
    assert browser.text("dialog[open] h2") == f"Trial {by_rank[1]}"
    browser.press(ESCAPE)
    assert browser.has_focus("#curves .plot")
    browser.press(DOWN, " ", DOWN, " ")
    assert browser.lit("#curves") == set(by_rank[:2])
    browser.press(ESCAPE)

    tab_to(".grip:last-child")
    browser.press(DOWN)
    assert set(browser.rows()) == where(configs, lambda config: config["my kind"] == "a b")
    browser.press(UP)
    assert set(browser.rows()) == where(configs, lambda config: config["my kind"] == "c")
    browser.press(DELETE)

    tab_to("#trials th button")
    browser.press(ENTER, ENTER)
    assert browser.rows() == sorted(configs, reverse=True)
    tab_to("#trials tbody tr")
    browser.press(DOWN)
    browser.press(" ")
    assert browser.rows() == [18] and browser.has_focus("tbody tr:nth-child(2)")
    browser.press(ESCAPE)
    assert len(browser.rows()) == 20


def test_the_filter_reads_what_the_table_shows_and_says_what_it_cannot_read(browser, sweep):
    page, configs = sweep
    browser.open(page)
    column = browser.texts("#trials th").index("rate") + 1
    best, shown = browser.rows()[0], browser.texts(f"#trials td:nth-child({column})")[0]
    assert float(shown) != configs[best]["rate"]
    spaced = where(configs, lambda config: config["my kind"] == "a b")

    def apply(text):
        browser.run("byId('filter').select()")
        browser.send("Input.insertText", text=text)
        return set(browser.rows()), browser.text("#problem")

    for text, trials in {
        f"rate == {shown}": {best},
        f"rate>={shown}": {best},
        f"rate < {shown}": set(configs) - {best},
        'my kind = "a b"': spaced,
        "'my kind'!='a b' and STATUS = Terminated": set(configs) - spaced,
        '"a b"': spaced,
        "best": {best},
        "time < 1h30m rank <= 1": {best},
        "absent": set(),
        f"id = {best} config/rate >= 0 last_result/sum >= 0": {best},
    }.items():
        assert apply(text) == (trials, ""), text
    assert apply("status = failed") == (
        set(),
        "No trial has status = failed. They have terminated.",
    )
    assert apply("my kind != d") == (set(configs), "No trial has my kind = d. They have a b, c.")
    assert apply("id = 99") == (set(), "No trial has trial = 99. They have 0 to 19.")
    for text, problem in {
        "rat < 1": 'no column "rat"; try rate',
        "rate <": "a value must come after",
        "rate => 1": "a value must come after",
        "< 1": "name must come before",
        "rate > fast": "needs a number",
        "status > 1": "holds no numbers",
        '"a b': "not closed",
        "rank = 1 or rank = 2": "every term must hold",
    }.items():
        trials, said = apply(text)
        assert trials == set(configs) and problem in said, text


def test_a_change_of_theme_redraws_the_charts(browser, sweep):
    browser.open(sweep[0])
    looks = "[chart.options.scales.x.grid.color, placed.at(-1).look.color]"
    light = browser.in_plot("#curves", looks)
    browser.set_theme("dark")
    wait_for(lambda: not set(browser.in_plot("#curves", looks)) & set(light))


def test_curves_are_named_survive_an_outlier_and_open_by_a_click_between_their_points(lab, browser):
    script = """
        for step in range(3):
            tunectl.report({"train": tunectl.config()["x"] + step / 10})
        tunectl.report({"loss": tunectl.config()["x"]})
        tunectl.report({"train": tunectl.config()["x"]})
    """
    config = {"x": {"grid_search": [-3, -2, -1, 0, 1, 1e9]}}
    lab.run(trainable=lab.script(script), config=config, **LOSS)
    browser.open(page_of(lab))
    assert browser.text(".tile.best p") == "trial 0, at iteration 4"
    assert lab.read("best")["result"]["training_iteration"] == 4
    assert browser.texts("#curves option") == ["loss", "train"]
    browser.find("#curves select").send_keys("train")
    assert browser.text("#curves .legend p") == "train:"

    looks = "placed.filter(({mark}) => mark.name).map(({mark, look}) => [mark.name, look.color])"
    named = dict(browser.in_plot("#curves", looks))
    assert sorted(named) == list("01234") and len(set(named.values())) == 5
    for card in ("#curves", "#progress", "#parameters"):
        assert browser.in_plot(card, "chart.scales.y.max") < 2
        assert "1 outlier" in browser.text(f"{card} .note:has(button)")
    browser.drag(browser.point("#curves", 4, -1.2))
    assert browser.text("dialog[open] h2") == "Trial 2"
    browser.click("#close")
    browser.drag(browser.point("#curves", 4, 0.2), shift=True)
    assert browser.rows() == [3]
    browser.drag(browser.point("#curves", 4, -1.2), shift=True)
    assert browser.rows() == [2, 3]
    browser.click("#progress button", "Show all")
    assert browser.in_plot("#progress", "chart.scales.y.max") > 1e9


def test_a_drag_selects_the_curves_that_end_in_it(browser, sweep):
    page, configs = sweep
    browser.open(page)
    limit = middle_gap(configs)
    x, y = browser.point("#curves", 3.5, 4 * limit)
    browser.drag((x, y), (x + 30, y - 30), (x + 40, y - 50), (x + 100, y - 190))
    assert_all_show(browser, where(configs, lambda config: config["rate"] > limit))


def test_the_legend_follows_the_metric_and_says_that_a_trial_was_cut_early(lab, browser):
    script = """
        for loss in tunectl.config()["losses"]:
            tunectl.report({"loss": loss, "twice": 2 * loss})
    """
    config = {"losses": {"grid_search": [[1, 2, 3, 4], [2, 2, 2, 2]]}}
    scheduler = {"type": "asha", "max_t": 4, "grace_period": 1, "reduction_factor": 2}
    lab.run("--cpus", 1, trainable=lab.script(script), config=config, scheduler=scheduler, **LOSS)
    browser.open(page_of(lab))
    assert browser.texts("#curves .legend span:last-child") == ["4", "2 (cut early)"]
    browser.find("#curves select").send_keys("twice")
    assert browser.texts("#curves .legend span:last-child") == ["8", "4 (cut early)"]
    name = "chart.canvas.labels.at(-2).left - chart.scales.x.getPixelForValue(1)"
    assert 0 < browser.in_plot("#curves", name) < 10
    browser.check_layout()


@pytest.mark.parametrize(
    "losses, top, has_zero",
    [
        ([0, 0, 3e-30, 1e-22, 1e-15, 1e-9, 1e-4, 0.5, 3, 9], 1e3, True),
        ([0.5, 0.52, 0.6, 1, 1.5, 2, 2.2, 2.3, 2.4] * 2 + [3.5, 29, 1086], 100, False),
    ],
    ids=["zeros", "diverged"],
)
def test_zeros_and_diverged_trials_flatten_no_chart(lab, browser, losses, top, has_zero):
    script = "for _ in range(2): tunectl.report({'loss': float(tunectl.config()['x'][1:])})"
    config = {"x": {"grid_search": [f"x{loss}" for loss in [*losses, "nan"]]}}
    lab.run(trainable=lab.script(script), config=config, **LOSS)
    browser.open(page_of(lab))
    browser.check_layout()
    for card, axis in {"progress": "y", "curves": "y", "parameters": "y", "parallel": "y0"}.items():
        scale = f"chart.scales.{axis}"
        assert browser.in_plot(f"#{card}", f"{scale}.max") < top
        if has_zero:
            assert browser.in_plot(f"#{card}", f"{scale}.ticks[0].label") == "0"
            lowest = "placed.find(({mark}) => mark.trial === best).pixels[0][1]"
            below = browser.in_plot(f"#{card}", f"{lowest} - {scale}.getPixelForTick(0)")
            assert below == pytest.approx(0, abs=1)
            assert not browser.all(f"#{card} .note button")
    browser.click(".notice button", "Select NaN")
    assert browser.rows() == [len(losses)]


def test_memory_and_cpu_use_are_plotted_and_filtered(lab, browser):
    script = """
        held = b"x" * (tunectl.config()["mib"] << 20)
        tunectl.report({"loss": 1})
    """
    lab.run(trainable=lab.script(script), config={"mib": {"grid_search": [1, 100]}}, **LOSS)
    browser.open(page_of(lab))
    assert browser.texts("#usage .across")[:3] == ["cpu_s", "cpus_used", "peak_memory"]
    browser.find("#filter").send_keys("peak_memory > 80MiB")
    assert browser.lit("#usage") == {1}
    across = "placed.map(({mark}) => mark.points[0][0]).reverse()"
    plotted = browser.in_plot("#usage .figure:nth-child(3)", across)
    assert plotted == [trial["peak_memory"] for trial in lab.trials()]


def test_a_trial_gives_its_whole_config_its_command_and_every_failure(lab, browser):
    script = """
        if first_time("failed"):
            sys.exit(tunectl.config()["text"])
        mark("ran", sys.argv[1])
        tunectl.report({"loss": 1, tunectl.config()["text"]: 2}, save=lambda folder: None)
    """
    config = {"whole": 1, "real": 1.0, "big": 2**60 + 1, "digit": "1", "on": True, "none": None}
    config |= {"net": {"sizes": [1, 2.0]}, "text": HOSTILE, HOSTILE[1:].replace("/", ""): "x" * 300}
    config |= {f"more{index}": index for index in range(4)}
    trainable = {"command": [*lab.script(script)["command"], "{text}"]}
    lab.run(trainable=trainable, config=config, failure={"max_failures": 1}, **LOSS)
    best = lab.read("best")
    browser.open(page_of(lab))
    assert browser.text(".tile.config h2").startswith("10 of its 13 parameters")
    browser.click(".tile button", "Show all")

    types = dict(zip(*map(browser.texts, ["dialog tbody th", "dialog td:last-child"]), strict=True))
    expected = {"whole": "int", "real": "float", "big": "int", "digit": "string", "on": "bool"}
    assert types.items() >= {**expected, "none": "null", "net/sizes": "list"}.items()
    copied = json.loads(browser.copied("dialog button", "Copy as JSON"))
    assert json.dumps(copied, sort_keys=True) == json.dumps(config, sort_keys=True)

    command = browser.copied("dialog button", "Copy as a command")
    assert command.endswith(lab.tunectl("best", lab.dir, "--command").stdout.strip())
    assert shlex.split(command)[:3] == ["cd", str(lab.path), "&&"]
    (lab.path / "ran").unlink()
    lab.use_package()
    subprocess.run(command, shell=True, cwd="/", env=lab.env, check=True, capture_output=True)
    assert lab.marked("ran") == HOSTILE

    details = browser.details()
    assert (details["folder"], details["seed"]) == (best["dir"], str(best["seed"]))
    assert details["checkpoint"] == f"{best['checkpoint']}, from iteration 1"
    assert (details["how it ended"], details[HOSTILE]) == ("trial 0 finished", "2")
    assert browser.texts("dialog h3")[0].startswith("Attempt 1 failed")
    assert HOSTILE in browser.text("dialog pre.error") and not browser.all("img")


def test_long_names_and_close_values_stay_distinct_on_any_screen(lab, browser):
    stem = "model.encoder.transformer_block.attention_"
    paths = [f"/data/pretrained/checkpoints/{name}/weights.bin" for name in ("base", "big", "tiny")]
    config = {
        stem + "dropout": {"uniform": [1.0000001, 1.0000002]},
        stem + "decay": {"loguniform": [1e-12, 1e-2]},
        stem + "start": {"choice": paths},
        "rate": {"uniform": [1e9, 1e9 + 1]},
        "steps": 2,
    }
    lab.run(**{**COUNTER, "config": config}, searcher="random", num_samples=12)
    parts = "[...document.querySelectorAll('.chip i')]"
    is_cut = f"return {parts}.map((part) => part.scrollWidth > part.clientWidth)"
    for width in (1280, 340):
        browser.open(page_of(lab), width)
        browser.check_layout()
        browser.run("setRanges(arguments[0])", {stem + "decay": {"low": 1e-9, "high": 1e-3}})
        assert browser.run(is_cut)[::2] == [False, False]
        browser.click("#clear")
        for titles in (".titles div", "#parameters .across", "#trials th"):
            assert set(browser.texts(titles)) >= config.keys() - {"steps"}
        scales = browser.in_plot("#parallel", "Object.values(chart.scales).map(({type}) => type)")
        assert scales[browser.texts(".titles div").index(stem + "decay") + 1] == "logarithmic"
        third = browser.texts("#parameters .across").index(stem + "start") + 1
        labels = browser.labels(f"#parameters .figure:nth-child({third})")
        assert all(any(name in label for label in labels) for name in ("base", "big", "tiny"))


def test_repeats_and_constraints_rank_as_the_commands_do(lab, browser):
    script = """
        x = tunectl.config()["x"]
        tunectl.report({"latency": 30 - 10 * x})
        tunectl.report({"loss": x + 2 * tunectl.repeat()})
    """
    settings = {"repeats": 2, "outcome_constraints": ["{latency} <= 20"], **LOSS}
    lab.run(trainable=lab.script(script), config={"x": {"grid_search": [0, 1, 2]}}, **settings)
    best = lab.read("best")
    browser.open(page_of(lab))
    browser.check_layout()
    assert browser.text(".tile.best strong") == "2 ± 1" and best["standard_error"] == 1
    assert "1 other config cannot be told from it." in browser.texts(".tile.best p")
    assert browser.rows()[::2] == [trial["id"] for trial in lab.read("trials", "--top", 3)]
    bars = browser.in_plot("#repeats", "placed.map(({mark}) => mark.bar).filter(Boolean)")
    assert bars == [[1, 3], [2, 4], [0, 2]]
    assert browser.text("#constraints dd") == "met by 4 of 6 trials"
    browser.click("#trials tbody tr:last-child")
    assert browser.details().items() >= {"breaks": "{latency} <= 20", "latency": "30"}.items()


def test_amendments_edges_and_early_steps_are_shown(lab, browser):
    def run(*flags, high, count):
        config = {"rate": {"uniform": [0, high]}, "steps": 4}
        lab.run(*flags, **{**COUNTER, "config": config}, searcher="sobol", num_samples=count)

    run(high=1, count=6)
    run("--amend", high=2, count=32)
    browser.open(page_of(lab))
    browser.check_layout()
    cells = browser.texts("#amendments tbody :is(th, td)")
    assert cells[:4] == ["1, from trial 6", "config/rate/uniform", "[0,1]", "[0,2]"]
    lines = "return [...document.querySelectorAll('.whole')].map((n) => n.getClientRects().length)"
    browser.resize(340)
    assert set(browser.run(lines)) == {1}
    guides = "placed.filter(({mark}) => mark.dashed).map(({mark}) => mark.points[0][0])"
    assert browser.in_plot("#progress", guides) == [6 * 4]
    assert browser.in_plot("#parameters", guides) == [2]
    browser.click(".notice button")
    assert "rate is at the edge" in browser.text("#edges:focus")
    assert browser.in_plot("#early", "placed[0].mark.points") == [[n, 1] for n in (1, 2, 3, 4)]
    browser.find("#filter").send_keys("amendment = 0")
    assert sorted(browser.rows()) == list(range(6))

    early, final = [3, 1, 1, 7, 5], [2, 1, 4, 5, 3]
    found = browser.run("return rankCorrelation(...arguments)", early, final)
    assert found == pytest.approx(statistics.correlation([3, 1.5, 1.5, 5, 4], final))


def test_pbt_gets_a_family_tree_and_the_winners_schedule(lab, browser):
    pbt = {"type": "pbt", "perturbation_interval": 2, "synch": True, "quantile_fraction": 0.5}
    scheduler = {**pbt, "hyperparam_mutations": {"rate": {"uniform": [1, 9]}}}
    lab.run(**{**COUNTER, "config": {"steps": 12}}, num_samples=4, scheduler=scheduler)
    best = lab.read("best")
    browser.open(page_of(lab))
    browser.check_layout()
    assert browser.lit("#family") == {0, 1, 2, 3}
    assert browser.in_plot("#schedule", "placed[0].mark.points")[1:-1] == [
        [exploit["donor_iteration"], exploit["config"]["rate"]]
        for exploit in lab.read("lineage", "--trial", best["id"])
    ]
    assert json.loads(browser.copied(".tile button", "Copy as JSON")) == best["config"]
    assert browser.texts(".tile button")[-1] == "Copy as a command"
    command = browser.copied(".tile button", "Copy as a command")
    assert command == f"tunectl debug {lab.dir} {best['id']}"


def test_several_objectives_get_a_pareto_front_that_the_table_marks(lab, browser):
    points = {"grid_search": [[1, 1], [2, 3], [3, 2], [4, 5]]}
    script = "tunectl.report(dict(zip(['cost', 'gain'], tunectl.config()['point'])))"
    objectives = {"metric": ["cost", "gain"], "mode": ["min", "max"]}
    lab.run(trainable=lab.script(script), config={"point": points}, **objectives)
    browser.open(page_of(lab))
    front = {best["id"] for best in lab.read("best")}
    assert set(map(int, browser.texts("tr:has(.badge.front) td:first-child"))) == front == {0, 1, 3}
    browser.click(".tile button", "Select them")
    assert browser.lit("#front") == front
    assert browser.in_plot("#front", "placed.at(-1).mark.points") == [[1, 1], [2, 3], [4, 5]]


def test_new_data_leaves_the_focus_the_scrolling_and_an_open_trial_alone(lab, browser):
    script = """
        x = tunectl.config()["x"]
        tunectl.report({"loss": x})
        for stage, loss in (("second", 10 - x), ("third", 20 - x)):
            await_mark(stage)
            tunectl.report({"loss": loss})
    """
    head = lab.start(trainable=lab.script(script), config={"x": {"grid_search": [1, 2]}}, **LOSS)
    head.until(lambda: lab.status() and len(lab.results()) == 2)
    watcher = lab.spawn(TUNECTL, "dashboard", lab.dir, "--watch", "--out", "live.html")
    watcher.until(lambda: lab.has("live.html"))
    browser.open(lab.path / "live.html")
    assert "It is running, so this may change." in browser.texts(".tile.best p")
    browser.find("#filter").send_keys("x >")
    browser.click("#trials tbody tr")
    browser.press(TAB)
    lab.mark("second")
    wait_for(lambda: browser.details()["loss"] == "9" and browser.rows() == [1, 0])
    assert browser.text("dialog[open] h2") == "Trial 0" and browser.has_focus("dialog .actions *")

    browser.press(ESCAPE)
    assert browser.has_focus("tbody tr:last-child")
    browser.press("/")
    top = browser.box(browser.find("#trials"))["top"]
    lab.mark("third")
    wait_for(lambda: browser.text("header .badge") == "finished")
    assert browser.box(browser.all("#trials")[0])["top"] == pytest.approx(top, abs=1)
    scrolled = browser.run("return scrollY")
    browser.press(" ")
    assert browser.run("return scrollY") == scrolled > 0
    browser.press("1")
    assert browser.rows() == [1] and browser.text(".tile.best strong") == "18"
    watcher.wait()


def test_experiments_are_compared(lab, browser):
    for storage, rates in (("first", [1, 3, 2]), ("second", [5, 4])):
        config = {"rate": {"grid_search": rates}, "steps": 2}
        lab.run("--cpus", 1, "--storage", storage, **{**COUNTER, "config": config})
    lab.tunectl("dashboard", "first/exp", "second/exp", "--out", "both.html")
    for width in (1280, 340):
        browser.open(lab.path / "both.html", width)
        browser.check_layout()
    assert browser.texts("#experiments tbody :is(th, strong)") == [
        "first/exp",
        "6",
        "second/exp",
        "10",
    ]
    lines = "placed.filter(({mark}) => mark.name).map(({mark}) => mark.points)"
    assert browser.in_plot("#progress", lines) == [[[2, 2], [4, 6], [6, 6]], [[2, 10], [4, 10]]]
    cells = browser.texts("#settings tbody :is(th, td)")
    assert cells == ["config/rate/grid_search", "[1,3,2]", "[5,4]"]
    assert browser.texts("#winners tbody :is(th, td)") == ["rate", "3", "5"]


def test_the_page_works_in_a_notebooks_frame(browser, sweep, tmp_path):
    frame = f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(sweep[0].read_text())}"'
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{frame} width=900 height=800>')
    browser.open(tmp_path / "notebook.html")
    browser.driver.switch_to.frame(0)
    browser.find("#filter").send_keys("rank <= 3")
    assert len(browser.rows()) == 3
    browser.find(".tile button", "Copy as JSON").click()
    wait_for(lambda: "Copy as JSON ✓" in browser.texts(".tile button"))
    browser.driver.switch_to.default_content()


@pytest.mark.parametrize(
    "body, notice",
    [
        ("sys.exit(1)", "Every trial failed"),
        ("for _ in range(2): tunectl.report({'loss': float('nan')})", "NaN"),
        ("tunectl.report({'loss': float('inf')})", "infinite"),
    ],
    ids=["failed", "nan", "infinite"],
)
def test_without_a_valid_result_the_page_says_so(lab, browser, body, notice):
    config = {"x": {"uniform": [0, 1]}}
    lab.run(trainable=lab.script(body), config=config, num_samples=2, expect=None, **LOSS)
    browser.open(page_of(lab))
    browser.check_layout()
    assert notice in " ".join(browser.texts(".notice"))
    assert browser.texts(".card h2") == ["Trials", "Timeline"]
    browser.click("#trials tbody tr")
    assert "seed" in browser.details()


def test_without_trials_the_page_says_so(lab, browser):
    lab.run(**counter(steps=1))
    with closing(sqlite3.connect(lab.dir / "experiment.db")) as db, db:
        db.execute("DELETE FROM trials")
    browser.open(page_of(lab))
    assert "no trials" in browser.text(".notice") and not browser.all(".card")
