"""Standardises a table of compounds, and accounts for every row: it is written, or it is named in a note."""

import multiprocessing
from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from ligase.chem.structures import Finding, Outcome, standardise
from ligase.dimensions.representation import Representation
from ligase.errors import InputError
from ligase.formats import listing
from ligase.formats.listing import MISSING, Listing
from ligase.formats.molecules import GIVEN, INCHI, SMILES, shape_of, structure_columns
from ligase.kinds.datasets import Listed
from ligase.notes import Note

_NAMED = 20
_BATCH = 100
_NOTED = {
    Finding.KEPT_WHOLE: "molecules-kept-whole",
    Finding.STILL_CHARGED: "molecules-still-charged",
    Finding.GEOMETRY_UNNAMED: "molecules-geometry-unnamed",
    Finding.TOO_MANY_TAUTOMERS: "molecules-too-many-tautomers",
}


def convert(
    data: Listed, heading: str, to: Representation, column: str | None, lost_stereo: str, threads: int, out: Path
) -> list[Note]:
    table = data.listing
    lines = table.body.decode().split("\n")[:-1]
    written = table.cells(_structures(data, column))[0].decode().split("\n")[:-1] if lines else []
    cells = ["" if cell in MISSING else cell for cell in written]
    outcomes = _outcomes(cells, to, threads)
    shapes = [shape_of(name, sample) for name, sample in zip(table.header, table.sample, strict=True)]
    label = _label_column(table, shapes)

    def called(row: int) -> str:
        structure = cells[row] if len(cells[row]) <= 60 else f"{cells[row][:57]}..."
        name = lines[row].split("\t")[label] if label is not None else ""
        if name in MISSING:
            return structure or "a row with no name"
        return f"{name} ({structure})" if structure else name

    kept, dropped = [], []
    found: dict[Finding, list[str]] = defaultdict(list)
    sources: dict[str, set[str]] = defaultdict(set)
    for row, (name, findings, fault) in enumerate(outcomes):
        for finding in findings:
            found[finding].append(called(row))
        if fault or Finding.STEREO_LOST in findings:
            dropped.append(f"{called(row)}: {fault or 'its tautomer has less stereochemistry'}")
        else:
            kept.append(f"{name}\t{lines[row]}\n")
            sources[name].add(cells[row])
    if (lost := found[Finding.STEREO_LOST]) and lost_stereo == "refuse":
        raise InputError(
            f"normalising tautomers would discard stereochemistry from {len(lost):,} of {len(lines):,} molecules, and "
            f"to= does not say so: {_named(lost)}. Add stereo-discarded to to=, which gives it up for all of them; "
            'or leave these out, with lost_stereo="drop"; or do without tautomer-normalised.'
        )
    if dropped and not kept:
        raise InputError(f"no molecule could be standardised: {_named(dropped)}. Name their column with structures=.")
    header = [heading, *_former(table.header, shapes, heading)]
    out.write_bytes(Listing(header, "".join(kept).encode(), {"representation": str(to)}).as_tsv())

    noted = {
        "molecules-dropped": dropped,
        "molecules-united": [name for name, structures in sources.items() if len(structures) > 1],
        **{code: found[finding] for finding, code in _NOTED.items()},
    }
    notes = [Note(code, _named(names)) for code, names in noted.items() if names]
    if "stereo-discarded" in to.operations and kept and not found[Finding.STEREO_DISCARDED]:
        notes.append(Note("no-stereo-discarded", f"{len(kept):,}"))
    return notes


def _structures(data: Listed, wanted: str | None) -> int:
    """The place of the column to start from: the identifiers' own, if they are structures."""
    header, sample = data.listing.header, data.listing.sample
    if wanted is not None:
        if (place := listing.place_of(header, wanted)) is None:
            raise InputError(f"structures={wanted!r} is not a column. The table has {', '.join(header)}.")
        return place
    own = header.index(data.column)
    if shape_of(header[own], sample[own]) in (SMILES, INCHI):
        return own
    places = structure_columns(header, sample)
    if len(places) != 1:
        names = ", ".join(header[place] for place in places or range(len(header)))
        raise InputError(f"which of the columns {names} holds the SMILES or InChIs? Name it with structures=.")
    return places[0]


def _outcomes(structures: Sequence[str], to: Representation, threads: int) -> list[Outcome]:
    distinct = list(dict.fromkeys(structures))
    work = partial(standardise, identity=to.identity, operations=to.operations)
    batches = [distinct[start : start + _BATCH] for start in range(0, len(distinct), _BATCH)]
    if (workers := min(threads, len(batches))) > 1:
        # RDKit holds the GIL.
        with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
            results = list(chain.from_iterable(pool.map(work, batches)))
    else:
        results = work(distinct)
    by_structure = dict(zip(distinct, results, strict=True))
    return [by_structure[each] for each in structures]


def _label_column(table: Listing, shapes: Sequence[str | None]) -> int | None:
    """The column by which its owner knows a compound: one headed as a name, or else the first of text."""
    others = [place for place, shape in enumerate(shapes) if shape is None]
    named = (place for place in others if "name" in table.header[place].lower())
    textual = (place for place in others if not place or not listing.is_numeric(table.sample[place]))
    return next(chain(named, textual), None)


def _former(header: Sequence[str], shapes: Sequence[str | None], new: str) -> list[str]:
    """The old headings. One that named the compounds is marked, so that nothing is joined on it by mistake."""
    taken, names = {new, *header}, []
    for name, shape in zip(header, shapes, strict=True):
        if name.lower() == new or (shape and not name.startswith(GIVEN)):
            while (name := GIVEN + name) in taken:
                pass
            taken.add(name)
        names.append(name)
    return names


def _named(names: Collection[str]) -> str:
    """Sorted, since two sets that differ only in order share one cached result, and its notes."""
    more = f"; and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"{'; '.join(sorted(names)[:_NAMED])}{more} ({len(names):,} in all)"
