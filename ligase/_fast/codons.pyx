"""Counts the codons that a BAM's reads carry along one coding stretch, with the GIL released.

A read is first laid along the stretch: `first[i]` is its first base at or after the stretch's base `i`, so that an
insertion belongs to the base before it. Gaps that lie close together are then taken as one. Where they keep the frame,
the read's bases there are handed back whole, since only an alignment of codons can say which were gained or lost.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcpy

from ligase._fast.text cimport Text, text_of

cdef enum:
    FIXED = 32  # the bytes of a record before its name: see c/bam.c
    IGNORED = 0x4 | 0x100 | 0x200 | 0x400  # unmapped, secondary, failed QC, duplicate
    ON_READ = 0b110010011  # a bit for each of the CIGAR's MIDNSHP=X, from the right
    ON_REFERENCE = 0b110001101
    GAPS = 0b000000110
    DELETE = 2
    NEAR = 4  # in codons
    N = 4

cdef enum:  # what a read has at a base of the stretch, besides 0 to 3 for ACGT, and N
    DELETED = 5
    SKIPPED = 6

cdef uint8_t[16] BASE = [N, 0, 1, N, 2, N, N, N, 3, N, N, N, N, N, N, N]


cdef struct Read:
    const uint8_t *cigar
    const uint8_t *bases
    const uint8_t *qualities
    int64_t start
    int64_t length
    int operations
    bint has_gaps


cdef inline uint32_t u32(const uint8_t *at) noexcept nogil:
    cdef uint32_t value
    memcpy(&value, at, 4)
    return value


cdef inline uint16_t u16(const uint8_t *at) noexcept nogil:
    cdef uint16_t value
    memcpy(&value, at, 2)
    return value


cdef inline uint8_t base_of(const Read *read, int64_t at, int quality) noexcept nogil:
    return BASE[read.bases[at >> 1] >> (~at & 1) * 4 & 15] if read.qualities[at] >= quality else N


@cython.final
@cython.cdivision(True)
cdef class Counter:
    cdef int32_t contig
    cdef int64_t start, size
    cdef int quality
    cdef bint spanning
    cdef uint64_t *base_counts
    cdef uint64_t *codon_counts
    cdef int64_t *first
    cdef uint8_t *laid
    cdef readonly dict gapped

    def __cinit__(self, int32_t contig, int32_t start, uint16_t codons, int quality, bint spanning=False):
        self.contig, self.start, self.size = contig, start, 3 * codons
        self.quality, self.spanning, self.gapped = quality, spanning, {}
        self.base_counts = <uint64_t *>calloc(self.size + 1, sizeof(uint64_t))
        self.codon_counts = <uint64_t *>calloc(codons + 1, 64 * sizeof(uint64_t))
        self.first = <int64_t *>calloc(self.size + 1, sizeof(int64_t))
        self.laid = <uint8_t *>calloc(self.size + 1, 1)
        if not (self.base_counts and self.codon_counts and self.first and self.laid):
            raise MemoryError

    def __dealloc__(self):
        free(self.base_counts)
        free(self.codon_counts)
        free(self.first)
        free(self.laid)

    def depth(self, int64_t codon):
        cdef uint64_t *counts = self.base_counts + 3 * self.checked(codon)
        return min(counts[0], counts[1], counts[2])

    def triplets(self, int64_t codon):
        cdef uint64_t *counts = self.codon_counts + 64 * self.checked(codon)
        return {index: counts[index] for index in range(64) if counts[index]}

    cdef int64_t checked(self, int64_t codon) except -1:
        if not 0 <= codon < self.size // 3:
            raise IndexError(codon)
        return codon

    def add(self, const uint8_t[::1] data):
        cdef Text text = text_of(data)
        cdef size_t at = 0, size
        with nogil:
            while text.size - at >= 4:
                size = u32(text.at + at)
                if size > text.size - at - 4:
                    break
                self.record(text.at + at + 4, size)
                at += 4 + size
        return at

    cdef int record(self, const uint8_t *at, size_t size) except -1 nogil:
        if size < FIXED:
            raise ValueError("a record is too short")
        cdef Read read
        read.start, read.operations, read.length = <int32_t>u32(at + 4) - self.start, u16(at + 12), u32(at + 16)
        if <int32_t>u32(at) != self.contig or u16(at + 14) & IGNORED or read.start >= self.size or not read.length:
            return 0
        if FIXED + at[8] + 4 * read.operations + (read.length + 1) // 2 + read.length > <int64_t>size:
            raise ValueError("a record's fields overrun it")
        read.cigar = at + FIXED + at[8]
        read.bases = read.cigar + 4 * read.operations
        read.qualities = read.bases + (read.length + 1) // 2

        cdef int64_t end = read.start, used = 0
        cdef uint32_t operation
        cdef int index
        read.has_gaps = False
        for index in range(read.operations):
            operation = u32(read.cigar + 4 * index)
            read.has_gaps |= GAPS >> (operation & 15) & 1
            end += <int64_t>(operation >> 4) * (ON_REFERENCE >> (operation & 15) & 1)
            used += <int64_t>(operation >> 4) * (ON_READ >> (operation & 15) & 1)
        if end <= 0 or end == read.start or (self.spanning and (read.start > 0 or end < self.size)):
            return 0
        if used != read.length:
            raise ValueError("a record's CIGAR and its bases differ in length")
        self.lay(&read)
        return self.count(&read, (max(read.start, 0) + 2) // 3, min(end, self.size) // 3)

    cdef void lay(self, const Read *read) noexcept nogil:
        cdef int64_t here = read.start, used = 0, length, at
        cdef int index, kind
        cdef uint8_t aligned, missing, base
        # Copies, since a write to `laid` could alias any field, and each would be loaded again for every base.
        cdef Read own = read[0]
        cdef int64_t *first = self.first
        cdef uint64_t *counts = self.base_counts
        cdef uint8_t *laid = self.laid
        cdef int quality = self.quality
        for index in range(read.operations):
            length, kind = u32(read.cigar + 4 * index) >> 4, read.cigar[4 * index] & 15
            aligned, missing = ON_READ >> kind & 1, DELETED if kind == DELETE else SKIPPED
            if ON_REFERENCE >> kind & 1:
                for at in range(max(here, 0), min(here + length, self.size)):
                    base = base_of(&own, used + at - here, quality) if aligned else missing
                    first[at], laid[at] = used + aligned * (at - here), base
                    counts[at] += base < N
                at = min(here + length, self.size)
                if at >= max(here, 0):  # where the read, or the stretch, may end
                    self.first[at] = used + aligned * (at - here)
                here += length
            used += aligned * length

    cdef inline bint has_gap(self, int64_t codon) noexcept nogil:
        cdef const uint8_t *laid = self.laid + 3 * codon
        if laid[0] == DELETED or laid[1] == DELETED or laid[2] == DELETED:
            return True
        return self.first[3 * codon + 3] - self.first[3 * codon] > 3

    cdef inline int64_t past_gaps(self, int64_t codon, int64_t end) noexcept nogil:
        """The codon after the run of gaps that starts at `codon`, which is itself if none does."""
        cdef int64_t after = codon, other = codon
        while other < end and (self.spanning or other == codon or codon < after > other - NEAR):
            if self.has_gap(other):
                after = end if self.spanning else other + 1
            other += 1
        return after

    cdef int count(self, const Read *read, int64_t codon, int64_t end) except -1 nogil:
        """Count the codons from `codon` up to `end`, all of which the read reaches."""
        cdef int64_t after, each
        cdef const uint8_t *laid
        while codon < end:
            after = self.past_gaps(codon, end) if read.has_gaps else codon
            if after > codon and (self.first[3 * after] - self.first[3 * codon]) % 3 == 0:
                self.hand_back(read, codon, after)
            elif not (self.spanning and after > codon):  # a frameshift there may hide a true gap
                after = end if self.spanning or not read.has_gaps else max(after, codon + 1)
                for each in range(codon, after):
                    laid = self.laid + 3 * each
                    if laid[0] | laid[1] | laid[2] < N and self.first[3 * each + 2] == self.first[3 * each] + 2:
                        self.codon_counts[64 * each + 16 * laid[0] + 4 * laid[1] + laid[2]] += 1
            codon = after
        return 0

    cdef int hand_back(self, const Read *read, int64_t codon, int64_t end) except -1 with gil:
        cdef const char *letters = b"ACGTN"
        cdef int64_t at
        if memchr(self.laid + 3 * codon, SKIPPED, 3 * (end - codon)):
            return 0
        cdef int64_t start = self.first[3 * codon], length = self.first[3 * end] - start
        cdef bytearray bases = bytearray(length)
        cdef char *written = bases
        for at in range(length):
            written[at] = letters[base_of(read, start + at, self.quality)]
        key = codon, end - codon, bases.decode()
        self.gapped[key] = self.gapped.get(key, 0) + 1
        return 0
