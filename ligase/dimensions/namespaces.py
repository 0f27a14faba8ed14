"""The spaces of identifiers that Ligase recognises: by the shape of the identifiers, and by a column's heading.

Only a shape with a marker ever names a list's namespace. A heading serves to find a column, and to doubt bare numbers.
"""

from __future__ import annotations

import re
from typing import NamedTuple

SYMBOL = "HGNC symbol"
ENTREZ = "Entrez gene"
HGNC_ID = "HGNC ID"
VERSIONED = " (versioned)"
DRESSED = r"\d+\.0|[1-9]\d?\d?(?:,\d{3})+"
"""A whole number as pandas writes it in a column that has blanks, or as a spreadsheet shows it."""


class Namespace(NamedTuple):
    name: str
    shape: str
    heading: str
    """Matches the `words` of the headings that HGNC, BioMart, NCBI, OMIM and Bioconductor give it."""


def _ensembl(feature: str, letter: str) -> tuple[Namespace, Namespace]:
    shape = rf"ENS[A-Z]{{0,4}}{letter}\d{{11}}"
    named = f"{feature}|peptide" if feature == "protein" else feature
    heading = f"({named}) stable id|ensembl ?({named})( ids?)?" + ("|ensembl( ids?)?" if feature == "gene" else "")
    return (
        Namespace(f"Ensembl {feature}", shape, heading),
        Namespace(f"Ensembl {feature}{VERSIONED}", rf"{shape}\.\d+(?:_PAR_Y)?", f"({heading}) version"),
    )


_REFSEQ = r"[NXYW][MRP]_\d{6,9}"
_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?"

# The most specific first: an accession has the shape of a symbol too.
NAMESPACES = {
    each.name: each
    for each in (
        *_ensembl("gene", "G"),
        *_ensembl("transcript", "T"),
        *_ensembl("protein", "P"),
        Namespace("RefSeq", _REFSEQ, "ref ?seq( (m rna|mrna|peptide))?( (ids?|accession))?"),
        Namespace(f"RefSeq{VERSIONED}", rf"{_REFSEQ}\.\d+", "ref ?seq.* version"),
        Namespace(HGNC_ID, r"HGNC:\d+", "hgnc id"),
        Namespace("ChEMBL", r"CHEMBL\d+", "(target )?ch ?embl( id)?"),
        Namespace("UniProt accession", _UNIPROT, "uni ?prot( ?kb)?( ?swiss ?prot)?( (ids?|accession))?"),
        Namespace(ENTREZ, r"\d+", "(entrez|ncbi)( ?gene)?( ?id)?"),
        Namespace(SYMBOL, r"[A-Za-z][\w.@-]*", "(approved )?(hgnc )?(gene )?symbols?|(external )?gene name"),
    )
}
MARKED = NAMESPACES.keys() - {SYMBOL}

_PLAIN_HEADING = re.compile(r"((gene|feature|protein|transcript|target|probe|entity) ?)?(id|identifier)s?|genes?")
_NUMBERED_OTHERWISE = re.compile(
    r"\b(hgnc|o?mim|mgi|rgd|pub ?(chem|med)|cid|pmid|tax(on|id)?|probe(set)?|rank|index)\b"
)


def words(heading: str) -> str:
    """`NCBI gene (formerly Entrezgene) ID` and `ncbi_geneID` are both `ncbi gene id`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\([^()]*\)", " ", heading))
    return " ".join(re.findall(r"[^\W_]+", parted.lower()))


def headed(heading: str) -> str | None:
    """The namespace that a heading names."""
    spelt = words(heading)
    return next((each.name for each in NAMESPACES.values() if re.fullmatch(each.heading, spelt)), None)


def is_plain(heading: str) -> bool:
    """Whether a heading says that its column holds identifiers, and not of which namespace: `gene`, `id`."""
    return bool(_PLAIN_HEADING.fullmatch(words(heading)))


def numbers_otherwise(heading: str) -> bool:
    """Whether a heading says that its column's numbers are not Entrez's."""
    return bool(_NUMBERED_OTHERWISE.search(words(heading)))


def shape_of(identifier: str) -> str | None:
    return next((each.name for each in NAMESPACES.values() if re.fullmatch(each.shape, identifier, re.ASCII)), None)


def spelt(name: str) -> str:
    """A declared name, in the catalogue's letter case if it is one of those. There are no other aliases."""
    return next((known for known in NAMESPACES if known.lower() == name.lower()), name)


def contradicts(shape: str | None, name: str) -> bool:
    """Whether identifiers that all have one shape cannot be of this namespace. An in-house one may have any shape."""
    return shape in MARKED and name in NAMESPACES and shape != name and (shape, name) != (ENTREZ, HGNC_ID)
