/* Sorting, merging and searching lists of digests. A list is 32-byte digests end to end. */
#ifndef LIGASE_DIGESTS_H
#define LIGASE_DIGESTS_H

#include "batch.h"

enum { BUCKETS = 256, PAGE = 128 * DIGEST };

/* Digests dealt by one of their bytes into buckets, which take pages from one arena as they need them. */
typedef struct {
    uint8_t *arena;
    uint8_t *owners; /* the bucket that has each page */
    size_t pages, used;
    unsigned byte;
    uint8_t *next[BUCKETS], *end[BUCKETS]; /* the free part of each bucket's newest page */
} Deck;

/* Deal until the arena is full. Returns the bytes dealt. */
size_t deck_deal(Deck *deck, Text digests);

/* Have the system back these pages with memory now, if it can. It changes no byte, so another thread may be dealing. */
void deck_warm(const Deck *deck, size_t from, size_t to);

/* Copy out up to `room` bytes of a bucket, or with no `out` only measure them, from `*page` on, which advances. */
size_t deck_gather(const Deck *deck, uint8_t bucket, size_t *page, uint8_t *out, size_t room);

/* Sort digests that all agree in their first `shared` bits into `out`. False if memory ran out. */
bool sort_digests(Text digests, unsigned shared, uint8_t *out);

/* Walk two sorted lists until either ends, moving each digest that the other lacks to `only[side]`, which advances. */
void subtract_digests(Text lists[2], uint8_t *only[2]);

bool has_digest(Text sorted, const uint8_t *digest);

#endif
