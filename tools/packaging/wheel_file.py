"""Writes the wheel: the Python package, with the built programs inside it."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(tunectl VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
STEM = f"tunectl_hpo-{VERSION}"
PROGRAMS = ("tunectl", "tune-runner", "tune-keeper")

METADATA = (
    f"""\
Metadata-Version: 2.1
Name: tunectl-hpo
Version: {VERSION}
Summary: Hyperparameter tuning on one machine or a cluster
License: Apache-2.0
Classifier: License :: OSI Approved :: Apache Software License
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.9
Requires-Dist: cloudpickle
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Description-Content-Type: text/markdown

""".encode()
    + (ROOT / "README.md").read_bytes()
)


def files_in(folder: Path, under: str) -> dict[str, Path]:
    """The folder's files, each by the name that it gets below `under` in an archive."""
    return {
        f"{under}/{path.relative_to(folder)}": path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def write_wheel(folder: Path, platform: str, programs: Path, more: dict[str, Path]) -> Path:
    """Writes the wheel into `folder`, and returns its path.

    `programs` is the folder of the built programs. `more` holds further files, by their names
    in the wheel.
    """
    info = f"{STEM}.dist-info"
    tag = f"py3-none-{platform}"
    files = {
        **files_in(ROOT / "python" / "tunectl", "tunectl"),
        **{f"tunectl/_dist/bin/{name}": programs / name for name in PROGRAMS},
        f"{STEM}.data/scripts/tunectl": programs / "wheel_command",
        **more,
        f"{info}/licenses/LICENSE": ROOT / "LICENSE",
        **files_in(Path(__file__).with_name("licenses"), f"{info}/licenses"),
    }
    path = folder / f"{STEM}-{tag}.whl"
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(path, "w") as wheel:

        def add(name: str, data: bytes, is_program: bool = False) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if is_program else 0o100644) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            rows.writerow([name, f"sha256={digest.decode()}", len(data)])

        for name, source in files.items():
            add(name, source.read_bytes(), is_program=bool(source.stat().st_mode & 0o100))
        add(f"{info}/METADATA", METADATA)
        fields = f"Wheel-Version: 1.0\nGenerator: tunectl\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{info}/WHEEL", fields.encode())
        add(f"{info}/RECORD", f"{record.getvalue()}{info}/RECORD,,\n".encode())
    return path
