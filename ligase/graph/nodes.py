"""A node is one call of a step. What the call returns, and the next step is given, is an `Output`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import TYPE_CHECKING, Any

from ligase.dimensions.families import LISTS
from ligase.dimensions.values import PAIRED, SINGLE
from ligase.errors import StepDefinitionError, UsageError
from ligase.formats.facts import COLUMN
from ligase.graph.recipes import Recipe, Shell, Write
from ligase.graph.template import Placeholder
from ligase.kinds.datasets import KINDS, Dataset, common
from ligase.kinds.location import Location

if TYPE_CHECKING:
    from ligase.graph.steps import Step
    from ligase.graph.variables import Seen

_FROM_A_SAMPLE = ("Reads", "Alignment", "Variants")
_MAY_BE_PAIRED = ("Reads", "Alignment")
Samples = Mapping[str, None]
"""Names in order, as the keys of a dict."""


class Node:
    """Made only by calling a step, which gives identical calls the same node: nodes compare by identity."""

    __slots__ = (
        "__weakref__",
        "_edges",
        "_recipe",
        "inputs",
        "location",
        "meta",
        "outputs",
        "params",
        "sample",
        "samples",
        "seen",
        "step",
    )

    def __init__(self, step: Step[..., Any], inputs: dict[str, Binding], params: dict[str, Any], location: Location):
        self.step = step
        self.inputs = inputs
        self.params = params
        """Every other parameter, defaults and the `Cores` one included."""
        self.location = location
        self.seen: Seen | None = None
        """The variables and objects that its body can read, as they were when it was called."""
        self._edges = [
            (name, index, source)
            for name, bound in inputs.items()
            for index, source in (enumerate(bound) if isinstance(bound, tuple) else ((None, bound),))
            if source is not None
        ]
        self.samples, self.meta = self._scope()
        self.sample = next(iter(self.samples)) if len(self.samples) == 1 else None
        self.outputs: list[Output] = []
        self.outputs += (Output(self, field) for field in step.outputs)
        self._recipe: Recipe | None = None

    def edges(self) -> Iterator[tuple[str, int | None, Source]]:
        """Each source, with its parameter's name and its place if that is a list."""
        return iter(self._edges)

    def _scope(self) -> tuple[Samples, Mapping[str, str]]:
        """The samples that this call is about, and the sheet's columns on which their rows agree."""
        # A sample's own data outranks a list, such as a panel, and a reference or an index made from another's.
        ranks: dict[int, list[tuple[Samples, Mapping[str, str]]]] = {}
        for name, index, source in self._edges:
            samples = source.node.samples if isinstance(source, Output) else source.sample and {source.sample: None}
            if samples and "samples" not in self.step.inputs[name].unrelated:
                rank = (index is not None) + 2 * (source.kind not in _FROM_A_SAMPLE)
                ranks.setdefault(rank, []).append((samples, source.meta))
        if not ranks:
            return {}, {}
        found = ranks[min(ranks)]
        if len(found) == 1:
            return found[0]
        # A tumour's alignment beside the calls of its pair is about the tumour; beside its normal, about both.
        fewest = min((samples for samples, _ in found), key=len)
        if all(samples is fewest or fewest.keys() <= samples.keys() for samples, _ in found):
            return fewest, common([meta for samples, meta in found if len(samples) == len(fewest)])
        return {name: None for samples, _ in found for name in samples}, common([meta for _, meta in found])

    @property
    def recipe(self) -> Recipe:
        """What the body returns when its inputs have no files. It is called once a run."""
        if (recipe := self._recipe) is None:
            views = {
                name: [item and view(item, name) for item in bound]
                if isinstance(bound, tuple)
                else bound and view(bound, name)
                for name, bound in self.inputs.items()
            }
            recipe = self._recipe = self.step.describe({**views, **self.params}, self.location)
        return recipe

    def forget_recipe(self) -> None:
        self._recipe = None
        for output in self.outputs:
            output._paired = None if output.kind in _MAY_BE_PAIRED else False

    @property
    def placeholders(self) -> tuple[Placeholder, ...]:
        """The distinct placeholders of its command; none for a Python step."""
        recipe = self.recipe
        return self.step.placeholders(recipe.template) if isinstance(recipe, Shell) else ()

    def __repr__(self) -> str:
        return f"<call of {self.step.name} at {self.location}>"


