"""One trial as several ranks."""

import json
import os
import signal

import pytest
from harness import PLUGIN, counter, is_alive

# Each rank adds its number to its own sum, which it saves as a shard. Calls trouble(step, place).
SHARDED = """
    rank = tunectl.rank()
    step, total = 0, 0
    if tunectl.checkpoint():
        step, total = map(int, (tunectl.checkpoint() / f"shard{rank}").read_text().split())
    assert step == tunectl.iteration()

    def save(folder):
        trouble(step, "saving")
        (folder / f"shard{rank}").write_text(f"{step} {total}")

    while True:
        step, total = step + 1, total + rank
        trouble(step, "training")
        tunectl.report({"total": total, "done": step == 6}, save=save)
"""


def sharded(lab, trouble="pass"):
    return lab.script(f"    def trouble(step, place):\n        {trouble}\n{SHARDED}")


def totals(lab):
    return [[rank["total"] for rank in result["ranks"]] for result in lab.results()]


THREE = {
    "scaling": {"num_workers": 3, "resources_per_worker": {"cpu": 0.5}},
    "checkpoint": {"every": 2},
}
UNBROKEN = [[0, step, 2 * step] for step in range(1, 7)]


def test_all_ranks_results_and_shards_are_kept(lab):
    lab.run(trainable=sharded(lab, "print(rank)"), **THREE)
    assert totals(lab) == UNBROKEN
    last = lab.trial_dir(0) / "checkpoint_000002"
    assert {path.name: path.read_text() for path in last.iterdir()} == {
        f"shard{r}": f"6 {6 * r}" for r in range(3)
    }
    assert lab.tunectl("logs", lab.dir, 0).stdout == "".join(9 * f"{rank}\n" for rank in range(3))


@pytest.mark.parametrize("place", ["training", "saving"])
@pytest.mark.parametrize("death", ["os.kill(os.getpid(), 9)", "os._exit(0)"])
def test_a_group_restarts_from_its_last_whole_checkpoint(lab, place, death):
    trouble = f"(rank, step, place) == (1, 4, '{place}') and first_time('death') and {death}"
    lab.run(trainable=sharded(lab, trouble), **THREE, failure={"max_failures": 1})
    assert totals(lab) == UNBROKEN
    assert lab.sql("SELECT from_sequence FROM attempts") == [(0,), (2,)]
    assert "rank 1" in (lab.trial_dir(0) / "error.txt").read_text()


@pytest.mark.parametrize("remote", [False, True])
def test_a_rank_that_dies_just_after_its_report_takes_no_checkpoint_with_it(lab, remote):
    # Rank 1 saves nothing, and rank 0 only begins once that shard has reached the head.
    trainable = lab.script("""
        def save(folder):
            if tunectl.rank() == 0:
                while not (LAB / "results/exp/.work/shards-0/1-0/1").exists():
                    time.sleep(0.005)
                (folder / "weights").write_bytes(bytes(20_000_000))

        if not tunectl.checkpoint():
            tunectl.report({}, save=save)
            hang() if tunectl.rank() == 0 else os.kill(os.getpid(), signal.SIGKILL)
    """)
    flags = lab.cluster() if remote else []
    for name in "ab" if remote else "":
        lab.worker(name)
    lab.run(
        *flags,
        trainable=trainable,
        scaling={"num_workers": 2},
        checkpoint={"every": 1},
        failure={"max_failures": 1},
        wait_for_resources=True,
    )
    assert lab.sql("SELECT from_sequence FROM attempts") == [(0,), (1,)]


