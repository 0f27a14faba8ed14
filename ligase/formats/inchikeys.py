"""What a column of InChIKeys can say against the standardisation that is declared of it.

A key's last letter counts protons taken off (M, L, ...) or put on (O, P, ...). That is not the charge. A neutralised
parent ends in O if it is a cation for good, as 1-methylnicotinamide is, and in M or L if it holds a metal, as cisplatin
does, since InChI cuts a metal's bonds. Before stripping, any salt may end so. So only a key that is short of protons,
under both `salt-stripped` and `charge-neutralised`, is evidence, and it refutes them where a metal cannot explain it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from ligase.errors import InputError
from ligase.formats.listing import MISSING, Listing
from ligase.formats.molecules import structure_columns
from ligase.notes import Note
from ligase.words import abridge

VERSION = "2"
"""Moves with these rules, so that a remembered verdict is not used."""

_TOLERATED = 0.2  # of the keys. More than this are not a library's few metal compounds
_NON_METALS = frozenset(["H", "D", "T", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Se", "Br", "I"])
_COUNTER_IONS = frozenset(["Li", "Na", "K", "Mg", "Ca"])
_SHORT = re.compile(rb"A-[B-M]\n")
_LENGTH = 27
_IF_HONEST = " If they are compounds of a metal, whose keys can end so, add a column of their SMILES or InChIs."
_SMILES_ATOM = re.compile(r"\[\d*([A-Z][a-z]?|c)[^\]]*\]|(C(?!l)|c)")


def examine(shown: str, table: Listing, column: str, operations: Collection[str]) -> list[Note]:
    """Raises if the keys refute the operations."""
    (cells,) = table.cells(table.header.index(column))
    total = len(re.findall(rb"A-[A-Z]\n", cells))
    if "salt-stripped" not in operations or not total:
        return []
    if "charge-neutralised" not in operations:
        return [Note("keys-all-neutral", shown)] if cells.count(b"A-N\n") == total else []
    if not _SHORT.search(cells):
        return []
    keys = cells.decode().split("\n")
    doubtful = _unexplained(shown, table, keys)
    # One proton short is what an acid's salt leaves. Platinum's drugs are two short.
    anions = [row for row in doubtful if keys[row].endswith("M")]
    if len(anions) > _TOLERATED * total:
        why = f"as are {len(anions):,} of its {total:,} keys, and no structure shows a metal's complex among them"
        raise _refusal(shown, keys, anions[0], why, _IF_HONEST)
    names = abridge((keys[row] for row in doubtful), 20)
    return [Note("keys-short-of-protons", f"{shown} has {names}")] if doubtful else []


def _unexplained(shown: str, table: Listing, keys: Sequence[str]) -> list[int]:
    """The rows whose keys are short of protons and may be honest. Raises at one that cannot be."""
    places = structure_columns(table.header, table.sample)
    structures = table.cells(places[0])[0].decode().split("\n") if places else None
    present, doubtful = set(keys), []
    for row, key in enumerate(keys):
        if len(key) != _LENGTH or key[-1] >= "N" or key[-1] == "A":
            continue
        if (neutral := key[:-1] + "N") in present:
            raise _refusal(shown, keys, row, f"and the same compound is also there as {neutral}")
        if structures is None or structures[row] in MISSING:
            doubtful.append(row)
            continue
        elements = _elements(structures[row])
        if not (metals := elements - _NON_METALS):
            raise _refusal(shown, keys, row, "and its structure has no metal to account for that")
        if metals <= _COUNTER_IONS and "C" in elements:  # with no carbon, as sodium fluoride, it has no other parent
            doubtful.append(row)
    return doubtful


def _elements(structure: str) -> set[str]:
    """Those of an InChI's formula, or a SMILES's carbon and what it has in brackets, as it has any metal."""
    if structure.startswith("InChI="):
        return set(re.findall(r"[A-Z][a-z]?", structure.partition("/")[2].partition("/")[0]))
    return {(bracketed or bare).capitalize() for bracketed, bare in _SMILES_ATOM.findall(structure)}


def _refusal(shown: str, keys: Sequence[str], row: int, why: str, otherwise: str = "") -> InputError:
    return InputError(
        f"{shown} is declared charge-neutralised, and its keys belie that. In data row {row + 1}, {keys[row]} ends in "
        f"-{keys[row][-1]}: it is short of protons, {why}. It would not match the neutral compound. "
        'Declare representation="InChIKey, salt-stripped", or pass the structures through lg.chem.standardize.'
        + otherwise
    )
