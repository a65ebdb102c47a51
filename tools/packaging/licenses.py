"""The licences of conda-forge's packages. Run it with the toolchain's own Python.

Their texts are in conda's cache, which people clear. So running this file copies them into the
new environment.
"""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

TOOLCHAIN = Path(sys.prefix)
KEPT = TOOLCHAIN / "share" / "package-licenses"
# Their code is compiled into our programs: headers, and glibc into tune-keeper.
COMPILED_IN = ("cli11", "eigen", "nlohmann_json", "xxhash", "sysroot_")
# The packages of GCC's libraries hold only its exception to this licence.
GPL_3 = "binutils_impl_*/COPYING3"

HEADING = """\
tunectl's programs come with these packages from conda-forge, whose licences are in the folders
beside this file. conda-forge's recipe for each version says where its source is. The source of
tunectl is in the .tar.gz, so tune-keeper can be linked with another glibc.

"""


def installed_packages() -> list[dict[str, Any]]:
    records = sorted((TOOLCHAIN / "conda-meta").glob("*.json"))
    return [json.loads(record.read_text()) for record in records]


def keep_licenses() -> None:
    for package in installed_packages():
        texts = Path(package["link"]["source"], "info", "licenses")
        (KEPT / package["name"]).mkdir(parents=True, exist_ok=True)
        if texts.exists():
            shutil.copytree(texts, KEPT / package["name"], dirs_exist_ok=True)
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                shutil.copy(TOOLCHAIN / file, KEPT / package["name"])


def write_licenses(libraries: list[str], folder: Path) -> None:
    """Writes the licences of the packages that hold those libraries or are compiled in."""
    bundled = {f"lib/{(TOOLCHAIN / 'lib' / name).resolve().name}" for name in libraries}
    index = HEADING
    for package in installed_packages():
        name, terms = package["name"], package["license"]
        if not (name.startswith(COMPILED_IN) or bundled.intersection(package["files"])):
            continue
        bundled.difference_update(package["files"])
        index += f"{name} {package['version']}: {terms}\n"
        if any((KEPT / name).iterdir()):
            shutil.copytree(KEPT / name, folder / name)
        elif terms != "blessing":  # SQLite's, which is in the public domain.
            raise SystemExit(f"The package {name} has no text of its licence.")
        if terms.startswith("GPL-3.0"):
            shutil.copy(next(KEPT.glob(GPL_3)), folder / name)
    if bundled:
        raise SystemExit(f"No package holds {sorted(bundled)}, so their licences are unknown.")
    (folder / "README.txt").write_text(index)


if __name__ == "__main__":
    keep_licenses()
