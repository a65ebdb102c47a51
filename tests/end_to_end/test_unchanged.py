"""Programs that know nothing of tunectl: their arguments, their metrics and their budgets."""

import json
import random

import pytest
from services import tool

RANKING = {"metric": "loss", "mode": "min"}
VALUES = [
    *["2024_01", "1_0.5", "1e999", "1.", ".5", "-inf", "NaN", "007", "True", "null", "", " a "],
    *["a,b", "data\\train\\", "it's", '"', "\\'\"", "é\t\n", "f(x)", "a=b", "[1]", "{a:1}"],
    *[True, None, -3, 1e-05, 0.5, 1e22, []],
]


def program(lab, source, *arguments, **keys):
    command = lab.script(source)["command"]
    return {"command": [*command, *arguments], **keys}


def columns(lab, *keys):
    return [tuple(result.get(key) for key in keys) for result in lab.results()]


def test_objectives_on_separate_lines_stay_together(lab):
    script = "for e in 1 2 3; do echo loss=$e; echo size=$e; done"
    patterns = {"loss": r"loss=(\S+)", "size": r"size=(\S+)"}
    trainable = {"command": ["sh", "-c", script], "stdout_metrics": patterns}
    lab.run(trainable=trainable, metric=["loss", "size"], mode=["min", "min"])
    assert columns(lab, "loss", "size") == [(1, 1), (2, 2), (3, 3)]


