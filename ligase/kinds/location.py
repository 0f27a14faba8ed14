"""Where in the user's code something was loaded or called."""

import sys
from typing import NamedTuple

from ligase.version import PACKAGE


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file.rpartition('/')[2]}:{self.line}"


def caller() -> Location:
    """The user's line that led here."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno)
