"""Places an in-frame insertion or deletion on a codon.

An aligner knows nothing of codons, and pushes a gap as far left as it will go. So a stretch with a gap is translated,
and the gap is put where the most amino acids then match consensus B.
"""

from __future__ import annotations

from functools import lru_cache

from ligase.hivdb.genes import DELETION, INSERTION, consensus, translate

LOOP = range(65, 73)
"""RT's β3-β4 loop. Its sequence repeats, so any insertion there is by convention at 69, and is scored only as that."""
_IN_LOOP = {INSERTION: (69,), DELETION: (69, 67, 70, 68)}
"""Where a gap goes when several places fit alike. Sierra chooses 69 too."""
_LONGEST_DELETION = 4
"""In codons. A read that lacks more is of a defective genome, and says nothing of the codons that it lacks."""


@lru_cache(maxsize=4096)
def place(gene: str, first: int, codons: int, bases: str) -> dict[int, str]:
    """What `bases` hold at `codons` positions from `first`: each an amino acid, then `i` if an insertion follows."""
    found, expected = translate(bases), consensus(gene)[first - 1 : first - 1 + codons]
    gained = len(found) - codons
    if gained < -_LONGEST_DELETION:
        return {}
    preferred = _IN_LOOP[INSERTION if gained > 0 else DELETION] if gene == "RT" else ()

    def laid(at: int) -> str:
        return (
            found[: at + 1] + found[at + 1 + gained :] if gained > 0 else found[:at] + DELETION * -gained + found[at:]
        )

    def merit(at: int) -> tuple[int, int, int]:
        rank = preferred.index(first + at) if first + at in preferred else len(preferred)
        return sum(map(str.__eq__, laid(at), expected)), -rank, at

    best = max(range(codons + min(gained, 0) + (gained < 0)), key=merit)
    held = dict(enumerate(laid(best), first))
    if gained > 0:
        position = 69 if gene == "RT" and first + best in LOOP else first + best
        held[position] = held.get(position, "") + INSERTION
    return held
