/* BAM records. After its four-byte size, a record is:
 *
 *   0      4    8          9     10   12       14    16     20      24    28    32
 *   refID  pos  name size  MAPQ  bin  n_cigar  flag  l_seq  mateID  mpos  tlen  name, CIGAR, SEQ, QUAL, tags
 *
 * Its message is the same bytes, with the index bin and SEQ's spare half byte zeroed, the tags sorted by name, and each
 * integer tag in the narrowest type that holds it.
 */
#include "keyed.h"
#include "text.h"

enum { FIXED = 32 };

static const uint8_t VALUE_SIZE[256] = {
    ['A'] = 1, ['c'] = 1, ['C'] = 1, ['s'] = 2, ['S'] = 2, ['i'] = 4, ['I'] = 4, ['f'] = 4, ['d'] = 8,
};

static const bool MAY_NARROW[256] = {['c'] = true, ['s'] = true, ['S'] = true, ['i'] = true, ['I'] = true};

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

/* The size of the tag at `at`, which may be more than is left, or 0 if it is of no known type. */
static inline uint64_t tag_size(const uint8_t *at, const uint8_t *end) {
    uint8_t type = at[2];
    if (VALUE_SIZE[type])
        return 3 + VALUE_SIZE[type];
    if (type == 'Z' || type == 'H') {
        const uint8_t *value = at + 3;
        unsigned found;
        while ((found = first_set(*(const Bytes *)value == 0)) == sizeof(Bytes) && value + sizeof(Bytes) < end)
            value += sizeof(Bytes);
        return (uint64_t)(value - at) + found + 1;
    }
    return type == 'B' && VALUE_SIZE[at[3]] ? 8 + (uint64_t)VALUE_SIZE[at[3]] * read_u32(at + 4) : 0;
}

static uint8_t *put_narrowed(uint8_t *out, const uint8_t *tag) {
    int64_t value;
    switch (tag[2]) {
    case 'c': value = (int8_t)tag[3]; break;
    case 'S': value = read_u16(tag + 3); break;
    case 's': value = (int16_t)read_u16(tag + 3); break;
    case 'I': value = read_u32(tag + 3); break;
    default: value = (int32_t)read_u32(tag + 3);
    }
    uint8_t type = value < 0 ? (value >= INT8_MIN ? 'c' : value >= INT16_MIN ? 's' : 'i')
                             : (value <= UINT8_MAX ? 'C' : value <= UINT16_MAX ? 'S' : 'I');
    memcpy(out, tag, 2);
    out[2] = type;
    memcpy(out + 3, &value, 4);
    return out + 3 + VALUE_SIZE[type];
}

static inline uint8_t *put_tag(uint8_t *out, Text tag) {
    if (MAY_NARROW[tag.at[2]])
        return put_narrowed(out, tag.at);
    return tag.size <= SHORT ? (uint8_t *)memcpy(out, tag.at, SHORT) + tag.size : put(out, tag);
}

/* How the last record's tags were laid out. Most records have the tags of the one before, and then there is no order
 * to find, and no waiting for one tag's type to know where the next one starts. */
enum { FEW = 32 };
typedef struct {
    size_t count;
    uint32_t heads[FEW]; /* each tag's name and type */
    uint8_t sizes[FEW];  /* 0 where the type does not settle it */
    uint8_t order[FEW];
} Shape;

static inline uint32_t tag_head(const uint8_t *tag) { return read_u32(tag) & 0xFFFFFF; }

/* Write the tags in canonical form and return where they end, or NULL if they are not of this shape. */
static inline uint8_t *put_tags_shaped(uint8_t *out, Text tags, const Shape *shape) {
    const uint8_t *starts[FEW + 1], *at = tags.at, *end = at + tags.size;
    size_t count = shape->count;
    for (size_t i = 0; i < count; i++) {
        if (tag_head(at) != shape->heads[i])
            return NULL;
        uint64_t one = shape->sizes[i] ? shape->sizes[i] : tag_size(at, end);
        if (!one || one > (uint64_t)(end - at))
            return NULL;
        starts[i] = at;
        at += one;
    }
    if (at != end)
        return NULL;
    starts[count] = end;
    for (size_t i = 0; i < count; i++) {
        const uint8_t **start = &starts[shape->order[i]];
        out = put_tag(out, (Text){start[0], (size_t)(start[1] - start[0])});
    }
    return out;
}

