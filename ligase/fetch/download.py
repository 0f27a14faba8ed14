"""Streams a file to disk, resuming where that is safe.

Bytes go to `partial/`, and a file is given its name, the hash of its bytes, only once it has its full length. A part is
resumed only if a splice of two versions would be caught: by the archive's MD5, or by `If-Range`. Writing and the MD5
have threads of their own. Where the network outran the MD5, the caller waits for it before recording the file.
"""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple

from blake3 import blake3
from urllib3 import BaseHTTPResponse

from ligase.errors import Cancelled
from ligase.fetch.archives import Wanted
from ligase.fetch.checksum import Checksum
from ligase.fetch.errors import FetchError, Passing, Refused
from ligase.fetch.http import Client, excerpt
from ligase.fetch.progress import Meter

_PIECE = 1 << 20
_IN_FLIGHT = 8
_WORTH_OVERLAPPING = 32 << 20
_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?(\s|<\?xml[^>]*>|<!--.*?-->)*+<((!doctype html|html|head|body)\b|error>)",  # the last is S3's
    re.IGNORECASE | re.DOTALL,
)


class Care(NamedTuple):
    """How sure a download must be before it returns."""

    patient: bool
    """It waits for the MD5, however far behind that is."""
    pinned: bool
    """A digest will show whether the file is whole."""


class Arrival(NamedTuple):
    name: str
    listed: str | None = None
    found: Future[str] | None = None
    """An MD5 that is still being worked out."""
    may_be_cut: bool = False
    """Only its pin can show that it is whole."""

    def is_sound(self) -> bool:
        return self.found is None or self.found.result() == self.listed


def download(wanted: Wanted, folder: Path, parts: Path, client: Client, meter: Meter, care: Care) -> Arrival:
    """Puts the file in `folder`. The caller holds a lock that keeps others from the same download."""
    parts.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(wanted, parts, client, meter, care)
    try:
        arrival = client.persist(wanted.request, transfer.attempt)
        transfer.part.chmod(0o444)
        transfer.part.replace(folder / arrival.name)
    finally:
        transfer.drop_checksum()
    transfer.discard()
    return arrival


