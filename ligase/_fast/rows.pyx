# cython: boundscheck=False, wraparound=False, cdivision=True
"""Tables of millions of rows, held as one string of bytes instead of an object a cell.

Only `tidy` takes a table as it was saved. The rest take clean text: cells parted by tabs, each line ended by a newline.
A column is such a text too, with one cell to a line.
"""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memchr, memcmp, memcpy

cdef extern from *:
    void __builtin_prefetch(const void *) noexcept nogil

ctypedef unsigned char byte

cdef enum:
    TAB = 9
    LF = 10
    CR = 13
    SPACE = 32
    QUOTE = 34
    AHEAD = 16  # lines by which a read from a random place is asked for early


cdef class Buffer:
    """Bytes that grow. `reserve` makes room, which `put` and `add` then use unchecked."""

    cdef byte *data
    cdef Py_ssize_t size, capacity

    def __dealloc__(self):
        free(self.data)

    cdef inline int reserve(self, Py_ssize_t more) except -1:
        cdef void *moved
        if self.size + more >= self.capacity:
            moved = realloc(self.data, 2 * (self.size + more) + 64)
            if not moved:
                raise MemoryError
            self.data, self.capacity = <byte *>moved, 2 * (self.size + more) + 64
        return 0

    cdef inline void put(self, byte value) noexcept:
        self.data[self.size] = value
        self.size += 1

    cdef inline void add(self, const byte *start, Py_ssize_t length) noexcept:
        memcpy(self.data + self.size, start, length)
        self.size += length

    cdef bytes finish(self):
        return PyBytes_FromStringAndSize(<char *>self.data, self.size)


cdef const byte *clean(bytes text) except NULL:
    """The last newline is what stops every scan for the end of a cell."""
    if text and not text.endswith(b"\n"):
        raise ValueError("the last line has no end")
    return <const byte *>PyBytes_AS_STRING(text)


cdef inline const byte *cell_end(const byte *at) noexcept nogil:
    while at[0] != TAB and at[0] != LF:
        at += 1
    return at


def tidy(bytes data not None, byte delimiter, Py_ssize_t margin, Py_ssize_t width, Py_ssize_t least):
    # Python ends `data` with a NUL, which stops each scan as any control character does.
    cdef const byte *at = <const byte *>PyBytes_AS_STRING(data)
    cdef const byte *end = <const byte *>PyBytes_AS_STRING(data) + len(data)
    cdef const byte *stop
    cdef Buffer out = Buffer()
    cdef Py_ssize_t row, cell, index
    cdef bint filled
    while at < end:
        stop = <const byte *>memchr(at, LF, end - at)
        out.reserve((stop if stop else end) - at + width + 2)
        row, index, filled = out.size, 0, False
        while True:
            cell = out.size
            at = copy_cell(at, delimiter, out)
            if not at:
                return None
            if out.size > cell:
                if not margin <= index < margin + width or is_padded(out, cell):
                    return None
                filled = True
            if margin <= index < margin + width:
                out.put(TAB)
            index += 1
            if at[0] != delimiter:
                break
            at += 1
        at += at[0] == CR
        if (at < end and at[0] != LF) or (filled and index < least):
            return None
        at += 1
        if filled:
            for _ in range(index, margin + width):
                out.put(TAB)
            out.data[out.size - 1] = LF
        else:
            out.size = row
    return out.finish()


cdef inline const byte *copy_cell(const byte *at, byte delimiter, Buffer out) noexcept:
    """Copy one cell, without its quotes and the spaces around it. Returns where it ends, or NULL at an open quote."""
    cdef Py_ssize_t cell = out.size
    while at[0] == SPACE:
        at += 1
    if at[0] == QUOTE:
        at += 1
        while at[0] == SPACE:
            at += 1
        while at[0] != QUOTE or at[1] == QUOTE:
            if at[0] < SPACE:
                return NULL
            out.put(at[0])
            at += 1 + (at[0] == QUOTE)
        at += 1
    else:
        while at[0] >= SPACE and at[0] != delimiter:
            out.put(at[0])
            at += 1
    while out.size > cell and out.data[out.size - 1] == SPACE:
        out.size -= 1
    return at


cdef inline bint is_padded(Buffer out, Py_ssize_t cell) except -1:
    """Whether the last cell has a space outside ASCII, such as a no-break one, at either end."""
    if out.data[cell] < 128 and out.data[out.size - 1] < 128:
        return False
    text = (<char *>out.data)[cell:out.size].decode()
    return text != text.strip()


def columns(bytes text not None, wanted):
    cdef const byte *at = clean(text)
    cdef const byte *end = at + len(text)
    cdef const byte *stop
    cdef Py_ssize_t index = 0, count = max(wanted, default=-1) + 1
    cdef list buffers = [None] * count
    cdef Buffer out
    for each in wanted:
        buffers[each] = Buffer()
    while at < end:
        stop = cell_end(at) if index < count else <const byte *>memchr(at, LF, end - at)
        if index < count and buffers[index] is not None:
            out = <Buffer>buffers[index]
            out.reserve(stop - at + 1)
            out.add(at, stop - at)
            out.put(LF)
        index = index + 1 if stop[0] == TAB else 0
        at = stop + 1
    return [(<Buffer>buffers[each]).finish() for each in wanted]


