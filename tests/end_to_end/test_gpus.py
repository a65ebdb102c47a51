"""GPUs that are only declared, with a stand-in for NVML."""

import uuid

import pytest
from harness import BUILD, TUNECTL

GB = 2**30
# Says which cards it has, and keeps them until it is told to go.
HOLD = """
    def train(config):
        name = f"{config['run']}{tunectl.trial_id()}"
        mark(name, os.environ["CUDA_VISIBLE_DEVICES"])
        await_mark(f"{name}.go")
    tunectl.run(train)
"""


@pytest.fixture
def lab(lab):
    lab.env["LD_LIBRARY_PATH"] = str(BUILD / "tests" / "fake_nvml")
    lab.env["LAB_ID"] = uuid.uuid4().hex
    lab.env["CUDA_VISIBLE_DEVICES"] = "0,1"
    return lab


def start(lab, run, *flags, **settings):
    settings = {"resources": {"gpu": 1}, "max_concurrent_trials": 1, **settings}
    lab.write(run, trainable=lab.script(HOLD, f"{run}.py"), config={"run": run}, **settings)
    return lab.spawn(TUNECTL, "run", f"{run}.json", *flags)


def cards_of(lab, head, trial):
    head.until(lambda: lab.has(trial))
    return lab.marked(trial)


def test_gpu_memory_is_that_of_the_trials_processes_on_all_cards(lab):
    body = f"""
        if tunectl.trial_id() == 0:
            child = subprocess.Popen(["sleep", "1000"]).pid
            others = "".join(f"{{2**23 + n}} {GB}\\n" for n in range(40))
            mark("card0", f"{{others}}{{os.getpid()}} {5 * GB}\\n{{child}} {2**64 - 1}\\n")
            mark("card2", f"{{child}} {GB}\\n")
            await_mark("seen")
    """
    head = lab.start(
        trainable=lab.script(body), resources={"gpu": 1}, num_samples=2, max_concurrent_trials=1
    )
    head.until(lambda: lab.has("card2") and lab.trials()[0]["peak_gpu_memory"] == 6 * GB)
    lab.mark("seen")
    head.wait()
    assert [trial["peak_gpu_memory"] for trial in lab.trials()] == [6 * GB, None]
    assert "peak_gpu_memory" in lab.tunectl("trials", lab.dir).stdout


@pytest.mark.parametrize("has_nvml", [True, False])
def test_runs_that_start_at_once_take_different_cards(lab, has_nvml):
    cards = [f"GPU-{n}-{lab.env['LAB_ID']}" for n in range(3)]
    lab.env["CUDA_VISIBLE_DEVICES"] = ",".join(cards)
    if not has_nvml:
        del lab.env["LD_LIBRARY_PATH"]
    heads = {run: start(lab, run, "--gpus", 1) for run in "abc"}
    assert sorted(cards_of(lab, head, f"{run}0") for run, head in heads.items()) == cards


def test_a_card_is_shared_only_while_no_other_is_free(lab):
    first = start(lab, "a")
    assert cards_of(lab, first, "a0") == "0"
    # NVML tells that these are the same two cards.
    lab.env["CUDA_VISIBLE_DEVICES"] = "GPU-0,GPU-1"
    second = start(lab, "b", num_samples=2, reuse_processes=True)
    assert cards_of(lab, second, "b0") == "GPU-1"
    lab.env["CUDA_VISIBLE_DEVICES"] = "1,0"
    assert cards_of(lab, start(lab, "c"), "c0") == "1"
    # A killed run's card is free, and worth leaving an idle process for.
    first.kill()
    lab.mark("b0.go")
    assert cards_of(lab, second, "b1") == "GPU-0"


def test_a_daemon_and_a_group_keep_clear_of_each_other(lab):
    lab.env["CUDA_VISIBLE_DEVICES"] = "0,1,2"
    flags = lab.cluster()
    lab.worker("w")
    assert cards_of(lab, start(lab, "a", *flags, "--gpus", 0), "a0") == "0"
    lab.run(
        trainable=lab.script("tunectl.report(dict(os.environ))"),
        scaling={"num_workers": 2, "use_gpu": True},
        group={"backend": "torch"},
    )
    ranks = lab.results()[0]["ranks"]
    assert [(env["CUDA_VISIBLE_DEVICES"], env["TUNE_GPU_INDEX"]) for env in ranks] == [
        ("1,2", "0"),
        ("1,2", "1"),
    ]
