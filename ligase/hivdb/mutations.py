"""Reads lists of mutations as virologists write them.

A slip that is passed over reads as susceptible, so a wrong gene, position or consensus letter is refused.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ligase.errors import UsageError
from ligase.hivdb.conditions import NONE, Letters, Protein
from ligase.hivdb.genes import AMINO_ACIDS, ANYTHING, DELETION, GENES, INSERTION, STOP, UNKNOWN, consensus, hxb2_protein
from ligase.hivdb.indels import LOOP

_MUTATION = re.compile(r"(\w+):([A-Za-z]?)([1-9]\d{0,5})(\D+)")
_INDELS = {
    **dict.fromkeys(["ins", "insertion", "#"], INSERTION),
    **dict.fromkeys(["del", "deletion", "-", "~"], DELETION),
}
_NAMES = "Ala Cys Asp Glu Phe Gly His Ile Lys Leu Met Asn Pro Gln Arg Ser Thr Val Trp Tyr"
_WORDS = dict(zip(_NAMES.split(), AMINO_ACIDS, strict=True)) | {"Ter": STOP, "Stop": STOP}
_WITH_RESIDUES = re.compile(r"([A-Z]*)([Ii]ns|[Dd]el)([A-Z]*)")
"""Such as `insSS`, `delD` or `SinsSS`."""


def proteins(mutations: str | Iterable[str], genes: Collection[str]) -> dict[str, Protein]:
    """Each gene, as the consensus with these mutations. `X` is a position that was not read."""
    if not isinstance(mutations, Iterable):
        raise UsageError(f'the mutations are a list, such as ["RT:M184V"], not {mutations!r}.')
    found: dict[str, dict[int, Letters]] = {gene: {} for gene in (*GENES, *genes)}
    for text in re.findall(r"[^\s,;]+", mutations) if isinstance(mutations, str) else mutations:
        try:
            gene, position, letters = _parse(text, found)
        except ValueError as fault:
            raise UsageError(f"cannot read the mutation {text!r}: {fault}.") from None
        if gene == "RT" and position in LOOP and position != 69 and INSERTION in letters:
            found[gene][69] = found[gene].get(69, frozenset(consensus(gene)[68])) | {INSERTION}
            letters = letters - {INSERTION} or frozenset(consensus(gene)[position - 1])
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
    # The rules' own `69i` and `67d` are all in RT's loop. Elsewhere, M184i is far likelier to be a slip for M184I.
    short_indels = gene == "RT" and position in LOOP and not (parts[0].islower() or parts[2].islower())
    letters = NONE.union(*(_letters(change, short_indels or not protein) for change in parts[4].split("/")))
    return gene, position, letters


def _letters(change: str, short_indels: bool) -> Letters:
    if change in ("INS", "DEL") or (change in (INSERTION, DELETION) and not short_indels):
        raise ValueError(
            f"{change} may be amino acids or an indel. Write {'/'.join(change.upper())} for the first, "
            f"or {'ins' if change[0] in 'Ii' else 'del'} for the second"
        )
    if change in (INSERTION, DELETION) or change.lower() in _INDELS:
        return frozenset(_INDELS.get(change.lower(), change))
    if change in _WORDS:
        return frozenset(_WORDS[change])
    if word := _WORDS.get(change.title()):
        raise ValueError(f"{change} may be a name or a mixture. Write {word} for the first, or {'/'.join(change)}")
    if (gap := _WITH_RESIDUES.fullmatch(change)) and ANYTHING.issuperset(gap[1] + gap[3]):
        if gap[2].lower() == "ins":
            return frozenset(gap[1] + INSERTION)
        if len(gap[3]) <= 1:
            return frozenset(gap[1] + DELETION)
    if _is_no_mixture(change):
        raise ValueError(
            f"{change!r} is not a list of amino acids, `ins` or `del`. Write a mixture as in RT:K103KN, "
            "and an insertion as in RT:T69ins or RT:T69S_SS"
        )
    kept, inserted, _ = change.upper().partition("_")
    return frozenset(kept + INSERTION * bool(inserted))


def _is_no_mixture(change: str) -> bool:
    """Most words are spelt in amino acids. A mixture is in one case, and names none twice, as `SSS` does."""
    kept, _, inserted = change.upper().partition("_")
    return (
        not change
        or not ANYTHING.issuperset((kept + inserted).replace(UNKNOWN, ""))
        or change not in (change.upper(), change.lower())
        or len(set(kept)) < len(kept)
        or change.lower().startswith(("ins", "del"))
    )
