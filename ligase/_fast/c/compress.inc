/* The BLAKE3 compression function over lanes. lanes.c includes this once for each instruction set, having defined:
 *
 *   NAME(x)          x, made unique to this inclusion
 *   NAME(words)      the type of a vector
 *   NAME(gather)     (out, p, o): makes out[q] of the q-th 128 bits of the block at p[0] + o, at p[4] + o, and so on
 *   TARGET           the function attribute that enables the instruction set
 *   LANES            32-bit words in a vector
 *   WAYS             vectors side by side. A second hides the first's latency, where there are registers for it
 *   EACH_QUAD(...)   the given shuffle indexes, repeated for each 128 bits of a vector
 *   ROTATE_8, ROTATE_16
 */
typedef int32_t NAME(signed) __attribute__((vector_size(4 * LANES)));
typedef uint32_t NAME(unaligned) __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
#define Words NAME(words)

/* Transpose the 4x4 matrix that each 128 bits of four vectors make. */
TARGET INLINE void NAME(transpose)(Words out[4], Words a, Words b, Words c, Words d) {
    Words ab_low = SHUFFLE(Words, a, b, EACH_QUAD(0, LANES, 1, LANES + 1));
    Words ab_high = SHUFFLE(Words, a, b, EACH_QUAD(2, LANES + 2, 3, LANES + 3));
    Words cd_low = SHUFFLE(Words, c, d, EACH_QUAD(0, LANES, 1, LANES + 1));
    Words cd_high = SHUFFLE(Words, c, d, EACH_QUAD(2, LANES + 2, 3, LANES + 3));
    out[0] = SHUFFLE(Words, ab_low, cd_low, EACH_QUAD(0, 1, LANES, LANES + 1));
    out[1] = SHUFFLE(Words, ab_low, cd_low, EACH_QUAD(2, 3, LANES + 2, LANES + 3));
    out[2] = SHUFFLE(Words, ab_high, cd_high, EACH_QUAD(0, 1, LANES, LANES + 1));
    out[3] = SHUFFLE(Words, ab_high, cd_high, EACH_QUAD(2, 3, LANES + 2, LANES + 3));
}

#define EACH_WAY UNROLL for (int way = 0; way < WAYS; way++)
#define FIELD(name) (Words)(*(const NAME(unaligned) *)(bin->name + first + way * LANES))
#define HALF_MIX(a, b, c, d, word, FIRST_ROTATION, second_rotation)                                                    \
    v[way][a] += m[way][SCHEDULE[round][word]] + v[way][b];                                                            \
    v[way][d] = FIRST_ROTATION(v[way][d] ^ v[way][a]);                                                                 \
    v[way][c] += v[way][d];                                                                                            \
    v[way][b] = ROTATE(v[way][b] ^ v[way][c], second_rotation);
#define MIX(a, b, c, d, word) HALF_MIX(a, b, c, d, word, ROTATE_16, 12) HALF_MIX(a, b, c, d, word + 1, ROTATE_8, 7)

/* One block's words, for each vector of lanes from `first` on.
 * It is not inlined, so that the words wait in memory: the rounds need every register for their state. */
TARGET static __attribute__((noinline)) void NAME(load)(Words m[WAYS][16], const Bin *bin, unsigned first, size_t block,
                                                        bool last) {
    EACH_WAY {
        const uint8_t *const *input = bin->input + first + way * LANES;
        Words quads[4][4];
        UNROLL for (int i = 0; i < 4; i++) NAME(gather)(quads[i], input + i, block * BLOCK);
        UNROLL for (int q = 0; q < 4; q++)
            NAME(transpose)(m[way] + 4 * q, quads[0][q], quads[1][q], quads[2][q], quads[3][q]);
        if (last) { /* whatever follows a message counts as zeros, so that it can be hashed where it lies */
            Words zero = {0}, length = FIELD(last_length);
            Words partial = length >> 2, its_bytes = ((zero + 1) << (length & 3) * 8) - 1;
            UNROLL for (int i = 0; i < 16; i++)
                m[way][i] &= (Words)((NAME(signed))partial > i) | ((Words)(partial == (unsigned)i) & its_bytes);
        }
    }
}

TARGET static void NAME(compress)(const Bin *bin, size_t blocks) {
    for (unsigned first = 0; first < bin->count; first += WAYS * LANES) {
        Words m[WAYS][16], v[WAYS][16], zero = {0};
        EACH_WAY UNROLL for (int i = 0; i < 8; i++) v[way][i] = zero + IV[i];

        for (size_t block = 0; block < blocks; block++) {
            bool last = block == blocks - 1;
            NAME(load)(m, bin, first, block, last);
            EACH_WAY {
                UNROLL for (int i = 0; i < 4; i++) v[way][8 + i] = zero + IV[i];
                v[way][12] = FIELD(counter);
                v[way][13] = zero; /* the counter's high half: no record has 2^32 chunks */
                v[way][14] = last ? FIELD(last_length) : zero + BLOCK;
                v[way][15] = (block ? zero : FIELD(first_flags)) | (last ? FIELD(last_flags) : zero);
            }
            UNROLL for (int round = 0; round < 7; round++) {
                EACH_WAY { MIX(0, 4, 8, 12, 0) MIX(1, 5, 9, 13, 2) MIX(2, 6, 10, 14, 4) MIX(3, 7, 11, 15, 6) }
                EACH_WAY { MIX(0, 5, 10, 15, 8) MIX(1, 6, 11, 12, 10) MIX(2, 7, 8, 13, 12) MIX(3, 4, 9, 14, 14) }
            }
            EACH_WAY UNROLL for (int i = 0; i < 8; i++) v[way][i] ^= v[way][i + 8];
        }

        EACH_WAY UNROLL for (int half = 0; half < 2; half++) {
            Words rows[4], *h = v[way] + 4 * half;
            uint8_t *const *output = bin->output + first + way * LANES;
            NAME(transpose)(rows, h[0], h[1], h[2], h[3]);
            UNROLL for (int lane = 0; lane < LANES; lane++)
                memcpy(output[lane] + 16 * half, (uint8_t *)&rows[lane % 4] + 16 * (lane / 4), 16);
        }
    }
}

#undef EACH_WAY
#undef FIELD
#undef WAYS
#undef Words
#undef HALF_MIX
#undef MIX
#undef NAME
#undef TARGET
#undef LANES
#undef EACH_QUAD
#undef ROTATE_8
#undef ROTATE_16
