"""Presses Tab in real shells, on a terminal."""

import os
import pty
import re
import select
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, ROOT, TUNECTL

SCRIPTS = ROOT / "tools" / "completion"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source '{SCRIPTS}/tunectl.bash'"),
    "zsh": (["zsh", "-fi"], f"fpath+=('{SCRIPTS}'); autoload -U compinit; compinit -uD"),
}
COMPLETIONS = {
    "dash": "dashboard",
    "cluster in": "cluster init",
    "--vers": "--version",
    "run sweep.json --retr": "run sweep.json --retry-failed",
    "run --quiet swe": "run --quiet sweep.json",
    "run --set a=1 --se": "run --set a=1 --set",
    "run --verbose swe": "run --verbose sweep.json",
    "cluster init --out swe": "cluster init --out sweep.json",
    "cluster init --addr": "cluster init --address",
    "best stored --format j": "best stored --format json",
    "best stored --scope=a": "best stored --scope=all",
    "status s": "status stored",
    "run --storage s": "run --storage stored",
    "best stored --metric s": "best stored --metric s",
}


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], PATIENCE)[0], text
        text += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_words_and_paths(lab, shell):
    (lab.path / "stored").mkdir()
    (lab.path / "sweep.json").touch()
    command, setup = SHELLS[shell]
    env = {"PATH": f"{Path(TUNECTL).parent}:/usr/bin:/bin", "TERM": "vt100", "HOME": lab.path}
    terminal, far_end = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], far_end)
    process = subprocess.Popen(command, cwd=lab.path, env=env, start_new_session=True, **streams)
    try:
        stand_in = "tunectl() { printf '<%s>\\n' \"got $*\"; }"
        os.write(terminal, f"{setup}; {stand_in}; PS1=rea''dy\n".encode())
        read_until(terminal, "ready")
        completed = {}
        for typed in COMPLETIONS:
            os.write(terminal, f"tunectl {typed}\t\n".encode())
            completed[typed] = read_until(terminal, r"(?s)<got (.*)>.*ready")[1].rstrip("/=")
        assert completed == COMPLETIONS
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(far_end)
