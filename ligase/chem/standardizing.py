"""`standardize`: the conversion across `representation`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from ligase.dimensions.values import declare
from ligase.errors import UsageError
from ligase.graph.markers import Cores, Gives
from ligase.graph.nodes import Output
from ligase.graph.recipes import write
from ligase.graph.steps import Step, step
from ligase.kinds.datasets import Dataset, MoleculeRanking, MoleculeSet
from ligase.notes import Note

Molecules = TypeVar("Molecules", MoleculeSet, MoleculeRanking)

COLUMN = "molecule"
PARENTS = "InChIKey, salt-stripped, charge-neutralised"


def standardize(
    data: Molecules,
    to: str | Sequence[str] = PARENTS,
    *,
    structures: str | None = None,
    lost_stereo: str = "refuse",
    threads: int = 8,
    name: str = "standardize",
) -> Molecules:
    """`data` with each compound named as `to` says, in a new first column. What cannot be is left out, and named.

    `structures` is the column of SMILES or InChIs to start from, where there are several. A compound that would lose
    stereochemistry that `to` does not give up fails the step, or with `lost_stereo="drop"` is left out. `name` tells
    one use of the step from another. See docs/molecules.md.
    """
    kind = data.kind if isinstance(data, Dataset | Output) else None
    if kind not in _STEPS:
        raise UsageError(f"standardize takes a {' or a '.join(_STEPS)}, and was given {data!r}.")
    if lost_stereo not in ("refuse", "drop"):
        raise UsageError(f'lost_stereo= takes "refuse" or "drop", not {lost_stereo!r}.')
    target = str(declare("representation", to))
    return cast(Molecules, _STEPS[kind].named(name)(data, target, structures, lost_stereo, threads))


def _step_for(kind: Any) -> Step[..., Any]:
    @step(tool="rdkit", conversion="standardize")
    def standardize(
        data: kind, to: str, structures: str | None, lost_stereo: str, threads: Cores
    ) -> Annotated[kind, Gives(column=COLUMN)]:
        def convert(out: Path) -> list[Note]:
            from ligase.chem import tables  # which loads RDKit

            return tables.convert(data, COLUMN, declare("representation", to), structures, lost_stereo, threads, out)

        return write(convert)

    return standardize


_STEPS = {kind.kind: _step_for(kind) for kind in (MoleculeSet, MoleculeRanking)}
