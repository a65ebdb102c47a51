"""The build backend (PEP 517) that pip calls for a checkout or a git URL.

Its wheel uses this machine's libraries. portable.py makes the one that brings its own.
"""

from __future__ import annotations

import io
import os
import platform
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from wheel_file import METADATA, PROGRAMS, ROOT, STEM, files_in, write_wheel

# All that builds the programs and the libraries.
SOURCES = ("cmake", "include", "proto", "python", "src", "tools")
TOP_FILES = ("CMakeLists.txt", "CMakePresets.json", "LICENSE", "README.md", "pyproject.toml")


def source_files(under: str) -> dict[str, Path]:
    files = {f"{under}/{name}": ROOT / name for name in TOP_FILES}
    for folder in SOURCES:
        files.update(files_in(ROOT / folder, f"{under}/{folder}"))
    return files


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if not shutil.which("cmake"):
        raise SystemExit("Building tunectl needs CMake and its libraries: see docs/install.md.")
    build = ROOT / "build"
    # What tools/dev has built in a checkout is not built again.
    if not (build / "build.ninja").exists():
        off = ["TUNE_BUILD_TESTS", "TUNE_BUILD_EXAMPLES", "CMAKE_COMPILE_WARNING_AS_ERROR"]
        options = [*(f"-D{name}=OFF" for name in off), *shlex.split(os.getenv("CMAKE_ARGS", ""))]
        subprocess.run(["cmake", "--preset", "release", *options], cwd=ROOT, check=True)
    targets = [*PROGRAMS, "wheel_command"]
    jobs = os.getenv("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run(["cmake", "--build", build, "-j", jobs, "--target", *targets], check=True)
    with tempfile.TemporaryDirectory() as stripped:
        for name in targets:
            subprocess.run(["strip", build / "bin" / name, "-o", Path(stripped, name)], check=True)
        tag = f"linux_{platform.machine()}"
        return write_wheel(Path(wheel_directory), tag, Path(stripped), {}).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"{STEM}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz", dereference=True) as archive:
        for inside, path in source_files(STEM).items():
            archive.add(path, inside)
        entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, io.BytesIO(METADATA))
    return name
