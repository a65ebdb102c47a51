"""Clean systems to install into, each in a folder."""

import os
import shutil
from contextlib import contextmanager

import pytest
from outside import run
from services import TOOLS

DEBIAN = {11: "bullseye", 12: "bookworm", 13: "trixie"}
USER = "1000:1000"


def need_root():
    if os.geteuid() != 0:
        pytest.skip("entering another system needs root")


@contextmanager
def debian(version, root):
    """A minimal Debian with the user `user`, from the mirror that this machine uses."""
    need_root()
    kept = TOOLS / "debian" / DEBIAN[version]
    if not kept.exists():
        which = ["Identifier: Packages", "Label: Debian"]
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", *which).split()[0]
        run("debootstrap", "--variant=minbase", kept.name, root, mirror)
        kept.parent.mkdir(parents=True, exist_ok=True)
        run("mv", root, kept)
    run("cp", "-a", kept, root)
    try:
        for name in ("hosts", "resolv.conf"):
            shutil.copy(f"/etc/{name}", root / "etc")
        inside(root, "useradd --create-home --uid 1000 user")
        yield root
    finally:
        shutil.rmtree(root)


def enter(root, *command, as_user=False, **variables):
    """Runs a program there. The mounts are in a namespace of their own, and end with it."""
    mount = 'mount --bind "$0" "$0" && mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev"'
    env = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    env.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin", DEBIAN_FRONTEND="noninteractive")
    env.update(HOME="/home/user" if as_user else "/root", **variables)
    chroot = ["chroot", *([f"--userspec={USER}"] if as_user else []), root]
    return run(
        "unshare", "--mount", "sh", "-c", f'{mount} && exec "$@"', root, *chroot, *command, env=env
    )


def inside(root, script, as_user=False):
    return enter(root, "bash", "-ec", f"cd\n{script}", as_user=as_user)


def install(root, packages):
    inside(
        root, f"apt-get update -qq\napt-get install -qq --yes --no-install-recommends {packages}"
    )
