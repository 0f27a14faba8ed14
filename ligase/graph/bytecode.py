"""What compiled code does, and what it takes from outside itself."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_VARIADIC_AND_GENERATOR_FLAGS = 0x2C


class Names(NamedTuple):
    chains: list[tuple[str, ...]]
    """Each global or enclosed name that it loads, followed by the attributes and the `['items']` that it takes."""
    entries: list[tuple[str, ...]]
    """The chains that end in `.get("item")`, written with `['item']`."""
    assigned: set[str]
    """The global and enclosed names, the `.attributes` and the `['items']` that it sets."""


@lru_cache(maxsize=4096)
def names_in(code: CodeType) -> Names:
    chains: set[tuple[str, ...]] = set()
    entries: set[tuple[str, ...]] = set()
    assigned: set[str] = set()
    for steps in map(instructions, nested(code)):
        for at, step in enumerate(steps):
            enclosed = step.opname.endswith("DEREF") and step.argval in code.co_freevars
            if enclosed or step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                chains.add(chain := (step.argval, *_taken(steps, at + 1)))
                key = steps[at + len(chain) + sum(part[0] == "[" for part in chain)]
                if chain[1:] and chain[-1] == "get" and key.opname == "LOAD_CONST" and type(key.argval) is str:
                    entries.add((*chain[:-1], f"[{key.argval!a}]"))
            if step.opname == "STORE_GLOBAL" or (enclosed and step.opname == "STORE_DEREF"):
                assigned.add(step.argval)
            elif step.opname == "STORE_ATTR":
                assigned.add(f".{step.argval}")
            elif step.opname == "STORE_SUBSCR" and steps[at - 1].opname == "LOAD_CONST":
                assigned.add(f"[{steps[at - 1].argval!a}]")
    return Names(sorted(chains), sorted(entries), assigned)


@lru_cache(maxsize=256)
def instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _taken(steps: list[dis.Instruction], at: int) -> Iterator[str]:
    """The attributes and the items that the instructions from here on take, one of another."""
    while True:
        step = steps[at]
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            yield step.argval
        elif step.opname == "LOAD_CONST" and type(step.argval) is str and _subscripts(steps[at + 1]):
            yield f"[{step.argval!a}]"
            at += 1
        else:
            return
        at += 1


def _subscripts(step: dis.Instruction) -> bool:
    # One that is jumped to may be given another key, as in `table["a" if x else "b"]`.
    return not step.is_jump_target and (step.opname == "BINARY_SUBSCR" or step.argrepr == "[]")


def behaviour(value: object) -> object:
    """What code does, apart from its name, its docstring and the lines that it was on."""
    if isinstance(value, CodeType):
        steps = [step for step in dis.get_instructions(value) if step.opname not in ("NOP", "EXTENDED_ARG")]
        offsets = [step.offset for step in steps]

        def place(offset: int) -> int:
            return sum(each < offset for each in offsets)

        def argument(step: dis.Instruction) -> object:
            return place(step.argval) if step.opcode in dis.hasjrel else behaviour(step.argval)

        handlers = getattr(dis.Bytecode(value), "exception_entries", ())
        return (
            (value.co_argcount, value.co_kwonlyargcount, value.co_flags & _VARIADIC_AND_GENERATOR_FLAGS),
            value.co_varnames,
            # In 3.11 `dis` does not look up a call's keywords.
            [(s.opname, value.co_consts[s.arg or 0] if s.opname == "KW_NAMES" else argument(s)) for s in steps],
            [(place(entry.start), place(entry.end), place(entry.target)) for entry in handlers],
        )
    if isinstance(value, frozenset):
        return sorted(map(ascii, value))
    return ascii(value)


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
