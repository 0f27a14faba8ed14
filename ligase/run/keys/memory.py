"""Digests, and answers that are remembered from run to run for as long as the files behind them stay as they are."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from blake3 import blake3

from ligase.store import stamps


class Memory(Protocol):
    def recall(self, key: str) -> str | None: ...

    def remember(self, key: str, value: str) -> None: ...


def digest(*parts: object) -> str:
    """Of values whose `ascii()` is unambiguous and alike in every Python: text, numbers, None, tuples and lists."""
    return blake3(ascii(parts).encode()).hexdigest()


def stamp(path: str) -> str | None:
    taken = _taken(path)
    return taken.text if taken else None


def _taken(path: str) -> stamps.Stamp | None:
    try:
        if not os.path.isdir(path):
            return stamps.stamp(path)
        # Only its list of entries: an installer always changes that, and site-packages is too large to walk.
        status = os.stat(path)
    except OSError:
        return None
    return stamps.Stamp(f"{status.st_ino}:{status.st_ctime_ns}", 0, status.st_ctime_ns)


def remembered(memory: Memory, question: object, find: Callable[[], tuple[Any, Iterable[str] | None]]) -> Any:
    """`find` gives an answer that JSON can hold, and the files that it rests on, or `None` if they cannot be known."""
    key = digest(question)
    if row := memory.recall(key):
        answer, then = json.loads(row)
        if all(stamp(path) == text for path, text in then.items()):
            return answer
    began = time.time_ns()
    answer, witnesses = find()
    if witnesses is not None:
        now = {path: _taken(path) for path in witnesses}
        if all(taken.changed_ns < began and stamps.settle(taken) for taken in now.values() if taken):
            memory.remember(key, json.dumps([answer, {path: taken and taken.text for path, taken in now.items()}]))
    return answer
