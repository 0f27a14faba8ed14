/* VCF records. A message is the line, with QUAL bucketed and FILTER and INFO sorted. */
#include "keyed.h"
#include "text.h"

enum { MOST_DIGITS = 40, MOST_WHOLE_DIGITS = 15, QUAL_GROWTH = MOST_WHOLE_DIGITS + 4 };

/* 0.d1d2d3... times ten to the power `point`, with no zero at either end of the digits. */
typedef struct {
    uint8_t digits[MOST_DIGITS];
    int count, point;
} Decimal;

/* Digits with an optional point and exponent. It stays decimal: a float would put 30.1 below the edge at 30.1. */
static inline bool parse_decimal(Text text, Decimal *number) {
    if (text.size > MOST_DIGITS)
        return false;
    bool any_digit = false, past_point = false;
    number->count = number->point = 0;
    for (; text.size && (*text.at | 0x20) != 'e'; skip(&text, 1)) {
        if (*text.at == '.' && !past_point) {
            past_point = true;
            continue;
        }
        if (!is_digit(*text.at))
            return false;
        any_digit = true;
        if (number->count || *text.at != '0') {
            number->digits[number->count++] = *text.at;
            number->point += !past_point;
        } else
            number->point -= past_point;
    }
    if (text.size) {
        skip(&text, 1);
        bool negative = starts_with(text, "-");
        skip(&text, negative || starts_with(text, "+"));
        int64_t exponent;
        if (text.size > 3 || !parse_position(text, &exponent))
            return false;
        number->point += (int)(negative ? -exponent : exponent);
    }
    while (number->count && number->digits[number->count - 1] == '0')
        number->count--;
    if (!number->count)
        number->point = 0;
    return any_digit && number->point <= MOST_WHOLE_DIGITS;
}

/* `=30.1` for exactly that, `>30.1` for what lies between it and 30.2, and a quote before anything else. */
static inline uint8_t *put_quality(Batch *batch, uint8_t *out, Text text) {
    Decimal number;
    if (!parse_decimal(text, &number)) {
        *out++ = '\'';
        return put(out, text);
    }
    bool on_edge = !number.count || number.count <= number.point + 1;
    *out++ = on_edge ? '=' : '>';
    for (int i = number.point > 0 ? 0 : number.point - 1; i <= number.point; i++) {
        if (i == number.point)
            *out++ = '.';
        *out++ = i >= 0 && i < number.count ? number.digits[i] : '0';
    }
    if (!on_edge) { /* a step can print the digits that the bucket drops, so the layout keeps them */
        for (int i = number.point + 1; i < 0; i++)
            set_aside(batch, LITERAL("0"));
        int first = number.point + 1 > 0 ? number.point + 1 : 0;
        set_aside(batch, (Text){number.digits + first, (size_t)(number.count - first)});
    }
    return out;
}

/* `readable` is the end of the input, up to which it is safe to load. */
static inline uint64_t key_prefix(Text key, const uint8_t *readable) {
    uint64_t prefix = 0;
    if (readable - key.at >= 8) {
        memcpy(&prefix, key.at, 8);
        if (key.size < 8)
            prefix &= ((uint64_t)1 << 8 * key.size) - 1;
    } else
        memcpy(&prefix, key.at, key.size);
    return __builtin_bswap64(prefix);
}

/* Take a column off the line, and write its `;`-separated entries in the order of their keys. */
static inline uint8_t *put_sorted(Batch *batch, uint8_t *out, Text *line, Buffer *last_order) {
    const uint8_t *readable = line->at + line->size;
    Parts parts = parts_open(batch);
    for (;;) {
        Text entry = {line->at, find_either(*line, ';', '\t')};
        size_t equals = find_either(onward(batch, entry), '=', ';');
        Text key = {entry.at, equals < entry.size ? equals : entry.size};
        parts_add(batch, &parts, (Part){key_prefix(key, readable), entry.at, (uint32_t)key.size, (uint32_t)entry.size});
        skip(line, entry.size);
        if (!starts_with(*line, ";"))
            break;
        skip(line, 1);
    }
    const uint32_t *order = parts_order(batch, parts, last_order);
    for (size_t i = 0; i < parts.count; i++) {
        out = put_short(batch, out, (Text){parts.at[order[i]].at, parts.at[order[i]].size});
        *out++ = ';';
    }
    return out - 1;
}

static inline const char *canonicalise(Batch *batch, Text line) {
    static const char too_few[] = "it has fewer than 8 tab-separated columns";
    enum { CHROM, POS, QUAL = 5 };
    Text rest = line, columns[QUAL + 1];
    for (int i = 0; i <= QUAL; i++) {
        columns[i] = take_field(&rest, '\t');
        if (!rest.at)
            return too_few;
    }
    int64_t position;
    if (!parse_position(columns[POS], &position))
        return "POS is not a whole number";

    uint8_t *out = message_open(batch, line.size + QUAL_GROWTH);
    out = put_short(batch, out, (Text){line.at, (size_t)(columns[QUAL].at - line.at)});
    out = put_quality(batch, out, columns[QUAL]);
    *out++ = '\t';
    out = put_sorted(batch, out, &rest, &batch->orders[0]);
    if (!rest.size)
        return too_few;
    skip(&rest, 1);
    *out++ = '\t';
    out = put_sorted(batch, out, &rest, &batch->orders[1]);
    message_close(batch, put(out, rest));
    if (batch->surveying)
        locate(batch, columns[CHROM], position, position);
    return NULL;
}

const char *vcf_kernel(Batch *batch, Text input) {
    while (input.size) {
        batch->places++;
        Text ending, line = take_line(&input, &ending);
        const char *fault = line.size ? canonicalise(batch, line) : NULL;
        if (fault)
            return fault;
        if (!line.size)
            set_aside(batch, LITERAL("#"));
        set_aside(batch, ending);
    }
    return NULL;
}
