/* Encodes plain SAM lines as the BAM records that htslib would, for the BAM kernel to read.
 *
 * A line is plain if htslib takes it without a remark, and its record keeps all that it says. This is no second opinion
 * on SAM: at any other line it gives up, and the whole file goes to htslib. Two things are left for the BAM kernel to
 * put in their canonical form: the bin is zero, and an integer tag takes four bytes.
 */
#include <stdlib.h>

#include "header.h"
#include "text.h"

enum { UNMAPPED = 4, LONGEST_NAME = 254, MOST_OPERATIONS = 0xFFFF, LONGEST_OPERATION = (1 << 28) - 1 };
enum { SKIP = 3, SOFT_CLIP = 4 };

/* A record's first 36 bytes. */
typedef struct {
    uint32_t size;
    int32_t contig, start;
    uint8_t name_size, mapq;
    uint16_t bin, operations, flag;
    uint32_t bases;
    int32_t mate_contig, mate_start, insert;
} Fixed;

enum { KNOWN = 0x10, ON_READ = 0x20, ON_REFERENCE = 0x40, ON_BOTH = ON_READ | ON_REFERENCE };
#define K(code) (KNOWN | (code))
static const uint8_t BASE[256] = {
    ['='] = K(0),  ['A'] = K(1),  ['C'] = K(2),  ['M'] = K(3),  ['G'] = K(4),  ['R'] = K(5),
    ['S'] = K(6),  ['V'] = K(7),  ['T'] = K(8),  ['W'] = K(9),  ['Y'] = K(10), ['H'] = K(11),
    ['K'] = K(12), ['D'] = K(13), ['B'] = K(14), ['N'] = K(15),
};
static const uint8_t OPERATION[256] = {
    ['M'] = K(0 | ON_BOTH),      ['I'] = K(1 | ON_READ), ['D'] = K(2 | ON_REFERENCE),
    ['N'] = K(3 | ON_REFERENCE), ['S'] = K(4 | ON_READ), ['H'] = K(5),
    ['P'] = K(6),                ['='] = K(7 | ON_BOTH), ['X'] = K(8 | ON_BOTH),
};

/* The types of an array's items. */
static const struct {
    uint8_t size;
    int64_t least, most;
} ITEM[128] = {
    ['c'] = {1, INT8_MIN, INT8_MAX},   ['C'] = {1, 0, UINT8_MAX},  ['s'] = {2, INT16_MIN, INT16_MAX},
    ['S'] = {2, 0, UINT16_MAX},        ['I'] = {4, 0, UINT32_MAX}, ['i'] = {4, INT32_MIN, INT32_MAX},
    ['f'] = {4, 0, 0},
};

static inline bool is_just(Text text, uint8_t byte) { return text.size == 1 && *text.at == byte; }
static inline bool is_visible(uint8_t byte) { return byte >= '!' && byte <= '~'; }

static inline uint8_t *put_u32(uint8_t *out, uint32_t value) { return (uint8_t *)memcpy(out, &value, 4) + 4; }

static inline bool parse_integer(Text text, int64_t least, int64_t most, int64_t *value) {
    bool negative = least < 0 && starts_with(text, "-");
    skip(&text, negative || starts_with(text, "+"));
    if (!parse_position(text, value))
        return false;
    *value = negative ? -*value : *value;
    return *value >= least && *value <= most;
}

/* Each of the put_ functions returns where its output ends, or NULL if the text is not plain. */
static uint8_t *put_float(uint8_t *out, Text text) {
    char digits[64], *end;
    if (!text.size || text.size >= sizeof digits || !is_visible(*text.at))
        return NULL;
    *put((uint8_t *)digits, text) = 0;
    float value = (float)strtod(digits, &end);
    return *end ? NULL : (uint8_t *)memcpy(out, &value, 4) + 4;
}

