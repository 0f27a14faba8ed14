from collections.abc import Iterable

from _typeshed import ReadableBuffer, WriteableBuffer

SIZE_LIMIT: int
"""The most bytes that one record, or one header, may hold."""

OVER_LIMIT: str
"""What a message says of something larger."""

BARE_CR: str
"""The fault of a file whose lines end in CR alone."""

def choose_lanes(most: int = 16) -> int:
    """Hash with the widest kernel that this processor runs, up to `most` lanes, and say its width. 4 is portable."""

class Header:
    """What decoding a SAM's or a BCF's records takes. Names go by number, and one that is not in use is empty."""

    def __init__(
        self, contigs: Iterable[bytes], keys: Iterable[bytes] = (), samples: int = 0, leading_phase: bool = False
    ) -> None: ...

class Batch:
    """What a run of whole records gives. Its views are of memory that the next `fill` reuses."""

    survey: Survey | None
    """If set, each `fill` makes it the survey of this batch alone."""

    def __init__(self, format: str, surveying: bool = False, references: int = 0, header: Header | None = None) -> None:
        """`sam` and `bcf` need a header, and have a fault wherever a record is not plain."""
    def cut(self, data: ReadableBuffer) -> int:
        """The length of the whole records that `data` starts with."""
    def fill(self, data: WriteableBuffer) -> None:
        """Read whole records. They may be rewritten in place."""
    def message(self, index: int) -> bytes: ...
    def starts(self) -> list[int]:
        """For FASTA: how many of `bases` come before each defline."""
    @property
    def consumed(self) -> int: ...
    @property
    def bases(self) -> memoryview: ...
    @property
    def digests(self) -> memoryview: ...
    @property
    def aside(self) -> memoryview: ...
    @property
    def remarks(self) -> memoryview: ...
    @property
    def unprinted(self) -> bool:
        """For BCF: whether the text fails to give back a float or an `rlen`. All of them are in `remarks`."""
    @property
    def places(self) -> int: ...
    @property
    def fault(self) -> str | None: ...

class Survey:
    """Follows batches in order."""

    def __init__(self, bam: bool = False, by_name: bool = False) -> None: ...
    def add(self, batch: Batch, before: int) -> None:
        """Take in the next batch, which must have a survey of its own."""
    def reaches(self) -> list[tuple[bytes, int, int]]:
        """Each contig's name (in a BAM, its id's four bytes), its last base reached, and the place that reaches it."""
    @property
    def coordinate_break(self) -> int | None: ...
    @property
    def name_break(self) -> int | None: ...
    @property
    def paired(self) -> bool: ...

def match_mates(first: ReadableBuffer, second: ReadableBuffer) -> tuple[int, int, int]:
    """How many names, one to a line, the two lists open with that are mates, and their bytes in each list."""
