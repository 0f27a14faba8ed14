/* FASTQ records, wrapped or not. A message is the name, the bases and the qualities, with a newline between them. */
#include "fastq.h"

#include "text.h"

static const char CUT_SHORT[] = "the file ends inside a read";

typedef struct {
    Text title, title_ending, plus; /* the first and third lines, less their `@` and `+` */
    Text bases, qualities;          /* whole lines, with their endings */
    size_t length;
    bool terminated; /* whether a newline ends it, so that no more of it can follow */
} Read;

/* As take_line, for a line that probably has this size. Then the next line need not wait for a search to end. */
static inline Text take_line_of(Text *text, size_t size, Text *ending) {
    if (size >= text->size || text->at[size] != '\n' ||
        (size && (text->at[size - 1] == '\r' || memchr(text->at, '\n', size))))
        return take_line(text, ending);
    Text line = {text->at, size};
    *ending = (Text){line.at + size, 1};
    skip(text, size + 1);
    return line;
}

/* Take a read off the input. A quality line may open with `@` or `+`, so only counting tells where a read ends. */
static inline const char *take_read(Text *input, Read *read, size_t *lines) {
    Text ending;
    ++*lines;
    if (*input->at != '@')
        return "a read should start here, with `@`";
    skip(input, 1);
    read->title = take_line(input, &read->title_ending);

    read->bases.at = input->at;
    for (read->length = 0; input->size && *input->at != '+'; ++*lines) {
        if (*input->at == '@')
            return ++*lines, "a read starts here, and the one before has no `+` line";
        read->length += take_line(input, &ending).size;
    }
    read->bases.size = (size_t)(input->at - read->bases.at);
    if (!input->size)
        return CUT_SHORT;
    skip(input, 1);
    ++*lines;
    read->plus = take_line_of(input, 0, &ending);

    read->qualities.at = input->at;
    size_t length = 0;
    do {
        if (!input->size && read->length)
            return CUT_SHORT;
        ++*lines;
        length += take_line_of(input, read->length, &ending).size;
    } while (length < read->length);
    read->qualities.size = (size_t)(input->at - read->qualities.at);
    read->terminated = ending.size;
    if (length != read->length)
        return "the read that ends here has more or fewer qualities than bases";
    return NULL;
}

static inline bool at_blank_line(Text input) { return *input.at == '\n' || starts_with(input, "\r\n"); }

size_t fastq_cutter(Text input) {
    /* Without its last, partial line, all that can be wrong with a sound input is that it stops early. */
    Text rest = {input.at, line_cutter(input)}, ending;
    size_t lines = 0;
    while (rest.size) {
        const uint8_t *start = rest.at;
        Read read;
        prefetch_ahead(start);
        if (at_blank_line(rest)) {
            take_line(&rest, &ending);
            continue;
        }
        const char *fault = take_read(&rest, &read, &lines);
        if (fault && fault != CUT_SHORT)
            return input.size;
        if (fault || !read.terminated)
            return (size_t)(start - input.at);
    }
    return (size_t)(rest.at - input.at);
}

static inline uint8_t *put_unwrapped(uint8_t *out, Text lines, size_t length) {
    if (lines.size == length + 1 && lines.at[length] == '\n')
        return put(out, (Text){lines.at, length});
    for (Text ending; lines.size;)
        out = put(out, take_line(&lines, &ending));
    return out;
}

const char *fastq_kernel(Batch *batch, Text input) {
    while (input.size) {
        Read read;
        if (at_blank_line(input)) {
            batch->places++;
            take_line(&input, &read.title_ending);
            set_aside(batch, LITERAL("#\n"));
            continue;
        }
        const char *fault = take_read(&input, &read, &batch->places);
        if (fault)
            return fault;
        Text name = {read.title.at, find_either(read.title, ' ', '\t')};
        uint8_t *out = put(message_open(batch, name.size + 2 * read.length + 2), name);
        *out++ = '\n';
        out = put_unwrapped(out, read.bases, read.length);
        *out++ = '\n';
        message_close(batch, put_unwrapped(out, read.qualities, read.length));
        if (batch->surveying) {
            append(batch, &batch->remarks, name.at, name.size);
            append(batch, &batch->remarks, "\n", 1);
            set_aside(batch, (Text){name.at + name.size, read.title.size - name.size + read.title_ending.size});
            set_aside(batch, read.plus);
            set_aside(batch, LITERAL("\n"));
        }
    }
    return NULL;
}

/* Mates share a name, but for a last `/1` and `/2`, or the `.1` and `.2` of `fastq-dump --readids`. */
static inline bool are_mates(Text a, Text b) {
    if (a.size != b.size)
        return false;
    if (!memcmp(a.at, b.at, a.size))
        return true;
    if (a.size < 3 || memcmp(a.at, b.at, a.size - 1))
        return false;
    uint8_t separator = a.at[a.size - 2], first = a.at[a.size - 1], second = b.at[b.size - 1];
    if (separator == '/')
        return is_digit(first) && is_digit(second);
    return (separator == '.' || separator == '_' || separator == ':') && first == '1' && second == '2';
}

size_t take_mates(Text *first, Text *second) {
    size_t count = 0;
    while (first->size && second->size) {
        Text a = {first->at, find_either(*first, '\n', '\n')}, b = {second->at, find_either(*second, '\n', '\n')};
        if (a.size == first->size || b.size == second->size || !are_mates(a, b))
            break;
        skip(first, a.size + 1);
        skip(second, b.size + 1);
        count++;
    }
    return count;
}
