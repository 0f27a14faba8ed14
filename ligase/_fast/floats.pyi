from collections.abc import Callable

def exact(lines: list[bytes], read: Callable[[int], bytes], before: int) -> bytes:
    """The lines, each ended, with each float in as many digits as it takes to be read back unchanged.

    `read` gives their records, after `before` others. Raises `ValueError` if a line does not have its record's fields.
    """
