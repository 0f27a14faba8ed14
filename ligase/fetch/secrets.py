"""Tells credentials by their names, and takes their values out of text.

A name is a credential's for sure, perhaps, or not. What is one for sure is no part of a request's identity, so a record
replays for someone who has another key or none. What is perhaps one may also choose the answer, as the `token` of a
next page does: it counts towards the key, which is a hash, and is never written out.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from urllib.parse import quote, quote_plus

from ligase.words import bare

HIDDEN = "***"
DISTINCT = 8
"""A shorter secret could be a word of the data, so it is recognised only after its name."""

_SURE = re.compile(
    r"(x?api|access|app|secret|private|subscription)key|(access|api|auth|bearer|private|refresh|security|session)token"
    r"|(client|api|app)?secret|passw(or)?d|authorization|awsaccesskeyid|x(amz|goog)(signature|credential|date|expires)"
    r"|xamzsecuritytoken"
)
_PERHAPS = re.compile(r"key|auth|sig|signature|pass|pwd|.*(token|apikey|secret|password)")
_SECRET_HEADER = re.compile(
    r"(?!.*(page|next|cursor|continu)).*(auth(?!or(?!i[sz]))|key(?!word)|token|secret|cookie|passw|session|credent).*"
)
_GRANT = re.compile(r"(access|auth|bearer|refresh)token")
_ASSIGNED = re.compile(
    r"""(?<![\w-])([\w-]{3,40})\\?["']?\s?[=:]\s?\\?["']?(?=(\{[\w-]+\}|[^\s"'\\&;,{}()<>]{8,512}))"""
)
_LOGIN = re.compile(r"(?<=://)([^\s/:@'\"]*):[^\s/@'\"{$]+@(?!sha256:)")  # not a container's image:tag@digest
_F_STRING = re.compile(r"""\b(?:r?f|fr)("[^"\n]*"|'[^'\n]*')""", re.IGNORECASE)
_SHORTEST_LITERAL = 4
_NO_LITERAL = re.compile(r"cookie|.*expires")

_known: dict[str, str] = {}


def is_sure(name: str) -> bool:
    return bool(_SURE.fullmatch(bare(name)))


def is_doubtful(name: str) -> bool:
    return bool(_PERHAPS.fullmatch(bare(name)))


def is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.fullmatch(bare(name)))


def is_grant(name: str) -> bool:
    """Whether a reply's field of this name is what a login gives."""
    return bool(_GRANT.fullmatch(bare(name)))


def embedded(text: str) -> dict[str, str]:
    """What follows a credential's name in text that is not taken apart: GraphQL, or JSON within a parameter."""
    return {value: name for name, value in _ASSIGNED.findall(text) if is_sure(name)}


def remember(names: Mapping[str, str]) -> None:
    """Have `scrub` hide these from now on. Here and below, a mapping goes from a secret's value to its name."""
    _known.update(names)


def known() -> dict[str, str]:
    """Every secret that this process has been given."""
    return _known.copy()


def scrub(text: str, also: Mapping[str, str] = {}) -> str:
    """The text, less every known secret, those in `also`, and the password of any URL."""
    text = mask(text, {**_known, **also})
    return _LOGIN.sub(rf"\1:{HIDDEN}@", text) if "://" in text else text


def scrub_code(text: str, also: Mapping[str, str] = {}) -> str:
    """As `scrub`, and a short secret is also recognised where it is the whole of a quoted string."""
    names = {**_known, **also}
    doubled = {value: f"{{{name}}}" for value, name in names.items()}  # or the blank would name a variable
    text = _F_STRING.sub(lambda found: mask(found[0], doubled), text) if doubled else text
    for value, name in names.items():
        if _SHORTEST_LITERAL <= len(value) < DISTINCT and not _NO_LITERAL.fullmatch(name.lower()):
            for mark in "\"'":
                text = text.replace(f"{mark}{value}{mark}", f"{mark}{{{name}}}{mark}")
    return scrub(text, also)


def mask(text: str, names: Mapping[str, str]) -> str:
    """The text with `{name}` for each secret, however a URL or JSON spells it."""
    for value in sorted(names, key=len, reverse=True):
        name, placeholder = names[value], f"{{{names[value]}}}"
        for spelt in spellings(value):
            if len(value) >= DISTINCT:
                text = text.replace(spelt, placeholder)
            elif spelt in text:
                after_name = rf"""(\b{re.escape(name)}["']?\s*[=:]\s*["']?){re.escape(spelt)}(?![\w%])"""
                text = re.sub(after_name, r"\1" + placeholder.replace("\\", r"\\"), text)
    return text


def spellings(value: str) -> list[str]:
    data = value.encode(errors="surrogateescape")
    return list(dict.fromkeys([value, in_url(value), quote(data, ""), quote(data), quote_plus(data), in_json(value)]))


def in_url(text: str) -> str:
    return quote(text, safe=",:/@{}", errors="surrogateescape")


def in_json(value: str) -> str:
    return json.dumps(value)[1:-1]
