/* A BAM record's tags in canonical form: sorted by name, with each integer in the narrowest type that holds it.
 *
 * A file's records have few shapes between them, a shape being the tags' names and types in the order written. The
 * first record of a shape is parsed and sorted tag by tag. The rest are only matched against it, several tags at once,
 * and copied in the order that it found.
 */
#ifndef LIGASE_TAGS_H
#define LIGASE_TAGS_H

#include "keyed.h"
#include "text.h"

enum { HEAD = 3 /* a tag's name and type */, SHAPED_TAGS = 32, SHAPES = 8 };

static const uint8_t VALUE_SIZE[256] = {
    ['A'] = 1, ['c'] = 1, ['C'] = 1, ['s'] = 2, ['S'] = 2, ['i'] = 4, ['I'] = 4, ['f'] = 4, ['d'] = 8,
};

static const bool MAY_NARROW[256] = {['c'] = true, ['s'] = true, ['S'] = true, ['i'] = true, ['I'] = true};

static inline bool is_string(uint8_t type) { return type == 'Z' || type == 'H'; }

/* Where the string at `at` ends, past its NUL. That is beyond the tags if it has none. */
static inline size_t string_end(Text tags, size_t at) {
    unsigned found;
    while ((found = first_set(*(const Bytes *)(tags.at + at) == 0)) == sizeof(Bytes) && at + sizeof(Bytes) < tags.size)
        at += sizeof(Bytes);
    return at + found + 1;
}

/* Where the tag at `at` ends. That is beyond the tags if it is cut short, or of no known type. */
static inline uint64_t tag_end(Text tags, size_t at) {
    const uint8_t *tag = tags.at + at;
    if (is_string(tag[2]))
        return string_end(tags, at + HEAD);
    if (tag[2] == 'B' && VALUE_SIZE[tag[3]])
        return at + HEAD + 5 + (uint64_t)VALUE_SIZE[tag[3]] * read_u32(tag + 4);
    return VALUE_SIZE[tag[2]] ? at + HEAD + VALUE_SIZE[tag[2]] : UINT64_MAX;
}

