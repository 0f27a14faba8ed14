"""Words an exception for the terminal: a message, with the user's own frames where the fault is in their Python."""

import sysconfig
import traceback
from pathlib import Path

from ligase.errors import LigaseError
from ligase.version import PACKAGE

_NOT_THE_USERS = (PACKAGE, *(sysconfig.get_path(name) + "/" for name in ("stdlib", "purelib", "scripts")))


def describe(error: Exception) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.endswith(".py") and not frame.filename.startswith(_NOT_THE_USERS)
    ]
    if isinstance(error, LigaseError):
        if str(error).startswith("error: "):
            return str(error)
        return f"error: {error}" + (f"\n  at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else "")
    summary = "".join(traceback.format_exception_only(error)).rstrip()
    if frames or isinstance(error, SyntaxError):
        from ligase.fetch.secrets import scrub_code

        # It quotes the pipeline's lines, where a query's key may have been typed.
        return scrub_code("".join(["Traceback (most recent call last):\n", *traceback.format_list(frames), summary]))
    if isinstance(error, OSError) and error.strerror:
        return f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error.strerror}"
    return f"error: a fault in Ligase itself ({summary}). Run again with --debug to see where."
