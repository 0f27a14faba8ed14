"""The conversions across `identifier_namespace`. A mapping is a lookup that can fail, so each names what it drops."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from ligase.dimensions.values import declare
from ligase.errors import UsageError
from ligase.graph.markers import Unrelated
from ligase.graph.recipes import write
from ligase.graph.steps import step
from ligase.kinds.datasets import EntitySet, Listed, RankedList
from ligase.notes import Note

# A table has a release of its own, and serves any subject.
Mapping = Annotated[EntitySet | None, Unrelated("release", "subject")]


@step(conversion="map_identifiers")
def map_identifiers(
    data: EntitySet, mapping: Mapping = None, to: str = "", column: str | None = None, ambiguous: str = "drop"
) -> EntitySet:
    """`data` in the namespace `to`. With no `mapping`, versions are taken off.

    `mapping` is a table loaded by the column that is in `data`'s namespace. `column` is its column to map to, where
    `to` does not settle that. An identifier with several targets is dropped, or with "fan-out" gives a row for each.
    """
    if ambiguous not in ("drop", "fan-out"):
        raise UsageError(f'ambiguous= takes "drop" or "fan-out", not {ambiguous!r}.')
    return write(_writer(data, mapping, to, column, fan_out=ambiguous == "fan-out"))


@step(conversion="map_ranked_identifiers")
def map_ranked_identifiers(
    data: RankedList, mapping: Mapping = None, to: str = "", column: str | None = None
) -> RankedList:
    """As `map_identifiers`, in rank order. The ranks close up over what does not cross."""
    return write(_writer(data, mapping, to, column, fan_out=False))


@step(conversion="fan_out_ranked_identifiers")
def fan_out_ranked_identifiers(
    data: RankedList, mapping: Mapping = None, to: str = "", column: str | None = None
) -> EntitySet:
    """A row for each target of each identifier. One rank cannot be two rows', so this is a set: take the top first."""
    return write(_writer(data, mapping, to, column, fan_out=True))


def _writer(
    data: Listed, mapping: EntitySet | None, to: str, column: str | None, *, fan_out: bool
) -> Callable[[Path], list[Note]]:
    if not (isinstance(to, str) and to.strip()):
        raise UsageError('to= names the namespace to map to, such as to="Ensembl gene".')

    def convert(out: Path) -> list[Note]:
        from ligase.steps import crossing  # which loads numpy

        return crossing.convert(data, mapping, declare("identifier_namespace", to), column, fan_out, out)

    return convert
