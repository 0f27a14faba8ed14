# What the kernels that take text lines apart ask of a cell.

cimport cython
from libc.stdint cimport int64_t


@cython.boundscheck(False)
@cython.wraparound(False)
cdef inline int64_t number(str cell) noexcept:
    """What a cell of digits says, or -1. It stops growing far past any contig's end, so that sums cannot overflow."""
    cdef int64_t value = 0
    cdef Py_UCS4 digit
    for digit in cell:
        if not "0" <= digit <= "9":
            return -1
        value = min(value * 10 + (<int64_t>digit - 48), <int64_t>100_000_000_000_000_000)
    return value if cell else -1


cdef inline int64_t position(str cell) except? -1:
    cdef int64_t value = number(cell)
    return value if value >= 0 else int(cell)


cdef inline list bed_cells(str line):
    """Tabs part the columns, so that a name may hold a space, unless the first three are parted by spaces."""
    cdef list cells = line.split("\t")
    return cells if len(cells) > 2 and number(cells[1]) >= 0 and number(cells[2]) >= 0 else line.split()


cdef inline bint is_paired(list cells, contigs) except -1:
    """Whether a BED's record is a BEDPE's, whose next three columns are a second place."""
    return len(cells) > 5 and number(cells[4]) >= 0 and number(cells[5]) >= 0 and cells[3] in contigs
