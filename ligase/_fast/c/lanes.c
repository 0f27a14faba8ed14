/* Builds the compression function for each instruction set, and chooses among them at run time. */
#include "lanes.h"

#include <stdbool.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Ligase's kernels read BAM and BLAKE3 words in place, which needs a little-endian processor"
#endif

#ifdef __clang__
#define SHUFFLE(Type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#define UNROLL _Pragma("unroll")
#else
#define SHUFFLE(Type, a, b, ...) __builtin_shuffle(a, b, (Type){__VA_ARGS__})
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define INLINE static inline __attribute__((always_inline))
#define ROTATE(x, bits) ((x) >> (bits) | (x) << (32 - (bits)))

static const uint32_t IV[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                               0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};

/* The order in which each round takes the message's words: the paper's permutation, applied once more each row. */
static const uint8_t SCHEDULE[7][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8},
    {3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1}, {10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6},
    {12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4}, {9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7},
    {11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13},
};

typedef uint32_t portable_words __attribute__((vector_size(16)));

INLINE void portable_gather(portable_words out[4], const uint8_t *const *inputs, size_t at) {
    UNROLL for (int q = 0; q < 4; q++) memcpy(&out[q], inputs[0] + at + 16 * q, 16);
}

#define NAME(x) portable_##x
#define TARGET
#define LANES 4
#define WAYS 1
#define EACH_QUAD(a, b, c, d) a, b, c, d
#define ROTATE_8(x) ROTATE(x, 8)
#define ROTATE_16(x) ROTATE(x, 16)
#include "compress.inc"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint32_t avx2_words __attribute__((vector_size(32)));

__attribute__((target("avx2"))) INLINE void avx2_gather(avx2_words out[4], const uint8_t *const *inputs, size_t at) {
    UNROLL for (int q = 0; q < 4; q++, at += 16) {
        __m256i first = _mm256_castsi128_si256(_mm_loadu_si128((const void *)(inputs[0] + at)));
        out[q] = (avx2_words)_mm256_inserti128_si256(first, _mm_loadu_si128((const void *)(inputs[4] + at)), 1);
    }
}

/* A rotation by whole bytes is one shuffle, where shifts take three instructions. */
typedef uint8_t Bytes32 __attribute__((vector_size(32)));
#define TURN_WORD(w, n) w + n, w + (n + 1) % 4, w + (n + 2) % 4, w + (n + 3) % 4
#define TURN_QUAD(q, n) TURN_WORD(q, n), TURN_WORD(q + 4, n), TURN_WORD(q + 8, n), TURN_WORD(q + 12, n)
#define TURN(x, n) ((avx2_words)SHUFFLE(Bytes32, (Bytes32)(x), (Bytes32)(x), TURN_QUAD(0, n), TURN_QUAD(16, n)))

#define NAME(x) avx2_##x
#define TARGET __attribute__((target("avx2")))
#define LANES 8
#define WAYS 1
#define EACH_QUAD(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4
#define ROTATE_8(x) TURN(x, 1)
#define ROTATE_16(x) TURN(x, 2)
#include "compress.inc"

typedef uint32_t avx512_words __attribute__((vector_size(64)));

/* Two quads of `x`, then the same two of `y`. */
#define PICK(x, y, i, j) _mm512_shuffle_i32x4(x, y, _MM_SHUFFLE(j, i, j, i))

__attribute__((target("avx512f"))) INLINE void avx512_gather(avx512_words out[4], const uint8_t *const *inputs,
                                                             size_t at) {
    __m512i a = _mm512_loadu_si512(inputs[0] + at), b = _mm512_loadu_si512(inputs[4] + at);
    __m512i c = _mm512_loadu_si512(inputs[8] + at), d = _mm512_loadu_si512(inputs[12] + at);
    __m512i ab_low = PICK(a, b, 0, 1), ab_high = PICK(a, b, 2, 3);
    __m512i cd_low = PICK(c, d, 0, 1), cd_high = PICK(c, d, 2, 3);
    out[0] = (avx512_words)PICK(ab_low, cd_low, 0, 2);
    out[1] = (avx512_words)PICK(ab_low, cd_low, 1, 3);
    out[2] = (avx512_words)PICK(ab_high, cd_high, 0, 2);
    out[3] = (avx512_words)PICK(ab_high, cd_high, 1, 3);
}

#define NAME(x) avx512_##x
#define TARGET __attribute__((target("avx512f")))
#define LANES 16
#define WAYS 2
#define EACH_QUAD(a, b, c, d)                                                                                          \
    a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8, d + 8, a + 12, b + 12, c + 12, d + 12
#define ROTATE_8(x) ROTATE(x, 8)
#define ROTATE_16(x) ROTATE(x, 16)
#include "compress.inc"
#endif

static void (*compress)(const Bin *, size_t) = portable_compress;

unsigned lanes_choose(unsigned most) {
#ifdef __x86_64__
    if (most >= 16 && __builtin_cpu_supports("avx512f")) {
        compress = avx512_compress;
        return 16;
    }
    if (most >= 8 && __builtin_cpu_supports("avx2")) {
        compress = avx2_compress;
        return 8;
    }
#endif
    compress = portable_compress;
    return 4;
}

void lanes_run(Bin *bin, size_t blocks) {
    uint8_t discarded[DIGEST];
    for (unsigned idle = bin->count; idle < GROUP; idle++) {
        bin->input[idle] = bin->input[0];
        bin->output[idle] = discarded;
    }
    compress(bin, blocks);
    bin->count = 0;
}

void lanes_flush(Queue *queue) {
    for (size_t bin = 0; bin < CHUNK / BLOCK; bin++)
        if (queue->bins[bin].count)
            lanes_run(&queue->bins[bin], bin + 1);
}
