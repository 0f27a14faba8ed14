"""Refuses a library step's bad argument when the pipeline is checked, where its tool would misread it or fail late."""

from collections.abc import Collection

from ligase.errors import UsageError


def one_of(name: str, value: object, choices: Collection[object]) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise UsageError(f"{name}= takes one of {', '.join(map(repr, choices))}, not {value!r}.")


def at_least(least: int, **values: object) -> None:
    for name, value in values.items():
        if type(value) is not int or value < least:
            raise UsageError(f"{name}= takes a whole number of at least {least}, not {value!r}.")


def not_empty(name: str, items: Collection[object]) -> None:
    if not items:
        raise UsageError(f"`{name}` is an empty list. Give it one item or more.")
