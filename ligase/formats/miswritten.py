"""Names what an editor or a spreadsheet did to a line of an interval file.

Tools are handed such a file as it is and would misread it, so it is refused and not cleaned, unlike a table.
"""

from __future__ import annotations

import os
import re
from itertools import islice

from ligase.formats.files import PathLike
from ligase.formats.lines import opened

_FAULT = re.compile(r"line ([\d,]+): (it has fewer than \d|columns \d and \d are not both whole)")
_REMEDIES = {
    rb"^[^\t,]+,.+,": "Its cells are parted by commas: save it with tabs",
    rb"^[^\t;]+;.+;": "Its cells are parted by semicolons: save it with tabs",
    rb'^"|^([^\t]*\t){1,2}"': "Its cells are in quotes: save it without them (in R, quote=FALSE)",
    rb"^\s": "It starts with a space or a tab: remove that",
    rb"\t\d+(\.\d+)?[eE]\+?\d+(\t|$)": "It has a number such as 1e+05: write it in full (in R, options(scipen=99))",
    rb"\t\d+([,. \x80-\xff]+\d+)+(\t|$)": "It has a number such as 1,000 or 10.0: write positions as plain digits",
    rb"^[^\t\d][^\t]*\t*$": "If that line is a title or a remark, start it with #",
}


def remedy(path: PathLike, fault: str) -> str | None:
    """For a fault in the columns of a line, what to do: by its cause, where the line shows that."""
    found = _FAULT.search(fault)
    if not found or not os.path.isfile(path):
        return None
    with opened(path) as file:
        line = next(islice(file, int(found[1].replace(",", "")) - 1, None), b"")
    # Past the positions a cell may hold anything.
    start = b"\t".join(line[:500].rstrip(b"\r\n").split(b"\t")[: 5 if "4 and 5" in fault else 3])
    shown = f"Mend that line, which starts {start[:80].decode(errors='replace')!r}"
    return next((text for pattern, text in _REMEDIES.items() if re.search(pattern, start)), shown)
