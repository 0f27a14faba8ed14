"""Has htslib decode a SAM, CRAM or BCF, in a child process whose output the kernels read as a BAM or a VCF.

Of a plain SAM or BCF it decodes only the opening: see `plain`.

A child, because pysam in this process would hang on a pipe, hold the GIL, and give some warnings only once. htslib is
no validator: it repairs what it can and carries on, so anything that it warns about makes the file unparsed here.
"""

from __future__ import annotations

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import cast

from ligase._fast.crew import is_interrupt
from ligase._fast.pump import PIECE
from ligase._fast.source import Malformed, Source
from ligase.errors import LigaseError
from ligase.formats.faidx import index_fits
from ligase.formats.files import Opened, PathLike
from ligase.formats.reading import Options

_CHILD = (sys.executable, "-P", os.path.join(os.path.dirname(__file__), "decoder.py"))
_REFUSED = "htslib refused: "
# All but the advice on how a VCF header should declare the reserved keys, on which htslib does not act.
_REMARK = re.compile(r"^\[[EW]::(?!bcf_hdr_check_sanity)\w+\] (.*)", re.MULTILINE)
_FASTEST = 2e9  # bytes a second: at no slower rate can the child fill the socket during a pause
_MOST_SAID = 1 << 16
_ENVIRONMENT = {
    # With nowhere to look up a checksum, htslib asks no server for a CRAM's reference.
    **dict.fromkeys(["REF_PATH", "REF_CACHE"], os.path.join(os.devnull, "%s")),
    # Otherwise glibc hands each CRAM slice's memory back, and faults it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
}


@contextmanager
def decoded(opened: Opened, source: Source, format: str, options: Options) -> Iterator[Source]:
    """The decoded form of `source`, whose start is held. On leaving, raises `Malformed` if htslib had a complaint."""
    with tempfile.TemporaryDirectory(prefix="ligase-", dir=options.spill) as folder:
        reference = [_staged(options.reference, folder)] if options.reference and format == "cram" else []
        # Where BGZF blocks give way to other gzip members, htslib's threads drop a SAM's records without a word.
        threads = 1 if options.sampling or (opened.regular and source.compression != "none") else options.jobs
        child = _Child(opened, source, [format, str(threads), *reference], folder)
        try:
            yield Source(child)
        except Malformed:
            if not child.ended or not child.process.wait():  # otherwise the cause is htslib's, and is given below
                raise
        finally:
            child.close()
        if child.process.returncode > 0 and format == "sam" and opened.regular and threads > 1:
            # htslib's threads do not say which line they failed on.
            child = _Child(opened, source, [format, "1"], folder)
            try:
                child.discard_output()
            finally:
                child.close()
        if child.ended:
            _judge(child.process.returncode, child.said, opened.name, format, options)


def decoded_opening(opening: bytes, format: str) -> bytes | None:
    """The decoded form of a SAM's or a BCF's first bytes, or nothing if htslib had a complaint."""
    child = subprocess.run([*_CHILD, format, "1"], input=opening, capture_output=True)
    return None if child.returncode or _REMARK.search(child.stderr.decode(errors="replace")) else child.stdout


def _judge(status: int, said: str, name: str, format: str, options: Options) -> None:
    remarks = _REMARK.findall(said)
    if status and _REFUSED not in said and not remarks:  # no fault of the file's, so nothing to fall back from
        cause = f"signal {-status}" if status < 0 else said.strip().rpartition("\n")[2]
        raise LigaseError(f"cannot decode {name}: the process that runs htslib failed ({cause}).")
    if status and format == "cram" and re.search("reference|MD5", said):
        given = f"{os.fspath(options.reference)} is not" if options.reference else "decoding it needs"
        raise Malformed(f"{given} the reference that it was compressed against (`--reference`, or `reference=`)")
    if status or (remarks and not options.sampling):
        line = re.search(r"at line (\d+)", said)
        first = remarks[0] if remarks else said.rpartition(_REFUSED)[2].strip()
        raise Malformed((f"line {int(line[1]):,}: " if line else "") + f"htslib says: {first}")


def _staged(reference: PathLike, folder: str) -> str:
    """A link to the reference, beside which htslib finds an index that is right, or builds one."""
    Opened(reference).file.close()
    link = os.path.join(folder, "reference")
    os.symlink(os.path.abspath(reference), link)
    if index_fits(reference):
        os.symlink(os.path.abspath(f"{os.fspath(reference)}.fai"), f"{link}.fai")
    return link


class _Child:
    """The decoding process, read as a file. It reads a file for itself; a pipe is passed on to it by a thread."""

    def __init__(self, opened: Opened, source: Source, arguments: list[str], folder: str) -> None:
        self.ended, self.said = False, ""
        self._opened, self._position = opened, opened.file.tell() if opened.regular else 0
        self._feeder: threading.Thread | None = None
        self._feeding_failed: Exception | None = None
        if opened.regular:
            opened.file.seek(0)
        # A socket, since a pipe's two ends take turns to copy, which doubles the time for a SAM.
        self._output, its_end = socket.socketpair()
        with its_end:
            its_end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, PIECE)
            self._pause = its_end.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) / _FASTEST
            self.process = subprocess.Popen(
                [*_CHILD, *arguments],
                stdin=opened.file if opened.regular else subprocess.PIPE,
                stdout=its_end.fileno(),
                stderr=subprocess.PIPE,  # not a file, which on a full disk would lose a warning
                bufsize=0,
                env={**os.environ, **_ENVIRONMENT, "TMPDIR": folder},
            )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        if not opened.regular:
            self._feeder = threading.Thread(target=self._feed, args=[source], daemon=True)
            self._feeder.start()

    def readinto(self, buffer: memoryview, /) -> int:
        try:
            count = self._output.recv_into(buffer, 0, socket.MSG_DONTWAIT)
        except BlockingIOError:
            # Woken by each write, this thread would be moved to the child's core and take turns with it there.
            time.sleep(self._pause)
            count = self._output.recv_into(buffer)
        self.ended = not count
        # The child shares the file's position, which tells how far it has got.
        before, self._position = (
            self._position,
            max(self._position, self._opened.file.tell() if self._opened.regular else 0),
        )
        self._opened.watch(self._position - before)
        return count

    def discard_output(self) -> None:
        buffer = memoryview(bytearray(PIECE))
        while self.readinto(buffer):
            pass

    def close(self) -> None:
        if not self.ended:
            self.process.kill()
        self.process.wait()
        self._output.close()
        self._listener.join()
        if self._feeder and not is_interrupt(sys.exception()):
            self._feeder.join()
            if self._feeding_failed:
                raise self._feeding_failed

    def _listen(self) -> None:
        """Keep the first of what it says, and the last: there may be a warning for every record."""
        first = last = b""
        with cast(FileIO, self.process.stderr) as pipe:
            while data := pipe.read(_MOST_SAID):
                if len(first) < _MOST_SAID:
                    first += data
                else:
                    last = (last + data)[-_MOST_SAID:]
        self.said = (first + last).decode(errors="replace")

    def _feed(self, source: Source) -> None:
        try:
            with suppress(BrokenPipeError), cast(FileIO, self.process.stdin) as pipe:
                while data := memoryview(source.read(PIECE)):
                    while data := data[pipe.write(data) :]:
                        pass
        except Exception as error:
            self._feeding_failed = error