def respell(bytes text not None):
    cdef const byte *at = clean(text)
    cdef const byte *end = at + len(text)
    cdef const byte *stop
    cdef Buffer out = Buffer()
    cdef Py_ssize_t cell
    cdef bint first = True
    while at < end:
        stop = cell_end(at)
        out.reserve(stop - at + 24)
        cell = out.size
        if first or not copy_number(at, stop, out):
            out.size = cell
            out.add(at, stop - at)
        out.put(stop[0])
        first, at = stop[0] == LF, stop + 1
    return out.finish()


cdef inline bint is_digit(byte value) noexcept:
    return c'0' <= value <= c'9'


cdef bint copy_number(const byte *at, const byte *stop, Buffer out) noexcept:
    """Write a decimal number as its significant digits and a signed power of ten. False for any other cell."""
    cdef int64_t power = 0, exponent = 0, scale = 1
    cdef Py_ssize_t sign = out.size, digits
    cdef const byte *start
    cdef bint pointed = False, negative
    if at[0] == c'-':
        out.put(c'-')
        at += 1
    if not is_digit(at[0]) or (at[0] == c'0' and is_digit(at[1])):
        return False
    digits = out.size
    while is_digit(at[0]) or (at[0] == c'.' and not pointed and is_digit(at[1])):
        if at[0] == c'.':
            pointed = True
        else:
            power -= pointed
            if at[0] != c'0' or out.size > digits:
                out.put(at[0])
        at += 1
    if at[0] == c'e' or at[0] == c'E':
        negative = at[1] == c'-'
        start = at + 1 + (negative or at[1] == c'+')
        if (start == at + 1 and not pointed) or not 0 < stop - start <= 4:
            return False
        at = start
        while is_digit(at[0]):
            exponent = 10 * exponent + at[0] - c'0'
            at += 1
        power += -exponent if negative else exponent
    if at != stop:
        return False
    if out.size == digits:
        out.size = sign
        out.put(c'0')
        return True
    while out.data[out.size - 1] == c'0':
        out.size -= 1
        power += 1
    out.put(c'e')
    out.put(c'-' if power < 0 else c'+')
    power = abs(power)
    while scale * 10 <= power:
        scale *= 10
    while scale:
        out.put(c'0' + power // scale % 10)
        scale //= 10
    return True


cdef struct Keyed:
    uint64_t key  # eight bytes of the line, the first the most significant, and zeros past its end
    const byte *line


cdef void load_keys(Keyed *items, Py_ssize_t count, Py_ssize_t depth) noexcept nogil:
    cdef Py_ssize_t index, shift
    cdef const byte *at
    cdef uint64_t key
    for index in range(count):
        if index + AHEAD < count:
            __builtin_prefetch(items[index + AHEAD].line + depth)
        at, key, shift = items[index].line + depth, 0, 56
        while shift >= 0 and at[0] != LF:
            key |= <uint64_t>at[0] << shift
            at, shift = at + 1, shift - 8
        items[index].key = key


cdef inline uint64_t mix(uint64_t value) noexcept nogil:
    value *= 0x9E3779B97F4A7C15ULL
    return value ^ (value >> 32)


cdef Py_ssize_t partition(Keyed *items, Py_ssize_t count, uint64_t bound) noexcept nogil:
    """Move the keys that are at most `bound` to the front, with no branch to mispredict."""
    cdef Py_ssize_t index, front = 0
    cdef Keyed item
    for index in range(count):
        item = items[index]
        items[index] = items[front]
        items[front] = item
        front += item.key <= bound
    return front


cdef void sort(Keyed *items, Py_ssize_t count, Py_ssize_t depth) noexcept nogil:
    """Multikey quicksort. It loops on the largest of the three parts, so the stack stays shallow."""
    cdef Py_ssize_t below, upto, equal, above
    cdef uint64_t pivot
    while count > 1:
        pivot = items[mix(count + <size_t>items) % <uint64_t>count].key
        upto = partition(items, count, pivot)
        below = partition(items, upto, pivot - 1) if pivot else 0
        equal, above = upto - below, count - upto
        if equal > 1 and pivot & 255:
            load_keys(items + below, equal, depth + 8)
        else:
            equal = 0  # these lines have ended, and are the same
        if equal >= below and equal >= above:
            sort(items, below, depth)
            sort(items + upto, above, depth)
            items, count, depth = items + below, equal, depth + 8
            continue
        sort(items + below, equal, depth + 8)
        if below > above:
            sort(items + upto, above, depth)
            count = below
        else:
            sort(items, below, depth)
            items, count = items + upto, above


cdef inline uint32_t scatter(const byte *at, Py_ssize_t length) noexcept nogil:
    cdef uint64_t state = length, word
    while length >= 8:
        memcpy(&word, at, 8)
        state, at, length = mix(state ^ word), at + 8, length - 8
    word = 0
    memcpy(&word, at, length)
    return <uint32_t>mix(mix(state ^ word))


cdef void *zeroed(Py_ssize_t count, size_t size) except NULL:
    cdef void *memory = calloc(count + 1, size)
    if not memory:
        raise MemoryError
    return memory


cdef class Lines:
    cdef bytes text
    cdef const byte **starts  # and one more, for where the last line ends
    cdef Py_ssize_t count

    def __cinit__(self, bytes text not None):
        cdef const byte *at = clean(text)
        cdef const byte *end = at + len(text)
        cdef Py_ssize_t index
        self.text, self.count = text, text.count(b"\n")
        if self.count >= 1 << 31:
            raise OverflowError("too many lines")
        self.starts = <const byte **>zeroed(self.count, sizeof(void *))
        for index in range(self.count):
            self.starts[index] = at
            at = <const byte *>memchr(at, LF, end - at) + 1
        self.starts[self.count] = end

    def __dealloc__(self):
        free(self.starts)

    def __len__(self):
        return self.count

    cdef inline Py_ssize_t length(self, Py_ssize_t index) noexcept nogil:
        return self.starts[index + 1] - self.starts[index] - 1

    cdef inline const byte *line(self, Py_ssize_t index) except NULL:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.starts[index]

    def __getitem__(self, Py_ssize_t index):
        cdef const byte *start = self.line(index)
        return PyBytes_FromStringAndSize(<const char *>start, self.length(index))

    def sorted(self):
        cdef bytes result = PyBytes_FromStringAndSize(NULL, len(self.text))
        cdef char *out = PyBytes_AS_STRING(result)
        cdef Keyed *items = <Keyed *>zeroed(self.count, sizeof(Keyed))
        cdef const byte *line
        cdef Py_ssize_t index, length
        with nogil:
            for index in range(self.count):
                items[index].line = self.starts[index]
            load_keys(items, self.count, 0)
            sort(items, self.count, 0)
            for index in range(self.count):
                if index + AHEAD < self.count:
                    __builtin_prefetch(items[index + AHEAD].line)
                line = items[index].line
                length = <const byte *>memchr(line, LF, self.starts[self.count] - line) + 1 - line
                memcpy(out, line, length)
                out += length
        free(items)
        return result

    def firsts(self):
        cdef bytes result = PyBytes_FromStringAndSize(NULL, 4 * self.count)
        cdef uint32_t *firsts = <uint32_t *>PyBytes_AS_STRING(result)
        cdef uint64_t size = self.count + self.count // 2 + 1, code, slot
        cdef Py_ssize_t index, other, distinct = 0
        # A slot holds a line's hash above its number, counted from 1. Until a line is placed, `firsts` holds its hash.
        cdef uint64_t *slots = <uint64_t *>zeroed(size, 8)
        with nogil:
            for index in range(self.count):
                firsts[index] = scatter(self.starts[index], self.length(index))
            for index in range(self.count):
                if index + AHEAD < self.count:
                    __builtin_prefetch(slots + (firsts[index + AHEAD] * size >> 32))
                code = firsts[index]
                slot = code * size >> 32
                while slots[slot]:
                    other = <uint32_t>slots[slot] - 1
                    if slots[slot] >> 32 == code and self.same(index, other):
                        break
                    slot = slot + 1 if slot + 1 < size else 0
                else:
                    slots[slot], other, distinct = code << 32 | (index + 1), index, distinct + 1
                firsts[index] = other
        free(slots)
        return memoryview(result).cast("I"), distinct

    cdef inline bint same(self, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
        cdef Py_ssize_t length = self.length(one)
        return length == self.length(other) and not memcmp(self.starts[one], self.starts[other], length)

    def take(self, const uint32_t[::1] numbers):
        cdef Buffer out = Buffer()
        cdef const byte *start
        cdef Py_ssize_t index, length
        for index in range(numbers.shape[0]):
            if index + AHEAD < numbers.shape[0] and numbers[index + AHEAD] < self.count:
                __builtin_prefetch(self.starts[numbers[index + AHEAD]])
            start = self.line(numbers[index])
            length = self.length(numbers[index]) + 1
            out.reserve(length)
            out.add(start, length)
        return out.finish()


def with_column(bytes text not None, Py_ssize_t column, bytes cells not None):
    cdef const byte *at = clean(text)
    cdef const byte *end = at + len(text)
    cdef const byte *new = clean(cells)
    cdef const byte *last = new + len(cells)
    cdef const byte *stop
    cdef const byte *new_stop
    cdef Py_ssize_t index = 0
    cdef Buffer out = Buffer()
    out.reserve(len(text) + len(cells))
    while at < end:
        stop = cell_end(at)
        if index != column:
            out.add(at, stop - at)
        elif new < last:
            new_stop = cell_end(new)
            out.add(new, new_stop - new)
            new = new_stop + 1
        else:
            raise ValueError("there are more rows than cells")
        out.put(stop[0])
        index = index + 1 if stop[0] == TAB else 0
        at = stop + 1
    return out.finish()
