"""A pipeline in a notebook outlives the cells and files that it was made from. It must not run as they used to be."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ligase.errors import StepDefinitionError, UsageError
from ligase.graph import variables
from ligase.graph.bytecode import behaviour
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.graph.steps import Step
from ligase.kinds import origins
from ligase.kinds.datasets import Dataset


def renew(graph: Graph) -> None:
    """Have each body called afresh, as what it reads may have moved. Refuse what only the user can bring up to date."""
    for node in graph.nodes:
        node.forget_recipe()
    variables.start_afresh()
    _require_steady(graph.nodes)
    _require_unchanged(graph.nodes)
    if any(node.seen and node.seen.snapshots for node in graph.nodes):
        from ligase.run import in_place

        in_place.require_unread(graph.nodes)
    for step, node in {node.step: node for node in graph.nodes}.items():
        if _superseded(step):
            raise UsageError(
                f"step `{step.function.__name__}` has been defined again, and this pipeline holds a call of the old "
                f"one, from {node.location}. Run that code again, and then the code that makes the pipeline."
                + ("" if step.function.__module__ == "__main__" else " First run its `from ... import` again.")
            )
    sources = dict.fromkeys(source for node in graph.nodes for _, _, source in node.edges())
    if origin := origins.edited(source for source in sources if isinstance(source, Dataset)):
        raise UsageError(
            f"{origin.shown} has changed since it was loaded, and this pipeline holds what it said then. "
            "Load it again, and then run the code that makes the pipeline."
        )


def _require_steady(nodes: Iterable[Node]) -> None:
    """Refuse calls that were made with different values of one variable, since all would run with its last."""
    first: dict[tuple[str, int], tuple[object, Node]] = {}
    for node in nodes:
        for (name, holder, _, _), value in node.seen.values if node.seen else ():
            if value is variables.UNSET:
                continue
            earlier, other = first.setdefault((name, id(holder)), (value, node))
            if earlier is not value and not _same(earlier, value):
                raise StepDefinitionError(
                    f"step `{other.step.name}` reads the variable `{name}`, which was {_shown(earlier)} at its "
                    f"call ({other.location}) and {_shown(value, 'another')} at a call of `{node.step.name}` "
                    f"({node.location}). A step's body and its helpers run later, so both would get the last value. "
                    "Pass it as a parameter. If one value is meant for both, set it before both calls are made."
                )


def _require_unchanged(nodes: Iterable[Node]) -> None:
    """Refuse calls of a step that were given one object, which was changed between them."""
    first: dict[tuple[object, int, str], tuple[object, Node]] = {}
    for node in nodes:
        for name, state in node.seen.held if node.seen else ():
            for part, value in state.items():
                earlier, other = first.setdefault((node.step.function, id(node.params[name]), part), (value, node))
                if earlier is not value and not _same(earlier, value):
                    raise StepDefinitionError(
                        f"two calls of step `{node.step.name}` ({other.location}, {node.location}) were given one "
                        f"{type(node.params[name]).__name__}, and `{name}{part}` changed between them. It is read "
                        "when the pipeline runs, so both would get the last value. Give each call a copy of its own."
                    )


def _same(a: object, b: object) -> bool:
    """Equal, or alike to a key: arrays, and what a cell makes anew each time that it is run."""
    with suppress(TypeError, ValueError):  # arrays and frames compare cell by cell, and have no one answer
        if a == b:
            return True
    from ligase.run.keys.code import Reach

    return Reach("/", in_python=False).value("", a) == Reach("/", in_python=False).value("", b) != "unknown"


def _shown(value: object, article: str = "one") -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"{article} {type(value).__name__}"


def _superseded(step: Step[..., Any]) -> bool:
    """Whether a later cell, or a reload, has put another step in its place. One file may use a name twice."""
    function = step.function
    names = function.__globals__
    now = names.get(function.__qualname__)
    if not isinstance(now, Step) or now.function.__globals__ is not names or now.defined_by is step.defined_by:
        return False
    if now.function.__qualname__ != function.__qualname__ or _definition(now) == _definition(step):
        return False
    # One that was given a name of its own is kept on purpose. IPython's `_5` only remembers what a cell showed.
    return not any(isinstance(each, Step) and each.function is function for n, each in names.items() if n[:1] != "_")


def _definition(step: Step[..., Any]) -> object:
    told_otherwise = ("name", "function", "signature", "defined_by")
    options = [getattr(step, each.name) for each in fields(step) if each.init and each.name not in told_otherwise]
    specs = {name: vars(spec) for name, spec in (step.inputs | step.outputs).items()}
    defaults = [repr(parameter.default) for parameter in step.signature.call.parameters.values()]
    return behaviour(step.function.__code__), options, specs, defaults, step.cores
