/* Follows a file's records in order: which contigs they lie on, how far they reach, and whether they are sorted.
 * Each batch is surveyed alone, on any thread, and only the joining of those surveys is serial. */
#ifndef LIGASE_SURVEY_H
#define LIGASE_SURVEY_H

#include "batch.h"

typedef struct {
    const uint8_t *name;
    size_t name_size;
    int64_t end;
    uint64_t place;
    const Locus *first; /* only in a batch's survey */
} Reach;

typedef struct {
    bool bam, by_name; /* whether loci are BAM records, and whether to follow their names' order too */

    Reach *contigs; /* in order of first appearance */
    size_t count;
    uint64_t coordinate_break, natural_break, lexical_break; /* the first place out of that order, or 0 */
    bool paired;

    size_t *slots, slot_count; /* an open-addressed table of indexes into `contigs`, plus one */
    bool borrows;              /* whether it points into one batch, or has copies of the names */
    size_t current;
    uint64_t last_rank;
    int64_t last_start;
    char last_name[256];
} Survey;

/* Make this the survey of one batch, good until the batch is filled again. False if memory ran out. */
bool survey_batch(Survey *survey, const Batch *batch);
/* Take in the survey of the next batch, which `before` places came before. False if memory ran out. */
bool survey_join(Survey *survey, const Survey *next, uint64_t before);
void survey_free(Survey *survey);

#endif
