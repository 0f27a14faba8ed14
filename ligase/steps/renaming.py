"""`rename_contigs`: the conversion across `contig_naming`."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from ligase.dimensions import renaming
from ligase.dimensions.naming import CHROMOSOMAL, convention
from ligase.dimensions.renaming import Renaming
from ligase.dimensions.values import Genome, declare
from ligase.errors import InputError, UsageError
from ligase.formats import rename, table
from ligase.graph.markers import Unrelated
from ligase.graph.nodes import Output
from ligase.graph.profiles import genome_of
from ligase.graph.recipes import write
from ligase.graph.steps import Step, step
from ligase.kinds import reading
from ligase.kinds.datasets import KINDS, Alignment, Dataset, Intervals, Reference, Table, Variants
from ligase.notes import Note
from ligase.units import counted
from ligase.words import abridge

Placed = TypeVar("Placed", Variants, Intervals, Alignment, Reference)
Target = Annotated[Reference | Alignment | Variants | Intervals | Table | None, Unrelated("samples", "coordinates")]

_NAMED = 20


def rename_contigs(data: Placed, to: Dataset | Mapping[str, str] | str) -> Placed:
    """`data` with its contigs renamed: as another dataset names them, in the "UCSC" or "Ensembl" way, or by a map.

    A map is a dict, or a table of old and new names. What cannot be renamed is counted and named in a note.
    """
    kind = data.kind if isinstance(data, Dataset | Output) else None
    if kind not in _STEPS:
        raise UsageError(f"rename_contigs takes {', '.join(_STEPS)}, and was given {data!r}.")
    if to is None or (isinstance(to, str) and to.lower() not in ("ucsc", "ensembl")):
        raise UsageError(f'to= takes a dataset, a dict, "UCSC" or "Ensembl", not {to!r}. Load a map with lg.table.')
    names = declare("contig_naming", to) if isinstance(to, str) else dict(to) if isinstance(to, Mapping) else None
    if isinstance(names, dict):
        _verified(list(names.items()), "to=")
    build = data.declared.get("build") if isinstance(data, Dataset) else None
    return cast(Placed, _STEPS[kind](data, to if names is None else None, names, build))


def _step_for(kind: Any) -> Step[..., Any]:
    @step(conversion="rename_contigs")
    def rename_contigs(data: kind, to: Target, names: str | dict[str, str] | None, build: str | None) -> kind:
        return write(lambda out: convert(data, to or names, build, out))

    return rename_contigs


_STEPS = {name: _step_for(KINDS[name]) for name in rename.WRITERS}


def convert(data: Dataset, to: Any, build: str | None, out: Path) -> list[Note]:
    source = genome_of(reading.in_full(data)) or Genome((), False)
    plan = _plan(data.kind, source, to, build)
    if source.contigs and not plan.names:
        first = source.contigs[0][0]
        raise InputError(
            f"no contig of `data` ({source}) has a counterpart in `to`. If they are the same sequences under unrelated "
            f'names, say so with a map, old name first: to={{"{first}": "..."}}.'
        )
    staying = [plan(name) for name in source.by_name if name not in plan.dropped] if source.dictionary else []
    if merged := [name for name, count in Counter(staying).items() if count > 1]:
        raise InputError(f"renaming would give two contigs the name {merged[0]}. Give each a name of its own.")
    lost = rename.WRITERS[data.kind](data.path, out, plan)
    dropped = [
        f"{name} ({counted(lost[name], 'record')})"
        for name in sorted(plan.dropped, key=lambda name: (-lost[name], name))
    ]
    kept = [name for name in source.by_name if name not in plan.names and name not in plan.dropped]
    return [
        *([Note("contigs-dropped", f"{abridge(dropped, _NAMED)}; {lost.total():,} in all")] if dropped else []),
        *([Note("contigs-kept", abridge(kept, _NAMED))] if kept else []),
    ]


def _plan(kind: str, source: Genome, to: Any, build: str | None) -> Renaming:
    if isinstance(to, str):
        return Renaming(renaming.to_style(source, to, build))
    if isinstance(to, dict | Table):
        return renaming.by_map(source, to if isinstance(to, dict) else read_map(to.path))
    target = genome_of(reading.in_full(to)) or Genome((), False)
    names = renaming.to_genome(source, target, build)
    if to.kind not in ("Reference", "Alignment"):
        # Such a file names only the contigs that it has records on, so the rest follow its convention.
        style = convention(target)
        return Renaming((renaming.to_style(source, style, build) if style in CHROMOSOMAL else {}) | names)
    if kind == "Reference":  # with a sequence less, reads would align differently
        return Renaming(names)
    return Renaming(names, frozenset(source.by_name.keys() - names.keys()), target)


def read_map(path: Path) -> dict[str, str]:
    """Old and new names from a table's first two columns. A header does no harm: it names no contig."""
    rows = [row.cells for row in table.read(path, columns=2) if not row.cells[0].startswith("#")]
    if not rows or len(rows[0]) < 2:
        raise InputError("the map of contig names needs two columns: the old name, then the new.")
    return _verified([(old, new) for old, new, *_ in rows if old], "the map of contig names", header=True)


def _verified(pairs: list[tuple[str, str]], what: str, header: bool = False) -> dict[str, str]:
    names: dict[str, str] = {}
    for index, (old, new) in enumerate(pairs):
        if not isinstance(old, str):
            raise InputError(f'{what} has {old!r} for a contig\'s name. Names are text: write "{old}".')
        if not isinstance(new, str) or (any(each.isspace() or each in ",<>" for each in new) and (index or not header)):
            raise InputError(f"{what} renames {old} to {new!r}, which cannot be a contig's name.")
        if names.setdefault(old, new) != new:
            raise InputError(f"{what} renames {old} to both {names[old]} and {new}. Remove one.")
    return names
