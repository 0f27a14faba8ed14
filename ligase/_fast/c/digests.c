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

static void counts_to_starts(uint32_t *counts, size_t cells) {
    for (uint32_t before = 0, *cell = counts; cell < counts + cells; cell++) {
        uint32_t count = *cell;
        *cell = before;
        before += count;
    }
}

static void sort_tied(Digest *tied, size_t count) {
    if (memcmp(tied, tied + 1, (count - 1) * DIGEST)) /* most long ties are of one repeated record */
        qsort(tied, count, DIGEST, compare);
}

/* Digests are uniform, so few of n agree in log2(n) + 7 bits. Their indexes get a radix sort on those bits, in two
 * passes with no branch to mispredict, and each digest is moved once. */
bool sort_digests(Text digests, unsigned byte, uint8_t *out) {
    const Digest *given = (const Digest *)digests.at;
    size_t total = digests.size / DIGEST;
    unsigned bits = 4; /* in each pass */
    while (bits < 16 && (size_t)1 << 2 * bits < total << 7)
        bits++;
    if (byte > DIGEST - sizeof(uint64_t))
        byte = DIGEST - sizeof(uint64_t);
#define KEY(digest) ((uint32_t)(leading((digest).bytes + byte) >> (64 - 2 * bits)))
    size_t cells = (size_t)1 << bits;
    uint32_t *low = malloc((2 * cells + total) * sizeof *low);
    if (!low)
        return false;
    uint32_t *high = low + cells, *order = high + cells;

    memset(low, 0, 2 * cells * sizeof *low);
    for (size_t i = 0; i < total; i++) {
        uint32_t key = KEY(given[i]);
        low[key & (cells - 1)]++;
        high[key >> bits]++;
    }
    counts_to_starts(low, cells);
    counts_to_starts(high, cells);
    struct __attribute__((packed, may_alias)) Entry {
        uint32_t high, index;
    } *by_low = (struct Entry *)out; /* which is free until the last loop */
    for (size_t i = 0; i < total; i++) {
        uint32_t key = KEY(given[i]);
        by_low[low[key & (cells - 1)]++] = (struct Entry){key >> bits, (uint32_t)i};
    }
    for (size_t i = 0; i < total; i++)
        order[high[by_low[i].high]++] = by_low[i].index;

    Digest *sorted = (Digest *)out;
    for (size_t from = 0, to; from < total; from = to) {
        uint32_t key = KEY(given[order[from]]);
        sorted[from] = given[order[from]];
        for (to = from + 1; to < total && KEY(given[order[to]]) == key; to++)
            sorted[to] = given[order[to]];
        if (to - from > 1)
            sort_tied(sorted + from, to - from);
    }
#undef KEY
    free(low);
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
