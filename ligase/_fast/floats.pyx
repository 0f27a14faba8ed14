"""Gives the lines of a BCF's records the digits that htslib leaves out: it prints six, and a float may need nine.

`c/bcf.c` draws the record. htslib has read it already, but no size in it is taken on trust.
"""

from cpython.conversion cimport PyOS_double_to_string, PyOS_string_to_double
from cpython.mem cimport PyMem_Free
from libc.math cimport NAN, isfinite
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport strtoul
from libc.string cimport memcpy

from ligase._fast.text cimport Text

cdef enum:
    FLOAT = 5
    SIZES = 8
    POS = 4
    QUAL = 12
    FIXED = 24


cdef struct Vector:
    const uint8_t *at
    size_t count
    bint floats


cdef const uint8_t *take(Text *data, size_t size) except NULL:
    if size > data.size:
        raise ValueError("it is cut short")
    data.at += size
    data.size -= size
    return data.at - size


cdef size_t unsigned_at(const uint8_t *at, size_t size) noexcept:
    cdef uint32_t value = 0
    memcpy(&value, at, size)
    return value


cdef size_t item_size(uint8_t descriptor) noexcept:
    cdef uint8_t[8] sizes = [0, 1, 2, 4, 0, 4, 0, 1]
    return sizes[descriptor & 7]


cdef Vector take_vector(Text *data, size_t repeats) except *:
    cdef uint8_t descriptor = take(data, 1)[0]
    cdef size_t count = descriptor >> 4, size
    if count == 15:
        size = item_size(take(data, 1)[0])
        count = unsigned_at(take(data, size), size)
    return Vector(take(data, count * repeats * item_size(descriptor)), count, descriptor & 0xF == FLOAT)


cdef bint says(bytes text, float value) except -1:
    return <float>PyOS_string_to_double(text, NULL, NULL) == value


cdef bytes spelt(float value, int digits):
    cdef char *text = PyOS_double_to_string(value, b"g", digits, 0, NULL)
    try:
        return text
    finally:
        PyMem_Free(text)


cdef bytes restored(bytes printed, const uint8_t *at, size_t count):
    cdef size_t index
    if count > 1:
        items = printed.split(b",")
        return b",".join([restored(items[index], at + 4 * index, 1) for index in range(min(count, <size_t>len(items)))])
    cdef float value = NAN
    cdef int digits = 7
    memcpy(&value, at, 4 * count)
    while isfinite(value) and digits <= 9 and not says(printed, value):
        printed = spelt(value, digits)
        digits += 1
    return printed


cdef list pieces(bytes text, bytes separator, size_t expected):
    cdef list found = text.split(separator)
    if <size_t>len(found) != expected:
        raise ValueError(f"one of its values holds {separator.decode()!r}, which parts values in a VCF")
    return found


def exact(list lines, read, size_t before):
    cdef list whole = []
    cdef bytes sizes, record
    cdef const uint8_t *at
    for line in lines:
        before += 1
        try:
            if len(sizes := read(SIZES)) < SIZES:
                raise ValueError("it is cut short")
            at = sizes
            record = read(unsigned_at(at, 4) + unsigned_at(at + 4, 4))
            whole.append(exact_line(line, Text(record, len(record)), unsigned_at(at, 4)))
        except ValueError as fault:
            raise ValueError(f"in record {before:,}, {fault}") from None
    whole.append(b"")
    return b"\n".join(whole)


cdef bytes exact_line(bytes line, Text data, size_t shared):
    cdef Text site = Text(take(&data, shared), shared)
    cdef const uint8_t *fixed = take(&site, FIXED)
    cdef size_t entries = unsigned_at(fixed + 16, 2), samples = unsigned_at(fixed + 20, 3), fields = fixed[23]
    cdef size_t index, sample
    cdef list cells = line.split(b"\t", 9), parts = None
    cdef Vector vector
    cdef Vector[256] vectors
    cdef bint has_floats = False

    cdef uint32_t position = unsigned_at(fixed + POS, 4) + 1
    if len(cells) < (10 if samples else 8) or strtoul(cells[1], NULL, 10) != position:
        raise ValueError("or the one before, a value holds a tab or a line break")
    cells[5] = restored(cells[5], fixed + QUAL, 1)
    for _ in range(unsigned_at(fixed + 18, 2) + 2):  # the ID, the alleles and FILTER
        take_vector(&site, 1)
    for index in range(entries):
        take_vector(&site, 1)
        vector = take_vector(&site, 1)
        if vector.floats and vector.count:
            parts = parts or pieces(cells[7], b";", entries)
            key, equals, values = parts[index].rpartition(b"=")
            parts[index] = key + equals + restored(values, vector.at, vector.count)
    if parts:
        cells[7] = b";".join(parts)

    for index in range(fields if samples else 0):
        take_vector(&data, 1)
        vectors[index] = take_vector(&data, samples)
        has_floats |= vectors[index].floats
    if has_floats:
        columns = pieces(cells[9], b"\t", samples)
        for sample in range(samples):
            parts = pieces(columns[sample], b":", fields)
            for index in range(fields):
                vector = vectors[index]
                if vector.floats:
                    parts[index] = restored(parts[index], vector.at + 4 * vector.count * sample, vector.count)
            columns[sample] = b":".join(parts)
        cells[9] = b"\t".join(columns)
    return b"\t".join(cells)
