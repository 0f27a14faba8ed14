"""What compiled code takes from outside itself."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple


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


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
