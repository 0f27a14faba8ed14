"""Says, in words, which ingredients differ between two keys."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from ligase.words import abridge

Item = list[str] | None
"""An input dataset: its names, encoding, and its canonical, layout, byte and description digests."""

_SUBJECTS = {
    "param": "`{}`",
    "text": "`{}`",
    "code": "the step's code",
    "engine": "Ligase's build",
    "env": "the environment",
    "env package": "the environment's `{}`",
    "variable": "the variable `{}`",
    "output": "the output {}",
}
_SHOWS_VALUES = frozenset(["param", "text", "value", "engine", "tool", "package", "R package", "env package", "output"])
_ORDER = ("param", "text", "input", "value", "command")
_MOST_NAMED = 3
_LONGEST_EXCERPT = 60


def explain(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """One phrase for each ingredient that moved, the likeliest causes first."""
    moved = [name for name in {**new, **old} if old.get(name) != new.get(name)]
    kinds = {name.partition(":")[0] for name in moved}
    # What merely follows from another change is not worth a line.
    if "command" in new and "command" not in kinds:
        moved = [name for name in moved if not name.startswith("value:")]
    if "command" in kinds and "value" not in kinds:
        moved = [name for name in moved if name != "code"]
    # A parameter's field says more than the whole object does, and its text says no more.
    texts = {name: f"param:{_parameter_in(name)}" for name in moved if name.startswith("text:")}
    wholes = {whole for name, whole in texts.items() if "." in name and name in old and name in new}
    moved = [name for name in moved if name not in wholes]
    moved = [name for name in moved if texts.get(name) not in moved]
    if "env package" in kinds:
        moved = [name for name in moved if name != "env"]
    if kinds & {"command", "code"}:
        moved = [
            name for name in moved if (name in old and name in new) or name.startswith(("param:", "input:"))
        ] or moved
    moved.sort(key=lambda name: ((*_ORDER, kind := name.partition(":")[0]).index(kind), name))
    return [phrase for name in moved for phrase in _phrases(name, old.get(name), new.get(name))]


def _parameter_in(placeholder: str) -> str:
    return re.split(r"[{.}]", placeholder)[1]


def _phrases(ingredient: str, old: Any, new: Any) -> list[str]:
    kind, _, name = ingredient.partition(":")
    name, of, parameter = name.partition(" of `")
    subject = _SUBJECTS.get(kind, f"{kind} `{{}}`").format(name).strip() + of + parameter
    if old is None or new is None:
        if kind == "variable":
            return [f"{subject} is {'now' if old is None else 'no longer'} set"]
        return [f"{subject} is {'new' if old is None else 'gone'}"]
    if kind == "input":
        return _input(name, old, new)
    if kind == "command":
        return [f"the command changed: {_excerpt(old, new)}"]
    before, after = (re.sub(r"(^| )#[0-9a-f]+$", "", text) for text in (old, new))
    if kind in _SHOWS_VALUES and before and after and before != after:
        return [f"{subject} {before} to {after}"]
    return [f"{subject} changed"]


def _excerpt(old: str, new: str) -> str:
    before, after = old.split(), new.split()
    edits = [edit for edit in SequenceMatcher(None, before, after, autojunk=False).get_opcodes() if edit[0] != "equal"]
    if not edits:
        return "its spacing"
    _, start, end, new_start, new_end = edits[0]
    was, now = (_clipped(" ".join(words)) for words in (before[start:end], after[new_start:new_end]))
    first = f"`{was}` to `{now}`" if was and now else f"`{now}` added" if now else f"`{was}` removed"
    return first + (", and more" if len(edits) > 1 else "")


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + "..."


def _input(name: str, old: list[Item], new: list[Item]) -> list[str]:
    if len(old) == len(new) == 1:
        return [f"input `{name}`: {_difference(old[0], new[0])}"]
    before, after = _by_label(old), _by_label(new)
    changes: dict[str, list[str]] = {}
    for key in {**after, **before}:
        if key not in before or key not in after:
            changes.setdefault("added" if key in after else "removed", []).append(key[0])
        elif before[key][1:] != after[key][1:]:
            changes.setdefault(_difference(before[key], after[key]), []).append(key[0])
    phrases = [f"input `{name}` ({abridge(labels, _MOST_NAMED)}): {change}" for change, labels in changes.items()]
    return phrases or [f"input `{name}`: same items, new order"]


def _by_label(items: list[Item]) -> dict[tuple[str, int], list[str]]:
    seen: Counter[str] = Counter()
    labelled = {}
    for item in filter(None, items):
        label = item[0].rpartition("/")[2]
        seen[label] += 1
        labelled[label, seen[label]] = item
    return labelled


def _difference(old: Item, new: Item) -> str:
    if old is None or new is None:
        return "now given" if new else "now absent"
    names, encoding, canonical, layout, raw, about = (a != b for a, b in zip(old, new, strict=True))
    findings = [
        (canonical, "its content changed"),
        (layout and old[3] and new[3], "same records, new order or layout"),
        (encoding and old[1] and new[1], f"same records, {old[1]} to {new[1]}"),
        (raw and old[4] and new[4], "same records, other bytes"),
        (about, "its sample, sheet columns or dimensions changed"),
        (names and not encoding, f"named {new[0]}, not {old[0]}"),
        (encoding, "same records, new encoding"),
    ]
    return next((phrase for found, phrase in findings if found), "AnyOrder or Exact changed")
