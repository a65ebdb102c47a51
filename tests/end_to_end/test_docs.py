"""Every example in the docs is one that a test runs."""

import csv
import json
import os
import re
import shlex
import shutil
import sys

import pytest
from harness import BUILD, ROOT, examples_in, free_port

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Tests take these blocks from the page itself. All others must stand in a test or an example.
PLAYED = {
    "README.md": ["sh", "python"],
    "python.md": ["python"],
    "from-optuna.md": ["python"],
    "from-ray.md": ["python"],
    "tutorial.md": ["sh"],
    "auto.md": ["json"],
    "clusters.md": ["sh", "jsonc"],
    "commands.md": ["sh"],
    "crashes.md": ["sh", "jsonc"],
    "experiment.md": ["json"],
    "results.md": ["sh", "jsonc"],
    "dashboard.md": ["sh"],
    "debugging.md": ["sh"],
    "install.md": ["sh", "cmake", "python"],
    "launchers.md": ["jsonc"],
    "searchers.md": ["json"],
    "protocol.md": ["python"],
    "storage.md": ["sh"],
    "troubleshooting.md": ["sh"],
    "usage.md": ["sh", "jsonc"],
}


def squeezed(text):
    return re.sub(r"\s+", "", text)


@pytest.fixture(scope="module")
def tested_sources():
    files = [
        path
        for folder in ("examples", "tests")
        for path in (ROOT / folder).rglob("*")
        if path.is_file()
    ]
    return [squeezed(path.read_text(errors="ignore")) for path in files]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_block_is_an_excerpt_of_tested_code(page, tested_sources):
    played = [block for kind in PLAYED.get(page.name, []) for block in examples_in(page, kind)]
    for block in examples_in(page):
        assert block in played or any(squeezed(block) in source for source in tested_sources), block


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


@pytest.fixture
def reader(lab):
    """A lab that is set up as the tutorial says."""
    shutil.copytree(
        ROOT / "examples" / "python",
        lab.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("results"),
    )
    lab.env["PATH"] = os.pathsep.join([str(BUILD / "bin"), "/usr/bin", lab.env["PATH"]])
    return lab


def test_the_tutorial_works_as_written(reader):
    script = "".join(examples_in("tutorial.md", "sh") + examples_in("dashboard.md", "sh"))
    reader.spawn("sh", "-e", "-c", script).wait()
    assert reader.has("both.html")
    assert len(reader.read("trials", dir="results/descent")) == 30
    assert reader.read("best", dir="results/narrow")["result"]["loss"] < 1e-6


def test_the_page_on_debugging_works_as_written(reader):
    script = "tunectl run experiment.json --quiet\n" + "".join(examples_in("debugging.md", "sh"))
    output = reader.spawn("sh", "-e", "-c", script).wait()
    assert output.count("report 10: ") == 2


def test_the_pages_on_commands_and_results_work_as_written(reader):
    script = "".join(examples_in("commands.md", "sh") + examples_in("results.md", "sh"))
    reader.spawn("sh", "-e", "-c", script).wait()
    with (reader.path / "descent.csv").open() as exported:
        assert {row["trial_id"] for row in csv.DictReader(exported)} == set("01234")
    assert reader.has("results/descent/dashboard.html")


def test_the_pages_on_the_folder_and_on_troubleshooting_work_as_written(reader):
    reader.tunectl("run", "experiment.json", "--set", "num_samples=4")
    shown = reader.spawn("sh", "-e", "-c", *examples_in("storage.md", "sh")).wait()
    config, end = json.JSONDecoder().raw_decode(shown)
    assert json.loads(shown[end:])["config"] == config
    script = examples_in("troubleshooting.md", "sh")[0]
    assert "report 10: " in reader.spawn("sh", "-e", "-c", script).wait()


def test_troubleshooting_quotes_messages_that_the_sources_have():
    paths = [*ROOT.glob("src/*/*.cc"), *ROOT.glob("python/tunectl/*.py")]
    # Joins the pieces of a string that goes over several lines.
    sources = "".join(re.sub(r'"\s+f?"', "", path.read_text()) for path in paths)
    messages = re.findall(r"(?m)^> (.*)", (ROOT / "docs" / "troubleshooting.md").read_text())
    parts = [part.strip(" :;,") for message in messages for part in message.split("…")]
    assert parts and [part for part in parts if part not in sources] == []


def test_the_client_on_the_protocol_page_is_a_trial(lab):
    (lab.path / "bare.py").write_text(examples_in("protocol.md", "python")[0])
    trainable = {"command": [sys.executable, "bare.py"]}
    lab.run(trainable=trainable, config={"lr": 6}, stop={"training_iteration": 3})
    assert [result["loss"] for result in lab.results()] == [6, 3, 2]


def test_the_example_of_an_experiment_file_runs(reader):
    (reader.path / "experiment.json").write_text(examples_in("experiment.md", "json")[0])
    reader.tunectl("run", "experiment.json")
    trials = reader.read("trials", dir="results/descent")
    assert len(trials) == 20 and {trial["config"]["batch"] for trial in trials} <= {32, 64}


def add_settings_of(page, lab):
    """Adds the page's first snippet of settings to the tutorial's experiment."""
    file = lab.path / "experiment.json"
    added = json.loads("{" + examples_in(page, "jsonc")[0] + "}")
    file.write_text(json.dumps({**json.loads(file.read_text()), "num_samples": 2, **added}))


def test_the_page_on_crashes_works_as_written(reader):
    add_settings_of("crashes.md", reader)
    (reader.path / "trainer.py").write_text((reader.path / "train.py").read_text())
    reader.script("assert not first_time('failure')\nimport trainer")
    reader.spawn("sh", "-e", "-c", examples_in("crashes.md", "sh")[0]).wait()
    trials = reader.read("trials", dir="results/descent")
    assert sorted(trial["attempts"] for trial in trials) == [1, 2]


def test_the_page_on_usage_works_as_written(reader):
    add_settings_of("usage.md", reader)
    reader.tunectl("run", "experiment.json", "--set", "num_samples=4")
    shown = reader.spawn("sh", "-e", "-c", *examples_in("usage.md", "sh")).wait()
    peaks = [int(line.split()[2]) for line in shown.splitlines()[1:]]
    assert len(peaks) == 3 and peaks == sorted(peaks, reverse=True)


def test_trials_share_a_gpu_as_the_cluster_page_says(reader):
    add_settings_of("clusters.md", reader)
    reader.script("""
        mark(str(tunectl.trial_id()))
        await_mark(str(1 - tunectl.trial_id()))
        tunectl.report({"loss": 0})
    """)
    reader.tunectl("run", "experiment.json", "--cpus", 4, "--gpus", 1)
    assert len(reader.read("results", dir="results/descent")) == 2


def test_the_cluster_page_works_as_written(reader):
    address = f"127.0.0.1:{free_port()}"
    init, worker, run = (
        shlex.split(block.replace("10.0.0.5:7300", address))
        for block in examples_in("clusters.md", "sh")[:3]
    )
    reader.spawn(*init).wait()
    daemon = reader.spawn(*worker)
    reader.spawn(*run, "--cpus", 0).wait()
    assert "joined the head" in daemon.output()
