"""Tells the user's own Python from the engine's, from Python's and from that of installed packages."""

import os
import re
import sys
from functools import lru_cache
from typing import Any, Literal

from ligase.version import PACKAGE

Owner = Literal["user", "python", "package", "engine"]

_SITE = re.compile(r"/(?:site|dist)-packages(?:/|$)")
_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + "/", os.path.dirname(os.path.realpath(os.__file__)) + "/")


@lru_cache(maxsize=4096)
def owner_of(file: str) -> Owner:
    if file.startswith(PACKAGE):
        return "engine"
    if is_site(file):
        return "package"
    return "python" if file.startswith(_STANDARD_LIBRARY) else "user"


def is_site(path: str) -> bool:
    return _SITE.search(path) is not None


def module_owner(name: str | None, namespace: dict[str, Any]) -> Owner:
    file = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), None)
    if isinstance(file, str):
        return owner_of(file)
    top = (name or "").partition(".")[0]
    if top in sys.stdlib_module_names:
        return "python"
    return module_owner(top, vars(sys.modules[top])) if top != name and top in sys.modules else "user"
