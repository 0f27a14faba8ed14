"""Has htslib decode a SAM, CRAM or BCF, in a child process whose output the kernels read as a BAM or a VCF.

A child, because pysam in this process would hang on a pipe, hold the GIL, and give some warnings only once. htslib is
no validator: it repairs what it can and carries on, so anything that it warns about makes the file unparsed here.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from typing import cast

from ligase._fast.pump import PIECE
from ligase._fast.source import Malformed, Source
from ligase.errors import LigaseError
from ligase.formats.files import Opened, PathLike
from ligase.formats.reading import Options

_CHILD = os.path.join(os.path.dirname(__file__), "decoder.py")


@contextmanager
def decoded(opened: Opened, source: Source, format: str, options: Options) -> Iterator[Source]:
    """The decoded form of `source`, whose start is held. On leaving, raises `Malformed` if htslib had a complaint."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ligase-", dir=options.spill))
        complaints = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        reference = [_staged(options.reference, folder)] if options.reference and format == "cram" else []
        if opened.regular:
            opened.file.seek(0)
        child = subprocess.Popen(
            [sys.executable, "-P", _CHILD, format, str(options.jobs), *reference],
            stdin=opened.file if opened.regular else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            bufsize=0,
            # With nowhere else to look up a checksum, htslib asks no server for a CRAM's reference.
            env={**os.environ, **dict.fromkeys(["REF_PATH", "REF_CACHE"], os.path.join(os.devnull, "%s")), "TMPDIR": folder},
        )
        output = _Output(cast(FileIO, child.stdout), opened)
        feeder = None if opened.regular else _Feeder(source, cast(FileIO, child.stdin))
        try:
            yield Source(output)
        except Malformed:
            if not output.ended or not child.wait():  # otherwise the cause is htslib's, and is given below
                raise
        finally:
            if not output.ended:
                child.kill()
            output.pipe.close()
            child.wait()
            if feeder and not isinstance(sys.exception(), KeyboardInterrupt):
                feeder.join()
        if feeder and feeder.failure:
            raise feeder.failure
        complaints.seek(0)
        said = complaints.read(1 << 16).decode(errors="replace")
        if output.ended:
            _judge(child.returncode, said, opened.name, format, options)


def _judge(status: int, said: str, name: str, format: str, options: Options) -> None:
    remarks = re.findall(r"^\[([EW])::\w+\] (.*)", said, re.MULTILINE)
    refused = status > 0 and "htslib refused: " in said
    if status and not remarks and not refused:
        cause = f"signal {-status}" if status < 0 else said.strip().rpartition("\n")[2]
        raise LigaseError(f"cannot decode {name}: the process that runs htslib failed ({cause}).")
    if status and format == "cram" and re.search("reference|MD5", said):
        given = f"{os.fspath(options.reference)} is not" if options.reference else "decoding it needs"
        raise Malformed(f"{given} the reference that it was compressed against (`--reference`, or `reference=`)")
    if remarks and not (options.sampling and not status):
        where = re.search(r"at line (\d+)", said)
        raise Malformed((f"line {int(where[1]):,}: " if where else "") + f"htslib says: {remarks[0][1]}")
    if refused:
        raise Malformed(f"htslib says: {said.rpartition('htslib refused: ')[2].strip()}")


def _staged(reference: PathLike, folder: str) -> str:
    """A link to the reference, beside which htslib finds an index that is right, or builds one."""
    from ligase.formats.faidx import index_fits

    Opened(reference).file.close()
    link = os.path.join(folder, "reference")
    os.symlink(os.path.abspath(reference), link)
    if index_fits(reference):
        os.symlink(os.path.abspath(f"{os.fspath(reference)}.fai"), f"{link}.fai")
    return link


class _Output:
    """The child's output. The child shares the input's file position, which tells how far it has got."""

    def __init__(self, pipe: FileIO, opened: Opened) -> None:
        self.pipe, self.ended = pipe, False
        self._opened, self._position = opened, 0
        with suppress(ImportError, OSError):  # Linux only: fewer, larger reads
            from fcntl import F_SETPIPE_SZ, fcntl

            fcntl(pipe, F_SETPIPE_SZ, PIECE)

    def readinto(self, buffer: memoryview, /) -> int:
        count = self.pipe.readinto(buffer) or 0
        self.ended = not count
        before, self._position = self._position, self._opened.file.tell() if self._opened.regular else 0
        self._opened.watch(self._position - before)
        return count


class _Feeder(threading.Thread):
    """Passes a pipe on to the child, starting with what has been read of it already."""

    def __init__(self, source: Source, pipe: FileIO) -> None:
        super().__init__(daemon=True)
        self.failure: Exception | None = None
        self._source, self._pipe = source, pipe
        self.start()

    def run(self) -> None:
        try:
            with suppress(BrokenPipeError), self._pipe:
                while data := memoryview(self._source.read(PIECE)):
                    while data := data[self._pipe.write(data) :]:
                        pass
        except Exception as error:
            self.failure = error
