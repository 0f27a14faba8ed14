/* Lines, fields and numbers, for the text formats. */
#ifndef LIGASE_TEXT_H
#define LIGASE_TEXT_H

#include "batch.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LITERAL(string) ((Text){(const uint8_t *)string, sizeof string - 1})

typedef int8_t Bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* The index of the first byte that a comparison set, or 16. */
static inline unsigned first_set(Bytes compared) {
#ifdef __SSE2__
    return (unsigned)__builtin_ctz(_mm_movemask_epi8((__m128i)compared) | 1 << 16);
#else
    uint64_t halves[2];
    memcpy(halves, &compared, sizeof halves);
    return halves[0] ? __builtin_ctzll(halves[0]) / 8 : halves[1] ? 8 + __builtin_ctzll(halves[1]) / 8 : 16;
#endif
}

static inline bool all_set(Bytes compared) {
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)compared) == 0xFFFF;
#else
    return first_set(~compared) == sizeof(Bytes);
#endif
}

static inline void skip(Text *text, size_t bytes) {
    text->at += bytes;
    text->size -= bytes;
}

/* Fetch what lies some records on: as many lines as a short read takes. A piece is larger than a core's own cache. */
static inline void prefetch_ahead(const uint8_t *at) {
    for (size_t line = 0; line < 6; line++)
        __builtin_prefetch(at + 2048 + 64 * line);
}

/* The offset of the first `a` or `b`, or the text's size. For short fields this beats a call to memchr. */
static inline size_t find_either(Text text, int8_t a, int8_t b) {
    size_t at = 0;
    for (; at + sizeof(Bytes) <= text.size; at += sizeof(Bytes)) {
        Bytes bytes = *(const Bytes *)(text.at + at);
        unsigned found = first_set((bytes == a) | (bytes == b));
        if (found < sizeof(Bytes))
            return at + found;
    }
    while (at < text.size && text.at[at] != a && text.at[at] != b)
        at++;
    return at;
}

/* Part of the input, and a vector more if there is that much, which keeps a search off its byte-by-byte tail. */
static inline Text onward(const Batch *batch, Text text) {
    return (Text){text.at, text.size + (can_read(batch, text.at, text.size + sizeof(Bytes)) ? sizeof(Bytes) : 0)};
}

/* Take what comes before `delimiter` off the text, and the delimiter too. After the last field, `text->at` is NULL. */
static inline Text take_field(Text *text, int8_t delimiter) {
    Text field = {text->at, find_either(*text, delimiter, delimiter)};
    if (field.size < text->size)
        skip(text, field.size + 1);
    else
        *text = (Text){NULL, 0};
    return field;
}

/* Take a line off the text. `ending` gets its LF or CRLF, or nothing where the text just stops. */
static inline Text take_line(Text *text, Text *ending) {
    const uint8_t *newline = memchr(text->at, '\n', text->size);
    size_t whole = newline ? (size_t)(newline - text->at) + 1 : text->size;
    Text line = {text->at, newline ? whole - 1 : whole};
    if (newline && line.size && newline[-1] == '\r')
        line.size--;
    *ending = (Text){line.at + line.size, whole - line.size};
    skip(text, whole);
    return line;
}

/* Where lines end in CR alone, what looks like one comment is the rest of the file, which must not be dropped with it. */
#define BARE_CR "its lines end in CR alone, which tools take for one line; save it with LF line ends"
static inline bool has_cr(Text line) { return memchr(line.at, '\r', line.size); }

static inline bool starts_with(Text text, const char *prefix) {
    return text.size >= strlen(prefix) && !memcmp(text.at, prefix, strlen(prefix));
}

static inline bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

/* One to eighteen digits, which cannot overflow. */
static inline bool parse_position(Text text, int64_t *position) {
    if (!text.size || text.size > 18)
        return false;
    int64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!is_digit(text.at[i]))
            return false;
        value = value * 10 + (text.at[i] - '0');
    }
    *position = value;
    return true;
}

static inline void set_aside(Batch *batch, Text text) {
    if (batch->surveying)
        append(batch, &batch->aside, text.at, text.size);
}

#endif
