def copy_alignments(threads: int, reference: bytes) -> str | None:
    """Returns why it failed, if it did. It frees nothing, so it is for a process that has no other job."""
