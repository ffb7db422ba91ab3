/* A matrix product whose factors are rounded to bfloat16, with sums in float32.
 *
 * AMD's processors since Zen 4 do this at twice the rate of float32, and NumPy's BLAS does not
 * offer it. Intel's run the same instruction no faster than float32, so they are left to BLAS. */
#ifndef SKSPEECH_BFLOAT16_H
#define SKSPEECH_BFLOAT16_H

#include <stddef.h>

#include "simd.h"

/* A factor as `lines` vectors of `depth` terms: the left one's rows, or the right one's columns.
 * One of the two steps is 1. */
typedef struct {
    const float *values;
    ptrdiff_t line_step, depth_step;
} bf_factor;

/* The blocks that are packed at once. Together they fill under half of a 1 MB level-2 cache. */
enum { BF_ROWS = 128, BF_COLUMNS = 512, BF_DEPTH = 256 };
enum { BF_SCRATCH_BYTES = 2 * BF_DEPTH * (BF_ROWS + BF_COLUMNS) + 64 };

#if SKS_X86_DISPATCH && !defined(__clang__) && __GNUC__ >= 11
#include <immintrin.h>

#define BF_TARGET __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,avx512bf16")))

static inline int bf_is_faster(void) {
    return __builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16");
}

/* The first n of 16 lanes, for any n. */
SKS_INLINE __mmask16 bf_lanes(ptrdiff_t n) {
    return (__mmask16)(n >= 16 ? 0xFFFF : n <= 0 ? 0 : (1 << n) - 1);
}

BF_TARGET SKS_INLINE __m512i bf_round(const float *low, ptrdiff_t n_low, const float *high,
                                      ptrdiff_t n_high) {
    return (__m512i)_mm512_cvtne2ps_pbh(_mm512_maskz_loadu_ps(bf_lanes(n_high), high),
                                        _mm512_maskz_loadu_ps(bf_lanes(n_low), low));
}

/* Four perfect shuffles transpose 16 by 16 words. */
BF_TARGET SKS_INLINE void bf_transpose(__m512i *rows) {
    const __m512i low = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        __m512i mixed[16];
        for (int i = 0; i < 8; i++) {
            mixed[2 * i] = _mm512_permutex2var_epi32(rows[i], low, rows[i + 8]);
            mixed[2 * i + 1] = _mm512_permutex2var_epi32(rows[i], high, rows[i + 8]);
        }
        for (int i = 0; i < 16; i++) rows[i] = mixed[i];
    }
}

/* A panel holds 16 lines: for each pair of terms, one vector with that pair of every line.
 * Lines are padded with zeros to a multiple of 32, and terms to an even number. */
BF_TARGET static void bf_pack(bf_factor x, ptrdiff_t first_line, ptrdiff_t lines,
                              ptrdiff_t first_term, ptrdiff_t depth, __m512i *panels) {
    const float *values = x.values + first_line * x.line_step + first_term * x.depth_step;
    const ptrdiff_t pairs = (depth + 1) / 2, padded = (lines + 31) / 32 * 32;
    if (x.depth_step == 1) {
        for (ptrdiff_t line = 0; line < padded; line += 16, panels += pairs)
            for (ptrdiff_t k = 0; k < depth; k += 32) {
                __m512i rows[16];
                for (int i = 0; i < 16; i++) {
                    const float *from = values + (line + i) * x.line_step + k;
                    const ptrdiff_t left = line + i < lines ? depth - k : 0;
                    rows[i] = bf_round(from, left, from + 16, left - 16);
                }
                bf_transpose(rows);
                for (int i = 0; i < 16; i++)
                    if (k / 2 + i < pairs) panels[k / 2 + i] = rows[i];
            }
        return;
    }
    uint16_t order[32];
    for (int i = 0; i < 32; i++) order[i] = (uint16_t)(i / 2 + i % 2 * 16);
    const __m512i interleave = _mm512_loadu_si512(order);
    for (ptrdiff_t k = 0; k < depth; k += 2)
        for (ptrdiff_t line = 0; line < padded; line += 16) {
            const float *from = values + k * x.depth_step + line;
            const ptrdiff_t left = lines - line;
            const __m512i both = bf_round(from, left, from + x.depth_step, k + 1 < depth ? left : 0);
            panels[line / 16 * pairs + k / 2] = _mm512_permutexvar_epi16(interleave, both);
        }
}

/* Up to 8 rows by 32 columns of the product, from half a left panel and two right panels. */
BF_TARGET SKS_INLINE void bf_tile(const int32_t *left, const __m512i *right, ptrdiff_t pairs,
                                  float *out, ptrdiff_t step, ptrdiff_t rows, ptrdiff_t columns,
                                  int add) {
    __m512 sums[16];
    for (int i = 0; i < 16; i++) sums[i] = _mm512_setzero_ps();
    for (int i = 0; i < 16; i++) __builtin_prefetch(out + i / 2 * step + i % 2 * 16, 1);
    for (ptrdiff_t k = 0; k < pairs; k++, left += 16) {
        const __m512bh first = (__m512bh)right[k], second = (__m512bh)right[pairs + k];
        for (int i = 0; i < 8; i++) {
            const __m512bh pair = (__m512bh)_mm512_set1_epi32(left[i]);
            sums[2 * i] = _mm512_dpbf16_ps(sums[2 * i], pair, first);
            sums[2 * i + 1] = _mm512_dpbf16_ps(sums[2 * i + 1], pair, second);
        }
    }
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) {
        float *to = out + i / 2 * step + i % 2 * 16;
        const __mmask16 lanes = bf_lanes(i / 2 < rows ? columns - i % 2 * 16 : 0);
        if (add) sums[i] = _mm512_add_ps(sums[i], _mm512_maskz_loadu_ps(lanes, to));
        _mm512_mask_storeu_ps(to, lanes, sums[i]);
    }
}

SKS_INLINE ptrdiff_t bf_least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

BF_TARGET static void bf_multiply(bf_factor a, bf_factor b, float *out, ptrdiff_t n_rows,
                                  ptrdiff_t n_columns, ptrdiff_t n_terms, void *scratch) {
    __m512i *left = (__m512i *)(((uintptr_t)scratch + 63) & ~(uintptr_t)63);
    __m512i *right = left + BF_ROWS * BF_DEPTH / 32;
    for (ptrdiff_t j = 0; j < n_columns; j += BF_COLUMNS)
        for (ptrdiff_t k = 0; k < n_terms; k += BF_DEPTH) {
            const ptrdiff_t columns = bf_least(BF_COLUMNS, n_columns - j);
            const ptrdiff_t depth = bf_least(BF_DEPTH, n_terms - k), pairs = (depth + 1) / 2;
            bf_pack(b, j, columns, k, depth, right);
            for (ptrdiff_t i = 0; i < n_rows; i += BF_ROWS) {
                const ptrdiff_t rows = bf_least(BF_ROWS, n_rows - i);
                bf_pack(a, i, rows, k, depth, left);
                for (ptrdiff_t r = 0; r < rows; r += 8)
                    for (ptrdiff_t c = 0; c < columns; c += 32)
                        bf_tile((const int32_t *)(left + r / 16 * pairs) + r % 16,
                                right + c / 16 * pairs, pairs, out + (i + r) * n_columns + j + c,
                                n_columns, rows - r, columns - c, k > 0);
            }
        }
}
#else
static inline int bf_is_faster(void) { return 0; }
static inline void bf_multiply(bf_factor a, bf_factor b, float *out, ptrdiff_t n_rows,
                               ptrdiff_t n_columns, ptrdiff_t n_terms, void *scratch) {}
#endif

#endif
