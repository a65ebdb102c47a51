import itertools
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, TUNECTL, counter
from s3 import KEY, S3, SECRET
from services import tool
from test_upload import check_survived, survivor

pytestmark = pytest.mark.services
TO = "s3://experiments/a b"


@pytest.fixture
def s3(lab):
    return S3(lab)


def test_the_durable_example_loses_its_disk_and_finishes(lab, s3):
    command = ["run", ROOT / "examples/durable/experiment.json", "--cpus", 2, "--storage", "disk"]
    head = lab.spawn(TUNECTL, *command)
    head.until(lambda: s3.snapshot_names("checkpoint"))
    head.kill()
    shutil.rmtree(lab.path / "disk")
    assert "resuming" in lab.tunectl(*command).stderr
    lab.dir = lab.path / "disk" / "durable"
    for trial in lab.trials():
        expected = 9 * (1 - 2 * trial["config"]["lr"]) ** 60
        assert trial["last_result"]["loss"] == pytest.approx(expected)
    assert lab.statuses() == 4 * ["TERMINATED"]


@pytest.mark.parametrize("sync_to_head", [True, False])
def test_a_cluster_resumes_through_a_store_that_keeps_failing(lab, s3, sync_to_head):
    assert s3.put("a%20b/exp2/record/keep") and s3.put("a%20b/exp/notes")
    faults = itertools.cycle([None, 500, None, None, "cut", None, 503, None, None])
    s3.fault = lambda method, path: next(faults)
    flags = lab.cluster()
    first = lab.worker("a")
    head = lab.start(*flags, **survivor(lab, {"to": TO, "sync_to_head": sync_to_head}))
    head.until(lambda: lab.has("held"))
    head.until(lambda: s3.snapshot_names("00001-checkpoint_000001"))
    head.kill()
    first.kill()
    shutil.rmtree(lab.dir)
    lab.worker("b")
    lab.run(*flags)
    check_survived(lab)

    objects = {key.split("/")[3] for key in s3.list_keys() if key.startswith("a b/exp/trials/")}
    assert len(objects) == 6
    assert {"a b/exp2/record/keep", "a b/exp/notes"} <= set(s3.list_keys())
    written = Counter(path for method, path in s3.served if method == "PUT")
    assert max(written.values()) == 1
    check_every_snapshot_was_whole(s3)
    for path in [*lab.dir.rglob("*"), *lab.path.glob("*.log")]:
        assert path.is_dir() or SECRET.encode() not in path.read_bytes()


def check_every_snapshot_was_whole(s3):
    """Until its deletion begins, all that a snapshot names is in the store and stays as it is."""
    present, named = set(), {}
    for method, path in s3.served:
        key = "/".join(path.split("/")[4:6])
        if method == "PUT" and path in s3.manifests:
            named[key] = set(s3.manifests[path].values())
            assert named[key] <= present
        elif method in ("PUT", "DELETE"):
            named.pop(key, None)
            assert not any(key in keys for keys in named.values())
            (present.add if method == "PUT" else present.discard)(key)
    assert len(named) == 1


def test_large_files_go_in_parts_and_long_listings_in_pages(lab, s3):
    script = """
        def save(folder):
            (folder / "large").write_bytes(os.urandom(40 << 20))
            for number in range(1005):
                (folder / str(number)).write_text(str(number))
        tunectl.report({"done": True}, save=save)
    """
    cuts = iter(["cut"])
    s3.fault = lambda method, path: next(cuts, None) if "partNumber=2" in path else None
    lab.run(trainable=lab.script(script), upload=TO)
    before = (lab.trial_dir(0) / "checkpoint_000000" / "large").read_bytes()
    shutil.rmtree(lab.dir)
    lab.run()
    assert (lab.trial_dir(0) / "checkpoint_000000" / "large").read_bytes() == before
    assert len(list((lab.trial_dir(0) / "checkpoint_000000").iterdir())) == 1006
    assert sum("partNumber" in path for method, path in s3.served) == 3
    assert any("continuation-token" in path for method, path in s3.served)


