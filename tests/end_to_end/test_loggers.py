"""TensorBoard, MLflow and W&B: the real ones, and stand-ins where they must misbehave."""

import base64
import json
import math
import signal
import subprocess
import sys
import threading
import urllib.parse
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import BUILD, PATIENCE, counter, examples_in, free_port, wait_for
from services import SCRIPTS, tool

SECRET = "0123456789abcdef0123456789abcdef01234567"
# Where the test has made `hold`, trial 0 waits after its first report until it is told to go.
FOUR_FIVE_SIX = """
    for step in range(tunectl.iteration(), 3):
        if step == 1 and tunectl.trial_id() == 0 and (LAB / "hold").exists():
            mark("holding")
            await_mark("go")
        tunectl.report(
            {"loss": 4 + step, "note": "text", "flag": True, "odd (key)": {"nan": float("nan")}},
            save=lambda folder: Path(folder, "state").write_text("saved"),
        )
    assert not tunectl.config().get("fails")
"""


@pytest.fixture(autouse=True)
def without_the_users_accounts(lab):
    lab.env = {k: v for k, v in lab.env.items() if not k.startswith(("MLFLOW_T", "WANDB_"))}
    lab.env.update(HOME=str(lab.path), WANDB_ERROR_REPORTING="false", no_proxy="127.0.0.1")


