"""A query's reply in canonical form: JSON with its keys sorted, no white space, and no bookkeeping at the top.

A number is kept as it was written, since a float would round it.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any

from blake3 import blake3

from ligase.fetch import secrets
from ligase.fetch.errors import FetchError
from ligase.formats.envelope import volatile
from ligase.notes import Note

MOST_BYTES = 256 << 20
MOST_DEPTH = 200

_ONLY_AN_ERROR = {"error", "errors", "message", "status", "code", "extensions", "success", "ok", "detail"}
_ATOMS = {None: "null", True: "true", False: "false"}


class _Number(str):
    __slots__ = ()


class Unusable(FetchError):
    """A reply whose own words may say what went wrong."""


def canonical(body: bytes, hidden: Mapping[str, str]) -> tuple[bytes, list[Note]]:
    """`hidden` has the request's secrets, which servers repeat in a link to the next page."""
    try:
        value = _parsed(body)
        notes = []
        if isinstance(value, dict):
            for name in sorted(volatile(value)):
                del value[name]
                notes.append(Note("volatile-field", name))
            notes += [Note("error-in-reply", name) for name in _errors_beside_data(value)]
            if token := next((name for name in value if secrets.is_grant(name) and value[name]), None):
                raise FetchError(
                    f"the reply holds a credential, `{token}`, which a record would publish. Log in with another HTTP "
                    "client, and give lg.query the token in secrets="
                )
        text = _written(value, MOST_DEPTH)
    except RecursionError:
        raise FetchError(f"the reply is nested more than {MOST_DEPTH} deep. Pin it as a File, with lg.remote") from None
    except ValueError:
        raise Unusable("the reply is not JSON" if body.strip() else "the reply is empty") from None
    if repeated := {secret: name for secret, name in hidden.items() if secrets.mask(text, {secret: name}) != text}:
        text = _written(_masked(value, repeated), MOST_DEPTH)
        notes += [Note("secret-in-reply", name) for name in sorted(set(repeated.values()))]
    return f"{text}\n".encode(errors="backslashreplace"), notes  # half a surrogate pair becomes its JSON escape


def _errors_beside_data(value: dict[str, Any]) -> list[str]:
    """The fields that tell of an error. With no data it is refused: kept, a passing fault would be the answer."""
    errors = [name for name, item in value.items() if name.lower() in ("error", "errors") and _is_fault(item)]
    said = {name.lower() for name, item in value.items() if not _is_null(item)}
    if errors and said <= _ONLY_AN_ERROR:
        raise Unusable("the reply holds an error and no data")
    return errors


def _is_fault(item: Any) -> bool:
    """A fraction is a measurement's error, and a code of 0 is none."""
    first = item[0] if item and isinstance(item, list) else item
    return first != "0" and first.lstrip("-").isdecimal() if isinstance(first, _Number) else bool(item)


def _is_null(item: Any) -> bool:
    """GraphQL gives each field that failed as null."""
    return item is None or (isinstance(item, dict) and all(each is None for each in item.values()))


def digest_of_file(path: Path) -> str:
    """What pins a `Json`: its value, in the form of a reply. No field is dropped, as a file has no envelope."""
    from ligase.formats.lines import opened

    with opened(path) as file:
        value = _parsed(file.read())
    if isinstance(value, dict):
        _errors_beside_data(value)
    try:
        text = _written(value, sys.maxsize)
    except RecursionError:
        raise FetchError("it is nested too deep. Pin it as a File") from None
    return blake3(f"ligase-json 1\n{text}".encode(errors="backslashreplace")).hexdigest()


def _parsed(text: str | bytes) -> Any:
    return json.loads(text, parse_float=_Number, parse_int=_Number, parse_constant=_Number)


def _written(value: Any, room: int) -> str:
    kind = type(value)
    if kind is str:
        return encode_basestring(value)
    if kind is _Number:
        return str(value)
    if kind is not dict and kind is not list:
        return _ATOMS[value]
    if not room:
        raise RecursionError
    room -= 1
    if kind is list:
        return f"[{','.join([_written(item, room) for item in value])}]"
    return f"{{{','.join([f'{encode_basestring(name)}:{_written(value[name], room)}' for name in sorted(value)])}}}"


def _masked(value: Any, hidden: Mapping[str, str], under: str = "") -> Any:
    if isinstance(value, dict):
        return {secrets.mask(name, hidden): _masked(item, hidden, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, hidden) for item in value]
    if isinstance(value, str) and value in hidden and (len(value) >= secrets.DISTINCT or hidden[value] == under):
        return f"{{{hidden[value]}}}"
    return secrets.mask(value, hidden) if type(value) is str else value