class Output:
    """One output of a node: a file that will exist, standing where the step's signature promises its kind."""

    __slots__ = ("_paired", "field", "heading", "kind", "meta", "node", "sample")

    node: Node
    field: str
    kind: str
    sample: str | None
    meta: Mapping[str, str]
    heading: str | None
    """For a list, the column that its step names; or else its first input's, which counts if the file has it."""
    _paired: bool | None

    def __new__(cls, node: Node, field: str = "") -> Output:
        """There is one for each field of a node, so they compare, and hash, by identity."""
        for output in node.outputs:
            if output.field == field:
                return output
        output = super().__new__(cls)
        output.node, output.field, output.kind = node, field, node.step.outputs[field].kind
        output.sample, output.meta = node.sample, node.meta
        output._paired = None if output.kind in _MAY_BE_PAIRED else False
        output.heading = node.step.outputs[field].column
        if output.heading is None and output.kind in LISTS:
            output.heading = next((source.heading for _, _, source in node.edges() if source.kind in LISTS), None)
        return output

    @property
    def format(self) -> str | None:
        """What its file is to be read with: the name of a list's column shows that its first row is a header."""
        column = self.node.step.outputs[self.field].column
        return None if column is None else COLUMN + column

    @property
    def suffix(self) -> str:
        """What `{out}` ends in: the recipe's choice, or else its kind's first format."""
        chosen = self.node.recipe.suffix
        chosen = chosen.get(self.field) if isinstance(chosen, Mapping) else chosen
        return KINDS[self.kind].suffix if chosen is None else chosen

    @property
    def paired(self) -> bool:
        """Whether these are, or come from, paired reads."""
        if self._paired is None:
            self._paired = self._is_paired()
        return self._paired

    def _is_paired(self) -> bool:
        node, kind = self.node, self.kind
        if kind == "Reads" and isinstance(node.recipe, Shell):
            return Placeholder("out", (self.field, "r2") if self.field else ("r2",)) in node.placeholders
        given = node.step.outputs[self.field].gives.get("pairing")
        if given in (PAIRED, SINGLE):
            return bool(given == PAIRED)
        if kind == "Reads" and isinstance(node.recipe, Write):
            writes_r2, asks = _mates_in(getattr(node.recipe.function, "__code__", None), self.field)
            if not (writes_r2 and asks):
                return writes_r2
        return any(source.paired for _, _, source in node.edges())

    def __reduce__(self) -> tuple[Any, ...]:
        # A step's function may be sent to its process along with a global that holds one. The graph stays behind.
        return str, (repr(self),)

    def __repr__(self) -> str:
        return f"<{self.kind} from {self.node.step.name}{'.' if self.field else ''}{self.field}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in ("path", "paths", "r1", "r2", "contigs", "split", "lanes"):
                raise UsageError(
                    f"{self!r} is not written until the pipeline runs, so it has no .{name} here. "
                    "Pass it to a step, or ask the run's report for its file: `pipe.run().path(output)`."
                )
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


Source = Dataset | Output
Binding = Source | tuple[Source | None, ...] | None


@lru_cache(maxsize=256)
def _mates_in(code: CodeType | None, field: str) -> tuple[bool, bool]:
    """Whether a `write` function uses its output's `.r2`, and whether it asks if anything is `.paired`."""
    if code is None or not code.co_argcount:
        return False, False
    import dis

    owner = field or code.co_varnames[0]
    # Python 3.13 loads two locals in one instruction, whose argument is then a pair.
    loaded = [op.argval[-1] if isinstance(op.argval, tuple) and op.argval else op.argval for op in dis.Bytecode(code)]
    return (owner, "r2") in pairwise(loaded), "paired" in code.co_names


def view(source: Source, name: str, paths: tuple[Any, ...] = ()) -> Dataset:
    """A source as a step's body sees it, under the parameter `name`."""
    seen = KINDS[source.kind].of(paths=paths, sample=source.sample, meta=source.meta, paired=source.paired, shown=name)
    if source.kind in LISTS:
        vars(seen).update(format=source.format, heading=source.heading)
    return seen


def handle(value: object) -> Output:
    """What a step's call really returned, for code that a type checker reads."""
    if not isinstance(value, Output):
        raise StepDefinitionError(f"lg.handle takes what a step returned, not {value!r}.")
    return value
