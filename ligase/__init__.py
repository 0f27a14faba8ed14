"""Ligase: pipelines that are checked before they run, and cached by what their files mean.

Public names are imported on first use, so that `ligase hash` does not pay for the engine, nor a pipeline for `diff`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ligase.version import __version__

if TYPE_CHECKING:
    from ligase.errors import InputError, LigaseError, StepDefinitionError, UsageError
    from ligase.formats.compare import diff
    from ligase.formats.hashing import hash as hash

__all__ = ["InputError", "LigaseError", "StepDefinitionError", "UsageError", "__version__", "diff"]

_HOMES = {
    "errors": "InputError LigaseError StepDefinitionError UsageError",
    "formats.compare": "diff",
    "formats.hashing": "hash",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'ligase' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"ligase.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOME_OF})
