"""Finds and inflates BGZF blocks. A block is a gzip member whose header gives its size:

    0      2   3    4      8    9   10    12              12+XLEN       size-8  size-4
    1f 8b  08  FLG  MTIME  XFL  OS  XLEN  ... "BC" 2 BSIZE ...  deflate data  CRC32   ISIZE      size = BSIZE + 1

The inflating is libdeflate's, from the `deflate` package. Its Python function takes the GIL and allocates for every
block, which costs a tenth of the time and would not scale to many cores, so the library's C functions are called
directly. The package does not promise to expose them: where a build of it does not, the Python function does the work.
"""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memcpy
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym

from ligase._fast.text cimport Text, text_of

import os

import deflate

ctypedef void *(*Allocate)() noexcept nogil
ctypedef void (*Free)(void *) noexcept nogil
ctypedef int (*Decompress)(void *, const void *, size_t, void *, size_t, size_t *) noexcept nogil

cdef Allocate allocate
cdef Free free
cdef Decompress decompress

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


cdef void *no_state() noexcept nogil:
    return <void *>1


cdef void free_nothing(void *state) noexcept nogil:
    pass


cdef int through_python(void *state, const void *block, size_t size, void *out, size_t room, size_t *_) noexcept nogil:
    with gil:
        try:
            # Told to expect nothing, it would skip the block unchecked.
            inflated = deflate.gzip_decompress((<const char *>block)[:size], room or 1)
        except deflate.DeflateError:
            return 1
        if <size_t>len(inflated) != room:
            return 1
        memcpy(out, PyByteArray_AS_STRING(inflated), room)
        return 0


def choose_inflater(bint direct):
    global allocate, free, decompress
    cdef void *library = dlopen(os.fsencode(deflate._deflate.__file__), RTLD_NOW) if direct else NULL
    if library:
        allocate = <Allocate>dlsym(library, "libdeflate_alloc_decompressor")
        free = <Free>dlsym(library, "libdeflate_free_decompressor")
        decompress = <Decompress>dlsym(library, "libdeflate_gzip_decompress")
    direct = library and allocate and free and decompress
    if not direct:
        allocate, free, decompress = no_state, free_nothing, through_python
    return direct


def inflate(const uint8_t[::1] packed, uint8_t[::1] room):
    cdef Text blocks = text_of(packed), out = text_of(room)
    cdef size_t at = 0, filled = 0, expected
    cdef Py_ssize_t size
    cdef void *state = allocate()
    if not state:
        raise MemoryError
    with nogil:
        while True:
            size = block_size(blocks.at + at, blocks.size - at)
            if size <= 0:
                break
            expected = inflated_size(blocks.at + at + size)
            # Given nowhere to report a size, libdeflate insists on exactly the one expected.
            if filled + expected > out.size or decompress(
                state, blocks.at + at, size, <uint8_t *>out.at + filled, expected, NULL
            ):
                break
            at += size
            filled += expected
        free(state)
    return at, filled


def uninitialised(Py_ssize_t size):
    return PyByteArray_FromStringAndSize(NULL, size)


choose_inflater(True)
