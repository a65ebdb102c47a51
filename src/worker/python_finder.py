"""What a trial's `import tunectl` finds first, as its folder leads the PYTHONPATH.

It puts the package in its own place: the one that the user has installed, or else the worker's
copy. An installed one-file client is passed over, as it lacks the package's other modules.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

for folder in [*sys.path, os.path.join(os.path.dirname(__file__), "bundled")]:
    spec = PathFinder.find_spec("tunectl", [folder])
    # A mere folder of that name has no loader.
    if spec and spec.loader and spec.submodule_search_locations:
        package = sys.modules["tunectl"] = module_from_spec(spec)
        spec.loader.exec_module(package)
        break
