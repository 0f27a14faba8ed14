"""Words where a value came from: the input where it began, and the steps that it came through."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ligase.check.problems import Problem, Side
from ligase.graph.nodes import Node, Output, Source
from ligase.graph.profiles import Known, Profile, value_of
from ligase.graph.propagation import Input
from ligase.kinds.reading import Evidence
from ligase.notes import Note


def called(source: Source) -> str:
    if isinstance(source, Output):
        return f"step `{source.node.step.name}`" + (f" (.{source.field})" if source.field else "")
    return source.shown


@dataclass
class Join:
    """One node with its inputs: what every rule is given."""

    node: Node
    inputs: list[Input]
    profile_of: Callable[[Source], Profile]
    evidence: dict[Source, list[Evidence]]
    """For each source that has been read, an entry a lane."""
    notes: list[Note] = field(default_factory=list)

    def route(self, source: Source, dimension: str) -> list[str]:
        """The steps through which a value reached this source, first to last."""
        origin, steps = self.profile_of(source)[dimension].origin, []
        while isinstance(source, Output) and source != origin:
            steps.append(f"`{source.node.step.name}`")
            upstream = (each for _, _, each in source.node.edges())
            source = next(
                (
                    each
                    for each in upstream
                    if (entry := self.profile_of(each).get(dimension)) and entry.origin == origin
                ),
                origin,
            )
        return steps[::-1]

    def side(self, party: Input, dimension: str, holds: str) -> Side:
        route = self.route(party.source, dimension)
        origin = f"from {called(party.profile[dimension].origin)}" + (f", through {', '.join(route)}" if route else "")
        build = value_of(party.profile, "build") if dimension == "reference" else None
        return Side(str(party), holds, origin, build or "")

    def problem(self, dimension: str, title: str, parties: Iterable[tuple[Input, str]], remedy: str) -> Problem:
        """A problem with inputs, each holding what its text says."""
        parties = list(parties)
        basis = "reference" if dimension == "contig_naming" and len(parties) > 1 else dimension
        for party, _ in parties:
            entry, source = party.profile[basis], party.source
            if isinstance(source, Output) and isinstance(entry, Known) and entry.origin != source:
                axis = "reference" if basis in ("build", "frame", "contig_naming") else basis
                stated = "organism=..." if axis == "organism" else f"{axis}=lg.Deferred"
                remedy += (
                    f"\n`{party.name}` inherits its {axis} from the inputs of `{source.node.step.name}`. "
                    f"If that step changes it, annotate its output with lg.Gives({stated})."
                )
        sides = tuple(self.side(party, basis, holds) for party, holds in parties)
        return Problem("reference" if dimension in ("build", "frame") else dimension, title, sides, remedy)
