/* BED, GFF and GTF records. A message is the line as written. */
#include "text.h"

size_t line_cutter(Text input) {
    while (input.size && input.at[input.size - 1] != '\n')
        input.size--;
    return input.size;
}

static inline void add_record(Batch *batch, Text line, Text contig, int64_t start, int64_t end) {
    message_in_place(batch, line);
    if (batch->surveying)
        locate(batch, contig, start, end);
}

static inline bool is_blank(Text line) {
    while (line.size && (*line.at == ' ' || *line.at == '\t'))
        skip(&line, 1);
    return !line.size;
}

static inline bool opens_with_word(Text line, const char *word) {
    return starts_with(line, word) && (line.size == strlen(word) || line.at[strlen(word)] <= ' ');
}

static inline bool is_comment(Text line) { return is_blank(line) || *line.at == '#'; }

/* A contig may be called `track`, so this is asked only of a line that is no record. */
static inline bool is_for_a_browser(Text line) {
    return opens_with_word(line, "track") || opens_with_word(line, "browser");
}

static inline const char *set_comment_aside(Batch *batch, Text line) {
    set_aside(batch, LITERAL("#"));
    set_aside(batch, line);
    return has_cr(line) ? BARE_CR : NULL;
}

/* BED allows runs of spaces and tabs between columns. */
static inline Text take_word(Text *rest) {
    Text word = {rest->at, find_either(*rest, '\t', ' ')};
    skip(rest, word.size);
    while (rest->size && (*rest->at == '\t' || *rest->at == ' '))
        skip(rest, 1);
    return word;
}

static inline const char *add_bed_record(Batch *batch, Text line) {
    Text rest = line, contig = take_word(&rest), from = take_word(&rest), to = take_word(&rest);
    int64_t start, end;
    if (!to.size)
        return "it has fewer than 3 columns";
    if (!contig.size || !parse_position(from, &start) || !parse_position(to, &end))
        return "columns 2 and 3 are not both whole numbers";
    add_record(batch, line, contig, start + 1, end);
    return NULL;
}

const char *bed_kernel(Batch *batch, Text input) {
    while (input.size) {
        batch->places++;
        Text ending, line = take_line(&input, &ending);
        const char *fault = is_comment(line) ? NULL : add_bed_record(batch, line);
        if (fault ? is_for_a_browser(line) : is_comment(line))
            fault = set_comment_aside(batch, line);
        if (fault)
            return fault;
        set_aside(batch, ending);
    }
    return NULL;
}

/* Directives, and the sequences that may follow `##FASTA`, go to `remarks`: each line after its place and a tab. */
static void add_remark(Batch *batch, Text line) {
    char place[24];
    size_t digits = sizeof place;
    place[--digits] = '\t';
    for (size_t left = batch->places; left; left /= 10)
        place[--digits] = (char)('0' + left % 10);
    append(batch, &batch->remarks, place + digits, sizeof place - digits);
    append(batch, &batch->remarks, line.at, line.size);
    append(batch, &batch->remarks, "\n", 1);
}

static inline const char *add_gff_record(Batch *batch, Text line) {
    enum { SEQID, START = 3, END, COLUMNS = 8 };
    Text rest = line, columns[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        if (!rest.at)
            return "it has fewer than 8 tab-separated columns";
        columns[i] = take_field(&rest, '\t');
    }
    int64_t start, end;
    if (!parse_position(columns[START], &start) || !parse_position(columns[END], &end))
        return "columns 4 and 5 are not both whole numbers";
    add_record(batch, line, columns[SEQID], start, end);
    return NULL;
}

const char *gff_kernel(Batch *batch, Text input) {
    while (input.size) {
        batch->places++;
        Text ending, line = take_line(&input, &ending);
        const char *fault = is_comment(line) ? NULL : add_gff_record(batch, line);
        if (fault ? is_for_a_browser(line) : is_comment(line)) {
            fault = set_comment_aside(batch, line);
            if ((starts_with(line, "##") && !starts_with(line, "###")) || starts_with(line, "#!"))
                add_remark(batch, line);
        } else if (fault && (*line.at == '>' || find_either(line, '\t', '\t') == line.size)) {
            add_remark(batch, line);
            continue;
        }
        if (fault)
            return fault;
        set_aside(batch, ending);
    }
    return NULL;
}
