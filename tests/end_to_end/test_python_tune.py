"""`tunectl.tune` and the Analysis that it returns."""

import functools
import json
import math
import os
import re
import signal
import sys
import textwrap
import threading

import pytest
from harness import is_alive, wait_for

LOSS = {"metric": "loss", "mode": "min"}
# Reports until the mark "go" is there, and saves when asked.
PATIENT = """
    def train(config):
        start = tunectl.iteration()
        while not (LAB / "go").exists():
            tunectl.report({"loss": 1}, save=lambda dir: (time.sleep(0.1), (dir / "x").touch()))
            mark("started", os.getpid())
            time.sleep(0.01)
        return {"loss": 0, "start": start}

    try:
        analysis = tunectl.tune(train, name="exp", metric="loss", mode="min", cpus=1)
    except KeyboardInterrupt:
        sys.exit(7)
"""


@pytest.fixture
def tune(tunectl):
    return functools.partial(tunectl.tune, name="exp", cpus=2, quiet=True)


def test_a_script_without_a_guard_tunes_a_closure_and_resumes(lab):
    (lab.path / "beside.py").write_text("TARGET = 0.3")
    script = """
        import beside, pickle

        class Model:
            def loss(self, x):
                return (x - beside.TARGET) ** 2

        def objective(scale):
            return lambda config: scale * pickle.loads(pickle.dumps(Model())).loss(config["x"])

        analysis = tunectl.tune(
            objective(2), name="exp", config={"x": tunectl.uniform(0, 1)}, metric="loss",
            mode="min", num_samples=int(os.environ["SAMPLES"]), cpus=2,
        )
        mark("best", analysis.best().config["x"])
    """
    for samples in (8, 20):
        lab.env["SAMPLES"] = str(samples)
        assert "has changed" not in lab.python(script).wait()
    results = lab.results()
    assert len(results) == 20 and len({result["pid"] for result in results}) <= 4
    assert float(lab.marked("best")) == pytest.approx(0.3, abs=0.05)


def test_a_module_that_tunes_as_it_is_imported_is_not_imported_by_trials(lab):
    lab.script("def f(config): return 3\ntunectl.tune(f, cpus=1)", "study.py")
    lab.python("import study").wait()
    assert lab.read("results", dir="results/f")[0]["value"] == 3


def test_what_the_caller_set_in_its_own_modules_gets_a_warning(lab):
    (lab.path / "settings.py").write_text(
        textwrap.dedent("""
            import enum, os
            DATA = None
            EPOCHS: int = 1
            OPTIONS = {"depth": 1}
            SAME, PID = 1, os.getpid()
            CACHE = {}
            SIZES = [1]
            SIZES.append(2)
            TWICE = 1
            if SAME:
                TWICE = 2
            class Defaults:
                rate = 0.1
            class Kind(enum.Enum):
                A = 1
        """)
    )
    (lab.path / "model.py").write_text("import settings\ndef fit(config): return settings.EPOCHS")
    script = """
        import model, settings

        settings.CACHE["a"] = 1
        tunectl.tune(model.fit, name="unchanged", cpus=1)
        settings.DATA, settings.EPOCHS, settings.Defaults.rate = [1], 5, 0.2
        settings.OPTIONS["depth"] = 2
        tunectl.tune(lambda config: model.fit(config), name="exp", cpus=1)
    """
    (warning,) = re.findall(
        r"main.py:\d+: UserWarning: .* value of (.*)\. Set", lab.python(script).wait()
    )
    assert warning == "settings.DATA, settings.EPOCHS, settings.OPTIONS, settings.Defaults.rate"


def test_a_trials_own_processes_find_what_the_script_defines(lab):
    script = """
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        class Square:
            def __init__(self, x):
                self.area = x * x

        def main(x):
            return Square(x)

        def train(config):
            with ProcessPoolExecutor(1, multiprocessing.get_context(config["method"])) as pool:
                return pool.submit(main, 3).result().area

        methods = tunectl.grid_search(multiprocessing.get_all_start_methods())
        tunectl.tune(train, name="exp", config={"method": methods}, cpus=1)
    """
    lab.python(script).wait()
    assert [result["value"] for result in lab.results()] == [9, 9, 9]


def test_a_command_and_a_file_run_too(lab, tunectl):
    command = lab.script("tunectl.report({'loss': tunectl.config()['x']})")["command"]
    grid = {"x": tunectl.grid_search(range(3))}
    analysis = tunectl.tune(command, config=grid, cpus=2, **LOSS)
    assert (analysis.dir, analysis.best().config) == (lab.path / "results/train", {"x": 0})
    (lab.path / "sub").mkdir()
    lab.write("sub/exp", trainable={"command": [sys.executable, "../train.py"]}, config=grid)
    analysis = tunectl.tune(lab.path / "sub/exp.json", config={"x": 5}, storage="here")
    assert (analysis.dir, analysis.results()[0]["loss"]) == (lab.path / "here/exp", 5)


