from collections.abc import Sequence
from typing import Any

def tidy(data: bytes, delimiter: int, margin: int, width: int, least: int) -> bytes | None:
    """UTF-8 rows as clean text, of the `width` cells that follow `margin` empty ones.

    None where a row needs the full reader: it has a filled cell elsewhere, fewer than `least` cells, a control
    character in a cell, or a quotation that its line does not close.
    """

def columns(text: bytes, wanted: Sequence[int]) -> list[bytes]:
    """The columns at these places, in one pass."""

def with_column(text: bytes, column: int, cells: bytes) -> bytes:
    """The rows, with one column replaced."""

def respell(text: bytes) -> bytes:
    """The rows, with one spelling for each number outside the first column: `0.90` and `9E-01` are `9e-1`."""

class Lines:
    """Clean text, by the line."""

    def __init__(self, text: bytes) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> bytes: ...
    def sorted(self) -> bytes:
        """The text, with its lines in the order of their bytes."""
    def firsts(self) -> tuple[memoryview, int]:
        """For each line, the number of the first that equals it, as uint32; and how many are distinct."""
    def take(self, numbers: Any) -> bytes:
        """The text of the lines that an array of uint32 numbers."""