def test_no_process_or_port_of_a_dead_group_outlives_it(lab):
    trainable = lab.script("""
        import socket
        if (LAB / "old").exists():
            pid, port = map(int, (LAB / "old").read_text().split())
            listens = socket.socket().connect_ex(("127.0.0.1", port)) == 0
            sys.exit(Path(f"/proc/{pid}").exists() or listens)
        if tunectl.rank() == 1:
            mark("second is up")
            await_mark("old")
            os.abort()
        await_mark("second is up")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        server = socket.create_server(("127.0.0.1", int(os.environ["MASTER_PORT"])))
        mark("old", f"{os.getpid()} {os.environ['MASTER_PORT']}")
        hang()
    """)
    lab.run(
        trainable=trainable,
        scaling={"num_workers": 2},
        group={"backend": "torch"},
        failure={"max_failures": 1},
    )
    assert lab.trials()[0]["attempts"] == 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "[tunectl.report({}) for _ in range(2 if rank == 1 else 3)]",
            "reported step 3, but rank 1 had ended",
        ),
        (
            "tunectl.report({}, save=None if rank else print)",
            "rank 0 offered a checkpoint at step 1, and ranks 1, 2 did not",
        ),
        ("tunectl.report({'done': rank == 2})", "rank 2 said done"),
        ("hang() if rank else tunectl.report({})", "ranks 1, 2 never came"),
    ],
)
def test_unequal_ranks_get_an_error_that_names_them(lab, body, message):
    # The first rank to arrive must not be judged before the others have started.
    start = "rank = tunectl.rank(); mark(f'up{rank}'); [await_mark(f'up{r}') for r in range(3)]"
    timeout = 0.5 if "hang" in body else 1000
    lab.run(
        trainable=lab.script(f"{start}; {body}"), **THREE, group={"timeout_s": timeout}, expect=1
    )
    assert message in lab.trials()[0]["error"]


def test_with_rank0_reporting_the_others_are_ended_from_outside(lab):
    trainable = lab.script("""
        if tunectl.rank():
            tunectl.report({"ignored": 1})
            mark("other", os.getpid())
            hang()
        await_mark("other")
        while True:
            tunectl.report({"a": 1}, save=lambda d: (d / "w").touch())
    """)
    lab.run(
        trainable=trainable,
        scaling={"num_workers": 2},
        group={"reports": "rank0"},
        stop={"training_iteration": 3},
    )
    assert [r["ranks"] for r in lab.results()] == 3 * [[{"a": 1}]]
    assert lab.checkpoints(0) == [0]
    assert not is_alive(lab.marked("other"))


def test_files_of_the_same_name_from_two_ranks_are_never_lost(lab):
    trainable = lab.script("""
        def save(folder):
            (folder / "same").write_text("x")
            (folder / "differs").write_text(str(tunectl.rank()))
        tunectl.report({"done": True}, save=save)
    """)
    lab.run(trainable=trainable, scaling={"num_workers": 2})
    folder = lab.trial_dir(0) / "checkpoint_000000"
    found = {
        str(path.relative_to(folder)): path.read_text()
        for path in folder.rglob("*")
        if path.is_file()
    }
    assert found == {"same": "x", "differs": "0", "rank_1/differs": "1"}


def own_cards(lab):
    """Gives the lab four GPUs that no test beside it claims. Their names start with the result."""
    stem = f"GPU-{os.getpid()}-"
    lab.env["CUDA_VISIBLE_DEVICES"] = ",".join(f"{stem}{n}" for n in range(4))
    return stem


@pytest.mark.parametrize(("gpu", "visible"), [(0, ""), (1, "0,1"), (0.1, "0"), (2, "0,1,2,3")])
def test_torch_ranks_see_the_groups_gpus_on_their_node(lab, gpu, visible):
    scaling = {"num_workers": 2, "resources_per_worker": {"gpu": gpu}, "use_gpu": gpu > 0}
    stem = own_cards(lab)
    lab.run(
        trainable=lab.script("tunectl.report(dict(os.environ))"),
        scaling=scaling,
        group={"backend": "torch"},
    )
    ranks = lab.results()[0]["ranks"]
    assert [env["CUDA_VISIBLE_DEVICES"].replace(stem, "") for env in ranks] == [visible, visible]
    assert [(env["RANK"], env["LOCAL_RANK"], env["WORLD_SIZE"]) for env in ranks] == [
        ("0", "0", "2"),
        ("1", "1", "2"),
    ]
    assert ranks[0]["MASTER_PORT"] == ranks[1]["MASTER_PORT"]
    names = ["TUNE_GPU_INDEX", "ACCELERATE_TORCH_DEVICE", "ACCELERATE_USE_CPU"]
    assert [ranks[1].get(name) for name in names] == {
        0: [None, "cpu", "true"],
        1: ["1", None, None],
        0.1: ["0", "cuda:0", None],
        2: ["2", "cuda:2", None],
    }[gpu]


