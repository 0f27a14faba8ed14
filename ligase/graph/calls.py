"""A Python step's work, in a form that can be sent to the process that does it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PosixPath
from typing import Any, NamedTuple

from ligase.errors import StepDefinitionError
from ligase.graph.nodes import Node, Source, view
from ligase.graph.recipes import Write
from ligase.kinds import reading
from ligase.kinds.datasets import Dataset, Reference

Files = tuple[Path, ...]
Staged = Files | Sequence[Files | None] | None
"""An input's files (two for a pair); for a list, those of each item. None stands for what is absent or has failed."""


class Mates(NamedTuple):
    """Where to write a pair."""

    r1: Path
    r2: Path

    @property
    def paired(self) -> bool:
        return True


class SingleEnd(PosixPath):
    """Where to write single-end reads: a path that is also its own `.r1`."""

    paired = False

    @property
    def r1(self) -> Path:
        return Path(self)

    @property
    def r2(self) -> Path:
        raise StepDefinitionError('these output Reads are single-end. For a pair, add Gives(pairing="paired-end").')


class Call(NamedTuple):
    """Holds no node, so cloudpickle sends only the function and its arguments."""

    function: Callable[..., object]
    arguments: dict[str, Any]
    out: Any

    def run(self) -> object:
        """Call the body again, now that its inputs have files, then the function that it returns."""
        recipe = self.function(**self.arguments)
        if not isinstance(recipe, Write):
            raise StepDefinitionError("the step's body did not return lg.write(...) when it was called again.")
        return recipe.function(self.out)


def prepare(node: Node, inputs: Mapping[str, Staged], outputs: Mapping[str, Files], cores: int | None = None) -> Call:
    """Bind a node's inputs and outputs, by parameter and by field, to the paths where they are staged."""
    arguments = dict(node.params)
    if node.step.cores and cores:
        arguments[node.step.cores] = cores
    for name, bound in node.inputs.items():
        staged: Any = inputs.get(name)
        if bound is None or staged is None:
            arguments[name] = None
        elif isinstance(bound, tuple):
            items = zip(bound, staged, strict=True)
            arguments[name] = [_bound(item, name, files) if item and files else None for item, files in items]
        else:
            arguments[name] = _bound(bound, name, staged)
    places = [_place(spec.kind, outputs[field]) for field, spec in node.step.outputs.items()]
    returns = node.step.signature.returns
    return Call(node.step.function, arguments, returns(*places) if returns else places[0])


def _bound(source: Source, name: str, files: Files) -> Dataset:
    bound = view(source, name, tuple(files))
    return replace(bound, known=reading.read(source).facts) if isinstance(source, Reference) else bound


def _place(kind: str, files: Files) -> object:
    if kind != "Reads":
        return Path(files[0])
    return Mates(*map(Path, files)) if len(files) == 2 else SingleEnd(files[0])
