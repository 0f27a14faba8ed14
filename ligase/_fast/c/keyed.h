/* A stable sort of a record's keyed parts: a BAM record's tags, a VCF record's INFO entries and filters. */
#ifndef LIGASE_KEYED_H
#define LIGASE_KEYED_H

#include <stdlib.h>

#include "batch.h"

typedef struct {
    uint64_t prefix; /* the key's first eight bytes, big-endian, which settle nearly every comparison */
    const uint8_t *at;
    uint32_t key_size, size;
} Part;

static inline int compare_parts(const void *first, const void *second) {
    const Part *a = first, *b = second;
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix ? -1 : 1;
    int order = memcmp(a->at, b->at, a->key_size < b->key_size ? a->key_size : b->key_size);
    if (order || a->key_size != b->key_size)
        return order ? order : a->key_size < b->key_size ? -1 : 1;
    /* A repeated key keeps its order, since readers take the first or the last. */
    return a->at < b->at ? -1 : 1;
}

static inline void sort_parts(Part *parts, size_t count) {
    if (count > 48) {
        qsort(parts, count, sizeof *parts, compare_parts);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        Part part = parts[i];
        size_t to = i;
        for (; to && compare_parts(&part, &parts[to - 1]) < 0; to--)
            parts[to] = parts[to - 1];
        parts[to] = part;
    }
}

static inline void add_part(Batch *batch, Part part) {
    *(Part *)reserve(batch, &batch->scratch, sizeof part) = part;
    batch->scratch.size += sizeof part;
}

#endif
