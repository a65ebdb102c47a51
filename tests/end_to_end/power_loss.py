"""A disk that promises no more than POSIX does, under the real programs.

A file's content is durable as of its last fsync. A name is durable as of the last fsync of its
folder, whether it was made, renamed or removed. Of everything else, any part may survive.
"""

import os
import random
import socket
import sqlite3
import stat
import threading
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD

SECTOR = 4096


@dataclass
class Moment:
    """The disk just before a sync. A state maps inodes to bytes, or to a folder's names."""

    root: int
    synced: dict
    written: dict
    folders: set
    committed: int  # The last entry that a reader of the record could see.

    def leave(self, path, rng, luck):
        """Makes at `path` what a loss of power leaves. `luck` is the chance of what is unsynced."""

        def pick(synced, written):
            return written if rng.random() < luck else synced

        def make(inode, path):
            empty = {} if inode in self.folders else b""
            old = self.synced.get(inode, empty)
            new = self.written.get(inode, old)
            if inode in self.folders:
                path.mkdir()
                for name in sorted({*old, *new}):
                    if child := pick(old.get(name), new.get(name)):
                        make(child, path / name)
                return
            size = pick(len(old), len(new))
            # Shortening a file does not zero the sectors that it gives up.
            old, new = old.ljust(size, b"\0"), (new + old[len(new) :]).ljust(size, b"\0")
            sectors = (pick(old, new)[at : at + SECTOR] for at in range(0, size, SECTOR))
            path.write_bytes(b"".join(sectors)[:size])

        make(self.root, path)


class Disk:
    """Watches the syncs under `root` of the processes that have `env`, until it is closed.

    It keeps a Moment before a seeded `share` of them, and before each sync of a kind of path that
    is new. Syncs of paths that `ignores` accepts do nothing, as if the program lacked them.
    """

    def __init__(self, root, record, share, ignores=lambda path: False):
        root.mkdir()
        self.root, self.record, self.share, self.ignores = root, record, share, ignores
        self.moments, self.synced, self.folders, self.handles = [], {}, set(), {}
        self.committed, self.kinds, self.failure = 0, set(), None
        name, boot_id = uuid.uuid4().hex, root.with_name("boot_id")
        boot_id.write_text(name)
        self.env = {
            "LD_PRELOAD": str(BUILD / "tests" / "libsync_spy.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
            "SPY_SOCKET": name,
            "SPY_BOOT_ID": str(boot_id),
        }
        self.server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.server.bind(("\0" + name).ljust(108, "\0"))
        self.server.listen()
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    def close(self):
        """Adds the moment after the programs have ended."""
        self.server.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.server.close()
        self.keep_moment()
        for handle in self.handles.values():
            os.close(handle)
        if self.failure:
            raise self.failure

    def serve(self):
        rng = random.Random(0)
        while True:
            try:
                program, _ = self.server.accept()
            except OSError:
                return
            with program:
                try:
                    self.sync(program.recv(100).decode(), rng)
                    program.send(b".")
                except Exception as error:
                    self.failure = error

    def sync(self, descriptor, rng):
        path = Path(os.readlink(descriptor))
        if not path.is_relative_to(self.root):
            return
        kind = "".join(letter for letter in str(path) if letter not in "0123456789abcdef")
        if rng.random() < self.share or kind not in self.kinds:
            self.keep_moment()
        self.kinds.add(kind)
        if not self.ignores(str(path.relative_to(self.root))):
            inode = self.hold(descriptor)
            self.synced[inode] = self.read(inode)

    def hold(self, path):
        """Keeps the file open, so that no other gets its inode."""
        handle = os.open(path, os.O_RDONLY)
        info = os.fstat(handle)
        if self.handles.setdefault(info.st_ino, handle) != handle:
            os.close(handle)
        if stat.S_ISDIR(info.st_mode):
            self.folders.add(info.st_ino)
        return info.st_ino

    def read(self, inode):
        path = Path(f"/proc/self/fd/{self.handles[inode]}")
        if inode not in self.folders:
            return path.read_bytes()
        names = {}
        for child in path.iterdir():
            with suppress(FileNotFoundError):
                names[child.name] = self.hold(child)
        return names

    def keep_moment(self):
        # The record may be missing or locked; then the last answer stands.
        with suppress(sqlite3.OperationalError):
            self.committed = last_entry(self.record)
        root = self.hold(self.root)
        written, unread = {}, [root]
        while unread:
            inode = unread.pop()
            written[inode] = self.read(inode)
            if inode in self.folders:
                unread += written[inode].values()
        self.moments.append(Moment(root, dict(self.synced), written, self.folders, self.committed))


def last_entry(record):
    query = "SELECT max(id) FROM (SELECT id FROM facts UNION SELECT id FROM results)"
    with closing(sqlite3.connect(f"file:{record}?mode=ro", uri=True, timeout=0)) as db:
        return db.execute(query).fetchall()[0][0]
