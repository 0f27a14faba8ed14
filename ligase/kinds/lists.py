"""Loaders of lists and graphs.

A list is cleaned once, into TSV with a header, and that copy is what is hashed and what steps are handed. Its columns
stay where they were: the dataset's `column` says which holds the identifiers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ligase.dimensions import namespaces
from ligase.errors import InputError, UsageError
from ligase.formats import graphs, identifiers, listing, lists, table
from ligase.formats.facts import Column
from ligase.formats.files import PathLike
from ligase.kinds import reading
from ligase.kinds.datasets import EntitySet, KnowledgeGraph, Listed, RankedList, Table
from ligase.kinds.loaders import Words, cleaned, declarations, load, locate
from ligase.notes import Note
from ligase.words import abridge, nearest

Kind = TypeVar("Kind", bound=Listed)


def entity_set(
    path: PathLike,
    *,
    column: str | None = None,
    identifier_namespace: str | None = None,
    organism: Words = None,
    subject: str | None = None,
    release: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> EntitySet:
    """Genes or proteins in no order, or a table that maps their identifiers. See docs/lists.md."""
    stated = declarations(
        identifier_namespace=identifier_namespace, organism=organism, subject=subject, release=release
    )
    return load_list(EntitySet, path, stated, column, sheet, header)


def ranked_list(
    path: PathLike,
    *,
    column: str | None = None,
    identifier_namespace: str | None = None,
    organism: Words = None,
    subject: str | None = None,
    release: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
) -> RankedList:
    """Genes or proteins whose rank is their row. The arguments are those of `entity_set`."""
    stated = declarations(
        identifier_namespace=identifier_namespace, organism=organism, subject=subject, release=release
    )
    return load_list(RankedList, path, stated, column, sheet, header)


def knowledge_graph(
    path: PathLike,
    *,
    source_set: Words = None,
    identifier_namespace: str | None = None,
    organism: Words = None,
    subject: str | None = None,
    release: str | None = None,
) -> KnowledgeGraph:
    """JSON of nodes and edges. `source_set` replaces the sources that the file names."""
    stated = declarations(source_set=source_set, identifier_namespace=identifier_namespace)
    if locate(path).stat().st_size > graphs.LARGEST:
        raise InputError(
            f"{path} is over the limit of {graphs.LARGEST >> 30} GiB for a graph. Take the part that is needed, "
            "or load it with lg.file."
        )
    graph = load(
        KnowledgeGraph, path, declared=stated | declarations(organism=organism, subject=subject, release=release)
    )
    return replace(graph, notes=reading.read(graph).notes)


def load_list(
    kind: type[Kind],
    path: PathLike,
    declared: dict[str, Any],
    column: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    choose: Callable[[str, Sequence[Column]], int] | None = None,
) -> Kind:
    """What every loader of a list does. `choose` finds the identifiers' column, where the user names none."""
    if not isinstance(column, str | None):
        raise UsageError(
            f'column= takes a heading, not {column!r}. With no header, they are "id", "column2" and so on.'
        )
    source = load(Table, path)

    def clean() -> tuple[int, bytes]:
        family, data = lists.FAMILIES[kind.kind], table.contents(source.path)
        found = listing.parse(source.shown, data, family, sheet=sheet, header=header, column=column)
        _refuse_if_unlikely(source.shown, found, column is None and header is None)
        if family is identifiers.ENTITIES:
            found = identifiers.with_plain_numbers(found, column)
        return found.start, found.as_tsv()

    copy = cleaned(source, [kind.kind, repr((sheet, header, column))], clean)
    dataset = kind(copy.paths, declared=declared, format=listing.CLEAN, shown=copy.shown, loaded_at=copy.loaded_at)
    columns = reading.read(dataset).facts.columns
    if choose and column is None:
        column = columns[choose(source.shown, columns)].name
    chosen = columns[_column(source.shown, columns, column, declared.get("identifier_namespace"))]
    damage = lists.eaten([each for each in columns if each.candidate or each is chosen])
    noticed = [Note(note.code, f"in {source.shown}, {note.value}") for note in damage]
    return replace(dataset, heading=chosen.name, notes=(*copy.notes, *noticed))


def _refuse_if_unlikely(shown: str, found: listing.Listing, unasked: bool) -> None:
    if not found.body and not found.headed:
        raise InputError(f"cannot read {shown} as a list: it is empty. If it truly names nothing, give it a header.")
    in_a_row = len(found.header) > 1 and not found.headed and found.body.count(b"\n") == 1
    if in_a_row and unasked and len({listing.is_numeric(cells) for cells in found.sample}) == 1:
        raise InputError(
            f"{shown} is one row of {len(found.header):,} cells, and a list has an identifier to a row. "
            "Save it as a column. If it is one identifier and its details, say header=False."
        )


def _column(shown: str, columns: Sequence[Column], wanted: str | None, namespace: str | None) -> int:
    names = [each.name for each in columns]
    possible = [place for place, each in enumerate(columns) if each.candidate]
    if wanted is not None:
        matching = [named_column(shown, columns, wanted)]
    else:
        matching = holding(columns, namespace) if namespace else []
    place = matching[0] if len(matching) == 1 else listing.choose(names, possible)
    if place is None:
        raise InputError(f"{shown}: {which_column(columns)} Name it with column=.")
    if names.count(names[place]) > 1:
        raise InputError(
            f"{shown} has {names.count(names[place])} columns headed {names[place]!r}. Rename all but one."
        )
    return place


def named_column(shown: str, columns: Sequence[Column], wanted: str) -> int:
    names = [each.name for each in columns]
    if (place := listing.place_of(names, wanted)) is None:
        raise InputError(f"{shown} has no column {wanted!r}. It has {abridge(names, 20)}.{nearest(wanted, names)}")
    return place


def holding(columns: Sequence[Column], namespace: str) -> list[int]:
    """The places of the columns that hold a namespace: by their headings, and failing that by their shapes."""
    sound = [(place, each) for place, each in enumerate(columns) if not namespaces.contradicts(each.shape, namespace)]
    spelt = namespaces.words(namespace)
    headed = [
        n for n, each in sound if namespace == namespaces.headed(each.name) or spelt == namespaces.words(each.name)
    ]
    return headed or [place for place, each in sound if each.candidate and each.shape == namespace]


def which_column(columns: Sequence[Column]) -> str:
    return f"which column holds the identifiers? It could be {_offered(columns)}."


def _offered(columns: Sequence[Column]) -> str:
    possible = [each for each in columns if each.candidate] or columns
    shown = (f"{each.name!r} ({each.example})" if each.example else repr(each.name) for each in possible)
    return abridge(shown, 12)


def target_column(columns: Sequence[Column], source: int, to: str, wanted: str | None) -> int:
    """The place of the column that a mapping table maps to."""
    names = [each.name for each in columns]
    others = [place for place in range(len(names)) if place != source]
    if wanted is not None:
        places = [named_column("It", columns, wanted)]
    else:
        places = [place for place in holding(columns, to) if place != source]
        places = places or [place for place in others if len(others) == 1 or names[place].lower() in ("to", "target")]
    if len(places) != 1:
        choices = [columns[place] for place in places or others]
        asked = f"Which column holds {to}? It could be {_offered(choices)}."
        raise InputError(f"{asked} Name it with column=." if others else "It has only that column, and needs two.")
    target = columns[places[0]]
    if namespaces.contradicts(target.shape, to):
        raise InputError(f"Its column `{target.name}` holds {target.shape}, such as {target.example}, and not {to}.")
    return places[0]
