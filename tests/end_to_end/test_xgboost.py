import subprocess

import pytest
from harness import BUILD, ROOT

EXAMPLE = ROOT / "examples" / "xgboost"


def test_threads_rise_as_trials_end_and_the_best_model_loads(lab):
    plugin = BUILD / "examples" / "libboosting.so"
    flags = ["--storage", "results", "--set", f"trainable/plugin={plugin}", "--set", "name=exp"]
    lab.tunectl("run", EXAMPLE / "experiment.json", "--cpus", 4, *flags)
    trials = lab.trials()
    assert [trial["status"] for trial in trials] == 12 * ["TERMINATED"]
    assert min(trial["iterations"] for trial in trials) < 40
    threads = [[result["threads"] for result in lab.results(trial["id"])] for trial in trials]
    assert any(counts[0] == 1 and counts[-1] > 1 for counts in threads), threads

    best = lab.read("best")
    assert best["result"]["accuracy"] > 0.93
    model = best["checkpoint"] + "/model.json"
    command = [BUILD / "bin" / "xgboost_evaluate", EXAMPLE / "breast_cancer.csv", model]
    words = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert float(words[1]) == pytest.approx(best["result"]["logloss"], abs=1e-5)
