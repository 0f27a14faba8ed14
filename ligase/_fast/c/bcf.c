/* Prints plain BCF records as the VCF lines that htslib would, for the VCF kernel to read. A record is:
 *
 *   0       4        8       12   16    20    24      26        28        31
 *   shared  samples  contig  pos  rlen  QUAL  n_info  n_allele  n_sample  n_fmt  ID, alleles, FILTER, INFO; FORMAT
 *   size    size
 *
 * A record is plain if htslib takes it without a remark, and its line keeps all that it says, but for a float's digits
 * past the sixth and for `rlen`, by which tools index it. So every float and `rlen` goes in `remarks`. This is no second
 * opinion on BCF: at any other record it gives up, and the whole file goes to htslib.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "header.h"
#include "text.h"

enum { SIZES = 8, FIXED = 24, LONGEST_NUMBER = 16 };
enum { NONE = 0, INT8 = 1, INT16 = 2, INT32 = 3, FLOAT = 5, CHAR = 7 };
/* Whatever its type, an item is read as a 32-bit integer, with these for the two values that each type reserves. */
enum { MISSING = INT32_MIN, END = INT32_MIN + 1, FLOAT_MISSING = 0x7F800001, FLOAT_END = 0x7F800002 };

static const uint8_t ITEM_SIZE[16] = {[INT8] = 1, [INT16] = 2, [INT32] = 4, [FLOAT] = 4, [CHAR] = 1};

typedef struct {
    const uint8_t *at;
    size_t count;
    uint8_t type;
} Vector;

static inline bool is_integer(uint8_t type) { return type >= INT8 && type <= INT32; }

static inline int32_t integer_at(const uint8_t *at, uint8_t type) {
    if (type == INT8)
        return (int8_t)*at > INT8_MIN + 1 ? (int8_t)*at : MISSING + (*at & 1);
    if (type == INT16)
        return (int16_t)read_u16(at) > INT16_MIN + 1 ? (int16_t)read_u16(at) : MISSING + (*at & 1);
    return (int32_t)read_u32(at);
}

static inline bool take_count(Text *data, size_t *count) {
    uint8_t type = data->size ? *data->at & 0xF : NONE;
    if (!is_integer(type) || *data->at >> 4 != 1 || data->size <= ITEM_SIZE[type] || integer_at(data->at + 1, type) < 0)
        return false;
    *count = (size_t)integer_at(data->at + 1, type);
    skip(data, 1 + ITEM_SIZE[type]);
    return true;
}

/* Take a vector's type and length, and `repeats` vectors like that. */
static inline bool take_vector(Text *data, size_t repeats, Vector *vector) {
    if (!data->size)
        return false;
    vector->type = *data->at & 0xF;
    vector->count = *data->at >> 4;
    skip(data, 1);
    if (vector->count == 15 && !take_count(data, &vector->count))
        return false;
    uint64_t size = (uint64_t)vector->count * repeats * ITEM_SIZE[vector->type];
    if (size > data->size || (!ITEM_SIZE[vector->type] && (vector->type != NONE || vector->count)))
        return false;
    vector->at = data->at;
    skip(data, size);
    return true;
}

static inline Text name_of(Names names, size_t number) {
    return number < names.count ? names.at[number] : (Text){NULL, 0};
}

static inline bool is_named(Text name, const char *word) { return name.size == strlen(word) && starts_with(name, word); }

/* Each of the put_ functions returns where its output ends, or NULL if the record is not plain. */
static inline uint8_t *put_whole(uint8_t *out, uint32_t value) {
    if (value < 10000) { /* without a branch on its length, which nothing could predict */
        uint32_t digits = value / 1000 | value / 100 % 10 << 8 | value / 10 % 10 << 16 | value % 10 << 24;
        unsigned zeros = (unsigned)__builtin_ctz(digits | 1 << 24) / 8;
        digits = (digits | 0x30303030) >> 8 * zeros;
        return (uint8_t *)memcpy(out, &digits, 4) + 4 - zeros;
    }
    uint8_t digits[10], *first = digits + sizeof digits;
    for (; value; value /= 10)
        *--first = (uint8_t)('0' + value % 10);
    return put(out, (Text){first, (size_t)(digits + sizeof digits - first)});
}