def test_tensorflow_ranks_see_their_own_gpu_and_each_others_ports(lab):
    scaling = {"num_workers": 2, "use_gpu": True}
    stem = own_cards(lab)
    lab.run(
        trainable=lab.script("tunectl.report(dict(os.environ))"),
        scaling=scaling,
        group={"backend": "tensorflow"},
    )
    ranks = lab.results()[0]["ranks"]
    assert [env["CUDA_VISIBLE_DEVICES"] for env in ranks] == [f"{stem}0", f"{stem}1"]
    first, second = (json.loads(env["TF_CONFIG"]) for env in ranks)
    assert len(set(first["cluster"]["worker"])) == 2
    assert (second["cluster"], second["task"]) == (first["cluster"], {"type": "worker", "index": 1})


@pytest.mark.parametrize(("use_gpu", "gpu"), [(False, 1), (True, 0)])
def test_use_gpu_must_agree_with_the_request(lab, use_gpu, gpu):
    scaling = {"use_gpu": use_gpu, "resources_per_worker": {"GPU": gpu}}
    assert "use_gpu is" in lab.run("--gpus", 1, **counter(), scaling=scaling, expect=2).stderr


def test_scaling_is_the_trials_resources_and_the_trainer_bundle_runs_nothing(lab):
    scaling = {
        "num_workers": 2,
        "resources_per_worker": {"cpu": 0.5},
        "trainer_resources": {"cpu": 1},
    }
    lab.run(**counter(steps=1), scaling=scaling)
    ranks = lab.results()[0]["ranks"]
    assert [rank["resources"] for rank in ranks] == 2 * [{"cpu": 0.5}]
    assert ranks[1]["bundles"] == [{"cpu": 1}, {"cpu": 0.5}, {"cpu": 0.5}]


def test_resource_changing_adds_workers_between_checkpoints(lab):
    scheduler = {"type": "resource_changing", "add_bundles": True}
    lab.run("--cpus", 4, **counter(steps=4), scaling={"num_workers": 2}, scheduler=scheduler)
    assert [[rank["sum"] for rank in r["ranks"]] for r in lab.results()] == [
        2 * [1],
        4 * [2],
        4 * [3],
        4 * [4],
    ]


def test_pbt_clones_every_shard_of_a_group(lab):
    trainable = lab.script("""
        name = f"shard{tunectl.rank()}"
        total = float((tunectl.checkpoint() / name).read_text()) if tunectl.checkpoint() else 0
        while True:
            total += tunectl.config()["rate"] * (tunectl.rank() + 1)
            tunectl.report({"total": total}, save=lambda d: (d / name).write_text(repr(total)))
    """)
    scheduler = {
        "type": "pbt",
        "perturbation_interval": 2,
        "synch": True,
        "hyperparam_mutations": {"rate": [1, 2, 8]},
    }
    lab.run(
        trainable=trainable,
        scaling={"num_workers": 2},
        scheduler=scheduler,
        metric="total",
        mode="max",
        config={"rate": {"grid_search": [1, 8]}},
        stop={"training_iteration": 3},
    )
    last = lab.trials()[0]["last_result"]
    total = 16 + last["config"]["rate"]
    assert [rank["total"] for rank in last["ranks"]] == [total, 2 * total]


