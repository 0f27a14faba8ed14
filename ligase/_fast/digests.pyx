"""Deals, sorts, subtracts and searches lists of digests, with the GIL released."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t
from libc.string cimport memset

from ligase._fast.text cimport DIGEST, Text, text_of

import mmap


cdef extern from "c/digests.h" nogil:
    enum:
        BUCKETS
        PAGE

    ctypedef struct CDeck "Deck":
        uint8_t *arena
        uint8_t *owners
        size_t pages
        size_t used
        unsigned byte
        uint8_t *next[256]
        uint8_t *end[256]

    size_t deck_deal(CDeck *, Text)
    void deck_warm(const CDeck *, size_t, size_t)
    size_t deck_gather(const CDeck *, uint8_t, size_t *, uint8_t *, size_t)
    bint sort_digests(Text, unsigned, uint8_t *)
    void subtract_digests(Text *, uint8_t **)
    bint has_digest(Text, const uint8_t *)


cdef enum:
    STRIDE = 256  # pages: a multiple of any system's page size


cdef class Deck:
    cdef CDeck deck
    cdef uint8_t[::1] memory
    cdef size_t warmed

    def __cinit__(self, size_t size, unsigned byte):
        if byte >= DIGEST or size < PAGE:
            raise ValueError("a deck needs a page, and a byte of a digest to deal by")
        self.deck.pages = size // PAGE
        self.deck.byte = byte
        # Mapped, so that only the pages in use are resident. Huge pages would save little, and cost five times as much
        # in a virtual machine that hands its free ones back to its host.
        self.memory = mmap.mmap(-1, self.deck.pages * (PAGE + 1), flags=mmap.MAP_PRIVATE)
        self.deck.arena = &self.memory[0]
        self.deck.owners = self.deck.arena + self.deck.pages * PAGE

    def deal(self, const uint8_t[::1] digests):
        cdef size_t dealt
        with nogil:
            dealt = deck_deal(&self.deck, text_of(digests))
        return dealt

    def warm(self):
        cdef size_t start = self.warmed, end = min((self.deck.used // STRIDE + 4) * STRIDE, self.deck.pages)
        if end > start:
            self.warmed = end
            with nogil:
                deck_warm(&self.deck, start, end)

    @property
    def fullness(self):
        return self.deck.used / self.deck.pages

    def sizes(self):
        cdef size_t[BUCKETS] sizes
        cdef size_t bucket, page
        for bucket in range(<size_t>BUCKETS):
            sizes[bucket] = self.deck.next[bucket] - self.deck.end[bucket]  # less what is free of its newest page
        for page in range(self.deck.used):
            sizes[self.deck.owners[page]] += PAGE
        return sizes

    def gather(self, uint8_t bucket, size_t most):
        cdef size_t page = 0, ahead = 0, size
        cdef uint8_t *out
        while size := deck_gather(&self.deck, bucket, &ahead, NULL, max(most, <size_t>PAGE)):
            part = PyBytes_FromStringAndSize(NULL, size)
            out = <uint8_t *>PyBytes_AS_STRING(part)
            with nogil:
                deck_gather(&self.deck, bucket, &page, out, size)
            yield part

    def gather_into(self, size_t start, size_t stop, uint8_t[::1] room):
        cdef uint8_t *out = <uint8_t *>text_of(room).at
        cdef size_t bucket, page, size = 0
        with nogil:
            for bucket in range(start, min(stop, <size_t>BUCKETS)):
                page = 0
                size += deck_gather(&self.deck, bucket, &page, out + size, room.shape[0] - size)
        return size

    def clear(self):
        self.deck.used = 0
        memset(self.deck.next, 0, sizeof(self.deck.next))
        memset(self.deck.end, 0, sizeof(self.deck.end))


def sort(const uint8_t[::1] digests, uint8_t[::1] out, unsigned shared=0):
    if digests.shape[0] % DIGEST or digests.shape[0] // DIGEST >> 31 or out.shape[0] != digests.shape[0]:
        raise ValueError("can only sort whole digests, fewer than 2**31, into room of their size")
    cdef bint done
    with nogil:
        done = sort_digests(text_of(digests), shared, <uint8_t *>text_of(out).at)
    if not done:
        raise MemoryError


def subtract(const uint8_t[::1] first, const uint8_t[::1] second):
    cdef Text[2] lists
    lists[0], lists[1] = text_of(first), text_of(second)
    rooms = [PyBytes_FromStringAndSize(NULL, size) for size in (first.shape[0], second.shape[0])]
    cdef uint8_t *starts[2]
    cdef uint8_t *ends[2]
    for side in range(2):
        starts[side] = ends[side] = <uint8_t *>PyBytes_AS_STRING(rooms[side])
    with nogil:
        subtract_digests(lists, ends)
    only = starts[0][:ends[0] - starts[0]], starts[1][:ends[1] - starts[1]]
    return only, (first.shape[0] - lists[0].size, second.shape[0] - lists[1].size)


def find(const uint8_t[::1] digests, const uint8_t[::1] sorted):
    cdef Text among = text_of(sorted)
    return [i for i in range(digests.shape[0] // DIGEST) if has_digest(among, &digests[i * DIGEST])]
