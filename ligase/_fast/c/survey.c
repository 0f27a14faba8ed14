#include "survey.h"

#include <stdlib.h>

#include "text.h"

static inline bool is_named(const Reach *contig, Text name) {
    return contig->name_size == name.size && !memcmp(contig->name, name.at, name.size);
}

static size_t *slot_for(Survey *survey, Text name) {
    uint64_t hash = 0xCBF29CE484222325; /* FNV-1a */
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ name.at[i]) * 0x100000001B3;
    for (size_t at = hash ^ hash >> 32;; at++) {
        size_t *slot = &survey->slots[at & (survey->slot_count - 1)];
        if (!*slot || is_named(&survey->contigs[*slot - 1], name))
            return slot;
    }
}

static bool grow(Survey *survey) {
    size_t slot_count = survey->slot_count ? 2 * survey->slot_count : 64;
    Reach *contigs = realloc(survey->contigs, slot_count / 2 * sizeof *contigs);
    if (contigs)
        survey->contigs = contigs;
    size_t *slots = contigs ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(survey->slots);
    survey->slots = slots;
    survey->slot_count = slot_count;
    for (size_t i = 0; i < survey->count; i++)
        *slot_for(survey, (Text){contigs[i].name, contigs[i].name_size}) = i + 1;
    return true;
}

static bool move_to(Survey *survey, Text name) {
    if (survey->count == survey->slot_count / 2 && !grow(survey))
        return false;
    size_t *slot = slot_for(survey, name);
    if (!*slot) {
        uint8_t *copy = malloc(name.size + 1);
        if (!copy)
            return false;
        put(copy, name);
        survey->contigs[survey->count] = (Reach){copy, name.size, INT64_MIN, 0};
        *slot = ++survey->count;
    }
    survey->current = *slot - 1;
    return true;
}

/* The order of `samtools sort -n`: runs of digits compare as numbers. */
static int compare_naturally(const char *a, const char *b) {
    while (*a && *b) {
        if (!is_digit(*a) || !is_digit(*b)) {
            if (*a != *b)
                break;
            a++, b++;
            continue;
        }
        size_t a_zeros = strspn(a, "0"), b_zeros = strspn(b, "0");
        a += a_zeros, b += b_zeros;
        size_t a_digits = 0, b_digits = 0;
        while (is_digit(a[a_digits]))
            a_digits++;
        while (is_digit(b[b_digits]))
            b_digits++;
        int order = a_digits == b_digits ? memcmp(a, b, a_digits) : a_digits < b_digits ? -1 : 1;
        if (order || a_zeros != b_zeros) /* releases of samtools disagree on `01` against `1`, so either will do */
            return order;
        a += a_digits, b += b_digits;
    }
    return (uint8_t)*a - (uint8_t)*b;
}

static void follow_name(Survey *survey, const uint8_t *record, uint64_t place) {
    char name[sizeof survey->last_name];
    *put((uint8_t *)name, (Text){record + 32, record[8]}) = 0;
    if (!survey->natural_break && compare_naturally(survey->last_name, name) > 0)
        survey->natural_break = place;
    if (!survey->lexical_break && strcmp(survey->last_name, name) > 0)
        survey->lexical_break = place;
    strcpy(survey->last_name, name);
}

bool survey_add(Survey *survey, const Batch *batch, uint64_t before) {
    const Locus *loci = (const Locus *)batch->loci.data;
    for (size_t i = 0; i < batch->loci.size / sizeof(Locus); i++) {
        const Locus *locus = &loci[i];
        Text name = {locus->contig, locus->contig_size};
        uint64_t place = before + locus->place;
        if ((!survey->count || !is_named(&survey->contigs[survey->current], name)) && !move_to(survey, name))
            return false;
        Reach *contig = &survey->contigs[survey->current];
        if (locus->end > contig->end) {
            contig->end = locus->end;
            contig->place = place;
        }

        /* Text formats are sorted if each contig's records lie together. A BAM's contigs follow its header, and reads
         * with none (-1, so the greatest unsigned id) come last, in any order. */
        uint64_t rank = survey->current;
        int64_t start = locus->start;
        if (survey->bam) {
            uint32_t id;
            memcpy(&id, locus->contig, sizeof id);
            rank = id;
            start = id == UINT32_MAX ? 0 : start;
            survey->paired |= locus->contig[14] & 1;
            if (survey->by_name)
                follow_name(survey, locus->contig, place);
        }
        if (!survey->coordinate_break &&
            (rank < survey->last_rank || (rank == survey->last_rank && start < survey->last_start)))
            survey->coordinate_break = place;
        survey->last_rank = rank;
        survey->last_start = start;
    }
    return true;
}

void survey_free(Survey *survey) {
    for (size_t i = 0; i < survey->count; i++)
        free(survey->contigs[i].name);
    free(survey->contigs);
    free(survey->slots);
}
