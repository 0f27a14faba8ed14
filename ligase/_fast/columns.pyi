from collections import Counter

import numpy as np
from numpy.typing import NDArray

def doubtful(lines: list[str]) -> list[int]:
    """The places of the lines that may be something other than records. All the rest are records."""

def renamed(
    records: list[str], names: dict[str, str], dropped: frozenset[str], known: frozenset[str], lost: Counter[str]
) -> list[str]:
    """The records under their new names. Those that lie on or reach a dropped contig are counted in `lost`."""

def spans(records: list[str], bed: bool, found: NDArray[np.int64]) -> int:
    """Fill a row of `found` for each record: its contig's number, its start counted from 0, and its end.

    Contigs are numbered as they come. Returns how many records come before any sequence.
    """

def runs(
    spans: NDArray[np.int64], order: NDArray[np.int64], run_of: NDArray[np.int64], sizes: NDArray[np.int64]
) -> int:
    """Number the runs of overlapping spans, which `order` sorts. Fill in each span's run, and each run's length."""

def cuts(sizes: NDArray[np.int64], total: int, parts: int) -> list[int]:
    """The run that starts each part: the first whose middle lies past the last part's share, while enough are left."""
