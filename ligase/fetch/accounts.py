"""Notices one request being asked with two sets of credentials.

A secret is no part of a request's identity. But at some services it chooses the answer, as a REDCap token chooses the
project, and the second account would be replayed the first's reply. No record may tell of a secret, so this can be seen
only within a process.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import NamedTuple

from ligase.fetch.errors import FetchError

_SIGNING = ("x-amz-", "x-goog-")


class Statement(NamedTuple):
    """The top-level statement that is being run."""

    code: CodeType
    """A new object each time that its file or its cell is run."""
    line: int
    is_in_a_file: bool

    def repeats(self, earlier: Statement) -> bool:
        same_place = (self.code.co_filename, self.line) == (earlier.code.co_filename, earlier.line)
        return same_place and self.code is not earlier.code


_asked: dict[tuple[str, str], tuple[frozenset[str], Statement]] = {}


def statement() -> Statement:
    """Of a thread, it is the main thread's, which is waiting for it."""
    frame = _top_level(sys._getframe())
    if frame.f_code.co_name != "<module>":
        frame = _top_level(sys._current_frames()[threading.main_thread().ident or 0])
    code = frame.f_code
    return Statement(code, frame.f_lineno, os.path.isfile(code.co_filename) and "__file__" in frame.f_globals)


def claim(key: str, locator: str, credentials: Mapping[str, str]) -> None:
    """Before a request is answered. A statement that is run again may bring a new key."""
    # A cloud's signature is made anew each time, and is for the object that the path names.
    given = frozenset(value for value, name in credentials.items() if not name.lower().startswith(_SIGNING))
    if not given:
        return
    now = statement()
    before, then = _asked.setdefault((os.getcwd(), key), (given, now))
    if before != given and not now.repeats(then):
        raise FetchError(
            f"{locator} has been asked for with other credentials, and both would get one answer. Give both the same, "
            'or tell them apart: by account="a name", or in a sample sheet by adding &sample=NAME to the URL.'
        )
    _asked[os.getcwd(), key] = given, now


def release(key: str) -> None:
    """After a request has failed, as the credentials may have been at fault."""
    _asked.pop((os.getcwd(), key), None)


def credentials() -> set[str]:
    return {value for given, _ in _asked.values() for value in given}


def _top_level(frame: FrameType) -> FrameType:
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame
