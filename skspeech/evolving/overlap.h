/* The inner loop of the rule layer: how far one fuzzy vector overlaps each node's. */
#ifndef SKSPEECH_OVERLAP_H
#define SKSPEECH_OVERLAP_H

#include <stddef.h>

#include "simd.h"

#define SKS_NODE_BLOCK 64

/* Each input's degrees sum to 1, so 1 - sum|a - b| / sum(a + b) is the mean over inputs of
 * sum(min(a, b)), and only the terms that the vector belongs to need be read. `weights` has one
 * row per term and one column per node; its rows, `scale` and `out` are padded to whole blocks.
 * `row_starts` ends with -1: given a count, GCC 12 fuses the two inner loops into scalar code.
 * Every instruction set adds in the same order, and so grows the same net. */
SKS_INLINE void sks_overlap_body(const float *weights, const ptrdiff_t *row_starts,
                                 const float *degrees, const float *scale,
                                 ptrdiff_t n_nodes, float *out) {
    for (ptrdiff_t first = 0; first < n_nodes; first += SKS_NODE_BLOCK) {
        float sums[SKS_NODE_BLOCK] = {0};
        for (ptrdiff_t term = 0; row_starts[term] >= 0; term++) {
            const float *row = weights + row_starts[term] + first;
            const float degree = degrees[term];
            for (int node = 0; node < SKS_NODE_BLOCK; node++)
                sums[node] += row[node] < degree ? row[node] : degree;
        }
        for (int node = 0; node < SKS_NODE_BLOCK; node++) sums[node] *= scale[first + node];
        for (int node = 0; node < SKS_NODE_BLOCK; node++)
            out[first + node] = sums[node] < 1.0f ? sums[node] : 1.0f;
    }
}
SKS_DISPATCH(sks_overlap,
             (const float *weights, const ptrdiff_t *row_starts, const float *degrees,
              const float *scale, ptrdiff_t n_nodes, float *out),
             (weights, row_starts, degrees, scale, n_nodes, out))

#endif
