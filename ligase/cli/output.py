"""Prints a command's result as JSON."""

import os


def print_json(result: object) -> None:
    """Print a result's fields: dataclasses and named tuples become objects, paths and notes become text."""
    import json

    print(json.dumps(_plain(result), indent=2, default=str))


def _plain(value: object) -> object:
    from ligase.notes import Note

    if isinstance(value, Note | os.PathLike):
        return str(value)
    names = getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None)
    if names:
        return {name: _plain(getattr(value, name)) for name in names if not name.startswith("_")}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