static uint8_t *put_array(uint8_t *out, Text items) {
    Text named = take_field(&items, ',');
    uint8_t type = named.size == 1 && is_visible(*named.at) ? *named.at : 0, *start = out + 5;
    if (!ITEM[type].size)
        return NULL;
    *out = type;
    for (out = start; items.at; out += ITEM[type].size) {
        Text item = take_field(&items, ',');
        int64_t value;
        if (type == 'f' ? !put_float(out, item) : !parse_integer(item, ITEM[type].least, ITEM[type].most, &value))
            return NULL;
        if (type != 'f')
            put_u32(out, (uint32_t)value); /* the next item overwrites what is too much */
    }
    put_u32(start - 4, (uint32_t)((size_t)(out - start) / ITEM[type].size));
    return out;
}

static inline uint8_t *put_tag(const Batch *batch, uint8_t *out, Text tag) {
    if (tag.size < 5 || !is_visible(tag.at[0]) || !is_visible(tag.at[1]) || tag.at[2] != ':' || tag.at[4] != ':')
        return NULL;
    Text value = {tag.at + 5, tag.size - 5};
    int64_t integer;
    memcpy(out, tag.at, 2);
    switch (out[2] = tag.at[3]) {
    case 'i':
        if (!parse_integer(value, INT32_MIN, UINT32_MAX, &integer))
            return NULL;
        out[2] = integer < 0 ? 'i' : 'I';
        return put_u32(out + 3, (uint32_t)integer);
    case 'H':
        if (value.size % 2)
            return NULL;
        /* fall through */
    case 'Z':
        out = put_short(batch, out + 3, value);
        *out = 0;
        return out + 1;
    case 'A': return value.size == 1 && is_visible(*value.at) ? put(out + 3, value) : NULL;
    case 'f': return put_float(out + 3, value);
    case 'B': return starts_with(tag, "CG") ? NULL : put_array(out + 3, value); /* htslib may take it for the CIGAR */
    default: return NULL;
    }
}

typedef struct {
    uint64_t read, reference;
} Lengths;

static inline uint8_t *put_cigar(uint8_t *out, Text cigar, Lengths *lengths) {
    uint64_t length = 0;
    bool counted = false;
    for (size_t i = 0; i < cigar.size; i++) {
        if (is_digit(cigar.at[i])) {
            length = length * 10 + (cigar.at[i] - '0');
            counted = true;
            if (length > LONGEST_OPERATION)
                return NULL;
            continue;
        }
        uint8_t operation = OPERATION[cigar.at[i]];
        if (!counted || !operation)
            return NULL;
        lengths->read += operation & ON_READ ? length : 0;
        lengths->reference += operation & ON_REFERENCE ? length : 0;
        out = put_u32(out, (uint32_t)length << 4 | (operation & 0xF));
        length = counted = 0;
    }
    return counted || !cigar.size ? NULL : out;
}

static inline uint8_t *put_bases(uint8_t *restrict out, Text bases) {
    uint8_t all = KNOWN;
    for (size_t i = 0; i + 1 < bases.size; i += 2) {
        uint8_t first = BASE[bases.at[i]], second = BASE[bases.at[i + 1]];
        all &= first & second;
        *out++ = (uint8_t)(first << 4 | (second & 0xF));
    }
    if (bases.size % 2) {
        all &= BASE[bases.at[bases.size - 1]];
        *out++ = (uint8_t)(BASE[bases.at[bases.size - 1]] << 4);
    }
    return all ? out : NULL;
}

static inline uint8_t *put_qualities(uint8_t *restrict out, Text scores, size_t bases) {
    if (is_just(scores, '*'))
        return (uint8_t *)memset(out, 0xFF, bases) + bases;
    if (scores.size != bases)
        return NULL;
    uint8_t any = 0;
    for (size_t i = 0; i < bases; i++)
        any |= out[i] = scores.at[i] - '!';
    return any & 0x80 ? NULL : out + bases;
}

/* htslib moves a record that has a contig and no position off that contig. */
static inline bool parse_place(const Header *header, Text name, Text position, int32_t *contig, int32_t *start) {
    int64_t from_one;
    if (!parse_integer(position, 0, INT32_MAX, &from_one))
        return false;
    *start = (int32_t)(from_one - 1);
    *contig = is_just(name, '*') ? -1 : *contig_slot(header, name);
    return *contig < 0 ? is_just(name, '*') : from_one > 0;
}

