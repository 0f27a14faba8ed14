"""An object as a stream of bytes: a file as it is, and a folder as a tar archive.

A folder's hash follows links, so its archive holds what they lead to. An archive therefore has only files and folders,
and one with anything else, or with a name that leads outside, is refused.
"""

from __future__ import annotations

import io
import os
import re
import stat
import tarfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from blake3 import blake3

from ligase.store.shared.backends import CHUNK

Form = Literal["files", "folders", "programs"]
FORMS: tuple[Form, ...] = ("files", "folders", "programs")
"""A bucket keeps no permissions, so a file that can be run is told by its address."""

_NAME = re.compile(r"[0-9a-f]{64}[^/\0]{0,190}")
_PROGRAM = re.compile(rb"#! ?/|\x7fELF|\xcf\xfa\xed\xfe")


def is_name(name: object) -> bool:
    """Whether this is a hash and a suffix, and so one part of a path."""
    return isinstance(name, str) and bool(_NAME.fullmatch(name))


def address(form: Form, name: str) -> str:
    if not is_name(name):
        raise ValueError(f"{name!r} is not an object's name")
    return f"objects/{form}/{name[:2]}/{name}"


def form_of(path: str) -> Form:
    mode = os.stat(path).st_mode
    return "folders" if stat.S_ISDIR(mode) else "programs" if mode & stat.S_IXUSR else "files"


def pack(form: Form, path: str) -> Iterator[bytes]:
    if form == "folders":
        yield from _archive(path, "")
        yield bytes(2 * tarfile.BLOCKSIZE)
    else:
        with open(path, "rb", 0) as file:
            while chunk := file.read(CHUNK):
                yield chunk


def unpack(form: Form, chunks: Iterable[bytes], target: str) -> str | None:
    """Write an object at `target`. Gives a file's hash. Raises `ValueError` for an archive that is refused."""
    if form != "folders":
        return _write(chunks, target, form == "programs")
    os.mkdir(target)
    try:
        with tarfile.open(fileobj=io.BufferedReader(_Reader(chunks), CHUNK), mode="r|") as archive:
            for member in archive:
                _extract(archive, member, target)
    except (tarfile.TarError, FileExistsError, FileNotFoundError, NotADirectoryError) as error:
        raise ValueError(error) from None
    return None


def _archive(folder: str, within: str) -> Iterator[bytes]:
    for name in sorted(os.listdir(folder)):
        path, member = f"{folder}/{name}", tarfile.TarInfo(within + name)
        form = form_of(path)
        member.mode = 0o644 if form == "files" else 0o755
        member.mtime = int(os.stat(path).st_mtime)  # tools distrust an index that is older than its file
        if form == "folders":
            member.type = tarfile.DIRTYPE
            yield member.tobuf()
            yield from _archive(path, f"{member.name}/")
        else:
            member.size = os.stat(path).st_size
            yield member.tobuf()
            yield from pack(form, path)
            yield bytes(-member.size % tarfile.BLOCKSIZE)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, top: str) -> None:
    if {"", ".", ".."} & set(member.name.split("/")) or member.type not in (tarfile.REGTYPE, tarfile.DIRTYPE):
        raise ValueError(member.name)
    path = f"{top}/{member.name}"
    if content := archive.extractfile(member):
        _write(iter(lambda: content.read(CHUNK), b""), path, bool(member.mode & stat.S_IXUSR))
        os.utime(path, (member.mtime, member.mtime))
    else:
        os.mkdir(path)


def _write(chunks: Iterable[bytes], path: str, runnable: bool) -> str:
    """No hash holds a file's mode, so what the store has may be a program from before its step learnt to `chmod` it."""
    first = next(chunks := iter(chunks), b"")
    digest, mode = blake3(), 0o777 if runnable or _PROGRAM.match(first) else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        for chunk in chain([first], chunks):
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


class _Reader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._left = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(left))
        buffer[:count], self._left = left[:count], left[count:]
        return count
