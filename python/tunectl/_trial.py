"""The program of a trial that runs a function of `tune`.

Its arguments are those words for non-finite numbers that stand for numbers in its config.
"""

from __future__ import annotations

import linecache
import pickle
import sys
import traceback
import types

from . import _client
from ._values import from_json

# The function's name among the experiment's `files`.
FILE_NAME = "tunectl.function"


def main() -> None:
    spelled = sys.argv[1:]
    with _client.file(FILE_NAME).open("rb") as file:
        sys.path[:], sys.argv[:] = pickle.load(file)
        unpickler = pickle.Unpickler(file)
        function, (of_script, sources) = unpickler.load(), unpickler.load()
        del unpickler  # It holds the bytes of all that it has read.
    # There `pickle` looks for the script's classes, as when a trial saves its model.
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(script).update(of_script, __file__=__file__, __spec__=globals()["__spec__"])
    for name, lines in sources.items():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    # Python's own hook reads sources only from the disk.
    sys.excepthook = traceback.print_exception
    _client.run(lambda config: function(from_json(config, spelled)))


if __name__ == "__main__":
    main()