static inline uint8_t *put_record(const Batch *batch, uint8_t *record, Text line) {
    enum { QNAME, FLAG, RNAME, POS, MAPQ, CIGAR, RNEXT, PNEXT, TLEN, SEQ, QUAL };
    Text columns[QUAL + 1];
    for (int i = 0; i <= QUAL; i++) {
        if (!line.at)
            return NULL;
        columns[i] = take_field(&line, '\t');
        if (!columns[i].size)
            return NULL;
    }
    Fixed fixed = {0};
    int64_t flag, mapq, insert;
    Text mate = columns[is_just(columns[RNEXT], '=') ? RNAME : RNEXT];
    bool octal = columns[FLAG].size > 1 && *columns[FLAG].at == '0', aligned = !is_just(columns[CIGAR], '*');
    if (columns[QNAME].size > LONGEST_NAME || octal || !parse_position(columns[FLAG], &flag) || flag > UINT16_MAX ||
        !parse_place(batch->header, columns[RNAME], columns[POS], &fixed.contig, &fixed.start) ||
        !parse_place(batch->header, mate, columns[PNEXT], &fixed.mate_contig, &fixed.mate_start) ||
        !parse_integer(columns[MAPQ], 0, UINT8_MAX, &mapq) ||
        !parse_integer(columns[TLEN], INT32_MIN, INT32_MAX, &insert))
        return NULL;
    if ((fixed.contig < 0 || !aligned) && !(flag & UNMAPPED)) /* htslib would set the flag */
        return NULL;

    uint8_t *out = put(record + sizeof fixed, columns[QNAME]);
    *out++ = 0;
    uint8_t *cigar = out;
    Lengths lengths = {0, 0};
    if (aligned && !(out = put_cigar(out, columns[CIGAR], &lengths)))
        return NULL;
    size_t operations = (size_t)(out - cigar) / 4;
    Text bases = {columns[SEQ].at, is_just(columns[SEQ], '*') ? 0 : columns[SEQ].size};
    if (bases.size > LONGEST_OPERATION || (aligned && bases.size && lengths.read != bases.size))
        return NULL;
    bool too_many = operations > MOST_OPERATIONS; /* then they go in a CG tag, and two others stand in for them */
    if (too_many) {
        if (lengths.reference > LONGEST_OPERATION)
            return NULL;
        out = put_u32(put_u32(cigar, (uint32_t)bases.size << 4 | SOFT_CLIP), (uint32_t)lengths.reference << 4 | SKIP);
    }
    if (!(out = put_bases(out, bases)) || !(out = put_qualities(out, columns[QUAL], bases.size)))
        return NULL;
    while (line.size)
        if (!(out = put_tag(batch, out, take_field(&line, '\t'))))
            return NULL;
    if (too_many)
        out = put_cigar(put_u32(put(out, LITERAL("CGBI")), (uint32_t)operations), columns[CIGAR], &lengths);

    fixed.size = (uint32_t)(out - record - 4);
    fixed.name_size = (uint8_t)(columns[QNAME].size + 1);
    fixed.mapq = (uint8_t)mapq;
    fixed.operations = too_many ? 2 : (uint16_t)operations;
    fixed.flag = (uint16_t)flag;
    fixed.bases = (uint32_t)bases.size;
    fixed.insert = (int32_t)insert;
    memcpy(record, &fixed, sizeof fixed);
    return out;
}

bool sam_decoder(Batch *batch, Text input) {
    if (memchr(input.at, 0, input.size)) /* htslib's lines end there */
        return false;
    while (input.size) {
        Text ending, line = take_line(&input, &ending);
        if (!line.size || line.size > SIZE_LIMIT || line.at[line.size - 1] == '\r')
            return false;
        /* Nothing more than doubles: `1M` and `,1` take four bytes. */
        uint8_t *record = reserve(batch, &batch->decoded, 2 * line.size + sizeof(Fixed) + 2 * SHORT);
        uint8_t *end = put_record(batch, record, line);
        if (!end)
            return false;
        batch->decoded.size = (size_t)(end - batch->decoded.data);
    }
    return true;
}
