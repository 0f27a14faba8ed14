"""The small turns of phrase that the write-up shares."""

from __future__ import annotations

import datetime
import re
import textwrap
from collections.abc import Iterable

WIDTH = 76
MOST_NAMED = 12
DIGITS = 12
"""Of a digest, wherever one is quoted."""

# Not strftime's, which follow the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_VERSIONLESS = "unknown version, content "
_GLUE = "\N{NO-BREAK SPACE}"


def listed(words: Iterable[str], limit: int | None = MOST_NAMED) -> str:
    """`a, b and c`."""
    names = list(words)
    if limit and len(names) > limit + 1:
        names[limit:] = [f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def literal(value: str) -> str:
    """A recorded value, in quotes if it could not be seen without them."""
    return value if value and value.isprintable() and value == value.strip() else repr(value)


def day(moment: str) -> str:
    date = datetime.date.fromisoformat(moment[:10])
    return f"{date.day} {_MONTHS[date.month - 1]} {date.year}"


def days(moments: Iterable[str]) -> str:
    """The day of these moments, or the first and the last."""
    ordered = sorted(moments)
    return " to ".join(dict.fromkeys([day(ordered[0]), day(ordered[-1])]))


def is_versionless(version: str) -> bool:
    """Whether this is what is recorded for a program that states no version: the hash of its file."""
    return version.startswith(_VERSIONLESS)


def tool(name: str, version: str) -> str:
    """A tool's name, once, and the first line of its version. The rest is in the bundle."""
    line = re.sub(r" \(htslib \S+\)$", "", version.strip().partition("\n")[0])
    if is_versionless(line):
        return f"{name} (version unknown, checksum {line.removeprefix(_VERSIONLESS)})"
    return line if line.lower().split()[:1] == [name.lower()] else f"{name} {line}".strip()


def wrapped(text: str, hanging: str = "") -> str:
    """Wraps the first line, and keeps each `x = 1` and `tool [2]` whole. Later lines are a script, and are kept."""
    first, newline, script = text.partition("\n")
    glued = re.sub(r" = | (?=\[\d)", lambda match: match[0].replace(" ", _GLUE), first)
    lines = textwrap.fill(glued, WIDTH, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False)
    return lines.replace(_GLUE, " ") + newline + script
