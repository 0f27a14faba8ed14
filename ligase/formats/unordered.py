"""What a step is handed of a set or a graph.

Their order is in no key, so a step must not be able to see it: `head` would be served another order's answer. They are
therefore handed over in one order, which their digests settle.
"""

from __future__ import annotations

import gzip
from pathlib import Path

from ligase.formats import graphs, lists, table
from ligase.formats.files import PathLike


def write(source: PathLike, target: PathLike, rows: int | None) -> None:
    """Copy a set with its last `rows` lines sorted or, given None, a graph with its records sorted."""
    data, path = table.contents(source), Path(target)
    data = graphs.parse(data).as_json() if rows is None else lists.with_rows_sorted(data, rows)
    path.write_bytes(gzip.compress(data, 1, mtime=0) if path.suffix == ".gz" else data)
