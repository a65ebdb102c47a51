"""A short form of the chaos run."""

import sys

from harness import BUILD, ROOT


def test_random_kills_freezes_and_cut_links_lose_nothing(lab):
    lab.env["TMPDIR"] = str(lab.path)
    shown = lab.spawn(sys.executable, ROOT / "bench/chaos.py", BUILD, "--faults", 60).wait()
    assert shown.count("sound") == 2