def read_back(lab, script):
    command = [tool("loggers", "python"), SCRIPTS / script, lab.dir]
    done = subprocess.run(command, env=lab.env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def run_until_interrupted(lab, **settings):
    """Ends the first run while trial 0 is under way."""
    lab.mark("hold")
    head = lab.start("--cpus", 1, trainable=lab.script(FOUR_FIVE_SIX), **settings)
    head.until(lambda: lab.has("holding"))
    head.signal(signal.SIGINT)
    head.until(lambda: "trials are saving" in head.output())
    lab.mark("go")
    head.wait(130)
    assert 0 < len(lab.results(0)) < 3


def is_stored(lab, text):
    files = [path for path in lab.dir.rglob("*") if path.is_file()]
    return any(text.encode() in path.read_bytes() for path in files)


def test_event_files_are_written_by_default_and_rebuilt_when_missing(lab):
    lab.run(**counter(steps=3))
    (events,) = lab.trial_dir(0).glob("events.out.tfevents.*")
    before = events.read_bytes()
    events.unlink()
    lab.run()
    assert events.read_bytes() == before


def test_only_the_listed_loggers_write(lab):
    lab.run(**counter(steps=1), loggers=["csv"])
    assert {path.name for path in lab.trial_dir(0).iterdir() if path.is_file()} == {
        "params.json",
        "progress.csv",
    }


@pytest.mark.services
def test_tensorboard_reads_scalars_and_hyperparameters(lab):
    config = {"lr": {"grid_search": [0.5, 2]}, "net": {"act": "relü", "bias": True, "size": [1, 2]}}
    lab.run(trainable=lab.script(FOUR_FIVE_SIX), config=config)
    runs = read_back(lab, "read_tensorboard.py")
    assert [run["hparams"] for run in runs.values()] == [
        {"lr": lr, "net/act": "relü", "net/bias": True, "net/size": "[1,2]"} for lr in (0.5, 2)
    ]
    run = runs["trials/00001"]
    assert run["table"]["loss"] == 6
    assert run["scalars"].pop("loss") == [[1, 4], [2, 5], [3, 6]]
    assert math.isnan(run["scalars"].pop("odd (key)/nan")[0][1])
    assert set(run["scalars"]) == {"training_iteration", "time_this_iter_s", "time_total_s"}


@pytest.mark.services
def test_tensorboard_shows_the_parameters_that_pbt_changes(lab):
    pbt = {"type": "pbt", "perturbation_interval": 2, "synch": True}
    lab.run(
        **counter(rate={"grid_search": [1, 5]}, steps=6),
        metric="sum",
        mode="max",
        scheduler={**pbt, "hyperparam_mutations": {"rate": {"uniform": [1, 9]}}},
    )
    run = read_back(lab, "read_tensorboard.py")["trials/00000"]
    assert run["hparams"]["rate"] == 1
    assert dict(run["scalars"]["config/rate"]) == pytest.approx(
        {row["sequence"]: row["config"]["rate"] for row in lab.results(0)[2:]}
    )


class Mlflow:
    """A real server. It is not up until start()."""

    def __init__(self, lab):
        self.lab = lab
        self.port = free_port()
        self.uri = f"http://127.0.0.1:{self.port}"
        self.server = None

    def start(self):
        self.lab.env["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
        self.server = self.lab.spawn(
            *[tool("loggers", "mlflow"), "server", "--host", "127.0.0.1", "--port", self.port],
            *["--workers", 1, "--backend-store-uri", f"sqlite:///{self.lab.path}/mlflow.db"],
        )
        self.server.until(self.is_up)

    def is_up(self):
        try:
            return self.call("experiments/get", experiment_id=0)
        except OSError:
            return False

    def call(self, path, body=None, **query):
        url = f"{self.uri}/api/2.0/mlflow/{path}?{urllib.parse.urlencode(query)}"
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            return json.load(response)

    def runs(self, experiment="exp"):
        found = self.call("experiments/get-by-name", experiment_name=experiment)["experiment"]
        runs = self.call("runs/search", {"experiment_ids": [found["experiment_id"]]})["runs"]
        return sorted(runs, key=lambda run: run["info"]["run_name"])

    def history(self, run, key):
        query = {"run_id": run["info"]["run_id"], "metric_key": key, "max_results": 10000}
        points = self.call("metrics/get-history", **query)["metrics"]
        return sorted((point["step"], point["value"]) for point in points)


@pytest.fixture
def mlflow(lab):
    server = Mlflow(lab)
    yield server
    if server.server:
        # It then ends its own children.
        server.server.signal(signal.SIGTERM)
        server.server.process.wait(PATIENCE)


def pairs(items):
    return {item["key"]: item["value"] for item in items}


@pytest.mark.services
def test_mlflow_has_one_run_for_each_trial_which_a_resume_continues(lab, mlflow):
    mlflow.start()
    lab.env["MLFLOW_TRACKING_URI"] = mlflow.uri
    run_until_interrupted(
        lab,
        config={"fails": {"grid_search": [False, True]}, "net": {"größe (m)": [1, 2]}},
        **json.loads("{" + examples_in("results.md", "jsonc")[0] + "}"),
    )
    assert mlflow.runs()[0]["info"]["status"] == "SCHEDULED"
    assert "logger" not in lab.run(expect=1).stderr
    runs = mlflow.runs()
    assert [(run["info"]["run_name"], run["info"]["status"]) for run in runs] == [
        ("exp_00000", "FINISHED"),
        ("exp_00001", "FAILED"),
    ]
    assert pairs(runs[1]["data"]["params"]) == {"fails": "true", "net/größe _m_": "[1,2]"}
    for run in runs:
        assert mlflow.history(run, "loss") == [(1, 4), (2, 5), (3, 6)]
        assert pairs(run["data"]["metrics"])["odd _key_/nan"] == "NaN"
        assert pairs(run["data"]["tags"])["team"] == "vision"


@pytest.mark.services
@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("my runs", "file://{lab}/my%20runs"),
        ("file:mlruns", "file://{lab}/mlruns"),
        ("sqlite:///runs.db", "sqlite:///{lab}/runs.db"),
    ],
    ids=["folder", "file", "sqlite"],
)
def test_mlflow_without_a_server_is_read_by_its_own_client(lab, written, read):
    python = tool("loggers", "python")
    logger = {"type": "mlflow", "tracking_uri": written, "python": python, "wait_s": PATIENCE}
    lab.run(
        trainable=lab.script(FOUR_FIVE_SIX),
        config={"fails": {"grid_search": [False, True]}},
        loggers=[{**logger, "tags": {"team": "vision"}}],
        expect=1,
    )
    if written == "my runs":
        # Another spelling counts as a new place, so all is sent again, as after a crash.
        again = lab.run("--set", "loggers/0/tracking_uri=" + read.format(lab=lab.path), expect=1)
        assert "logger:" not in again.stderr
    command = [python, SCRIPTS / "read_mlflow.py", read.format(lab=lab.path)]
    done = subprocess.run(command, env=lab.env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    same = {"team": "vision", "nan": "nan", "loss": [[1, 4], [2, 5], [3, 6]]}
    assert json.loads(done.stdout) == [
        {"name": "exp_00000", "status": "FINISHED", "params": {"fails": "false"}, **same},
        {"name": "exp_00001", "status": "FAILED", "params": {"fails": "true"}, **same},
    ]


@pytest.mark.services
def test_mlflow_catches_up_after_an_outage_and_a_crash(lab, mlflow):
    script = """
        for step in range(600):
            if step == 300 and first_time("crashed"):
                await_mark("never")
            tunectl.report({"loss": step})
    """
    head = lab.start(
        trainable=lab.script(script),
        config={f"p{i}": i for i in range(150)},
        loggers=[{"type": "mlflow", "tracking_uri": mlflow.uri, "experiment_name": "a b&c"}],
    )
    head.until(lambda: "cannot reach" in head.output() and lab.has("crashed"))
    mlflow.start()
    cursor = "SELECT 1 FROM notes WHERE key = 'mlflow' AND json_extract(value, '$.cursor') > 300"
    head.until(lambda: lab.sql(cursor))
    head.kill()
    lab.run()
    (run,) = mlflow.runs("a b&c")
    assert len(run["data"]["params"]) == 150
    assert mlflow.history(run, "loss") == [(step + 1, step) for step in range(600)]


class StandIn(BaseHTTPRequestHandler):
    """Answers as MLflow would, but for what the server's `behaviour` says."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if self.server.behaviour == "hangs":
            self.server.released.wait()
            return
        run = {"info": {"run_id": "r", "status": "RUNNING"}}
        status, answer = 200, {"experiment": {"experiment_id": "1"}, "run": run}
        if self.server.behaviour == "fails":
            status, answer = 503, "<html>"
        if self.server.behaviour == "refuses batches" and self.path.endswith("log-batch"):
            status, answer = 400, {"error_code": "INVALID_PARAMETER_VALUE", "message": "deleted"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET


@pytest.fixture
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.behaviour, server.released = [], "works", threading.Event()
        server.logger = {"type": "mlflow", "tracking_uri": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.released.set()
        server.shutdown()


def test_a_logger_of_one_run_of_a_trainer_hears_of_no_other(lab, stand_in):
    (lab.path / "start").mkdir()
    (lab.path / "start" / "value").write_text("1")
    lab.cluster()
    lab.worker("a")
    program = BUILD / "tests" / "cluster_program"
    lab.spawn(program, "cluster.json", "start", json.dumps([stand_in.logger])).wait()
    bodies = [json.loads(body) for _, _, body in stand_in.requests if body]
    assert [body["run_name"] for body in bodies if "run_name" in body] == ["t_00001"]
    assert bodies[-1]["status"] == "FINISHED"


def logged_sums(server):
    batches = [json.loads(body) for path, _, body in server.requests if path.endswith("log-batch")]
    return [m["value"] for batch in batches for m in batch.get("metrics", []) if m["key"] == "sum"]


@pytest.mark.parametrize("behaviour", ["hangs", "fails"])
def test_a_service_that_is_down_is_told_of_once_and_the_next_run_catches_up(
    lab, stand_in, behaviour
):
    stand_in.behaviour = behaviour
    done = lab.run(**counter(steps=3), num_samples=2, loggers=[{**stand_in.logger, "wait_s": 1}])
    assert done.stderr.count("the mlflow logger") == 1
    assert lab.statuses() == ["TERMINATED"] * 2
    stand_in.behaviour = "works"
    for _ in range(2):
        assert "the mlflow logger" not in lab.run("--set", "loggers/0/wait_s=100").stderr
        assert sorted(logged_sums(stand_in)) == [1, 1, 2, 2, 3, 3]


def test_a_stopped_trial_stays_finished_when_its_process_ends_later(lab, stand_in):
    script = """
        try:
            while True:
                tunectl.report({"loss": 1})
                mark("reported")
                await_mark("stopped")
        finally:
            await_mark("go")
    """

    def statuses():
        updates = [body for path, _, body in stand_in.requests if path.endswith("update")]
        return [json.loads(body)["status"] for body in updates]

    head = lab.start(trainable=lab.script(script), loggers=[stand_in.logger])
    head.until(lambda: lab.has("reported"))
    lab.tunectl("stop", lab.dir, 0)
    lab.mark("stopped")
    head.until(statuses)
    lab.mark("go")
    head.wait()
    assert statuses() == ["FINISHED"]


def test_what_mlflow_refuses_holds_nothing_else_up(lab, stand_in):
    stand_in.behaviour = "refuses batches"
    done = lab.run(**counter(steps=3), num_samples=2, loggers=[stand_in.logger])
    assert done.stderr.count("deleted") == 1
    assert sum(b"FINISHED" in body for _, _, body in stand_in.requests) == 2


@pytest.mark.parametrize(
    "options, variables, scheme",
    [
        ({"token": SECRET}, {}, "Bearer"),
        ({}, {"MLFLOW_TRACKING_TOKEN": SECRET}, "Bearer"),
        ({"username": "me", "password": SECRET}, {}, "Basic"),
        ({}, {"MLFLOW_TRACKING_USERNAME": "me", "MLFLOW_TRACKING_PASSWORD": SECRET}, "Basic"),
    ],
)
def test_mlflow_credentials_are_sent_and_never_stored(lab, stand_in, options, variables, scheme):
    lab.env.update(variables)
    done = lab.run(**counter(steps=1), loggers=[{**stand_in.logger, **options}])
    proof = SECRET if scheme == "Bearer" else base64.b64encode(f"me:{SECRET}".encode()).decode()
    assert {header for _, header, _ in stand_in.requests} == {f"{scheme} {proof}"}
    assert not is_stored(lab, SECRET) and SECRET not in done.stderr


WANDB = {"type": "wandb", "project": "p"}


@pytest.mark.parametrize(
    "logger, message",
    [
        ("mlflow", "MLFLOW_TRACKING_URI"),
        ({"type": "mlflow", "tracking_uri": "postgresql://127.0.0.1/runs"}, "mlflow server"),
        ({"type": "mlflow", "tracking_uri": "127.0.0.1:5000"}, "http://"),
        ({"type": "mlflow", "tracking_uri": "mlruns", "token": SECRET}, "without a server"),
        ({"type": "mlflow", "tracking_uri": "mlruns", "python": "no-python"}, "no-python"),
        ({"type": "mlflow", "tracking_uri": "http://127.0.0.1", "python": "python3"}, "no use"),
        ({"type": "mlflow", "tracking_uri": f"http://me:{SECRET}@127.0.0.1"}, "`password`"),
        ({"type": "mlflow", "tracking_uri": "http://127.0.0.1", "username": "me"}, "go together"),
        ({"type": "wandb", "api_key": SECRET}, "WANDB_PROJECT"),
        (WANDB, "it needs a key"),
        ({**WANDB, "api_key_file": "absent"}, "absent"),
        ({**WANDB, "api_key_command": ["false"]}, "exited with status 1"),
        ({**WANDB, "api_key": SECRET, "api_key_file": "key"}, "give one of"),
        ({**WANDB, "mode": "offline", "python": "no-python"}, "no-python"),
        ({**WANDB, "mode": "offline", "from_trials": True, "excludes": []}, "no use"),
    ],
)
def test_a_logger_that_cannot_work_is_refused_at_the_start(lab, logger, message):
    lab.write(**counter(steps=1), loggers=[logger])
    error = lab.tunectl("check", "exp.json", expect=2).stderr
    assert message in error and SECRET not in error


@pytest.mark.parametrize(
    "source",
    [{"api_key": SECRET}, {"api_key_file": "key"}, {"api_key_command": ["cat", "key"]}, {}],
    ids=["option", "file", "command", "environment"],
)
def test_the_wandb_key_reaches_the_client_and_is_never_stored(lab, source):
    (lab.path / "key").write_text(SECRET + "\n")
    (lab.path / "wandb.py").write_text(
        "import os, pathlib\n"
        "pathlib.Path(os.environ['LAB'], 'seen').write_text(os.environ['WANDB_API_KEY'])\n"
        "raise ImportError('only a stand-in')\n"
    )
    lab.env.update(PYTHONPATH=str(lab.path), WANDB_API_KEY="other" if source else SECRET)
    done = lab.run(**counter(steps=1), loggers=[{**WANDB, "python": sys.executable, **source}])
    assert lab.marked("seen") == SECRET
    assert done.stderr.count("cannot import wandb") == 1
    assert not is_stored(lab, SECRET)


def test_a_wandb_bridge_that_dies_fails_no_trial(lab):
    done = lab.run(**counter(steps=1), loggers=[{**WANDB, "mode": "offline", "python": "false"}])
    assert done.stderr.count("its Python process has ended") == 1


def offline_wandb(**options):
    return {**WANDB, "mode": "offline", "python": tool("loggers", "python"), **options}


@pytest.mark.services
def test_wandb_has_one_run_for_each_trial_which_a_resume_continues(lab):
    run_until_interrupted(
        lab,
        config={"fails": {"grid_search": [False, True]}, "lr": 0.5, "private": 1},
        loggers=[offline_wandb(excludes=["time_total_s", "config/private"], api_key=SECRET)],
    )
    assert "logger" not in lab.run(expect=1).stderr
    runs = read_back(lab, "read_wandb.py")
    uuid = json.loads(lab.sql("SELECT value FROM notes WHERE key = 'uuid'")[0][0])
    assert list(runs) == ["exp_00000", "exp_00001"]
    for number, run in enumerate(runs.values()):
        assert run["ids"] == [f"{uuid}_{number:05}"]
        assert (run["project"], run["group"], run["exit_code"]) == ("p", "exp", number)
        assert run["config"] == {"fails": bool(number), "lr": 0.5}
        assert [(row["_step"], row["loss"]) for row in run["history"]] == [(1, 4), (2, 5), (3, 6)]
        own = {key for key in run["history"][0] if not key.startswith("_")}
        assert own == {"loss", "odd (key)/nan", "training_iteration", "time_this_iter_s"}
    assert not is_stored(lab, SECRET)


@pytest.mark.services
def test_wandb_takes_the_project_from_the_environment_and_logs_the_config_on_request(lab):
    lab.env["WANDB_PROJECT"] = "from-outside"
    lab.run(**counter(steps=1, rate=2), loggers=[offline_wandb(project=None, log_config=True)])
    (run,) = read_back(lab, "read_wandb.py").values()
    assert (run["project"], run["group"]) == ("from-outside", "Counter")
    assert run["history"][0]["config/rate"] == 2


@pytest.mark.services
def test_wandb_keeps_what_it_was_given_when_the_head_is_killed(lab):
    lab.mark("hold")
    head = lab.start(trainable=lab.script(FOUR_FIVE_SIX), loggers=[offline_wandb()])
    sent = """SELECT 1 FROM notes WHERE key = 'wandb'
              AND json_extract(value, '$.cursor') >= (SELECT max(id) FROM results)"""
    head.until(lambda: lab.has("holding") and lab.sql(sent))
    head.kill()
    (first,) = lab.dir.glob("wandb/offline-run-*/*.wandb")
    wait_for(lambda: b"loss" in first.read_bytes())
    lab.mark("go")
    lab.run()
    (run,) = read_back(lab, "read_wandb.py").values()
    assert [(row["_step"], row["loss"]) for row in run["history"]] == [(1, 4), (2, 5), (3, 6)]


@pytest.mark.services
def test_a_trial_may_log_to_its_wandb_run_by_itself(lab):
    lab.script("""
        import wandb
        with wandb.init(config=tunectl.config()) as run:
            run.log({"own": 7})
    """)
    lab.run(
        trainable={"command": [tool("loggers", "python"), "train.py"]},
        loggers=[{**WANDB, "mode": "offline", "group": "{g}", "from_trials": True}],
    )
    run = read_back(lab, "read_wandb.py")["exp_00000"]
    uuid = json.loads(lab.sql("SELECT value FROM notes WHERE key = 'uuid'")[0][0])
    assert (run["ids"], run["project"], run["group"]) == ([f"{uuid}_00000"], "p", "{g}")
    assert [row["own"] for row in run["history"]] == [7]