def test_argparse_and_python_read_back_what_the_config_holds(lab):
    source = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("text")
        parser.add_argument("--layers", type=int, nargs="+")
        parser.add_argument("--depth", type=int)
        parser.add_argument("--shift", type=float)
        parser.add_argument("--amp", action="store_true")
        parser.add_argument("--bias", action="store_true")
        tunectl.report(vars(parser.parse_known_args()[0]))
    """
    config = {"layers": [4, 2], "depth": None, "shift": -1e-05, "amp": True, "bias": False}
    text = [{"a": VALUES}]
    trainable = program(lab, source, "{~:python}", "{tune.argparse}")
    lab.run(trainable=trainable, config={**config, "~": {"const": text}})
    assert columns(lab, *config, "text") == [(*config.values(), str(text))]


def test_json_lines_on_standard_output(lab):
    source = """
        import json
        print("starting")
        for loss in (1, float("nan"), 0.5):
            print(json.dumps({"loss": loss, "gpu": {"memory": 2}}))
    """
    lab.run(trainable=program(lab, source, stdout_metrics="json"), **RANKING)
    assert columns(lab, "loss", "gpu") == [(loss, {"memory": 2}) for loss in (1, "NaN", 0.5)]


def test_a_csv_that_is_written_anew_is_read_while_the_program_runs(lab):
    source = """
        log = Path(sys.argv[1], "log.csv")
        log.write_text("epoch,train\\n0,9\\n0,8\\n")
        await_mark("go")
        log.write_text("epoch,train,loss\\n0,9,\\n0,8,\\n0,,3\\n1,7,\\n1,,")
        await_mark("more")
        with log.open("a") as out:
            out.write("2\\n2,6,\\n")
        hang()
    """
    reading = {"metrics_file": "{tune.trial_dir}/log.csv", "step_key": "epoch"}
    trainable = program(lab, source, "{tune.trial_dir}", **reading)
    head = lab.start(trainable=trainable, stop={"training_iteration": 1}, **RANKING)
    head.until((lab.trial_dir(0) / "log.csv").exists)
    lab.mark("go")
    head.until(lab.results)
    lab.mark("more")
    head.wait()
    assert columns(lab, "training_iteration", "train", "loss") == [(0, 8, 3), (1, 7, 2)]


def test_a_file_that_holds_only_the_latest_values_is_followed(lab):
    source = """
        import json
        log = Path(sys.argv[1])
        log.write_text(json.dumps({"loss": 9, "done": True}, indent=2))
        await_mark("go")
        log.write_text(json.dumps({"loss": 2, "done": False}, indent=2))
    """
    path = "{tune.trial_dir}/latest.json"
    head = lab.start(trainable=program(lab, source, path, metrics_file=path), **RANKING)
    head.until((lab.trial_dir(0) / "latest.json").exists)
    head.until(lab.results)
    lab.mark("go")
    head.wait()
    assert columns(lab, "loss", "reported_done") == [(9, True), (2, False)]


def test_a_retry_on_a_worker_does_not_read_the_earlier_file(lab):
    source = """
        fails = first_time("failed")
        with open(sys.argv[1], "a") as out:
            out.write('{"loss": 9}\\n{"lo' if fails else '{"loss": 2}\\n{"loss": 1}')
        sys.exit(fails)
    """
    path = "{tune.trial_dir}/log.jsonl"
    flags = lab.cluster()
    lab.worker("node")
    trainable = program(lab, source, path, metrics_file=path)
    lab.run(*flags, trainable=trainable, failure={"max_failures": 1}, **RANKING)
    assert columns(lab, "loss") == [(2,), (1,)]


@pytest.mark.parametrize(
    "script, keys, error",
    [
        ("true", {}, "there is no such file"),
        ("exit 3", {}, "exited with status 3"),
        ("echo loss,epoch >$0", {}, "line 1 is no JSON object"),
        ('echo \'{{"loss":1,"step":1}}\' >$0', {"step_key": "steps"}, 'did you mean "step"'),
    ],
)
def test_a_file_of_no_use_fails_its_trial(lab, script, keys, error):
    path = "log{tune.trial_id}.txt"
    trainable = {"command": ["sh", "-c", script, path], "metrics_file": path, **keys}
    lab.run(trainable=trainable, expect=1, **RANKING)
    assert error in lab.trials()[0]["error"]


BUDGETED = {"command": ["echo", "{tune.budget}"]}
PBT = {"type": "pbt", "perturbation_interval": 1, "hyperparam_mutations": {"x": [1]}}


@pytest.mark.parametrize(
    "trainable, scheduler, error",
    [
        ({"metrics_file": "log.csv"}, "fifo", "no other trial writes"),
        ({"metrics_file": "{tune.trial_dir}/progress.csv"}, "fifo", "of that name itself"),
        ({"metrics_file": "{tune.trial_id}", "stdout_metrics": "json"}, "fifo", "not both"),
        ({"stdout_metrics": "yaml"}, "fifo", 'or "json"'),
        ({"step_key": "epoch"}, "fifo", "it needs `stdout_metrics`"),
        ({"stdout_metrics": {"loss": "(.)"}, "step_key": "e"}, "fifo", 'no pattern for "e"'),
        ({"stdout_metrics": "json"}, "hyperband", "{tune.budget}"),
        (BUDGETED, "asha", "needs a largest one"),
        (BUDGETED, PBT, "only by asha and hyperband"),
        (BUDGETED, {"type": "hyperband", "time_attr": "epoch"}, "leave `time_attr` out"),
    ],
)
def test_mistakes_are_refused(lab, trainable, scheduler, error):
    lab.write(trainable={"command": ["true"], **trainable}, scheduler=scheduler, **RANKING)
    assert error in lab.tunectl("check", "exp.json", expect=2).stderr


def budgeted(lab, ending):
    """Its runs are noted in the file `runs`. The least `lr` is the best."""
    lab.script(f"""
        lr, epochs = int(sys.argv[2]), int(sys.argv[4])
        with open(LAB / "runs", "a") as runs:
            print(lr, epochs, file=runs)
        for epoch in range(1, epochs + 1):
            loss = lr + 1 / epoch
            {ending}
    """)
    return {
        "command": ["python3", "train.py", "--lr", "{lr}", "--epochs", "{tune.budget}"],
        "stdout_metrics": "json",
    }


def budgets(lab):
    runs = [tuple(map(int, line.split())) for line in lab.marked("runs").splitlines()]
    return {lr: [epochs for other, epochs in runs if other == lr] for lr, _ in runs}


PRINTS = """print('{"loss": %r}' % loss)"""
ASHA = {"type": "asha", "max_t": 4, "reduction_factor": 2}


@pytest.mark.parametrize(
    "scheduler, expected",
    [
        (ASHA, {1: [1, 2, 4], 2: [1], 3: [1], 4: [1]}),
        ({**ASHA, "promote": True}, {1: [1, 2, 4], 2: [1, 2], 3: [1], 4: [1]}),
        ({**ASHA, "type": "hyperband", "max_t": 2}, {1: [2], 2: [2], 3: [1, 2], 4: [1]}),
    ],
)
def test_a_promotion_runs_the_program_again_with_more(lab, scheduler, expected):
    config = {"lr": {"grid_search": [1, 2, 3, 4]}}
    trainable = budgeted(lab, PRINTS)
    lab.run("--cpus", 1, trainable=trainable, config=config, scheduler=scheduler, **RANKING)
    assert budgets(lab) == expected
    assert columns(lab, "training_iteration", "loss") == [
        (epochs, lr + 1 / epochs) for lr in expected for epochs in expected[lr]
    ]
    assert set(lab.statuses()) == {"TERMINATED"}


def test_a_killed_or_extended_experiment_repeats_no_finished_run(lab):
    ending = 'epoch == 4 and first_time("hung") and hang(); tunectl.report({"loss": loss})'
    trainable = {"command": budgeted(lab, ending)["command"]}
    settings = dict(trainable=trainable, config={"lr": 1}, **RANKING)
    flags = lab.cluster()
    lab.worker("node")
    head = lab.start(*flags, scheduler=ASHA, **settings)
    head.until(lambda: lab.has("hung") and len(lab.results()) == 2)
    head.until(lambda: lab.trials()[0]["checkpoint"].endswith("1"))
    head.kill()
    lab.run()
    lab.run(scheduler={**ASHA, "max_t": 8}, **settings)
    assert budgets(lab) == {1: [1, 2, 4, 4, 8]}
    assert columns(lab, "training_iteration") == [(1,), (2,), (4,), (8,)]


def test_a_run_without_the_metric_fails(lab):
    trainable = budgeted(lab, f"epochs > 1 or {PRINTS}")
    lab.run(trainable=trainable, config={"lr": 1}, scheduler=ASHA, expect=1, **RANKING)
    assert 'with the budget 2 never reported the metric "loss"' in lab.trials()[0]["error"]


HYDRA_APP = """\
import json, os, hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

