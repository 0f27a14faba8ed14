"""Streams a file to disk, resuming where that is safe.

Bytes go to `partial/`, and a file is given its name, the hash of its bytes, only once it is whole. A part is resumed
only if a splice of two versions would be caught: by the archive's MD5, or by `If-Range`. Hashing and writing have
threads of their own, so the slowest of the four sets the pace, and not their sum.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from blake3 import blake3
from urllib3 import BaseHTTPResponse

from ligase.errors import Cancelled
from ligase.fetch.archives import Wanted
from ligase.fetch.errors import FetchError, Passing, Refused
from ligase.fetch.http import Client, excerpt
from ligase.fetch.progress import Meter

_PIECE = 1 << 20
_IN_FLIGHT = 8
_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b", re.IGNORECASE)


def download(wanted: Wanted, folder: Path, parts: Path, client: Client, meter: Meter) -> str:
    """Returns the file's name in `folder`. The caller holds a lock that keeps others from the same download."""
    parts.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(wanted, parts, client, meter)
    name = client.persist(wanted.request, transfer.attempt) + wanted.suffix
    transfer.part.chmod(0o444)
    transfer.part.replace(folder / name)
    transfer.discard()
    return name


class _Transfer:
    def __init__(self, wanted: Wanted, folder: Path, client: Client, meter: Meter) -> None:
        self.part = folder / f"{wanted.part}.part"
        self._validator = self.part.with_suffix(".version")
        self._wanted, self._client, self._meter = wanted, client, meter
        self._furthest = 0
        self._start_again()

    def attempt(self) -> str:
        try:
            self._receive()
        except Passing as fault:
            if self._hashed > self._furthest and self._resumable() is not None:
                fault.advanced, self._furthest = True, self._hashed
            raise
        try:
            self._check()
        except (Passing, FetchError):
            self.discard()
            raise
        return self._blake3.hexdigest()

    def discard(self) -> None:
        self.part.unlink(missing_ok=True)
        self._validator.unlink(missing_ok=True)
        self._start_again()

    def _start_again(self) -> None:
        self._hashed, self._blake3, self._md5 = 0, blake3(), hashlib.md5(usedforsecurity=False)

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
            self._meter.begin(have, total or self._wanted.size)
            self._spread(self._pieces(response), file)
        if self._hashed < (total or 0):
            raise Passing("the reply was cut short")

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

        lanes: list[Callable[[bytes], None]] = [keep, self._md5.update] if self._wanted.md5 else [keep]
        pending: deque[Future[None]] = deque()
        with ExitStack() as stack:
            threads = [stack.enter_context(ThreadPoolExecutor(1)) for _ in lanes]
            try:
                for piece in pieces:
                    if self._client.cancel.is_set():
                        raise Cancelled("the download was stopped")
                    pending.extend(thread.submit(lane, piece) for thread, lane in zip(threads, lanes, strict=True))
                    while len(pending) > _IN_FLIGHT * len(lanes):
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
        if wanted.md5 and (found := self._md5.hexdigest()) != wanted.md5:
            raise Passing(f"{wanted.name} came with MD5 {found}, and the archive lists {wanted.md5}")
        if not start:
            raise FetchError("the server sent an empty file")


def _version(response: BaseHTTPResponse) -> str:
    """What `If-Range` may be given: a weak tag promises nothing of the bytes."""
    tag = response.headers.get("etag", "")
    return tag if tag.startswith('"') else response.headers.get("last-modified", "")
