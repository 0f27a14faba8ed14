/* What a SAM's or a BCF's header tells the decoder of its records. Batches share one, and only read it. */
#ifndef LIGASE_HEADER_H
#define LIGASE_HEADER_H

#include "batch.h"

/* Names by number. A number that is not in use has an empty name. */
typedef struct {
    Text *at;
    size_t count;
} Names;

struct Header {
    Names contigs;
    Names keys;         /* a BCF's FILTER, INFO and FORMAT keys */
    size_t samples;     /* a BCF's */
    bool leading_phase; /* whether a genotype's first allele has a phase of its own, as it does from VCF 4.4 */
    int32_t *slots;     /* a hash table of the contigs' numbers, at most half full, with -1 where it is empty */
    size_t slot_mask;
};

/* The slot that holds this contig's number, or that would. */
static inline int32_t *contig_slot(const Header *header, Text name) {
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ name.at[i]) * 0x100000001B3;
    for (size_t slot = hash ^ hash >> 32;; slot++) {
        int32_t *number = &header->slots[slot & header->slot_mask];
        if (*number < 0)
            return number;
        Text known = header->contigs.at[*number];
        if (known.size == name.size && !memcmp(known.at, name.at, name.size))
            return number;
    }
}

#endif
