#include "batch.h"

#include <locale.h>
#include <stdlib.h>

/* A message of several chunks, whose chunks' values wait in `values` to be joined. */
typedef struct {
    size_t values, count, digest;
} Tree;

#define BUFFERS(b) {&b->messages, &b->spans, &b->digests, &b->aside, &b->remarks, &b->loci, \
     &b->decoded, &b->scratch, &b->orders[0], &b->orders[1], &b->values, &b->trees}

void batch_grow(Batch *batch, Buffer *buffer, size_t more) {
    lanes_flush(&batch->queue); /* its jobs point into the buffers */
    size_t capacity = buffer->size + more + buffer->capacity / 2 + 1024;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data)
        longjmp(batch->out_of_memory, 1);
    buffer->data = data;
    buffer->capacity = capacity;
}

void batch_hash_tree(Batch *batch, const uint8_t *message, size_t size) {
    Tree tree = {batch->values.size, (size + CHUNK - 1) / CHUNK, batch->digests.size};
    append(batch, &batch->trees, &tree, sizeof tree);
    uint8_t *values = reserve(batch, &batch->values, tree.count * DIGEST);
    batch->values.size += tree.count * DIGEST;
    for (size_t chunk = 0; chunk < tree.count; chunk++) {
        size_t left = size - chunk * CHUNK;
        lanes_push(&batch->queue, message + chunk * CHUNK, left < CHUNK ? left : CHUNK, values + chunk * DIGEST,
                   (uint32_t)chunk, CHUNK_START, CHUNK_END);
    }
}

/* Pairing neighbours level by level, and passing an odd one up unchanged, builds BLAKE3's left-heavy tree.
 * A level is written over the one below: jobs run in order, and parent i goes where parent i / 2 has already read. */
static void join_trees(Batch *batch) {
    Tree *trees = (Tree *)batch->trees.data;
    for (size_t unfinished = batch->trees.size / sizeof(Tree); unfinished;) {
        for (size_t t = 0; t < unfinished; t++) {
            uint8_t *values = batch->values.data + trees[t].values;
            bool root = trees[t].count == 2;
            for (size_t i = 0; i < trees[t].count / 2; i++)
                lanes_push(&batch->queue, values + i * BLOCK, BLOCK,
                           root ? batch->digests.data + trees[t].digest : values + i * DIGEST, 0, PARENT,
                           root ? ROOT : 0);
        }
        lanes_flush(&batch->queue);
        size_t kept = 0;
        for (size_t t = 0; t < unfinished; t++) {
            Tree tree = trees[t];
            uint8_t *values = batch->values.data + tree.values;
            if (tree.count % 2)
                memcpy(values + tree.count / 2 * DIGEST, values + (tree.count - 1) * DIGEST, DIGEST);
            tree.count = (tree.count + 1) / 2;
            if (tree.count > 1)
                trees[kept++] = tree;
        }
        unfinished = kept;
    }
}

static bool fill(Batch *batch, Decoder *decoder, Kernel *kernel) {
    if (setjmp(batch->out_of_memory))
        return false;
    if (decoder) {
        if (!decoder(batch, batch->input)) {
            batch->fault = "it is not plain";
            return true;
        }
        batch->input = (Text){batch->decoded.data, batch->decoded.size};
    }
    batch->fault = kernel(batch, batch->input);
    lanes_flush(&batch->queue);
    join_trees(batch);
    return true;
}

bool batch_fill(Batch *batch, Decoder *decoder, Kernel *kernel, Text input) {
    Buffer *buffers[] = BUFFERS(batch);
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        buffers[i]->size = 0;
    batch->places = batch->unprinted = 0;
    batch->input = input;
    /* Decoders call strtod and snprintf, and the program around us may have chosen a decimal comma. */
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!neutral)
        return false;
    locale_t chosen = uselocale(neutral);
    bool filled = fill(batch, decoder, kernel);
    uselocale(chosen);
    freelocale(neutral);
    return filled;
}

void batch_free(Batch *batch) {
    Buffer *buffers[] = BUFFERS(batch);
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        free(buffers[i]->data);
}

/* The input is n digests, then their n mates' digests: a message is one of each. */
const char *joined_kernel(Batch *batch, Text input) {
    size_t half = input.size / BLOCK * DIGEST;
    for (size_t at = 0; at < half; at += DIGEST) {
        uint8_t *out = put(message_open(batch, BLOCK), (Text){input.at + at, DIGEST});
        message_close(batch, put(out, (Text){input.at + half + at, DIGEST}));
    }
    return NULL;
}
