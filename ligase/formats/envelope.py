"""A server's bookkeeping in a JSON reply: fields that differ from one identical answer to the next.

The set is closed, and is looked for at the top level alone. Further down, a `timestamp` is what a record says.
"""

from collections.abc import Iterable

_VOLATILE = frozenset(
    {"requestid", "traceid", "correlationid", "timestamp", "generatedat", "servedat", "retrievedat"}
    | {"took", "elapsed", "querytime"}
)


def volatile(names: Iterable[str]) -> list[str]:
    """Those of a top-level object's keys that are dropped. Each earns a `volatile-field` note."""
    return [name for name in names if name.lower().replace("-", "").replace("_", "") in _VOLATILE]
