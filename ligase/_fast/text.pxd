cimport cython
from libc.stdint cimport uint8_t


cdef extern from "c/batch.h" nogil:
    enum:
        DIGEST

    ctypedef struct Text:
        const uint8_t *at
        size_t size


@cython.boundscheck(False)
cdef inline Text text_of(const uint8_t[::1] data) noexcept nogil:
    cdef Text text
    text.size = data.shape[0]
    text.at = &data[0] if text.size else <const uint8_t *>b""
    return text
