"""Finds and inflates BGZF blocks. A block is a gzip member whose header gives its size:

    0      2   3    4      8    9   10    12              12+XLEN       size-8  size-4
    1f 8b  08  FLG  MTIME  XFL  OS  XLEN  ... "BC" 2 BSIZE ...  deflate data  CRC32   ISIZE      size = BSIZE + 1
"""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from ligase._fast.text cimport Text, text_of

from deflate import DeflateError, gzip_decompress

cdef enum:
    PARTIAL = 0
    FOREIGN = -1
    TRAILER = 8
    MOST_INFLATED = 65536


cdef inline size_t u16(const uint8_t *at) noexcept nogil:
    return at[0] | at[1] << 8


cdef inline size_t inflated_size(const uint8_t *end) noexcept nogil:
    return u16(end - 4) | u16(end - 2) << 16


cdef Py_ssize_t block_size(const uint8_t *at, size_t left) noexcept nogil:
    if left < 12:
        return PARTIAL
    if at[0] != 0x1F or at[1] != 0x8B or at[2] != 8 or not at[3] & 4:
        return FOREIGN
    cdef size_t field = 12, extra_end = 12 + u16(at + 10), size
    if left < extra_end:
        return PARTIAL
    while field + 6 <= extra_end:
        if at[field] == ord("B") and at[field + 1] == ord("C") and u16(at + field + 2) == 2:
            size = u16(at + field + 4) + 1
            if size < extra_end + TRAILER:
                return FOREIGN
            if size > left:
                return PARTIAL
            return size if inflated_size(at + size) <= MOST_INFLATED else FOREIGN
        field += 4 + u16(at + field + 2)
    return FOREIGN


def measure(const uint8_t[::1] packed, size_t room):
    cdef Text text = text_of(packed)
    cdef size_t at = 0, inflated = 0, last = 0
    cdef Py_ssize_t size
    while True:
        size = block_size(text.at + at, text.size - at)
        if size <= 0 or inflated + inflated_size(text.at + at + size) > room:
            return at, inflated, size == FOREIGN, at > 0 and last == 0
        at += size
        last = inflated_size(text.at + at)
        inflated += last


def inflate(packed, uint8_t[::1] room):
    cdef const uint8_t[::1] held = packed
    cdef Text text = text_of(held)
    cdef size_t at = 0, filled = 0, expected
    cdef Py_ssize_t size
    while at < text.size:
        size = block_size(text.at + at, text.size - at)
        if size <= 0:
            break
        expected = inflated_size(text.at + at + size)
        try:
            # Told to expect nothing, the library would skip the block unchecked.
            block = gzip_decompress(packed[at:at + size], expected or 1)
        except DeflateError:
            break
        if <size_t>len(block) != expected or filled + expected > <size_t>room.shape[0]:
            break
        if expected:
            memcpy(&room[filled], PyByteArray_AS_STRING(block), expected)
        at += size
        filled += expected
    return at, filled


def uninitialised(Py_ssize_t size):
    return PyByteArray_FromStringAndSize(NULL, size)
