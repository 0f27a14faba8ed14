"""Reads lists of mutations as virologists write them.

A slip that is passed over reads as susceptible, so a wrong gene, position or consensus letter is refused.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ligase.errors import UsageError
from ligase.hivdb.conditions import NONE, Letters, Protein
from ligase.hivdb.genes import ANYTHING, DELETION, GENES, INSERTION, UNKNOWN, consensus, hxb2_protein

_MUTATION = re.compile(r"(\w+):([A-Za-z]?)([1-9]\d{0,5})(\D+)")
_INDELS = {
    **dict.fromkeys(["ins", "insertion", "#"], INSERTION),
    **dict.fromkeys(["del", "deletion", "-", "~"], DELETION),
}


def proteins(mutations: str | Iterable[str], genes: Collection[str]) -> dict[str, Protein]:
    """Each gene, as the consensus with these mutations. `X` is a position that was not read."""
    found: dict[str, dict[int, Letters]] = {gene: {} for gene in (*GENES, *genes)}
    for text in re.findall(r"[^\s,;]+", mutations) if isinstance(mutations, str) else mutations:
        try:
            gene, position, letters = _parse(text, found)
        except ValueError as fault:
            raise UsageError(f"cannot read the mutation {text!r}: {fault}.") from None
        found[gene][position] = found[gene].get(position, NONE) | letters
    return {
        gene: Protein(
            consensus(gene),
            {position: letters - {UNKNOWN} for position, letters in held.items()},
            {position: ANYTHING for position, letters in held.items() if UNKNOWN in letters},
        )
        for gene, held in found.items()
    }


def _parse(text: object, genes: Collection[str]) -> tuple[str, int, Letters]:
    if not (parts := isinstance(text, str) and _MUTATION.fullmatch("".join(text.split()))):
        raise ValueError("write its gene, its position and what is there, as in RT:M184V, RT:K103KN or RT:T69ins")
    gene, before, position = parts[1] if parts[1] in genes else parts[1].upper(), parts[2].upper(), int(parts[3])
    if gene not in genes:
        raise ValueError(f"the genes are {', '.join(genes)}")
    if protein := consensus(gene):
        if position > len(protein):
            raise ValueError(f"{gene} has {len(protein)} codons")
        if before not in ("", protein[position - 1], hxb2_protein(gene)[position - 1]):
            raise ValueError(
                f"{gene} {position} is {protein[position - 1]} in consensus B. Check the gene and position"
            )
    lower_case = parts[0].islower() or parts[2].islower()
    return gene, position, NONE.union(*(_letters(change, lower_case) for change in parts[4].split("/")))


def _letters(change: str, lower_case: bool) -> Letters:
    if change in ("INS", "DEL") or (change in (INSERTION, DELETION) and lower_case):
        raise ValueError(
            f"{change} may be amino acids or an indel. Write {'/'.join(change.upper())} for the first, "
            f"or {'ins' if change[0] in 'Ii' else 'del'} for the second"
        )
    if change in (INSERTION, DELETION) or change.lower() in _INDELS:
        return frozenset(_INDELS.get(change.lower(), change))
    kept, inserted, rest = change.upper().partition("_")
    if not change or not ANYTHING.issuperset((kept + rest).replace(UNKNOWN, "")):
        raise ValueError(f"{change!r} is not a list of amino acids, `ins` or `del`")
    return frozenset(kept + INSERTION * bool(inserted))
