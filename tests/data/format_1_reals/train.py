"""Trial 1 fails until a file `mended` exists."""

import sys
from pathlib import Path

import tunectl

if tunectl.trial_id() == 1 and not Path("mended").exists():
    sys.exit(1)
tunectl.report({"argv": sys.argv[1:]})
