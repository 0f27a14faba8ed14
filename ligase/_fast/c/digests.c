#include "digests.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "text.h"

typedef struct {
    uint8_t bytes[DIGEST];
} Digest;

static inline uint64_t leading(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return __builtin_bswap64(word);
}

static inline int compare(const void *a, const void *b) {
    uint64_t first = leading(a), second = leading(b);
    return first != second ? (first < second ? -1 : 1) : memcmp(a, b, DIGEST);
}

size_t deck_deal(Deck *deck, Text digests) {
    size_t at = 0;
    for (; at + DIGEST <= digests.size; at += DIGEST) {
        uint8_t bucket = digests.at[at + deck->byte];
        if (deck->next[bucket] == deck->end[bucket]) {
            if (deck->used == deck->pages)
                break;
            deck->owners[deck->used] = bucket;
            deck->next[bucket] = deck->arena + PAGE * deck->used++;
            deck->end[bucket] = deck->next[bucket] + PAGE;
        }
        memcpy(deck->next[bucket], digests.at + at, DIGEST);
        deck->next[bucket] += DIGEST;
        __builtin_prefetch(deck->next[bucket] + 2 * DIGEST, 1); /* these are more streams than a processor follows */
    }
    return at;
}

void deck_warm(const Deck *deck, size_t from, size_t to) {
#ifdef __linux__
    enum { POPULATE_WRITE = 23 }; /* from Linux 5.14, which is newer than the headers that wheels are built with */
    madvise(deck->arena + PAGE * from, PAGE * (to - from), POPULATE_WRITE);
#endif
}

size_t deck_gather(const Deck *deck, uint8_t bucket, size_t *page, uint8_t *out, size_t room) {
    size_t total = 0;
    for (const uint8_t *owner; (owner = memchr(deck->owners + *page, bucket, deck->used - *page));) {
        const uint8_t *data = deck->arena + PAGE * (size_t)(owner - deck->owners);
        size_t size = data + PAGE == deck->end[bucket] ? (size_t)(deck->next[bucket] - data) : PAGE;
        if (size > room - total)
            break;
        if (out)
            memcpy(out + total, data, size);
        total += size;
        *page = (size_t)(owner - deck->owners) + 1;
    }
    return total;
}

/* Digests are uniform, so one counting pass on about log2(n) bits leaves each next to its place. Only repeated records
 * crowd a cell, and a crowded cell gets a sort that cannot go quadratic. */
bool sort_digests(Text digests, unsigned shared, uint8_t *out) {
    const Digest *given = (const Digest *)digests.at;
    size_t total = digests.size / DIGEST;
    unsigned bits = 1;
    while (bits < 20 && (size_t)1 << bits < total)
        bits++;
    if (shared > 8 * DIGEST - 64)
        shared = 8 * DIGEST - 64;
#define CELL(digest) (leading((digest).bytes + shared / 8) << shared % 8 >> (64 - bits))
    size_t cells = (size_t)1 << bits;
    uint32_t *starts = calloc(cells, sizeof *starts);
    if (!starts)
        return false;

    for (size_t i = 0; i < total; i++)
        starts[CELL(given[i])]++;
    uint32_t before = 0, most = 0;
    for (size_t cell = 0; cell < cells; cell++) {
        uint32_t size = starts[cell];
        most = size > most ? size : most;
        starts[cell] = before;
        before += size;
    }
    Digest *sorted = (Digest *)out;
    for (size_t i = 0; i < total; i++)
        sorted[starts[CELL(given[i])]++] = given[i];
#undef CELL

    enum { CROWDED = 32 };
    for (size_t cell = 0, from = 0; most > CROWDED && cell < cells; from = starts[cell++]) {
        size_t size = starts[cell] - from;
        if (size > CROWDED && memcmp(&sorted[from], &sorted[from + 1], (size - 1) * DIGEST))
            qsort(&sorted[from], size, DIGEST, compare);
    }
    free(starts);
    for (size_t i = 1; i < total; i++) {
        if (compare(&sorted[i - 1], &sorted[i]) <= 0)
            continue;
        Digest moving = sorted[i];
        size_t to = i;
        do
            sorted[to] = sorted[to - 1];
        while (--to && compare(&sorted[to - 1], &moving) > 0);
        sorted[to] = moving;
    }
    return true;
}

void subtract_digests(Text lists[2], uint8_t *only[2]) {
    while (lists[0].size >= DIGEST && lists[1].size >= DIGEST) {
        int order = compare(lists[0].at, lists[1].at);
        if (order)
            only[order > 0] = put(only[order > 0], (Text){lists[order > 0].at, DIGEST});
        if (order <= 0)
            skip(&lists[0], DIGEST);
        if (order >= 0)
            skip(&lists[1], DIGEST);
    }
}

bool has_digest(Text sorted, const uint8_t *digest) {
    return sorted.size && bsearch(digest, sorted.at, sorted.size / DIGEST, DIGEST, compare);
}
