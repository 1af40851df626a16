"""shuffle_files.py SEED: does random things to the files here, and prints all that it can see of the outcome."""

import errno
import mmap
import os
import random
import stat
import sys
from collections.abc import Callable
from pathlib import Path

TOP = os.getcwd()
chance = random.Random(int(sys.argv[1]))


def any_path() -> str:
    path = "/".join(chance.choices("abcdl", k=chance.choice([1, 1, 1, 2, 2, 3])))
    return chance.choice(["", "", "", "./", f"{TOP}/", "d/../"]) + path


def write(path: str, flags: int) -> bytes:
    file = os.open(path, os.O_RDWR | flags, 0o640)
    try:
        os.write(file, b"%d" % chance.randrange(1000))
        with mmap.mmap(file, 0) as mapped:
            mapped[-1:] = b"!"
        return os.pread(file, 100, 0)
    finally:
        os.close(file)


def visit(path: str) -> object:
    os.chdir(path)
    try:
        Path("c").touch()
        return os.getcwd().removeprefix(TOP), sorted(os.listdir()), os.path.samefile(".", os.getcwd())
    finally:
        os.chdir(TOP)


def describe(path: str) -> object:
    status = os.lstat(path)
    if stat.S_ISDIR(status.st_mode):
        entries = os.scandir(path)
        return sorted((e.name, e.is_symlink(), e.is_dir(follow_symlinks=False), describe(e.path)) for e in entries)
    return os.readlink(path) if stat.S_ISLNK(status.st_mode) else (status.st_mode, Path(path).read_bytes())


ACTIONS: dict[str, Callable[[str, str], object]] = {
    "replace": lambda path, _: write(path, os.O_CREAT | os.O_TRUNC),
    "append": lambda path, _: write(path, os.O_CREAT | os.O_APPEND),
    "create": lambda path, _: write(path, os.O_CREAT | os.O_EXCL),
    "edit": lambda path, _: write(path, 0),
    "truncate": lambda path, _: os.truncate(path, 2),
    "chmod": lambda path, _: os.chmod(path, 0o600) if os.path.isfile(path) else None,
    "unlink": lambda path, _: os.unlink(path),
    "mkdir": lambda path, _: os.mkdir(path),
    "rmdir": lambda path, _: os.rmdir(path),
    "rename": os.rename,
    "link": lambda path, other: os.link(path, other, follow_symlinks=False),
    "symlink": lambda path, _: os.symlink(chance.choice("abcd"), path),
    "read": lambda path, _: Path(path).read_bytes(),
    "visit": lambda path, _: visit(path),
}

for _ in range(150):
    name, first, second = chance.choice(list(ACTIONS)), any_path(), any_path()
    try:
        outcome = ACTIONS[name](first, second)
    except OSError as error:
        # Which of two faults a call with two paths names first is left open.
        outcome = "fails" if name in ("rename", "link") else errno.errorcode[error.errno or 0]
    print(name, first.removeprefix(TOP), second.removeprefix(TOP), outcome, describe("."))
