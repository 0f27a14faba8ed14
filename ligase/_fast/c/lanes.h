/* BLAKE3 of many short messages at once, one to a SIMD lane.
 *
 * BLAKE3 cuts a message into chunks of up to sixteen 64-byte blocks, and joins the chunks' values in a binary tree.
 * A Job is one chunk, or one parent in that tree. Jobs with the same number of blocks run in step, so the queue keeps a
 * bin for each number and runs a bin when it has a job for every lane.
 */
#ifndef LIGASE_LANES_H
#define LIGASE_LANES_H

#include <stddef.h>
#include <stdint.h>

enum { BLOCK = 64, CHUNK = 1024, DIGEST = 32, GROUP = 32 };
enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

/* Jobs of one length in blocks, field by field, so that a field loads as a vector. */
typedef struct {
    const uint8_t *input[GROUP]; /* readable to the end of its last block */
    uint8_t *output[GROUP];
    uint32_t last_length[GROUP]; /* the bytes of the last block that are the message's */
    uint32_t counter[GROUP];     /* which chunk of its message this is */
    uint32_t first_flags[GROUP];
    uint32_t last_flags[GROUP];
    unsigned count;
} Bin;

typedef struct {
    Bin bins[CHUNK / BLOCK];
} Queue;

/* Choose the widest kernel that this processor runs, of at most this many lanes. Returns how many it has. */
unsigned lanes_choose(unsigned most);
void lanes_run(Bin *bin, size_t blocks);
void lanes_flush(Queue *queue);

static inline void lanes_push(Queue *queue, const uint8_t *input, size_t length, uint8_t *output, uint32_t counter,
                              uint32_t first_flags, uint32_t last_flags) {
    size_t before_last = length ? (length - 1) / BLOCK : 0;
    Bin *bin = &queue->bins[before_last];
    unsigned lane = bin->count++;
    bin->input[lane] = input;
    bin->output[lane] = output;
    bin->last_length[lane] = (uint32_t)(length - before_last * BLOCK);
    bin->counter[lane] = counter;
    bin->first_flags[lane] = first_flags;
    bin->last_flags[lane] = last_flags;
    if (bin->count == GROUP)
        lanes_run(bin, before_last + 1);
}

#endif
