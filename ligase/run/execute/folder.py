"""A step's private folder: lays out its inputs, and afterwards leaves nothing for the next step to find."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable, Sequence

from ligase import formats
from ligase.run.execute.attempt import Attempt, Placed
from ligase.store.objects import empty, remove

_BLOCK = 1 << 20
_SHORT_SIGHTED = ("stat", "du")
"""Programs that would tell of the link, not of the input that it leads to, unless given `-L`."""


class Folder:
    """`work` is the step's working directory, and `tmp` its TMPDIR. The rest lies outside both.

    Folders are emptied and used again, since deleting one can take as long as a quick step does.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        self.work, self.out, self.tmp = f"{root}/work", f"{root}/work/out", f"{root}/tmp"
        self.script, self.log, self.report = f"{root}/script", f"{root}/log", f"{root}/report"
        self.bin = f"{root}/bin"
        self._shape: list[object] = []
        self._tops: dict[str, object] = {}
        """The folders in `work` that hold inputs."""

    def lay_out(self, attempt: Attempt, link: Callable[[str, str], None]) -> None:
        if not self._shape:
            remove(self.root)
            for folder in (self.root, self.work, self.out, self.tmp, self.bin):
                os.mkdir(folder)
            for name in _SHORT_SIGHTED:
                if program := shutil.which(name):
                    write(f"{self.bin}/{name}", f'#!/bin/sh\nexec {shlex.quote(program)} -L "$@"\n')
                    os.chmod(f"{self.bin}/{name}", 0o755)
            self._shape, self._tops = list(map(_look, (self.work, self.out, self.tmp))), {}
        os.chdir(self.work)
        names = (*(placed.name for placed in attempt.placed), *attempt.texts)
        parents = {name.rpartition("/")[0] for name in names} - {"", "out"}
        tops = {parent.partition("/")[0] for parent in parents} - {"out"}
        self._provide(tops)
        for parent in parents - tops:
            os.makedirs(parent, exist_ok=True)
        for placed in attempt.placed:
            _place(placed, link)
        for name, text in attempt.texts.items():
            write(name, text)
        for wanted in attempt.wanted:
            if wanted.kind == "Directory":
                os.mkdir(wanted.names[0])

    def write_script(self, text: str) -> None:
        # Over the last one: ext4 writes out at once a file that is emptied and written again.
        write(self.script, text, overwriting=True)

    def clear(self) -> None:
        """If the step has replaced a folder, perhaps by a link to what is not ours, all are made anew instead."""
        try:
            kept = [self.out, self.tmp, *(f"{self.work}/{name}" for name in self._tops)]
            if list(map(_look, [self.work, *kept])) == [*self._shape, *self._tops.values()]:
                left = [
                    f"{self.work}/{name}" for name in os.listdir(self.work) if name != "out" and name not in self._tops
                ]
                if all(map(remove, [*left, self.report])) and all(map(empty, kept)):
                    return
        except OSError:
            pass
        self._shape = []

    def _provide(self, tops: set[str]) -> None:
        """Leave in the working directory these empty folders and no others."""
        spare = [name for name in self._tops if name not in tops]
        for name in tops - self._tops.keys():
            if spare:
                os.rename(spare[-1], name)
                self._tops[name] = self._tops.pop(spare.pop())
            else:
                os.mkdir(name)
                self._tops[name] = _look(name)
        for name in spare:
            os.rmdir(name)
            del self._tops[name]


def _look(folder: str) -> object:
    """Its mode and inode."""
    return os.lstat(folder)[:2]


def write(path: str, text: str, *, overwriting: bool = False) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | (0 if overwriting else os.O_TRUNC), 0o666)
    try:
        data = os.fsencode(text)
        if overwriting:
            os.ftruncate(descriptor, len(data))
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def _place(placed: Placed, link: Callable[[str, str], None]) -> None:
    name, how, sources, rows = placed
    if how == "link":
        link(sources[0], name)
    elif how == "copy":
        if not os.path.lexists(name):  # else it is a link to an input, and copying would write through it
            (shutil.copy if os.path.getsize(sources[0]) < _BLOCK else link)(sources[0], name)
    elif how == "index":
        shutil.copyfile(sources[0], name)
    elif how == "folder":
        os.makedirs(name, exist_ok=True)
    elif how in ("set", "graph"):
        from ligase.formats import unordered  # here, so that other steps do not wait for the table reader

        unordered.write(sources[0], name, rows if how == "set" else None)
    else:
        _join(name, sources, gzipped=how == "join gzipped")


def _join(name: str, lanes: Sequence[str], *, gzipped: bool) -> None:
    """Gzip members may simply follow one another. Either way, a lane's last line may lack its newline."""
    with open(name, "wb") as joined:
        for lane in lanes:
            last = b"\n"
            with formats.open_plain(lane) as plain:
                while block := plain.read(_BLOCK):
                    last = block[-1:]
                    if not gzipped:
                        joined.write(block)
            if gzipped:
                with open(lane, "rb") as packed:
                    shutil.copyfileobj(packed, joined, _BLOCK)
            if last != b"\n":
                import gzip

                joined.write(gzip.compress(b"\n", mtime=0) if gzipped else b"\n")
