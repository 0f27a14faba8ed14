from collections.abc import Iterator

from _typeshed import ReadableBuffer, WriteableBuffer

class Deck:
    """Digests dealt into 256 buckets by one of their bytes, in at most `size` bytes of memory."""

    def __init__(self, size: int, byte: int) -> None: ...
    def deal(self, digests: ReadableBuffer) -> int:
        """Deal until the deck is full, and return the bytes dealt."""
    def warm(self) -> None:
        """Take the page faults for the next few megabytes. Any thread may, even while another deals."""

    @property
    def fullness(self) -> float: ...
    def sizes(self) -> list[int]: ...
    def gather(self, bucket: int, most: int) -> Iterator[bytes]:
        """A bucket's digests, in parts of at most so many bytes."""
    def gather_into(self, start: int, stop: int, room: WriteableBuffer) -> int:
        """Copy a range of buckets into room that holds them. Returns their size."""

    def clear(self) -> None: ...

def sort(digests: ReadableBuffer, out: WriteableBuffer, shared: int = 0) -> None:
    """Sort digests that all agree in their first `shared` bits."""

def subtract(first: ReadableBuffer, second: ReadableBuffer) -> tuple[tuple[bytes, bytes], tuple[int, int]]:
    """Walk two sorted lists until either ends. Returns what each held that the other lacked, and the bytes walked."""

def find(digests: ReadableBuffer, sorted: ReadableBuffer) -> list[int]:
    """The indexes of those `digests` that the sorted list holds."""
