/* FASTA. There are no messages to hash: `messages` gets the bases in upper case, `aside` the bases as written, and
 * `remarks` the deflines, one to a line, with a Span for each that says how many of the batch's bases came before it.
 */
#include "text.h"

/* A sequence may be one line of any length, so it is cut anywhere. Its last byte is left over, so that what follows is
 * not taken for the start of a line. */
size_t fasta_cutter(Text input) {
    size_t whole = line_cutter(input);
    if (whole == input.size || input.at[whole] == '>' || input.at[input.size - 1] == '>')
        return whole;
    return input.size - 1;
}

const char *fasta_kernel(Batch *batch, Text input) {
    const uint8_t *at = input.at, *end = at + input.size;
    uint8_t *upper = reserve(batch, &batch->messages, input.size);
    uint8_t *written = batch->surveying ? reserve(batch, &batch->aside, input.size) : NULL;
    size_t bases = 0, newlines = 0;
    const char *fault = NULL;
    while (at < end && !fault) {
        if (end - at >= (ptrdiff_t)sizeof(Bytes)) {
            Bytes bytes = *(const Bytes *)at;
            *(Bytes *)(upper + bases) = bytes - ((bytes >= 'a') & (bytes <= 'z') & 0x20);
            if (written)
                *(Bytes *)(written + bases) = bytes;
            /* Bytes are signed, so this also stops at any that is not ASCII. */
            unsigned plain = first_set((bytes <= ' ') | (bytes == '>'));
            if (plain == sizeof(Bytes)) {
                at += sizeof(Bytes), bases += sizeof(Bytes);
                continue;
            }
            at += plain, bases += plain;
        }
        uint8_t byte = *at++;
        if (byte == '\n')
            newlines++;
        else if (byte == '>' && (at - 1 == input.at || at[-2] == '\n')) {
            Text rest = {at, (size_t)(end - at)}, ending, defline = take_line(&rest, &ending);
            if (has_cr(defline)) {
                fault = BARE_CR;
                break;
            }
            Span span = {bases, 0, false};
            append(batch, &batch->spans, &span, sizeof span);
            append(batch, &batch->remarks, defline.at, defline.size + (ending.size == 2));
            append(batch, &batch->remarks, "\n", 1);
            newlines += ending.size > 0;
            at = rest.at;
        } else if (byte == '>')
            fault = "there is a `>` inside a sequence, as when files are joined and one lacks its last newline";
        else if (byte > ' ' && byte < 0x80) {
            if (written)
                written[bases] = byte;
            upper[bases++] = byte >= 'a' && byte <= 'z' ? byte - 0x20 : byte;
        } else if (byte != '\r' && byte != ' ' && byte != '\t')
            fault = "a sequence holds a byte that is not a printable character";
    }
    batch->messages.size = bases;
    batch->aside.size = written ? bases : 0;
    batch->places = newlines + (fault != NULL);
    return fault;
}