@pytest.mark.parametrize(("count", "batch"), [(3, 1), (10, 1), (13, 4), (100, 7)])
def test_shards_are_disjoint_complete_equally_long_and_alike_in_both_languages(lab, count, batch):
    (lab.path / "lines.txt").write_text("".join(f"line\r{n}\r\n\n" for n in range(count)))
    trainable = lab.script(f"""
        for epoch in range(2):
            tunectl.report({{"indices": tunectl.shard({count}, {batch}, epoch),
                            "lines": tunectl.shard("data", {batch}, epoch)}})
    """)
    settings = {
        **THREE,
        "checkpoint": {},
        "seed": 1,
        "files": {"data": "lines.txt"},
        "config": {"count": count, "batch": batch},
    }
    lab.run(trainable=trainable, **settings)
    epochs = [result["ranks"] for result in lab.results()]
    for ranks in epochs:
        assert len({len(rank["indices"]) for rank in ranks}) == 1
        batches = [one for rank in ranks for one in rank["indices"]]
        assert all(batches)
        assert sorted(sum(batches, [])) == list(range(count))
        assert ranks[0]["lines"] == [[f"line\r{n}" for n in one] for one in ranks[0]["indices"]]
    assert count < 10 or epochs[0] != epochs[1]
    lab.run("--storage", "other", trainable={"plugin": PLUGIN, "name": "Shards"}, **settings)
    assert [result["ranks"] for result in lab.read("results", dir="other/exp")] == epochs


def test_a_preprocessor_is_fitted_once_and_travels_with_the_checkpoint(lab):
    trainable = lab.script("""
        def fit():
            assert first_time("fitted")
            return {"mean": 4.5}
        fitted = tunectl.preprocessor(fit)
        while True:
            tunectl.report(fitted, save=lambda folder: None)
    """)
    lab.run(trainable=trainable, **THREE, stop={"training_iteration": 1})
    lab.run("--set", "stop/training_iteration=2")
    assert [result["ranks"] for result in lab.results()] == 2 * [3 * [{"mean": 4.5}]]


HELD = "step == 3 and place == 'training' and (mark(f'held{rank}'), await_mark('go'))"


def test_a_signal_saves_every_shard_at_one_step(lab):
    head = lab.start(
        trainable=sharded(lab, HELD), scaling={"num_workers": 2}, failure={"grace_s": 1000}
    )
    head.until(lambda: lab.has("held0") and lab.has("held1"))
    head.signal(signal.SIGINT)
    head.until(lambda: "trials are saving" in head.output())
    lab.mark("go")
    head.wait(130)
    lab.run()
    assert totals(lab) == [step[:2] for step in UNBROKEN]
    assert lab.sql("SELECT from_sequence FROM attempts") == [(0,), (3,)]


@pytest.mark.parametrize(("number", "restart"), [(signal.SIGTERM, 3), (signal.SIGKILL, 2)])
def test_a_group_across_nodes_survives_the_loss_of_one_without_a_retry(lab, number, restart):
    flags = lab.cluster(timeout=3)
    workers = [lab.worker(name) for name in "ab"]
    scaling = {"num_workers": 2, "strategy": "strict_spread"}
    head = lab.start(
        *flags,
        trainable=sharded(lab, HELD),
        scaling=scaling,
        checkpoint={"every": 2},
        failure={"grace_s": 1000},
        wait_for_resources=True,
    )
    head.until(lambda: lab.has("held0") and lab.has("held1"))
    head.until(lambda: lab.draining() == [False, False])
    workers[1].signal(number)
    head.until(lambda: lab.draining() != [False, False])
    lab.mark("go")
    lab.worker("c")
    head.wait()
    assert totals(lab) == [step[:2] for step in UNBROKEN]
    assert lab.sql("SELECT from_sequence FROM attempts") == [(0,), (restart,)]


def test_a_ranks_untouched_copy_does_not_replace_a_newer_file(lab):
    flags = lab.cluster()
    lab.worker("a", "--cpus", 2)
    trainable = lab.script("""
        if tunectl.rank() == 0:
            (tunectl.trial_dir() / "model").write_text("old" if first_time("wrote") else "new")
        tunectl.report({})
        if tunectl.rank() == 1:
            assert not first_time("failed")
            while (LAB / "results/exp/trials/00000/model").read_text() != "new":
                time.sleep(0.005)
    """)
    lab.run(*flags, trainable=trainable, scaling={"num_workers": 2}, failure={"max_failures": 1})
    assert (lab.trial_dir(0) / "model").read_text() == "new"
