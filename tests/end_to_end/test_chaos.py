"""A short form of the chaos run."""

import re
import sys

from harness import BUILD, ROOT


def test_random_kills_freezes_and_cut_links_lose_nothing(lab):
    lab.env["TMPDIR"] = str(lab.path)
    shown = lab.spawn(sys.executable, ROOT / "bench/chaos.py", BUILD, "--faults", 60).wait()
    assert shown.count("sound") == 2


def test_no_trial_that_outlives_its_head_runs_twice_at_once(lab):
    lab.env["TMPDIR"] = str(lab.path)
    command = [sys.executable, ROOT / "bench/chaos.py", BUILD, "--faults", 24, "--outlive"]
    shown = lab.spawn(*command).wait()
    assert shown.count("sound") == 2 and "cut-off head" in shown
    assert sum(map(int, re.findall(r"twice at once; (\d+) adoptions", shown))) > 0
