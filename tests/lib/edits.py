"""Seeded edits to a tree of files, and a description of one.

edits.py edit SEED COUNT   edits the working directory; the same tree and seed give the same edits
edits.py list              prints each path's type, mode and contents
"""

import hashlib
import os
import random
import shutil
import stat
import subprocess
import sys

NAMES = [b"a", b"b", b"c", b"d.txt", b"-rf", b" two words ", b"line\nbreak", b"\xff\xfe", b"\x1b[2J",
         b".wh.a", b"*", b"back\\slash", "caf\u00e9".encode(), b"n" * 255]  # fmt: skip


def walk(folder=b"."):
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        yield path
        if is_folder(path):
            yield from walk(path)


def is_folder(path):
    return stat.S_ISDIR(os.lstat(path).st_mode)


def remove(path):
    if os.path.lexists(path):
        (shutil.rmtree if is_folder(path) else os.unlink)(path)


def contents(chance):
    size = chance.choice([0, 10, 70000])
    return chance.randbytes(size) if chance.random() < 0.3 else b"%d\n" % chance.randrange(3) * size


def edit_once(chance):
    paths = list(walk())
    folders = [b"."] + [path for path in paths if is_folder(path) and len(path) < 1500]
    new = os.path.join(chance.choice(folders), chance.choice(NAMES))
    old = chance.choice(paths) if paths else new
    kind = chance.choice(["file"] * 5 + ["folder"] * 3 + ["link", "fifo", "new"] +
                         ["append", "remove", "move", "move", "chmod"] * bool(paths))  # fmt: skip
    if kind == "new":
        kind, new = chance.choice(["file", "folder"]), old
    if kind in ("file", "folder", "link", "fifo"):
        remove(new)
    if kind == "file" or (kind == "append" and stat.S_ISREG(os.lstat(old).st_mode)):
        with open(new if kind == "file" else old, "ab") as file:
            file.write(contents(chance))
    elif kind == "folder":
        os.mkdir(new)
    elif kind == "link":
        os.symlink(chance.choice([b"..", b"/nowhere", b"a", b"\x1b"]), new)
    elif kind == "fifo":
        os.mkfifo(new)
    elif kind == "remove":
        remove(old)
    elif kind == "move" and os.path.commonpath([old, new]) not in (old[2:], new[2:]):
        remove(new)
        subprocess.run([b"mv", b"-T", old, new], check=True)
    elif kind == "chmod" and not os.path.islink(old):
        os.chmod(old, chance.choice([0o700, 0o755, 0o751] + [0o640] * (not is_folder(old))))


def describe(path):
    mode = os.lstat(path).st_mode
    if stat.S_ISREG(mode):
        with open(path, "rb") as file:
            return oct(mode), hashlib.sha256(file.read()).hexdigest()
    return oct(mode), os.readlink(path) if stat.S_ISLNK(mode) else ""


def main():
    if sys.argv[1] == "list":
        for path in walk():
            print(path, *describe(path))
        return
    chance = random.Random(int(sys.argv[2]))
    for _ in range(int(sys.argv[3])):
        edit_once(chance)


main()