/* The same for any tags, whose shape it notes. NULL if they will not parse. */
static uint8_t *put_tags(Batch *batch, uint8_t *out, Text tags, Shape *shape) {
    Parts parts = parts_open(batch);
    for (const uint8_t *at = tags.at, *end = at + tags.size; at < end;) {
        uint64_t one = tag_size(at, end);
        if (!one || one > (uint64_t)(end - at))
            return NULL;
        parts_add(batch, &parts, (Part){__builtin_bswap16(read_u16(at)), at, 2, (uint32_t)one});
        at += one;
    }
    const uint32_t *order = parts_order(batch, parts, &batch->orders[0]);
    for (size_t i = 0; i < parts.count; i++)
        out = put_tag(out, (Text){parts.at[order[i]].at, parts.at[order[i]].size});
    shape->count = parts.count <= FEW ? parts.count : 0;
    for (size_t i = 0; i < shape->count; i++) {
        Part tag = parts.at[i];
        shape->heads[i] = tag_head(tag.at);
        shape->sizes[i] = VALUE_SIZE[tag.at[2]] ? (uint8_t)tag.size : 0;
        shape->order[i] = (uint8_t)order[i];
    }
    return out;
}

/* Rewrite the tags in their canonical form, which is never longer. Returns their new size, or SIZE_MAX. */
static inline size_t sort_tags(Batch *batch, uint8_t *tags, size_t size, Shape *last) {
    /* Tags are read and copied a vector at a time, which takes SHORT bytes of slack after each list of them. */
    uint8_t *sorted = message_open(batch, 2 * (size + SHORT)), *out;
    Text given = {tags, size};
    if (!can_read(batch, tags, size + SHORT))
        given.at = memcpy(memset(sorted + size + SHORT, 0, size + SHORT), tags, size);
    if (!(out = put_tags_shaped(sorted, given, last)) && !(out = put_tags(batch, sorted, given, last)))
        return SIZE_MAX;
    memcpy(tags, sorted, (size_t)(out - sorted));
    return (size_t)(out - sorted);
}

static inline const char *canonicalise(Batch *batch, uint8_t *record, size_t size, Shape *last) {
    int32_t contig = (int32_t)read_u32(record), mate_contig = (int32_t)read_u32(record + 20);
    if (contig < -1 || contig >= batch->references || mate_contig < -1 || mate_contig >= batch->references)
        return "it lies on a contig that the header does not list";
    uint64_t bases = read_u32(record + 16);
    uint64_t qualities_at = FIXED + record[8] + 4 * (uint64_t)read_u16(record + 12) + (bases + 1) / 2;
    uint64_t tags_at = qualities_at + bases;
    if (tags_at > size)
        return "its name, CIGAR and sequence overrun its size";
    size_t tags_size = sort_tags(batch, record + tags_at, size - tags_at, last);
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
    Shape last = {0};
    while (input.size) {
        batch->places++;
        size_t size = input.size < 4 ? FIXED : read_u32(input.at);
        if (size < FIXED)
            return "its size is less than any record's";
        if (size > SIZE_LIMIT)
            return "its size " OVER_LIMIT;
        if (4 + size > input.size)
            return "the file ends inside it";
        for (size_t ahead = 0; ahead < 6; ahead++)
            __builtin_prefetch(input.at + 2048 + 64 * ahead, 1);
        const char *fault = canonicalise(batch, (uint8_t *)input.at + 4, size, &last);
        if (fault)
            return fault;
        skip(&input, 4 + size);
    }
    return NULL;
}
