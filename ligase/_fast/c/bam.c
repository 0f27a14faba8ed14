/* BAM records. After its four-byte size, a record is:
 *
 *   0      4    8          9     10   12       14    16     20      24    28    32
 *   refID  pos  name size  MAPQ  bin  n_cigar  flag  l_seq  mateID  mpos  tlen  name, CIGAR, SEQ, QUAL, tags
 *
 * Its message is the same bytes, with the index bin and SEQ's spare half byte zeroed, the tags sorted by name, and each
 * integer tag in the narrowest type that holds it.
 */
#include "tags.h"

enum { FIXED = 32 };

size_t bam_cutter(Text input) {
    size_t at = 0;
    while (input.size - at >= 4) {
        size_t size = read_u32(input.at + at);
        if (size < FIXED || size > SIZE_LIMIT)
            return input.size;
        if (size > input.size - at - 4)
            break;
        __builtin_prefetch(input.at + at + 8 * (4 + size)); /* where a record probably starts, if they are alike */
        at += 4 + size;
    }
    return at;
}

/* Rewrite the tags in their canonical form. Returns their new size, or SIZE_MAX. */
static inline size_t sort_tags(Batch *batch, uint8_t *tags, size_t size, Shapes *shapes) {
    uint8_t *sorted = message_open(batch, 2 * (size + SHORT)), *out;
    Text given = {tags, size};
    if (!can_read(batch, tags, size + SHORT))
        given.at = memcpy(memset(sorted + size + SHORT, 0, size + SHORT), tags, size);
    if (!(out = put_tags(batch, sorted, given, shapes)))
        return SIZE_MAX;
    memcpy(tags, sorted, (size_t)(out - sorted));
    return (size_t)(out - sorted);
}

static inline const char *canonicalise(Batch *batch, uint8_t *record, size_t size, Shapes *shapes) {
    int32_t contig = (int32_t)read_u32(record), mate_contig = (int32_t)read_u32(record + 20);
    if (contig < -1 || contig >= batch->references || mate_contig < -1 || mate_contig >= batch->references)
        return "it lies on a contig that the header does not list";
    uint64_t bases = read_u32(record + 16);
    uint64_t qualities_at = FIXED + record[8] + 4 * (uint64_t)read_u16(record + 12) + (bases + 1) / 2;
    uint64_t tags_at = qualities_at + bases;
    if (tags_at > size)
        return "its name, CIGAR and sequence overrun its size";
    size_t tags_size = sort_tags(batch, record + tags_at, size - tags_at, shapes);
    if (tags_size == SIZE_MAX)
        return "a tag is cut short, or of no known type";
    record[10] = record[11] = 0;
    if (bases % 2)
        record[qualities_at - 1] &= 0xF0;
    message_in_place(batch, (Text){record, tags_at + tags_size});
    if (batch->surveying) {
        int64_t start = (int64_t)(int32_t)read_u32(record + 4) + 1;
        locate(batch, (Text){record, 4}, start, start);
    }
    return NULL;
}

const char *bam_kernel(Batch *batch, Text input) {
    Shapes shapes;
    shapes_start(&shapes);
    while (input.size) {
        batch->places++;
        size_t size = input.size < 4 ? FIXED : read_u32(input.at);
        if (size < FIXED)
            return "its size is less than any record's";
        if (size > SIZE_LIMIT)
            return "its size " OVER_LIMIT;
        if (4 + size > input.size)
            return "the file ends inside it";
        prefetch_ahead(input.at);
        const char *fault = canonicalise(batch, (uint8_t *)input.at + 4, size, &shapes);
        if (fault)
            return fault;
        skip(&input, 4 + size);
    }
    return NULL;
}