@hydra.main(version_base=None)
def main(config):
    with open(os.path.join(HydraConfig.get().runtime.output_dir, "seen"), "w") as out:
        json.dump(OmegaConf.to_container(config), out)
    loss = config.get("loss", 0)
    import tunectl; tunectl.report({"loss": loss})
    return loss

main()
"""


@pytest.mark.services
@pytest.mark.parametrize(
    "more", [[], ["hydra.run.dir=shared", "hydra.run.dir=${oc.env:TUNE_TRIAL_DIR}/hydra"]]
)
def test_hydra_gets_each_value_and_a_folder_for_each_trial(lab, more):
    draw = random.Random(1)
    texts = ["".join(draw.choices("\\'\",:[]{} 1_.e-a", k=draw.randrange(5))) for _ in range(150)]
    values = [*VALUES, *texts, VALUES, texts, [{"a b": {"c,d": [1]}, "e": {}}]]
    config = {f"v{index}": value for index, value in enumerate(values)}
    (lab.path / "app.py").write_text(HYDRA_APP)
    space = {f"+{key}": {"const": value} for key, value in config.items()}
    lab.run(
        trainable={"command": [tool("hydra", "python"), "app.py", "{tune.overrides}", *more]},
        config={**space, "+loss": {"grid_search": [2, 1]}},
        **RANKING,
    )
    assert columns(lab, "loss") == [(2,), (1,)]
    for trial, loss in enumerate([2, 1]):
        seen = json.loads((lab.trial_dir(trial) / "hydra" / "seen").read_text())
        assert seen == {**config, "loss": loss}
    assert not lab.has("outputs")
