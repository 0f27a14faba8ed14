from _typeshed import ReadableBuffer, WriteableBuffer

def measure(packed: ReadableBuffer, room: int) -> tuple[int, int, bool, bool]:
    """Of the whole blocks that `packed` starts with and that fit `room`: their size, their inflated size, whether
    something other than a block follows them, and whether the last is empty, as the one that ends a file is."""

def choose_inflater(direct: bool) -> bool:
    """Call libdeflate directly if that can be done (the default), or through Python. Returns whether it is direct."""

def inflate(packed: ReadableBuffer, room: WriteableBuffer) -> tuple[int, int]:
    """Inflate whole blocks, checking each CRC, up to the first that is damaged. Returns the bytes read and written."""

def uninitialised(size: int) -> bytearray:
    """A buffer that is about to be filled, and so is not worth zeroing."""
