"""Where in the user's code something was loaded or called."""

import sys
from typing import NamedTuple

from ligase.version import PACKAGE


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{_cell(self.file) or self.file.rpartition('/')[2]}:{self.line}"


def _cell(file: str) -> str | None:
    """`In[5]`, for a notebook's cell, whose file is named by a hash."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    named = shell.compile.format_code_name(file) if shell and hasattr(shell.compile, "format_code_name") else None
    return named[1] if named else None


def caller() -> Location:
    """The user's line that led here."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno)
