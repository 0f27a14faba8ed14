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

static bool move_to(Survey *survey, const Locus *locus) {
    Text name = {locus->contig, locus->contig_size};
    if (survey->count == survey->slot_count / 2 && !grow(survey))
        return false;
    size_t *slot = slot_for(survey, name);
    if (!*slot) {
        if (!survey->borrows) {
            uint8_t *copy = malloc(name.size + 1);
            if (!copy)
                return false;
            name.at = memcpy(copy, name.at, name.size);
        }
        survey->contigs[survey->count] = (Reach){name.at, name.size, INT64_MIN, 0, survey->borrows ? locus : NULL};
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

static inline void reach(Reach *contig, int64_t end, uint64_t place) {
    if (end > contig->end) {
        contig->end = end;
        contig->place = place;
    }
}

/* Follow a record in all but its name. */
static inline bool follow(Survey *survey, const Locus *locus, uint64_t before) {
    Text name = {locus->contig, locus->contig_size};
    if ((!survey->count || !is_named(&survey->contigs[survey->current], name)) && !move_to(survey, locus))
        return false;
    reach(&survey->contigs[survey->current], locus->end, before + locus->place);

    /* Text formats are sorted if each contig's records lie together. A BAM's contigs follow its header, and reads
     * with none (-1, so the greatest unsigned id) come last, in any order. */
    uint64_t rank = survey->current;
    int64_t start = locus->start;
    if (survey->bam) {
        rank = read_u32(locus->contig);
        start = rank == UINT32_MAX ? 0 : start;
        survey->paired |= locus->contig[14] & 1;
    }
    if (!survey->coordinate_break &&
        (rank < survey->last_rank || (rank == survey->last_rank && start < survey->last_start)))
        survey->coordinate_break = before + locus->place;
    survey->last_rank = rank;
    survey->last_start = start;
    return true;
}

bool survey_batch(Survey *survey, const Batch *batch) {
    *survey = (Survey){.bam = survey->bam, .by_name = survey->by_name, .borrows = true,
                       .contigs = survey->contigs, .slots = survey->slots, .slot_count = survey->slot_count};
    if (survey->slots)
        memset(survey->slots, 0, survey->slot_count * sizeof *survey->slots);
    const Locus *loci = (const Locus *)batch->loci.data;
    for (size_t i = 0; i < batch->loci.size / sizeof(Locus); i++) {
        if (!follow(survey, &loci[i], 0))
            return false;
        if (survey->bam && survey->by_name)
            follow_name(survey, loci[i].contig, loci[i].place);
    }
    return true;
}

static void keep_first(uint64_t *place, uint64_t other, uint64_t before) {
    if (other && (!*place || before + other < *place))
        *place = before + other;
}

/* All that the next batch could not see for itself is how its first record on each contig follows on from ours. */
bool survey_join(Survey *survey, const Survey *next, uint64_t before) {
    if (!next->count)
        return true;
    for (const Reach *contig = next->contigs; contig < next->contigs + next->count; contig++) {
        if (!follow(survey, contig->first, before))
            return false;
        reach(&survey->contigs[survey->current], contig->end, before + contig->place);
    }
    if (survey->bam && survey->by_name)
        follow_name(survey, next->contigs->first->contig, before + next->contigs->first->place);
    keep_first(&survey->coordinate_break, next->coordinate_break, before);
    keep_first(&survey->natural_break, next->natural_break, before);
    keep_first(&survey->lexical_break, next->lexical_break, before);
    survey->paired |= next->paired;
    survey->last_start = next->last_start; /* `last_rank` is already right, unless the order is broken */
    strcpy(survey->last_name, next->last_name);
    return true;
}

void survey_free(Survey *survey) {
    for (size_t i = 0; !survey->borrows && i < survey->count; i++)
        free((void *)survey->contigs[i].name);
    free(survey->contigs);
    free(survey->slots);
}