def test_every_helper_is_a_distribution_and_types_survive(tunectl, tune):
    ranged = ["uniform", "loguniform", "randint", "lograndint", "randn"]
    stepped = ["quniform", "qloguniform", "qrandint", "qlograndint"]
    config = {
        **{name: getattr(tunectl, name)(2, 8) for name in ranged},
        **{name: getattr(tunectl, name)(2, 8, 2) for name in stepped},
        "exponential": tunectl.exponential(1),
        "expr": tunectl.expr("{randint} * 2"),
        "ordinal": tunectl.ordinal((1, 2)),
    }
    fixed = {"whole": 1.0, "cap": math.inf, "text": "NaN", "none": None, "flag": True}
    config.update(fixed, choice=tunectl.choice([{"a": 1}]), const=tunectl.const({"uniform": 1}))
    analysis = tune(lambda config: {"seen": repr(config), "nan": [math.nan]}, config=config)
    (trial,) = analysis.trials()
    assert trial.last_result["seen"] == repr(trial.config)
    assert math.isnan(trial.last_result["nan"][0])
    assert repr({name: trial.config[name] for name in fixed}) == repr(fixed)
    assert trial.config["const"] == {"uniform": 1} and trial.config["choice"] == {"a": 1}
    assert all(type(trial.config[name]) is int for name in config if "int" in name)
    assert all(isinstance(trial.config[name], (int, float)) for name in list(config)[:12])


def test_infinities_in_arrays_reach_both_of_a_trials_configs(tunectl, tune):
    numpy = pytest.importorskip("numpy")
    config = {"low": numpy.float32("-inf"), "norms": numpy.array([1, math.inf])}
    analysis = tune(lambda config: {"seen": repr([config, tunectl.config()])}, config=config)
    assert analysis.results()[0]["seen"] == repr([{"low": -math.inf, "norms": [1.0, math.inf]}] * 2)


def test_a_distribution_is_no_list_of_items(tunectl):
    with pytest.raises(ValueError, match="^ordinal: .*expected a list"):
        tunectl.ordinal(tunectl.randint(1, 5))


def test_the_dataframe_has_the_objectives_of_a_trial_that_ends_with_other_metrics(tunectl, tune):
    def train(config):
        for step in (1, 2):
            tunectl.report({"loss": config["x"] / step, "size": step})
        return {"test": 7} if config["x"] == 2 else {"size": 9}

    config = {"x": tunectl.grid_search([2, 4])}
    frame = tune(train, config=config, metric=["loss", "size"], mode=["min", "min"]).dataframe()
    assert (list(frame["loss"]), list(frame["size"]), frame["test"][0]) == ([1, 2], [2, 9], 7)


def test_the_analysis_has_the_fields_of_the_commands(lab, tunectl, tune):
    def train(config):
        if config["x"] == 0:
            raise ZeroDivisionError("no x")
        for step in (1, 2):
            tunectl.report({"loss": config["x"] / step, "size": -config["x"], "error": 0.5})

    config = {"x": tunectl.grid_search(range(12)), "net": {"y": tunectl.randint(0, 9)}}
    tune(train, config=config, metric=["loss", "size"], mode=["min", "min"], seed=1)
    analysis = tunectl.open("results/exp")
    assert list(map(vars, analysis.trials())) == lab.trials()
    assert list(map(vars, analysis.front())) == lab.read("best")
    assert analysis.results() == lab.results() and analysis.results(3) == lab.results(3)
    assert (analysis.best().id, analysis.best("size").id, analysis.best().fallback) == (
        1,
        11,
        False,
    )
    assert list(analysis.importance()) == ["x", "net/y"]
    error = analysis.trials()[0].error
    assert "Traceback" in error and 'raise ZeroDivisionError("no x")' in error
    assert "_client.py" not in error

    frame = analysis.dataframe()
    assert list(frame["config/x"]) == list(frame["id"]) == list(range(12))
    assert frame["size"].dtype == "Int64" and frame["config/net/y"].dtype == "int64"
    assert (frame["loss"][4], frame["reported_error"][4], frame["error"][0]) == (2, 0.5, error)
    assert list(analysis.dataframe(results=True).query("`config/x` == 4")["loss"]) == [4, 2]

    with pytest.raises(LookupError, match="no valid"):
        analysis.best("absent", "min")
    with pytest.raises(ValueError, match="sideways"):
        analysis.best("loss", "sideways")
    with pytest.raises(ValueError, match="did you mean"):
        tunectl.open("results")


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"num_sampels": 3}, '^num_sampels: .*"num_samples"'),
        ({"config": {"lr": {"loguniform": [0, 1]}}}, "^config/lr"),
        ({"config": {"act": {"choice": [abs]}}}, "^config/act/choice/0: got <built-in"),
        ({"config": {"weights": {0: 1}}}, "^config/weights: got the key 0"),
        ({"config": {"entropy": 2**70}}, "^config/entropy: .*64 bits"),
        ({"config": {"fill": {"choice": [math.nan, "NaN"]}}}, "^config/fill/choice/1: the text"),
        ({"name": "../up"}, "^name"),
        ({"cpus": -1}, "cpus"),
        ({"resources": {"gpu": 99}}, "gpu"),
    ],
)
def test_bad_settings_name_their_key_and_leave_nothing(lab, tune, settings, message):
    with pytest.raises(ValueError, match=message):
        tune(lambda config: 0, **settings)
    assert not lab.has("results")


