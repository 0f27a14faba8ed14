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

#define READER(name, Type)                                                                                             \
    static inline Type name(const uint8_t *at) {                                                                       \
        Type value;                                                                                                    \
        memcpy(&value, at, sizeof value);                                                                              \
        return value;                                                                                                  \
    }
READER(read_u16, uint16_t)
READER(read_u32, uint32_t)

size_t bam_cutter(Text input) {
    size_t at = 0;
    while (input.size - at >= 4) {
        size_t size = read_u32(input.at + at);
        if (size < FIXED || size > SIZE_LIMIT)
            return input.size;
        if (size > input.size - at - 4)
            break;
        at += 4 + size;
    }
    return at;
}

/* The size of the tag that `rest` starts with, or 0 if it is of no known type or overruns. */
static inline size_t tag_size(Text rest) {
    if (rest.size < 4)
        return 0;
    uint8_t type = rest.at[2];
    uint64_t size = 3 + VALUE_SIZE[type];
    if (type == 'Z' || type == 'H')
        size = 4 + find_either((Text){rest.at + 3, rest.size - 3}, 0, 0);
    else if (type == 'B' && rest.size >= 8 && VALUE_SIZE[rest.at[3]])
        size = 8 + (uint64_t)VALUE_SIZE[rest.at[3]] * read_u32(rest.at + 4);
    return size > 3 && size <= rest.size ? size : 0;
}

static inline uint8_t *put_tag(uint8_t *out, const Part *tag) {
    int64_t value;
    switch (tag->at[2]) {
    case 'C': /* the commonest by far, and as narrow as can be */
        memcpy(out, tag->at, 4);
        return out + 4;
    case 'c': value = (int8_t)tag->at[3]; break;
    case 'S': value = read_u16(tag->at + 3); break;
    case 's': value = (int16_t)read_u16(tag->at + 3); break;
    case 'I': value = read_u32(tag->at + 3); break;
    case 'i': value = (int32_t)read_u32(tag->at + 3); break;
    default: return put(out, (Text){tag->at, tag->size});
    }
    uint8_t type = value < 0 ? (value >= INT8_MIN ? 'c' : value >= INT16_MIN ? 's' : 'i')
                             : (value <= UINT8_MAX ? 'C' : value <= UINT16_MAX ? 'S' : 'I');
    memcpy(out, tag->at, 2);
    out[2] = type;
    memcpy(out + 3, &value, 4);
    return out + 3 + VALUE_SIZE[type];
}

static inline const char *canonicalise(Batch *batch, Text record) {
    const uint8_t *at = record.at;
    int32_t contig = (int32_t)read_u32(at), mate_contig = (int32_t)read_u32(at + 20);
    if (contig < -1 || contig >= batch->references || mate_contig < -1 || mate_contig >= batch->references)
        return "it lies on a contig that the header does not list";
    uint64_t bases = read_u32(at + 16);
    uint64_t qualities_at = FIXED + at[8] + 4 * (uint64_t)read_u16(at + 12) + (bases + 1) / 2;
    if (qualities_at + bases > record.size)
        return "its name, CIGAR and sequence overrun its size";
    Text body = {at, qualities_at + bases}, rest = {at + body.size, record.size - body.size};

    batch->scratch.size = 0;
    while (rest.size) {
        size_t size = tag_size(rest);
        if (!size)
            return "a tag is cut short, or of no known type";
        add_part(batch, (Part){(uint64_t)rest.at[0] << 8 | rest.at[1], rest.at, 2, (uint32_t)size});
        skip(&rest, size);
    }
    Part *tags = (Part *)batch->scratch.data;
    size_t count = batch->scratch.size / sizeof(Part);
    sort_parts(tags, count);

    uint8_t *message = message_open(batch, record.size), *out = put(message, body);
    message[10] = message[11] = 0;
    if (bases % 2)
        message[qualities_at - 1] &= 0xF0;
    for (size_t i = 0; i < count; i++)
        out = put_tag(out, &tags[i]);
    message_close(batch, out);
    if (batch->surveying) {
        int64_t start = (int64_t)(int32_t)read_u32(at + 4) + 1;
        locate(batch, (Text){at, 4}, start, start);
    }
    return NULL;
}

const char *bam_kernel(Batch *batch, Text input) {
    while (input.size) {
        batch->places++;
        size_t size = input.size < 4 ? FIXED : read_u32(input.at);
        if (size < FIXED)
            return "its size is less than any record's";
        if (size > SIZE_LIMIT)
            return "its size is over the limit of 512 MiB";
        if (4 + size > input.size)
            return "the file ends inside it";
        const char *fault = canonicalise(batch, (Text){input.at + 4, size});
        if (fault)
            return fault;
        skip(&input, 4 + size);
    }
    return NULL;
}