static inline uint8_t *put_narrowed(uint8_t *out, const uint8_t *tag) {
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

/* Write one tag that may narrow, or any number that cannot. */
static inline uint8_t *put_some_tags(uint8_t *out, Text tags) {
    if (MAY_NARROW[tags.at[2]])
        return put_narrowed(out, tags.at);
    return tags.size <= SHORT ? (uint8_t *)memcpy(out, tags.at, SHORT) + tags.size : put(out, tags);
}

/* Tags whose heads lie at fixed places in one vector. So only the last may be a string or an array. */
typedef struct {
    Bytes mask, heads;
    uint8_t fixed; /* the bytes of the tags whose type settles their size */
    enum { NOTHING, STRING, ARRAY } then;
} Stretch;

typedef struct {
    uint8_t stretch, offset;
} Place;

/* Tags that are neighbours both as written and as sorted, and so are copied as one. */
typedef struct {
    Place from, to;
    uint32_t at_once; /* the most bytes for which copying a vector will do: none, if the tag may narrow */
} Move;

typedef struct {
    size_t stretch_count, move_count;
    Stretch stretches[SHAPED_TAGS];
    Move moves[SHAPED_TAGS];
} Shape;

/* The last few shapes that were met. */
typedef struct {
    size_t met;
    const Shape *latest;
    Shape all[SHAPES];
} Shapes;

static inline void shapes_start(Shapes *shapes) {
    shapes->met = 1; /* that of no tags */
    shapes->latest = shapes->all;
    shapes->all[0].stretch_count = shapes->all[0].move_count = 0;
}

static void shape_note(Shape *shape, Parts tags, const uint32_t *order) {
    Place places[SHAPED_TAGS + 1];
    Stretch *stretch = NULL;
    shape->stretch_count = shape->move_count = 0;
    for (size_t i = 0; i < tags.count; i++) {
        if (!stretch || stretch->then != NOTHING || (size_t)stretch->fixed + HEAD > sizeof(Bytes))
            *(stretch = &shape->stretches[shape->stretch_count++]) = (Stretch){0};
        places[i] = (Place){(uint8_t)(shape->stretch_count - 1), stretch->fixed};
        const uint8_t *tag = tags.at[i].at;
        memset((uint8_t *)&stretch->mask + stretch->fixed, 0xFF, HEAD);
        memcpy((uint8_t *)&stretch->heads + stretch->fixed, tag, HEAD);
        if (VALUE_SIZE[tag[2]])
            stretch->fixed += (uint8_t)tags.at[i].size;
        else
            stretch->then = is_string(tag[2]) ? STRING : ARRAY;
    }
    places[tags.count] = (Place){(uint8_t)shape->stretch_count, 0};
    Move *move = NULL;
    for (size_t i = 0; i < tags.count; i++) {
        bool narrows = MAY_NARROW[tags.at[order[i]].at[2]];
        if (!move || !move->at_once || narrows || order[i] != order[i - 1] + 1)
            *(move = &shape->moves[shape->move_count++]) = (Move){.from = places[order[i]]};
        move->at_once = narrows ? 0 : sizeof(Bytes);
        move->to = places[order[i] + 1];
    }
}

/* Whether the tags are sound and of this shape. If so, `starts` has where each stretch starts, and then their end. */
static inline bool shape_fits(const Shape *shape, Text tags, size_t starts[SHAPED_TAGS + 1]) {
    uint64_t at = *starts = 0;
    for (const Stretch *stretch = shape->stretches, *end = stretch + shape->stretch_count; stretch < end; stretch++) {
        if (!all_set((*(const Bytes *)(tags.at + at) & stretch->mask) == stretch->heads))
            return false;
        at += stretch->fixed;
        if (stretch->then == STRING)
            at = string_end(tags, at + HEAD);
        else if (stretch->then == ARRAY)
            at = tag_end(tags, at);
        if (at > tags.size)
            return false;
        *++starts = at;
    }
    return at == tags.size;
}

static inline uint8_t *put_shaped_tags(uint8_t *out, Text tags, const Shape *shape, const size_t *starts) {
    for (const Move *move = shape->moves, *end = move + shape->move_count; move < end; move++) {
        size_t from = starts[move->from.stretch] + move->from.offset, to = starts[move->to.stretch] + move->to.offset;
        if (__builtin_expect(to - from <= move->at_once, true))
            out = (uint8_t *)memcpy(out, tags.at + from, sizeof(Bytes)) + (to - from);
        else
            out = put_some_tags(out, (Text){tags.at + from, to - from});
    }
    return out;
}

__attribute__((noinline)) static uint8_t *put_other_tags(Batch *batch, uint8_t *out, Text tags, Shapes *shapes) {
    for (size_t i = 0, starts[SHAPED_TAGS + 1]; i < shapes->met && i < SHAPES; i++)
        if (shape_fits(&shapes->all[i], tags, starts))
            return put_shaped_tags(out, tags, shapes->latest = &shapes->all[i], starts);

    Parts parts = parts_open(batch);
    for (uint64_t at = 0, end; at < tags.size; at = end) {
        if ((end = tag_end(tags, at)) > tags.size)
            return NULL;
        const uint8_t *tag = tags.at + at;
        parts_add(batch, &parts, (Part){__builtin_bswap16(read_u16(tag)), tag, 2, (uint32_t)(end - at)});
    }
    const uint32_t *order = parts_order(batch, parts, &batch->orders[0]);
    for (size_t i = 0; i < parts.count; i++)
        out = put_some_tags(out, (Text){parts.at[order[i]].at, parts.at[order[i]].size});
    if (parts.count <= SHAPED_TAGS) {
        Shape *oldest = &shapes->all[shapes->met++ % SHAPES];
        shape_note(oldest, parts, order);
        shapes->latest = oldest;
    }
    return out;
}

/* Write the tags in canonical form, which is never longer, and return where they end, or NULL if they will not parse.
 * It reads up to SHORT bytes past the tags, and writes as far past their copy. */
static inline uint8_t *put_tags(Batch *batch, uint8_t *out, Text tags, Shapes *shapes) {
    size_t starts[SHAPED_TAGS + 1];
    if (shape_fits(shapes->latest, tags, starts))
        return put_shaped_tags(out, tags, shapes->latest, starts);
    return put_other_tags(batch, out, tags, shapes);
}

#endif