/* As `%g` does. `printed` gets the number that the text stands for. */
static inline uint8_t *put_six_digits(uint8_t *out, float value, double *printed) {
    static const double TENS[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    double size = fabs(value);
    if (size && !(size >= 1e-4 && size <= 999999)) {
        int length = snprintf((char *)out, LONGEST_NUMBER, "%g", value);
        *printed = strtod((char *)out, NULL);
        return out + length;
    }
    /* A float times 10^9 is exact as a double, so this rounds once, to even, as printing does. */
    int decimals = 0;
    for (int i = 0; i < 9; i++)
        decimals += size * TENS[i] < 1e5;
    uint32_t scaled = (uint32_t)rint(size * TENS[decimals]);
    *printed = copysign(scaled / TENS[decimals], value);
    *out = '-';
    out += !!signbit(value);
    uint32_t unit = (uint32_t)TENS[decimals], fraction = scaled % unit;
    out = put_whole(out, scaled / unit);
    if (!fraction)
        return out;
    uint8_t *end = put_whole(out, unit + fraction); /* with its leading zeros, after a 1 that the point replaces */
    *out = '.';
    while (end[-1] == '0')
        end--;
    return end;
}

static inline uint8_t *put_float(Batch *batch, uint8_t *out, const uint8_t *at) {
    float value;
    double printed;
    memcpy(&value, at, sizeof value);
    out = put_six_digits(out, value, &printed);
    if (batch->surveying) {
        value = (float)printed;
        batch->unprinted |= memcmp(&value, at, sizeof value) != 0;
        append(batch, &batch->remarks, at, sizeof value);
    }
    return out;
}

/* A string may be padded with NULs. One that holds what separates it from the next would be read back as two. */
static inline uint8_t *put_string(uint8_t *out, Vector string, uint8_t separator) {
    size_t i = 0;
    for (uint8_t byte; i < string.count && (byte = string.at[i]); i++) {
        if (byte == separator || (byte < ' ' && (byte == '\t' || byte == '\n' || byte == '\r' || byte == '\a')))
            return NULL; /* BEL is htslib's mark for a missing string */
        *out++ = byte;
    }
    if (!i && string.count == 1) /* htslib prints this NUL in some columns */
        return NULL;
    while (i < string.count)
        if (string.at[i++])
            return NULL;
    return out;
}

static inline int32_t item(Vector vector, size_t index) {
    return integer_at(vector.at + index * ITEM_SIZE[vector.type], vector.type);
}

/* A vector that ends early is padded with its end marker. */
static inline bool is_padding(Vector vector, size_t from, int32_t end) {
    while (from < vector.count && item(vector, from) == end)
        from++;
    return from == vector.count;
}

static inline uint8_t *put_values(Batch *batch, uint8_t *out, Vector values, uint8_t separator) {
    if (!values.count)
        return put(out, LITERAL("."));
    if (values.type == CHAR)
        return put_string(out, values, separator);
    int32_t missing = values.type == FLOAT ? FLOAT_MISSING : MISSING, end = values.type == FLOAT ? FLOAT_END : END;
    for (size_t i = 0; i < values.count; i++) {
        int32_t value = item(values, i);
        if (value == end)
            return is_padding(values, i, end) ? out : NULL;
        *out = ',';
        out += i > 0;
        if (value == missing)
            *out++ = '.';
        else if (values.type == FLOAT)
            out = put_float(batch, out, values.at + 4 * i);
        else {
            *out = '-';
            out = put_whole(out + (value < 0), (uint32_t)abs(value));
        }
    }
    return out;
}

/* Each item is an allele's number plus one (or 0 for none), doubled, plus one if it is phased. */
static inline uint8_t *put_genotype(const Header *header, uint8_t *out, Vector alleles) {
    if (!is_integer(alleles.type))
        return NULL;
    size_t ploidy = 0;
    bool others_phased = true;
    for (int32_t allele; ploidy < alleles.count && (allele = item(alleles, ploidy)) >= 0; ploidy++)
        others_phased &= !ploidy || allele & 1;
    if (!ploidy || !is_padding(alleles, ploidy, END))
        return NULL;
    int32_t first = item(alleles, 0);
    bool implied = ploidy > 1 ? others_phased : first > 1; /* the first allele's phase, where none is written */
    for (size_t i = 0; i < ploidy; i++) {
        int32_t allele = item(alleles, i);
        if (i || (header->leading_phase && (first & 1) != implied))
            *out++ = allele & 1 ? '|' : '/';
        out = allele > 1 ? put_whole(out, (uint32_t)allele / 2 - 1) : put(out, LITERAL("."));
    }
    return out;
}

/* Keep the text so far, and make room for `more`. */
static inline uint8_t *go_on(Batch *batch, uint8_t *out, size_t more) {
    batch->decoded.size = (size_t)(out - batch->decoded.data);
    return batch->decoded.size > SIZE_LIMIT ? NULL : reserve(batch, &batch->decoded, more + 4 * LONGEST_NUMBER);
}

/* No byte takes more than five to print: `-120,`. */
static inline size_t most_text(size_t bytes) { return 5 * bytes; }

/* Names are the only text that a record's size does not bound, so each makes room for itself and all that `follows`. */
static inline uint8_t *put_name(Batch *batch, uint8_t *out, uint8_t separator, Text name, size_t follows) {
    if (!name.size || !(out = go_on(batch, out, name.size + most_text(follows))))
        return NULL;
    *out = separator;
    return put(out + !!separator, name);
}

static inline uint8_t *put_site(Batch *batch, uint8_t *out, const uint8_t *fixed, Text data) {
    const Header *header = batch->header;
    size_t entries = read_u16(fixed + 16), alleles = read_u16(fixed + 18);
    int64_t start = (int32_t)read_u32(fixed + 4), span = 0, end; /* `span` is the `rlen` that the line implies */
    Vector vector;
    if (!alleles || (int32_t)read_u32(fixed + 8) < 0 ||
        !(out = put_name(batch, out, 0, name_of(header->contigs, read_u32(fixed)), data.size)))
        return NULL;
    *out++ = '\t';
    out = put_whole(out, read_u32(fixed + 4) + 1);
    for (size_t i = 0; i <= alleles; i++) { /* the ID, then the alleles */
        *out++ = i < 3 ? '\t' : ',';
        uint8_t *text = out;
        if (!take_vector(&data, 1, &vector) || vector.type != CHAR ||
            !(out = put_values(batch, out, vector, i ? ',' : 0)))
            return NULL;
        span = i == 1 ? out - text : span;
    }
    out = put(out, alleles > 1 ? LITERAL("\t") : LITERAL("\t.\t"));
    if (read_u32(fixed + 12) == FLOAT_END)
        return NULL;
    out = put_values(batch, out, (Vector){fixed + 12, 1, FLOAT}, 0);

    if (!data.size || *data.at >> 4 == 15 || !take_vector(&data, 1, &vector) ||
        (vector.count && !is_integer(vector.type)))
        return NULL;
    for (size_t i = 0; i < vector.count; i++)
        if (!(out = put_name(batch, out, i ? ';' : '\t', name_of(header->keys, (size_t)item(vector, i)), data.size)))
            return NULL;
    if (!vector.count)
        out = put(out, LITERAL("\t."));

    for (size_t i = 0, key; i < entries; i++) {
        if (!take_count(&data, &key) ||
            !(out = put_name(batch, out, i ? ';' : '\t', name_of(header->keys, key), data.size)) ||
            !take_vector(&data, 1, &vector))
            return NULL;
        if (!vector.count)
            continue;
        *out++ = '=';
        uint8_t *text = out;
        if (!(out = put_values(batch, out, vector, ';')))
            return NULL;
        if (is_named(name_of(header->keys, key), "END") && parse_position((Text){text, (size_t)(out - text)}, &end) &&
            end > start)
            span = end - start;
    }
    if (batch->surveying) {
        batch->unprinted |= span != read_u32(fixed + 8);
        append(batch, &batch->remarks, fixed + 8, 4);
    }
    return data.size ? NULL : entries ? out : put(out, LITERAL("\t."));
}

static inline uint8_t *put_samples(Batch *batch, uint8_t *out, size_t fields, Text data) {
    const Header *header = batch->header;
    Vector vectors[UINT8_MAX];
    size_t genotype = SIZE_MAX, each = 0;
    for (size_t i = 0, key; i < fields; i++) {
        if (!take_count(&data, &key) || !take_vector(&data, header->samples, &vectors[i]))
            return NULL;
        Text name = name_of(header->keys, key);
        if (!(out = put_name(batch, out, i ? ':' : '\t', name, 0)))
            return NULL;
        if (is_named(name, "GT")) {
            if (genotype != SIZE_MAX)
                return NULL;
            genotype = i;
        }
        each += 1 + vectors[i].count * ITEM_SIZE[vectors[i].type];
    }
    if (!fields)
        out = put(out, LITERAL("\t."));
    for (size_t sample = 0; sample < header->samples; sample++) {
        if (!(out = go_on(batch, out, most_text(each))))
            return NULL;
        if (!fields)
            out = put(out, LITERAL("\t."));
        for (size_t i = 0; i < fields; i++) {
            *out++ = i ? ':' : '\t';
            out = i == genotype ? put_genotype(header, out, vectors[i]) : put_values(batch, out, vectors[i], ':');
            if (!out)
                return NULL;
            vectors[i].at += vectors[i].count * ITEM_SIZE[vectors[i].type];
        }
    }
    return data.size ? NULL : out;
}

/* A record's whole size, or 0 if it is one that no record has. */
static inline size_t record_size(const uint8_t *at) {
    uint64_t shared = read_u32(at), size = SIZES + shared + read_u32(at + 4);
    return shared < FIXED || size > SIZE_LIMIT ? 0 : (size_t)size;
}

size_t bcf_cutter(Text input) {
    size_t at = 0;
    while (input.size - at >= SIZES) {
        size_t size = record_size(input.at + at);
        if (!size)
            return input.size;
        if (size > input.size - at)
            break;
        at += size;
    }
    return at;
}

bool bcf_decoder(Batch *batch, Text input) {
    uint8_t *out = reserve(batch, &batch->decoded, 0);
    for (size_t size; input.size; skip(&input, size)) {
        if (input.size < SIZES || !(size = record_size(input.at)) || size > input.size)
            return false;
        const uint8_t *fixed = input.at + SIZES;
        Text site = {fixed + FIXED, read_u32(input.at) - FIXED}, calls = {site.at + site.size, read_u32(input.at + 4)};
        size_t samples = read_u32(fixed + 20) & 0xFFFFFF;
        if (samples != batch->header->samples || (!samples && calls.size) ||
            !(out = put_site(batch, out, fixed, site)) ||
            (samples && !(out = put_samples(batch, out, fixed[23], calls))))
            return false;
        *out++ = '\n';
    }
    batch->decoded.size = (size_t)(out - batch->decoded.data);
    return true;
}
