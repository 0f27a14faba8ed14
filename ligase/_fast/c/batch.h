/* A batch: what canonicalising one run of whole records gives.
 *
 * A format's kernel hands over each record's canonical message, and the batch hashes it while it is still in the
 * processor's cache. A message is either part of the input, which a kernel may rewrite in place (message_in_place), or
 * is written out (message_open, message_close). Kernels touch no Python object, and share nothing between batches.
 * A SAM or a BCF first goes through a decoder, whose output becomes the input of the BAM or the VCF kernel.
 */
#ifndef LIGASE_BATCH_H
#define LIGASE_BATCH_H

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#include "lanes.h"

/* The most that one record, or one header, may hold. A whole chromosome aligned as one read takes about 375 MB. */
#define SIZE_LIMIT ((size_t)512 << 20)
#define OVER_LIMIT "is over the limit of 512 MiB"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Buffer;

typedef struct {
    const uint8_t *at;
    size_t size;
} Text;

/* Where a message is: in the input, or in `messages`. */
typedef struct {
    size_t offset;
    uint32_t size, in_place;
} Span;

/* Where a record lies. `contig` points into the input: at the name, or at a BAM record, which opens with its id. */
typedef struct {
    const uint8_t *contig;
    uint32_t contig_size, place;
    int64_t start, end;
} Locus;

typedef struct Header Header;

typedef struct {
    const Header *header; /* for a decoder */
    bool surveying;     /* whether to fill `aside` and `loci`, which the canonical digest does not need */
    int32_t references; /* how many contigs a BAM's header lists */

    Text input;
    Buffer decoded;    /* what a decoder wrote */
    bool unprinted;    /* whether it met a number that the text does not give back */
    Buffer messages;   /* those that were written out; for FASTA, the bases */
    Buffer spans;      /* a Span for each message */
    Buffer digests;    /* a digest for each message */
    Buffer aside;      /* what belongs to the layout alone */
    Buffer remarks;    /* what a format hands to Python: read names, deflines, directives or a BCF's numbers */
    Buffer loci;       /* a Locus for each record */
    size_t places;     /* lines read (for BAM, records), counting the one at fault */
    const char *fault; /* why the last of them will not parse */

    Buffer scratch, orders[2], values, trees;
    Queue queue;
    jmp_buf out_of_memory;
} Batch;

/* Reads `input`, and returns NULL or what is wrong with it. */
typedef const char *Kernel(Batch *batch, Text input);
/* The length of the whole records that `input` starts with. Where it will not parse, all of it: the kernel says why. */
typedef size_t Cutter(Text input);
/* Writes `input` to `decoded` in the form that a kernel reads. False if any of it is not plain, and needs htslib. */
typedef bool Decoder(Batch *batch, Text input);

Kernel bam_kernel, vcf_kernel, bed_kernel, gff_kernel, fastq_kernel, fasta_kernel, joined_kernel;
Cutter bam_cutter, bcf_cutter, line_cutter, fastq_cutter, fasta_cutter;
Decoder sam_decoder, bcf_decoder;

/* Empty the batch and fill it from `input`, through `decoder` if there is one. False if memory ran out. */
bool batch_fill(Batch *batch, Decoder *decoder, Kernel *kernel, Text input);
void batch_free(Batch *batch);
void batch_grow(Batch *batch, Buffer *buffer, size_t more);
void batch_hash_tree(Batch *batch, const uint8_t *message, size_t size);

/* Room for `more` bytes at the buffer's end. */
static inline uint8_t *reserve(Batch *batch, Buffer *buffer, size_t more) {
    if (buffer->capacity - buffer->size <= more)
        batch_grow(batch, buffer, more);
    return buffer->data + buffer->size;
}

static inline void append(Batch *batch, Buffer *buffer, const void *data, size_t size) {
    memcpy(reserve(batch, buffer, size), data, size);
    buffer->size += size;
}

static inline uint8_t *put(uint8_t *out, Text text) {
    memcpy(out, text.at, text.size);
    return out + text.size;
}

#define READER(name, Type)                                                                                             \
    static inline Type name(const uint8_t *at) {                                                                       \
        Type value;                                                                                                    \
        memcpy(&value, at, sizeof value);                                                                              \
        return value;                                                                                                  \
    }
READER(read_u16, uint16_t)
READER(read_u32, uint32_t)

static inline void message_hash(Batch *batch, const uint8_t *message, Span span) {
    append(batch, &batch->spans, &span, sizeof span);
    uint8_t *digest = reserve(batch, &batch->digests, DIGEST);
    if (span.size <= CHUNK)
        lanes_push(&batch->queue, message, span.size, digest, 0, CHUNK_START, CHUNK_END | ROOT);
    else
        batch_hash_tree(batch, message, span.size);
    batch->digests.size += DIGEST;
}

static inline uint8_t *message_open(Batch *batch, size_t at_most) {
    return reserve(batch, &batch->messages, at_most + BLOCK);
}

static inline void message_close(Batch *batch, uint8_t *end) {
    uint8_t *message = batch->messages.data + batch->messages.size;
    message_hash(batch, message, (Span){batch->messages.size, (uint32_t)(end - message), false});
    batch->messages.size += (size_t)(end - message);
}

/* Whether the input goes on for `size` bytes from `at`. */
static inline bool can_read(const Batch *batch, const uint8_t *at, size_t size) {
    return (size_t)(batch->input.at + batch->input.size - at) >= size;
}

static inline void message_in_place(Batch *batch, Text message) {
    if (can_read(batch, message.at, message.size + BLOCK))
        message_hash(batch, message.at, (Span){(size_t)(message.at - batch->input.at), (uint32_t)message.size, true});
    else /* the lanes would read past the input's end */
        message_close(batch, put(message_open(batch, message.size), message));
}

/* As put, for text of the input that is likely to be short. It may write on past the text's end, to SHORT bytes. */
enum { SHORT = 32 };
static inline uint8_t *put_short(const Batch *batch, uint8_t *out, Text text) {
    if (text.size > SHORT || !can_read(batch, text.at, SHORT))
        return put(out, text);
    memcpy(out, text.at, SHORT);
    return out + text.size;
}

static inline void locate(Batch *batch, Text contig, int64_t start, int64_t end) {
    Locus locus = {contig.at, (uint32_t)contig.size, (uint32_t)batch->places, start, end};
    append(batch, &batch->loci, &locus, sizeof locus);
}

#endif
