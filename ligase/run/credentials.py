"""The credentials that a step's record may hold, which must not leave with it for a shared store or a write-up.

A credential is known by the name of its variable or parameter, or by having been given to a query. Only the process
that ran the step can be counted on to know that, and `store push` may come weeks later, from another shell. So the
cache notes which of them each record holds. That tells it no secret which it did not have in the record already.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cache

from ligase.fetch import secrets
from ligase.run.command.render import ESCAPES
from ligase.store.cache import Cache

SUFFIX = ".credentials"
"""Follows a step's key, in the cache's table of details."""

_NAME = re.compile(
    r"((api|access|account|app|licen[cs]e|private|secret)_?key|token|secret|passw(or)?d|passphrase|_pass|_pwd)$", re.I
)
_LOOK_ALIKE = re.compile(  # a sequencer's folders, an aligner's passes, a language model's tokens
    r"(^|_)((fastq|fast5|pod5|bam|qc|filter|first|second|two)_pass|(pad|bos|eos|unk|mask|sep|cls|special)_token)$", re.I
)


def of_environment() -> dict[str, str]:
    return named((name, os.environ[name]) for name in filter(_is_credential, os.environ))


def named(parameters: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The values that their names give away, as a command or Python may quote them, each with its name."""
    found: dict[str, str] = {}
    for name, value in parameters:
        found |= {value: name} if _is_credential(name) else secrets.embedded(value)
    return _quoted({value: name for value, name in found.items() if len(value) >= secrets.DISTINCT})


def within(told: object, parameters: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Those that this process knows of, and that are somewhere in `told`."""
    if not (known := _quoted(secrets.known()) | of_environment() | named(parameters)):
        return {}
    text = json.dumps(told)
    return {value: name for value, name in known.items() if any(each in text for each in secrets.spellings(value))}


def note(cache: Cache, key: str, found: dict[str, str]) -> None:
    if found:
        cache.put("details", key + SUFFIX, json.dumps(noted(cache, key) | found))


def noted(cache: Cache, key: str) -> dict[str, str]:
    found: dict[str, str] = json.loads(cache.get("details", key + SUFFIX) or "{}")
    return found


@cache
def _is_credential(name: str) -> bool:
    return bool(_NAME.search(name)) and not _LOOK_ALIKE.search(name)


def _quoted(names: dict[str, str]) -> dict[str, str]:
    ways = (str, lambda value: ascii(value)[1:-1], *ESCAPES.values())
    return {way(value): name for value, name in names.items() for way in ways}
