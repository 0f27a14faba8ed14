from _typeshed import ReadableBuffer

class Counter:
    """Of `codons` codons from base `start` (from 0) of a contig. A base below `quality` is an N.

    If `spanning`, only reads that cross the stretch in frame count, and one with a gap is handed back for all of it.
    """

    gapped: dict[tuple[int, int, str], int]
    """Reads with gaps that keep the frame, by the first codon (from 0), the number of codons and the bases there."""

    def __init__(self, contig: int, start: int, codons: int, quality: int, spanning: bool = False) -> None: ...
    def add(self, data: ReadableBuffer) -> int:
        """Count the whole BAM records that `data` starts with, and return their size. Raises ValueError if damaged."""

    def depth(self, codon: int) -> int:
        """The fewest good bases at any of the codon's three."""

    def triplets(self, codon: int) -> dict[int, int]:
        """The reads that carry the codon whole, by its three bases as a number in base 4, with ACGT as 0 to 3."""