class _Transfer:
    def __init__(self, wanted: Wanted, folder: Path, client: Client, meter: Meter, care: Care) -> None:
        self.part = folder / f"{wanted.part}.part"
        self._validator = self.part.with_suffix(".version")
        self._wanted, self._client, self._meter, self._care = wanted, client, meter, care
        self._furthest = 0
        self._checksum: Checksum | None = None
        self._has_no_end = self._is_packed = False
        self._lengths: list[int] = []
        self._start_again()

    def attempt(self) -> Arrival:
        try:
            self._receive()
        except Passing as fault:
            if self._hashed > self._furthest and self._resumable() is not None:
                fault.advanced, self._furthest = True, self._hashed
            raise
        try:
            if self._is_packed:
                self._unpack()
            self._check()
            arrival = self._with_md5(self._blake3.hexdigest() + self._wanted.suffix)
            return arrival._replace(may_be_cut=self._has_no_end and self._care.pinned)
        except (Passing, FetchError):
            self.discard()
            raise

    def discard(self) -> None:
        self.part.unlink(missing_ok=True)
        self._validator.unlink(missing_ok=True)
        self._start_again()

    def drop_checksum(self) -> None:
        if self._checksum:
            self._checksum.abandon()
            self._checksum = None

    def _start_again(self) -> None:
        self._hashed, self._blake3 = 0, blake3()
        self.drop_checksum()

    def _resumable(self) -> dict[str, str] | None:
        """The headers that ask for the rest, if that is safe."""
        if not (self.part.exists() and os.access(self.part, os.W_OK) and (have := self.part.stat().st_size)):
            return None
        rest = {"range": f"bytes={have}-"}
        if self._validator.exists() and (version := self._validator.read_text()):
            return rest | {"if-range": version}
        return rest if self._wanted.md5 else None

    def _receive(self) -> None:
        rest = self._resumable()
        try:
            with self._client.open(self._wanted.request, {"accept-encoding": "identity", **(rest or {})}) as response:
                self._take(response, resumed=rest is not None and response.status == 206)
        except Refused as refusal:
            if not (rest and refusal.code == 416):
                raise
            self.discard()
            self._receive()

    def _take(self, response: BaseHTTPResponse, *, resumed: bool) -> None:
        have = self.part.stat().st_size if resumed else 0
        total = None if response.length_remaining is None else have + response.length_remaining
        if response.status == 206:
            stated = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("content-range", ""))
            if not stated or int(stated[1]) != have or (resumed and self._has_changed(response)):
                self.discard()
                raise Passing("the server sent another part of the file than was asked for")
            total = int(stated[2])
        if not resumed:
            self.discard()
            self._validator.write_text(_version(response))
        with open(self.part, "a+b") as file:
            if self._hashed != have:  # left by an earlier process
                self._start_again()
                file.seek(0)
                self._spread(iter(lambda: file.read(_PIECE), b""), None)
            if self._wanted.md5 and not self._checksum:
                self._checksum = Checksum(self.part)
            self._meter.begin(have, total or self._wanted.size)
            self._spread(self._pieces(response), file)
        if self._hashed < (total or 0):
            raise Passing("the reply was cut short")
        is_chunked = "chunked" in response.headers.get("transfer-encoding", "").lower()
        self._has_no_end = total is None and not (is_chunked or self._wanted.md5 or self._wanted.size)
        # Of a file that is named as compressed, servers say this to mean no more than that.
        is_gzip = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip")
        self._is_packed = is_gzip and not (self._wanted.md5 or self._wanted.suffix.lower().endswith("gz"))

    def _unpack(self) -> None:
        """A bucket sends an object in the encoding that it was stored in, whatever is asked for."""
        with gzip.open(self.part) as packed:
            self.discard()
            try:
                with open(self.part, "wb") as file:
                    self._spread(iter(lambda: packed.read(_PIECE), b""), file)
            except (EOFError, gzip.BadGzipFile, zlib.error):
                raise Passing("the server sent a reply that does not inflate") from None
        self._has_no_end = False

    def _has_changed(self, response: BaseHTTPResponse) -> bool:
        """Some servers honour `Range` and pass over `If-Range`."""
        return self._validator.exists() and _version(response) not in ("", self._validator.read_text())

    def _pieces(self, response: BaseHTTPResponse) -> Iterator[bytes]:
        while piece := response.read1(_PIECE, decode_content=False):
            self._meter.advance(len(piece))
            yield piece

    def _spread(self, pieces: Iterable[bytes], file: BinaryIO | None) -> None:
        """Whatever ends this, each piece that was taken has been both hashed and written."""

        def keep(piece: bytes) -> None:
            if file:
                file.write(piece)
            self._blake3.update(piece)
            self._hashed += len(piece)
            if self._checksum:
                self._checksum.grown()

        pending: deque[Future[None]] = deque()
        with ThreadPoolExecutor(1) as writer:
            try:
                for piece in pieces:
                    if self._client.cancel.is_set():
                        raise Cancelled("the download was stopped")
                    pending.append(writer.submit(keep, piece))
                    while len(pending) > _IN_FLIGHT:
                        pending.popleft().result()
            finally:
                for future in pending:
                    future.result()

    def _check(self) -> None:
        wanted = self._wanted
        with open(self.part, "rb") as file:
            start = file.read(4096)
        if wanted.inspect:
            wanted.inspect(self.part)
        if _PAGE.match(start) and not wanted.suffix.lower().endswith((".html", ".htm", ".xhtml")):
            raise FetchError(f"the server sent a web page, not the file ({excerpt(start, wanted.request)})")
        if wanted.size is not None and self._hashed != wanted.size:
            raise Passing(f"{wanted.name} came with {self._hashed:,} bytes, and the archive lists {wanted.size:,}")
        if not (start or wanted.md5):
            raise FetchError("the server sent an empty file")
        if self._has_no_end and not self._care.pinned:
            self._require_same_length()

    def _require_same_length(self) -> None:
        """A reply that ends only by closing looks the same when it is cut, so its greatest length must come twice."""
        is_repeat = self._hashed == max(self._lengths, default=None)
        self._lengths.append(self._hashed)
        if not is_repeat:
            raise Passing("the server states no length, and did not send its longest reply twice")

    def _with_md5(self, name: str) -> Arrival:
        checksum, self._checksum, listed = self._checksum, None, self._wanted.md5
        if checksum is None:
            return Arrival(name)
        found = checksum.finish()
        if not self._care.patient and self._hashed - checksum.done >= _WORTH_OVERLAPPING:
            return Arrival(name, listed, found)
        if found.result() != listed:
            raise Passing(f"{self._wanted.name} came with MD5 {found.result()}, and the archive lists {listed}")
        return Arrival(name)


def _version(response: BaseHTTPResponse) -> str:
    """What `If-Range` may be given: a weak tag promises nothing of the bytes."""
    tag = response.headers.get("etag", "")
    return tag if tag.startswith('"') else response.headers.get("last-modified", "")
