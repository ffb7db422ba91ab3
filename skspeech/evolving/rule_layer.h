/* The inner loops of the rule layer. In learning every instruction set rounds alike, and so grows
 * the same net: sums run in one order, and no product is added to. */
#ifndef SKSPEECH_RULE_LAYER_H
#define SKSPEECH_RULE_LAYER_H

#include <stddef.h>
#include <string.h>

#include "../_engine/kernels.h"
#include "simd.h"

#define SKS_LANES 16
#define SKS_NODE_BLOCK (4 * SKS_LANES)

/* Each value's lower term, and its place from there to the next term's peak. */
SKS_KERNEL(sks_locate,
           (const double *values, const double *low, const double *scale, ptrdiff_t n, int n_terms,
            int *terms, float *places),
           (values, low, scale, n, n_terms, terms, places)) {
    const double top = n_terms - 1;
    for (ptrdiff_t i = 0; i < n; i++) {
        double position = (values[i] - low[i]) * scale[i];
        position = position > 0 ? position : 0;
        position = position < top ? position : top;
        const int term = (int)position < n_terms - 2 ? (int)position : n_terms - 2;
        terms[i] = term;
        places[i] = (float)(position - term);
    }
}

SKS_INLINE void sks_overlap_block(const float *weights, const ptrdiff_t *row_starts,
                                  const float *degrees, const float *scale, const int width,
                                  float *out) {
    float sums[SKS_NODE_BLOCK] = {0};
    for (ptrdiff_t term = 0; row_starts[term] >= 0; term++) {
        const float *row = weights + row_starts[term];
        const float degree = degrees[term];
        for (int node = 0; node < width; node++)
            sums[node] += row[node] < degree ? row[node] : degree;
    }
    for (int node = 0; node < width; node++) sums[node] *= scale[node];
    for (int node = 0; node < width; node++) out[node] = sums[node] < 1.0f ? sums[node] : 1.0f;
}

/* Each input's degrees sum to 1, so 1 - sum|a - b| / sum(a + b) is the mean over inputs of
 * sum(min(a, b)), and only the terms that the vector belongs to need be read. `weights` has one
 * row per term and one column per node; its rows, `scale` and `out` are padded to whole blocks.
 * `row_starts` ends with -1: given a count, GCC 12 fuses the inner loops into scalar code. */
SKS_KERNEL(sks_overlap,
           (const float *weights, const ptrdiff_t *row_starts, const float *degrees,
            const float *scale, ptrdiff_t n_nodes, float *out),
           (weights, row_starts, degrees, scale, n_nodes, out)) {
    for (ptrdiff_t at = 0; at < n_nodes; at += SKS_NODE_BLOCK) {
        if (n_nodes - at > 3 * SKS_LANES)
            sks_overlap_block(weights + at, row_starts, degrees, scale + at, 4 * SKS_LANES, out + at);
        else
            sks_overlap_block(weights + at, row_starts, degrees, scale + at, 3 * SKS_LANES, out + at);
    }
}

/* The sum of all nodes' votes, and that of one group's. A node at the distance `nearest` casts
 * its count. The arrays are padded to whole lanes, with counts of 0. */
SKS_KERNEL(sks_tally,
           (const float *apart, const float *counts, const int *groups, int n, int group,
            float nearest, float sharpness, float *sums),
           (apart, counts, groups, n, group, nearest, sharpness, sums)) {
    float all[NN_LANES] = {0}, own[NN_LANES] = {0};
    for (ptrdiff_t at = 0; at < n; at += NN_LANES)
        for (int lane = 0; lane < NN_LANES; lane++) {
            const float vote = counts[at + lane] * nn_exp(sharpness * (nearest - apart[at + lane]));
            all[lane] += vote;
            own[lane] += vote * (float)(groups[at + lane] == group);
        }
    for (int lane = 0; lane < NN_LANES; lane++) {
        sums[0] += all[lane];
        sums[1] += own[lane];
    }
}

/* The first greatest of n > 0 floats that are not negative, and so order as their bits do. */
SKS_KERNEL(sks_argmax, (const float *values, int n, int *found), (values, n, found)) {
    int32_t bits, highest = INT32_MIN;
    int first = n - 1;
    for (int i = 0; i < n; i++) {
        memcpy(&bits, values + i, sizeof bits);
        highest = bits > highest ? bits : highest;
    }
    for (int i = 0; i < n; i++) {
        memcpy(&bits, values + i, sizeof bits);
        const int place = bits == highest ? i : n;
        first = place < first ? place : first;
    }
    *found = first;
}

#endif
