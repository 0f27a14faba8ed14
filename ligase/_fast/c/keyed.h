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

/* The parts of one record, in the batch's scratch space. Held by value, so that it stays in registers. */
typedef struct {
    Part *at;
    size_t count, capacity;
} Parts;

static inline Parts parts_open(Batch *batch) {
    return (Parts){(Part *)batch->scratch.data, 0, batch->scratch.capacity / sizeof(Part)};
}

static inline void parts_add(Batch *batch, Parts *parts, Part part) {
    if (parts->count == parts->capacity) {
        batch_grow(batch, &batch->scratch, batch->scratch.capacity + sizeof part);
        parts->at = parts_open(batch).at;
        parts->capacity = parts_open(batch).capacity;
    }
    parts->at[parts->count++] = part;
}

/* The parts' indexes, in sorted order. A tool writes one record's keys as it did the last's, so the sort starts from
 * the last order, and seldom has anything to move. */
static inline const uint32_t *parts_order(Batch *batch, Parts all, Buffer *last) {
    Part *parts = all.at;
    size_t count = all.count;
    bool many = count > 64;
    if (many)
        qsort(parts, count, sizeof *parts, compare_parts);
    if (many || last->size != count * sizeof(uint32_t)) {
        last->size = 0;
        for (uint32_t i = 0; i < count; i++)
            append(batch, last, &i, sizeof i);
    }
    uint32_t *order = (uint32_t *)last->data;
    for (size_t i = 1; i < count; i++) {
        uint32_t moving = order[i];
        if (parts[order[i - 1]].prefix < parts[moving].prefix)
            continue;
        size_t to = i;
        for (; to && compare_parts(&parts[moving], &parts[order[to - 1]]) < 0; to--)
            order[to] = order[to - 1];
        order[to] = moving;
    }
    return order;
}

#endif
