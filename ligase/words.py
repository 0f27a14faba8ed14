"""Names in messages, and as people type them."""

import re
from collections.abc import Iterable


def abridge(names: Iterable[str], limit: int = 6) -> str:
    """`a, b, c and 20 more`."""
    names = list(names)
    more = f" and {len(names) - limit:,} more" if len(names) > limit + 1 else ""
    return ", ".join(names[:limit] if more else names) + more


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers what a misspelt word may have been, to end a message with."""
    import difflib

    close = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def bare(name: str) -> str:
    """What `Sample ID`, `sample_id` and `SampleId` have in common."""
    return re.sub(r"[\W_]", "", name.lower())
