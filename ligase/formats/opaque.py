"""Kinds that Ligase does not look inside. A table's meaning is its lines in order; a folder's, its files' bytes."""

import os
from collections.abc import Callable, Iterator, Sequence

from blake3 import blake3

from ligase._fast.pump import PIECE
from ligase._fast.source import Source
from ligase.errors import InputError
from ligase.formats.digest import Field
from ligase.formats.facts import Facts
from ligase.formats.files import Opened, PathLike, unreadable
from ligase.formats.reading import Reading


def read_table(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    if reading.options.sampling:
        return Facts()
    # Not sorted, on purpose: a table's rows keep their order.
    lines, last = blake3(), b"\n"
    while data := source.read(PIECE):
        if data.endswith(b"\r") and source.hold(1) and source.held.startswith(b"\n"):
            data += source.read(1)
        reading.aside.update(data)
        lines.update(data.replace(b"\r\n", b"\n"))
        reading.records += data.count(b"\n")
        last = data[-1:]
    if last != b"\n":
        lines.update(b"\n")
        reading.records += 1
    reading.meaning.append(("lines", lines.digest()))
    reading.layout.append(("aside", reading.aside.digest()))
    return Facts()


def list_folder(folder: PathLike, watch: Callable[[int], object], within: bytes = b"") -> Iterator[Field]:
    """Every folder and file beneath, in the order of their names' bytes. Links are followed."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: os.fsencode(entry.name))
    except OSError as error:
        raise unreadable(folder, error) from None
    for entry in entries:
        name = within + os.fsencode(entry.name)
        if os.path.isdir(entry):
            if entry.is_symlink() and _lies_in(os.path.realpath(folder), os.path.realpath(entry)):
                raise InputError(f"cannot read {entry.path}: it links to a folder that it lies in. Remove the link.")
            yield "folder", name
            yield from list_folder(entry.path, watch, name + b"/")
        elif os.path.exists(entry) and not entry.is_file():
            raise InputError(f"cannot read {entry.path}: it is neither a file nor a folder. Move it elsewhere.")
        else:
            with Opened(entry.path, watch=watch) as opened:
                yield from [("file", name), ("bytes", bytes.fromhex(opened.raw_digest()))]


def _lies_in(inner: str, outer: str) -> bool:
    return os.path.commonpath([inner, outer]) == outer  # not pathlib, whose import is a tenth of a small file's time
