"""Nodes that fail their trials, and trials that take their nodes down, with real daemons."""

# Fails on node "bad" until that is mended. Node "good" stays busy until "suspected",
# and from trial 5 on until "go".
FAILS_ON_BAD = """
    node = Path.cwd().relative_to(LAB).parts[0]
    if node == "bad" and not (LAB / "mended").exists():
        sys.exit("no CUDA device")
    if node == "good":
        await_mark("suspected" if tunectl.trial_id() < 5 else "go")
    tunectl.report({"loss": tunectl.config()["x"]})
"""
SEARCH = {"metric": "loss", "mode": "min", "config": {"x": {"uniform": [0, 1]}}}


def start_on_two_nodes(lab, script, **settings):
    """Holds the trials until both workers have joined."""
    flags = lab.cluster()
    workers = {name: lab.worker(name) for name in ("bad", "good")}
    trainable = lab.script('\n    await_mark("joined")' + script)
    head = lab.start(*flags, trainable=trainable, **SEARCH, **settings)
    head.until(lambda: len(lab.status().get("nodes", [])) == 2)
    lab.mark("joined")
    return flags, head, workers


def test_a_bad_node_is_set_aside_across_a_resume_until_it_is_mended(lab):
    flags, head, workers = start_on_two_nodes(
        lab, FAILS_ON_BAD, num_samples=10, searcher="tpe", failure={"fail_fast": True}
    )
    head.until(lambda: "bad" in lab.status().get("suspected", {}))
    lab.mark("suspected")
    reasons = head.until(lambda: lab.status().get("set_aside"))
    assert list(reasons) == ["bad"]
    assert "got further on good" in reasons["bad"] and "no CUDA device" in reasons["bad"]
    assert reasons["bad"] in lab.tunectl("status", lab.dir).stdout
    head.until(lambda: "node bad is set aside" in head.output())
    head.kill()

    excused = "SELECT id FROM facts WHERE json_extract(body, '$.excused')"
    head = lab.start(*flags)
    head.until(lambda: lab.status()["state"] == "running" and lab.sql(excused))
    assert "bad" in lab.status()["set_aside"] and "ERROR" not in lab.statuses()

    workers["bad"].kill()
    lab.mark("mended")
    lab.worker("bad")
    head.until(lambda: "set_aside" not in lab.status())
    lab.mark("go")
    assert "node bad takes trials again" in head.wait()
    assert lab.statuses() == 10 * ["TERMINATED"]
    assert "spends no retry on its 1 failure on bad" in lab.tunectl("events", lab.dir).stdout


def test_trials_that_fail_on_every_node_set_none_aside(lab):
    _, head, _ = start_on_two_nodes(lab, '\n    sys.exit("a typo")', num_samples=7)
    assert "set aside" not in head.wait(expect=1)
    assert lab.statuses() == 7 * ["ERROR"]


def test_a_trial_that_keeps_killing_its_worker_fails_and_its_neighbour_does_not(lab):
    trainable = lab.script("""
        if tunectl.config()["kills"]:
            mark("kill")
            hang()
        if not (LAB / "twice").exists():
            hang()
        tunectl.report({"a": 1})
    """)
    flags = lab.cluster()
    head = lab.start(*flags, trainable=trainable, config={"kills": {"grid_search": [1, 0]}})
    for crashes in (1, 2, 3):
        worker = lab.worker("a", "--cpus", 2)
        running = ["RUNNING", "PENDING" if crashes == 3 else "RUNNING"]
        head.until(lambda: lab.has("kill"))
        assert head.until(lambda running=running: lab.statuses() == running)
        (lab.path / "kill").unlink()
        worker.kill()
    lab.mark("twice")
    lab.worker("a", "--cpus", 2)
    head.wait(expect=1)
    culprit, neighbour = lab.trials()
    assert "took its node down 3 times" in culprit["error"] and culprit["attempts"] == 3
    assert neighbour["status"] == "TERMINATED"