@pytest.mark.parametrize("fault", [500, "cut", "stall"])
def test_trials_go_on_without_the_store_and_the_exit_status_tells(lab, s3, fault):
    s3.fault = lambda method, path: fault if method == "PUT" and "checkpoint" in path else None
    done = lab.run(**counter(steps=3), num_samples=4, upload={"to": TO, "timeout_s": 2}, expect=1)
    assert "the last upload to s3://experiments/a b/exp failed" in done.stderr
    assert lab.statuses() == 4 * ["TERMINATED"]
    assert not s3.snapshot_names("checkpoint")

    s3.fault = lambda method, path: None
    lab.run()
    shutil.rmtree(lab.dir)
    lab.run()
    assert [(t["attempts"], lab.checkpoints(t["id"])) for t in lab.trials()] == 4 * [(1, [0])]


def test_a_signal_ends_the_wait_for_a_stalled_store(lab, s3):
    s3.fault = lambda method, path: "stall" if method == "PUT" else None
    head = lab.start(**counter(steps=3), upload={"to": TO, "timeout_s": 3600})
    head.until(lambda: "waiting for the last upload" in head.output())
    head.signal(signal.SIGINT)
    assert "it was interrupted" in head.wait(expect=1)


def test_an_awaited_checkpoint_counts_only_once_it_is_stored(lab, s3):
    s3.fault = lambda method, path: 503 if method == "PUT" and "checkpoint" in path else None
    upload = {"to": TO, "wait_for_upload": True, "timeout_s": 2}
    done = lab.run(**counter(steps=3), checkpoint={"every": 1}, upload=upload, expect=1)
    assert "503" in done.stderr
    assert lab.sql("SELECT * FROM checkpoints") == [] and len(lab.results()) == 1
    s3.fault = lambda method, path: None
    lab.run()
    assert lab.statuses() == ["TERMINATED"]


def test_credentials_come_from_the_usual_files_and_mistakes_are_named(lab, s3):
    lab.write(**counter(steps=1), upload=TO)
    assert "NoSuchBucket" in lab.run("--set", "upload=s3://nowhere", expect=1).stderr
    lab.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
    assert "SignatureDoesNotMatch" in lab.run(expect=1).stderr
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        del lab.env[name]
    assert "no credentials" in lab.run(expect=1).stderr
    assert not (lab.dir / "experiment.db").exists()

    folder = lab.path / "home" / ".aws"
    folder.mkdir(parents=True)
    (folder / "config").write_text("[profile work]\nregion = eu-west-3\n")
    (folder / "credentials").write_text(
        "[default]\naws_access_key_id = other\n"
        f"[work]\r\naws_access_key_id={KEY}\r\naws_secret_access_key = {SECRET}\r\n"
    )
    lab.env["AWS_PROFILE"] = "work"
    lab.run()
    assert s3.snapshot_names("00000-checkpoint_000000")


def use_a_new_libcurl(lab):
    """conda-forge's 8.16, whose own signing is wrong for a "+" in a query."""
    lab.env["LD_LIBRARY_PATH"] = str(Path(tool("curl", "curl")).parents[1] / "lib")


def test_a_new_libcurl_follows_a_continuation_token_with_a_plus(lab, s3):
    use_a_new_libcurl(lab)
    # MinIO's token is a key in base 64, where "~~~" is "fn5+".
    script = """
        def save(folder):
            for number in range(1005):
                (folder / f"{number} é+~~~~~").touch()
        tunectl.report({"done": True}, save=save)
    """
    lab.run(trainable=lab.script(script), upload=TO)
    shutil.rmtree(lab.dir)
    lab.run()
    assert len(list((lab.trial_dir(0) / "checkpoint_000000").iterdir())) == 1005
    assert any("continuation-token" in path and "fn5+" in path for _, path in s3.served)


@pytest.mark.parametrize("is_new", [False, True])
def test_over_tls_the_certificate_is_checked(lab, is_new):
    s3 = S3(lab, tls=True)
    if is_new:
        use_a_new_libcurl(lab)
    lab.write(**counter(steps=1), upload={"to": TO, "timeout_s": 2})
    assert "certificate" in lab.run(expect=1).stderr
    lab.env["AWS_CA_BUNDLE"] = str(s3.certificate)
    lab.run(**counter(steps=1), upload=TO)
    shutil.rmtree(lab.dir)
    lab.env["SSL_CERT_FILE"] = lab.env.pop("AWS_CA_BUNDLE")
    assert "resuming" in lab.run().stderr
    assert lab.checkpoints(0) == [0]
