def exact(line: bytes, record: bytes) -> bytes:
    """The line, with each float in as many digits as it takes to be read back unchanged.

    `record` starts with its two sizes. Raises `ValueError` if the line does not have the record's fields.
    """
