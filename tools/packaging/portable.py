"""portable.py BUILD OUT: writes the wheel and the .tar.gz that need only glibc 2.28.

`tools/dev package` runs it with the toolchain's own Python, on a build by that toolchain.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from licenses import TOOLCHAIN, write_licenses
from wheel_file import PROGRAMS, ROOT, STEM, VERSION, files_in, write_wheel

from backend import source_files

NEWEST_GLIBC = (2, 28)
PART_OF_GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util)\.so\.\d")
# A folder of their own, so that unpacking into a prefix gives them to no other program.
LIBRARIES = "lib/tunectl"
LICENSES = "share/doc/tunectl/licenses"


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binutil(name: str) -> Path:
    return TOOLCHAIN / "bin" / f"{platform.machine()}-conda-linux-gnu-{name}"


def needs_of(file: Path) -> list[str]:
    """The libraries that the file names, other than glibc's."""
    needed = re.findall(r"NEEDED\s+(\S+)", run(binutil("objdump"), "-p", file))
    return [name for name in needed if not PART_OF_GLIBC.fullmatch(name)]


def detach(file: Path, search_path: str | None) -> None:
    """Cuts the file's ties to the toolchain, and checks that glibc 2.28 can run it."""
    run(binutil("strip"), "--strip-unneeded", file)
    headers = run(binutil("objdump"), "-p", file)
    for version in re.findall(r"\bGLIBC_(\d+)\.(\d+)", headers):
        if tuple(map(int, version)) > NEWEST_GLIBC:
            raise SystemExit(f"{file.name} needs glibc {'.'.join(version)}.")
    if search_path:
        # An RPATH comes before the user's LD_LIBRARY_PATH, where a RUNPATH would come after it.
        run("patchelf", "--force-rpath", "--set-rpath", search_path, file)
    elif needs_of(file):
        raise SystemExit(f"{file.name} must need only glibc, but needs {needs_of(file)}.")
    elif "Dynamic Section" in headers:
        run("patchelf", "--remove-rpath", file)
    # OpenSSL and others read settings from the folder that they were installed in. On another
    # machine anyone might own that folder.
    toolchain = os.fsencode(TOOLCHAIN)
    nowhere = b"/nonexistent".ljust(len(toolchain), b"/")[: len(toolchain)]
    file.write_bytes(file.read_bytes().replace(toolchain, nowhere))


def bundle_libraries(prefix: Path) -> list[str]:
    """Gives tunectl its libraries, and returns their names.

    The other programs get none, so a trial and its plugin see only the system's and their own.
    """
    folder = prefix / LIBRARIES
    folder.mkdir()
    # libcurl is loaded when it is first needed, so tunectl does not name it.
    names = [*needs_of(prefix / "bin" / "tunectl"), "libcurl.so.4"]
    for name in names:  # It grows by what each needs in turn.
        shutil.copy(TOOLCHAIN / "lib" / name, folder)
        detach(folder / name, "$ORIGIN")
        names += [other for other in needs_of(folder / name) if other not in names]
    for name in PROGRAMS:
        detach(prefix / "bin" / name, f"$ORIGIN/../{LIBRARIES}" if name == "tunectl" else None)
    return names


def replace_static_libraries(prefix: Path, build: Path) -> None:
    """They suit only the toolchain, so a user's project gets their source and compiles it."""
    package = prefix / "lib" / "cmake" / "tunectl"
    for file in [*(prefix / "lib").glob("*.a"), *package.iterdir()]:
        if file.name != "tunectlConfigVersion.cmake":
            file.unlink()
    shutil.copy(ROOT / "cmake" / "PortableConfig.cmake", package / "tunectlConfig.cmake")
    chart_js = re.findall(r"TUNE_CHART_JS:\w+=(.*)", (build / "CMakeCache.txt").read_text())[0]
    source = "share/tunectl/source"
    for name, file in {**source_files(source), f"{source}/chart.min.js": chart_js}.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, prefix / name)


def main(build: Path, out: Path) -> None:
    prefix = build / f"tunectl-{VERSION}-Linux"
    shutil.rmtree(prefix, ignore_errors=True)
    run("cmake", "--install", build, "--prefix", prefix)
    replace_static_libraries(prefix, build)
    write_licenses(bundle_libraries(prefix), prefix / LICENSES)

    out.mkdir(exist_ok=True)
    archive = out / f"{prefix.name}.tar.gz"
    for_anyone = ["--owner=0", "--group=0", "--mode=go=u-w"]
    run("tar", "-czf", archive, *for_anyone, "-C", build, prefix.name)

    shutil.copy(build / "bin" / "wheel_command", prefix / "bin")
    detach(prefix / "bin" / "wheel_command", None)
    more = {
        **files_in(prefix / LIBRARIES, f"tunectl/_dist/{LIBRARIES}"),
        **files_in(prefix / LICENSES, f"{STEM}.dist-info/licenses"),
    }
    for old in out.glob("tunectl_hpo-*.whl"):
        old.unlink()
    tag = "manylinux_{}_{}_{}".format(*NEWEST_GLIBC, platform.machine())
    print(archive, write_wheel(out, tag, prefix / "bin", more), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
