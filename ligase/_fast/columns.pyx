"""The loops over every line of a BED or a GFF, for renaming and splitting."""

cimport cython
from libc.stdint cimport int64_t

from ligase._fast.cells cimport is_paired, position


@cython.boundscheck(False)
@cython.wraparound(False)
cdef bint is_doubtful(str line) except -1:
    cdef Py_ssize_t at = 0, size = len(line)
    if not size or not " " < line[0] <= "~" or line[0] == "#":
        return True
    if line[0] in "tb" and line.startswith(("track", "browser")):
        return True
    while at < size and line[at] not in " \t\r\v\f":
        at += 1
    while at < size and line[at] in " \t\r\v\f":
        at += 1
    while at + 2 < size and line[at] not in " \t\r\v\f":  # a heading's second word has `start` in it
        if line[at] in "sS" and line[at + 1] in "tT" and line[at + 2] in "aA":
            return True
        at += 1
    return False


def doubtful(list lines):
    return [index for index in range(len(lines)) if is_doubtful(lines[index])]


cdef str first_word(str line):
    cdef Py_ssize_t size = 0
    cdef Py_UCS4 letter
    for letter in line:
        if letter.isspace():
            break
        size += 1
    return line[:size]


def renamed(list records, dict names, frozenset dropped, frozenset known, lost):
    cdef list kept = [], cells
    cdef str line, name, new
    for line in records:
        name = first_word(line)
        if (new := names.get(name)) is not None:
            line = new + line[len(name):]
        cells = line.split("\t", 6)
        if is_paired(cells, known):
            name = cells[3] if cells[3] in dropped else name
            cells[3] = names.get(cells[3], cells[3])
            line = "\t".join(cells)
        if name in dropped:
            lost[name] += 1
        else:
            kept.append(line)
    return kept


def spans(list records, bint bed, int64_t[:, ::1] found):
    cdef dict contigs = {}
    cdef Py_ssize_t index
    cdef list cells
    cdef str line
    for index, line in enumerate(records):
        if line.startswith(">"):
            return index
        cells = line.split(None, 3) if bed else line.split("\t", 5)
        found[index, 1] = position(cells[1]) if bed else position(cells[3]) - 1
        found[index, 2] = position(cells[2 if bed else 4])
        found[index, 0] = contigs.setdefault(cells[0], len(contigs))
    return len(records)


def runs(const int64_t[:, ::1] spans, const int64_t[::1] order, int64_t[::1] run_of, int64_t[::1] sizes):
    cdef int64_t contig = -1, start = 0, end = 0, index
    cdef Py_ssize_t place, count = 0
    for place in range(order.shape[0]):
        index = order[place]
        if spans[index, 0] != contig or spans[index, 1] >= end:
            contig, start, end = spans[index, 0], spans[index, 1], spans[index, 2]
            count += 1
        end = max(end, spans[index, 2])
        run_of[index], sizes[count - 1] = count - 1, end - start
    return count


def cuts(const int64_t[::1] sizes, double total, Py_ssize_t parts):
    cdef list firsts = [0]
    cdef int64_t covered = sizes[0]
    cdef Py_ssize_t index, left
    for index in range(1, sizes.shape[0]):
        left = parts - len(firsts)
        if left and (covered + sizes[index] / 2.0 > total * len(firsts) / parts or sizes.shape[0] - index <= left):
            firsts.append(index)
        covered += sizes[index]
    return firsts