def test_what_cannot_be_pickled_is_named(lab, tune):
    class Loader:
        def __init__(self):
            self.parts = {"rows": [], "guard": threading.Lock()}

    loader = Loader()

    def depth(n):
        return depth(n - 1) if n else [len(loader.parts) for _ in "a"]

    way = "`depth`, then the variable `loader`, then the attribute `parts`, then the item 'guard'"
    with pytest.raises(TypeError, match=f"{way}: cannot pickle '_thread.lock'"):
        tune(lambda config: depth(1))
    with pytest.raises(TypeError, match="one argument"):
        tune(lambda: 0)
    assert not lab.has("results")


def test_a_run_that_fails_raises_its_reason(tune):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        tune(lambda config: 1 / 0, num_samples=30)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_saves_and_ends_with_its_caller(lab, tune, number):
    lab.use_package()
    # Ctrl-C and a notebook's interrupt go to the whole process group.
    caller = lab.spawn("setsid", *lab.script(PATIENT, "main.py")["command"])
    caller.until(lambda: lab.has("started"))
    head = lab.status()["head"]["pid"]
    pickled = (lab.dir / "function.pickle").read_bytes()
    with pytest.raises(ValueError, match="already being run"):
        tune(lambda config: 0, **LOSS)
    assert (lab.dir / "function.pickle").read_bytes() == pickled
    os.killpg(caller.pid, number)
    caller.wait(7 if number == signal.SIGINT else -number)
    if number == signal.SIGKILL:
        wait_for(lambda: not is_alive(head))
    assert not is_alive(head) and not is_alive(lab.marked("started"))
    steps = len(lab.results())
    lab.mark("go")
    lab.python(PATIENT).wait()
    assert lab.results()[-1]["start"] == steps > 0


def test_captured_data_and_listed_modules_go_once_to_each_node(lab):
    (lab.path / "beside.py").write_text("")
    cluster = lab.cluster()[1]
    lab.worker("far")
    lab.python(f"""
        data = os.urandom(1 << 22)

        def train(config):
            # As on a node that does not share the caller's disk.
            sys.path.remove(str(LAB))
            import beside
            return {{"size": len(data), "module": beside.__file__}}

        tunectl.tune(train, name="exp", num_samples=3, reuse_processes=False, cpus=0,
                     cluster_file={cluster!r}, files={{"beside": "beside.py"}})
    """).wait()
    results = lab.results()
    assert [result["size"] for result in results] == 3 * [1 << 22]
    assert not any(result["module"] == str(lab.path / "beside.py") for result in results)
    large = {path.stat().st_ino for path in (lab.path / "far").rglob("*") if is_large(path)}
    assert len(large) == 1


def is_large(path):
    try:
        return path.stat().st_size > 1 << 22
    except FileNotFoundError:
        return False


def test_a_notebook_shows_progress_takes_an_interrupt_and_draws_the_dashboard(lab):
    from jupyter_client import KernelManager

    lab.use_package()
    manager = KernelManager(transport="ipc", ip=str(lab.path / "kernel"))
    manager.start_kernel(cwd=lab.path, env={**lab.env, "IPYTHONDIR": str(lab.path / "ipython")})
    client = manager.blocking_client()
    shown = []

    def run_cell(code, interrupt_at=None):
        def take(message):
            nonlocal interrupt_at
            shown.append(json.dumps(message["content"]))
            if interrupt_at and interrupt_at in shown[-1]:
                interrupt_at = None
                manager.interrupt_kernel()

        shown.clear()
        reply = client.execute_interactive(code, output_hook=take, stop_on_error=False, timeout=180)
        return reply["content"].get("ename")

    try:
        client.start_channels()
        client.wait_for_ready(180)
        run_cell(
            "import time, tunectl\n"
            "def train(config):\n"
            "    assert config['x'], 'x is zero'\n"
            "    while True: tunectl.report({'loss': 0.25}); time.sleep(0.05)"
        )
        space = "config={'x': tunectl.grid_search([0, 1])}, metric='loss', mode='min', cpus=1"
        assert run_cell(f"tunectl.tune(train, {space})", "best loss 0.25") == "KeyboardInterrupt"
        assert any("<progress" in text and "train is interrupted" in text for text in shown)
        assert "assert config['x'], 'x is zero'" in "".join(shown)
        assert run_cell("tunectl.open('results/train')") is None
        assert any("<iframe" in text and "&lt;script" in text for text in shown)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
