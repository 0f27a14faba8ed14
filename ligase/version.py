"""Which release this is, which build of it, and where it lies."""

import os
import re
from functools import cache

__version__ = "0.3.0"
PACKAGE = os.path.dirname(os.path.abspath(__file__)) + os.sep
"""What the path of each of Ligase's own files starts with."""

_DESCRIPTION = re.compile(r"(?:v?(?P<tag>.+)-(?P<distance>\d+)-g)?(?P<commit>[0-9a-f]{4,})")


@cache
def build() -> str:
    """The software that is running: `0.1.0` for a release, else `0.1.0+13.g0c5980e` or `0.1.0+dirty`.

    It comes from `LIGASE_GIT_DESCRIBE` if that is set, else from git in a checkout, else from what the build recorded.
    """
    description = os.environ.get("LIGASE_GIT_DESCRIBE")
    return compose(__version__, _describe() if description is None else description)


def compose(release: str, description: str) -> str:
    """Join a release number and the output of `git describe` into a version with at most one `+`."""
    clean = description.strip().removesuffix("-dirty")
    match = _DESCRIPTION.fullmatch(clean)
    if clean.removeprefix("v") == release or (match and (match["tag"], match["distance"]) == (release, "0")):
        parts = []
    elif match:
        parts = [*([match["distance"]] if match["tag"] else []), f"g{match['commit']}"]
    else:
        parts = re.findall(r"[A-Za-z0-9]+", clean)
    if clean != description.strip():
        parts.append("dirty")
    return f"{release}+{'.'.join(parts)}" if parts else release


def _describe() -> str:
    checkout = os.path.dirname(os.path.dirname(PACKAGE))
    # Only a repository whose root holds the package is ours: one further up is the user's project.
    if os.path.exists(os.path.join(checkout, ".git")):
        import subprocess

        command = ["git", "-C", checkout, "describe", "--tags", "--always", "--long", "--dirty"]
        try:
            return subprocess.run(command, capture_output=True, text=True, check=False).stdout
        except OSError:
            return ""
    if os.path.exists(PACKAGE + "_build.py"):
        from importlib import import_module

        return str(import_module("ligase._build").DESCRIBE)
    return ""
