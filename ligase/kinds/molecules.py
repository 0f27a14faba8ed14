"""Loaders of compounds. A declared representation is taken on trust only as far as the file does not refute it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ligase import settings
from ligase.dimensions.representation import Representation
from ligase.dimensions.values import declare
from ligase.errors import InputError
from ligase.formats import inchikeys
from ligase.formats.facts import Column
from ligase.formats.files import PathLike
from ligase.formats.molecules import INCHIKEY, SHAPES
from ligase.kinds import reading, scans
from ligase.kinds.datasets import Listed, MoleculeRanking, MoleculeSet
from ligase.kinds.lists import load_list, which_column
from ligase.kinds.loaders import Words, declarations
from ligase.notes import Note

Kind = TypeVar("Kind", bound=Listed)


def molecule_set(
    path: PathLike,
    *,
    column: str | None = None,
    representation: Words = None,
    subject: str | None = None,
    release: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> MoleculeSet:
    """Compounds in no order, named by InChIKey, SMILES or InChI. See docs/molecules.md."""
    declared = declarations(representation=representation, subject=subject, release=release)
    return _load(MoleculeSet, path, declared, column, sheet, header)


def molecule_ranking(
    path: PathLike,
    *,
    column: str | None = None,
    representation: Words = None,
    subject: str | None = None,
    release: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> MoleculeRanking:
    """Compounds whose rank is their row. The arguments are those of `molecule_set`."""
    declared = declarations(representation=representation, subject=subject, release=release)
    return _load(MoleculeRanking, path, declared, column, sheet, header)


def _load(
    kind: type[Kind],
    path: PathLike,
    declared: dict[str, object],
    column: str | None,
    sheet: str | None,
    header: bool | None,
) -> Kind:
    given = declared.get("representation")
    identity = given.identity if isinstance(given, Representation) else None
    dataset = load_list(kind, path, declared, column, sheet, header, partial(_choose, identity))
    facts = reading.read(dataset).facts
    own = dict(facts.stated).get("representation")
    value: Representation | None = declare("representation", own or given) if own or given else None
    chosen = next(each for each in facts.columns if each.name == dataset.heading)
    if value:
        _refuse_other_names(dataset.shown, chosen, value.identity)
    notes = [Note("not-a-molecule", f"{dataset.shown}, {chosen.why}")] if chosen.why else []
    # The standardiser saw the structures, so its own line needs no second guess from the keys.
    if value and value.identity == INCHIKEY and value.operations and not own:
        notes += _examined(dataset, chosen.name, value.operations)
    return replace(dataset, notes=(*dataset.notes, *notes))


def _refuse_other_names(shown: str, column: Column, identity: str) -> None:
    if column.example and column.shape != identity:
        raise InputError(
            f"{shown} is said to be named by {identity}, and its column `{column.name}` holds "
            f"{column.shape or 'other names'}, such as {column.example}. Name the right column with column=, or "
            "leave representation= out and pass it through lg.chem.standardize."
        )
    if column.why and identity == INCHIKEY:
        raise InputError(f"{shown}, {column.why}. Write the whole key in capitals, or leave the cell empty.")


def _examined(dataset: Listed, column: str, operations: frozenset[str]) -> list[Note]:
    """Remembered by the clean copy's name, which is its hash, so that a warm run does not read the table."""
    cache = scans.cache_at(settings.current().cache)
    name = "\0".join(["inchikeys", inchikeys.VERSION, dataset.path.name, dataset.shown, column, *sorted(operations)])
    if (kept := cache.get("peeks", name)) is None:
        kept = json.dumps(inchikeys.examine(dataset.shown, dataset.listing, column, operations))
        cache.put("peeks", name, kept)
    return list(map(Note._make, json.loads(kept)))


def _choose(identity: str | None, shown: str, columns: Sequence[Column]) -> int:
    """Columns of different shapes name the same compounds, so only two of one shape leave a doubt."""
    for shape in (identity, *SHAPES):
        places = [place for place, each in enumerate(columns) if each.candidate and shape and each.shape == shape]
        if len(places) == 1:
            return places[0]
        if places:
            raise InputError(f"{shown}: {which_column([columns[place] for place in places])} Name it with column=.")
    held = ", ".join(f"`{each.name}`" + (each.example and f" ({each.example})") for each in columns[:12])
    raise InputError(
        f"{shown} has no column of InChIKeys, SMILES or InChIs. It has {held}. If one is, name it with column=."
    )
