"""Digests, and answers that are remembered from run to run for as long as the files behind them stay as they are."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from blake3 import blake3

_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000

Stamp = list[int] | None


class Memory(Protocol):
    def recall(self, key: str) -> str | None: ...

    def remember(self, key: str, value: str) -> None: ...


def digest(*parts: object) -> str:
    """Of values whose `ascii()` is unambiguous and alike in every Python: text, numbers, None, tuples and lists."""
    return blake3(ascii(parts).encode()).hexdigest()


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def remembered(memory: Memory, question: object, find: Callable[[], tuple[Any, Iterable[str] | None]]) -> Any:
    """`find` gives an answer that JSON can hold, and the files that it rests on, or `None` if they cannot be known."""
    key = digest(question)
    if row := memory.recall(key):
        answer, stamps = json.loads(row)
        if all(stamp(path) == then for path, then in stamps.items()):
            return answer
    began = time.time_ns()
    answer, witnesses = find()
    if witnesses is not None:
        stamps = {path: stamp(path) for path in witnesses}
        if all(_settled(each[3], began) for each in stamps.values() if each):
            memory.remember(key, json.dumps([answer, stamps]))
    return answer


def _settled(changed: int, began: int) -> bool:
    # A file that changed within the clock's last tick could change again and keep its stamp.
    return began - changed > (_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS)
