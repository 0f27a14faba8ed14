"""A folder whose `MANIFEST` has the BLAKE3 of each file in it, in the form that `b3sum --check` reads.

The folder may come from anyone. So the manifest's names are never opened: the folder is walked, following no link, and
what is found there is compared with what is listed. Hidden files, such as a file browser leaves, are passed over.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from blake3 import blake3

from ligase.errors import InputError, LigaseError, UsageError
from ligase.writeup.wording import listed

MANIFEST = "MANIFEST"
MARKS = {"bundle": ("VERSION", "results.tsv", "methods.txt"), "crate": ("ro-crate-metadata.json", "methods.txt")}
"""What every such folder lists. A manifest alone proves nothing: people run `b3sum * > MANIFEST` on their data."""
_LINE = re.compile(r"(\\?)([0-9a-f]{64})  (.+)")


class Broken(InputError):
    """A folder that is not as its manifest says."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LigaseError(f"cannot write {error.filename or path}: {error.strerror}") from None


def write(folder: Path, files: Mapping[str, bytes | Path], what: str) -> str:
    """Make the folder, or replace an untouched one that this made. Returns the hash of its manifest."""
    stale = replaceable(folder, what)
    with writing(folder):
        for name in stale:
            (folder / name).unlink()
            for parent in list(Path(name).parents)[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
        lines = []
        for name, content in sorted(files.items()):
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copyfile(content, path)
            else:
                path.write_bytes(content)
            digest = _hash(path) if isinstance(content, Path) else blake3(content).hexdigest()
            escaped = name.replace("\\", "\\\\").replace("\n", "\\n")
            lines.append("\\" * (escaped != name) + f"{digest}  {escaped}\n")
        manifest = os.fsencode("".join(lines))
        (folder / MANIFEST).write_bytes(manifest)
    return blake3(manifest).hexdigest()


def replaceable(folder: Path, what: str) -> list[str]:
    """The files that writing here would delete. Refuses a folder that holds anything else."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"a {what} is a folder, and {folder} is a file")
    with writing(folder):
        if not folder.exists() or all(name.startswith(".") for name in os.listdir(folder)):
            return []
    try:
        names = check(folder)[1]
        if absent := [name for name in MARKS[what] if name not in names]:
            raise Broken(f"it has no {absent[0]}")
        return [*names, MANIFEST]
    except Broken as error:
        raise UsageError(f"{folder} is not empty, nor an untouched {what}: {error}. Name a new folder") from None


def check(folder: Path) -> tuple[str, list[str]]:
    """The hash of the manifest, and the names of the files. Raises `Broken`, with every fault."""
    try:
        if not os.path.lexists(folder / MANIFEST):
            raise Broken(f"it has no {MANIFEST}")
        found = dict(_walk(folder, ""))
        if not found.pop(MANIFEST, False):
            raise Broken(f"its {MANIFEST} is not a plain file")
        manifest = (folder / MANIFEST).read_bytes()
        stated = dict(_entries(manifest))
        faults = [f"{name} is not in the {MANIFEST}" for name in found if name not in stated and "/." not in f"/{name}"]
        for name, digest in stated.items():
            if name.startswith("/") or ".." in name.split("/"):
                faults.append(f"the {MANIFEST} names {name}, which is outside the folder")
            elif name not in found:
                faults.append(f"{name} is missing")
            elif not found[name]:
                faults.append(f"{name} is a link, or not a plain file")
            elif _hash(folder / name) != digest:
                faults.append(f"{name} has changed")
    except OSError as error:
        raise Broken(f"{error.filename} cannot be read ({error.strerror})") from None
    if faults:
        raise Broken(listed(faults, 6))
    return blake3(manifest).hexdigest(), list(stated)


def _entries(manifest: bytes) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(os.fsdecode(manifest).removesuffix("\n").split("\n"), 1):
        if line.endswith("\r"):
            raise Broken("its line ends have been changed to CRLF, as git can do on Windows")
        if not (match := _LINE.fullmatch(line)):
            raise Broken(f"line {number} of its {MANIFEST} is not a hash and a name")
        yield re.sub(r"\\(.)", lambda m: "\n" if m[1] == "n" else m[1], match[3]) if match[1] else match[3], match[2]


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, bool]]:
    """Each name, and whether it is a plain file."""
    for name in sorted(os.listdir(folder)):
        mode = os.lstat(folder / name).st_mode
        if stat.S_ISDIR(mode):
            yield from _walk(folder / name, f"{prefix}{name}/")
        else:
            yield prefix + name, stat.S_ISREG(mode)


def _hash(path: Path) -> str:
    return blake3().update_mmap(path).hexdigest()
