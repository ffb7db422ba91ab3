/* The scaled forward-backward pass over a bigram of states, for several runs at once.
 * Each run has one lane of a vector, so that the sparse graph is read once for them all. */
#ifndef SKSPEECH_FORWARD_BACKWARD_H
#define SKSPEECH_FORWARD_BACKWARD_H

#include "kernels.h"

enum { FB_LANES = 8 };

#if defined(__GNUC__) || defined(__clang__)
#define FB_VECTOR_LOOP _Pragma("GCC unroll 1") /* unrolled first, it would not be vectorised */
#else
#define FB_VECTOR_LOOP
#endif
#define FB_EACH_LANE FB_VECTOR_LOOP for (int lane = 0; lane < FB_LANES; lane++)

/* A sparse matrix by rows: where each row's arcs start, and each arc's place and value. */
typedef struct {
    const int32_t *starts, *rows, *columns;
    const float *values;
} fb_sparse;

/* The chance of moving from state i to j is arcs(i, j) + leak * prior[j]; rows sum to 1.
 * A row of `scores` holds log emissions, and lasts for `repeats` frames. */
typedef struct {
    fb_sparse leaving, entering;
    const float *prior;
    float leak;
    ptrdiff_t n_states, repeats;
} fb_graph;

/* sums += the matrix's transpose times x. It is one loop over all arcs, since a loop for each
 * state, of a length that cannot be predicted, is slower. */
SKS_INLINE void fb_spread(fb_sparse matrix, ptrdiff_t n_states, const float *__restrict x,
                          float *__restrict sums) {
    for (ptrdiff_t arc = 0, n_arcs = matrix.starts[n_states]; arc < n_arcs; arc++) {
        const float *from = x + (ptrdiff_t)matrix.rows[arc] * FB_LANES, value = matrix.values[arc];
        float *to = sums + (ptrdiff_t)matrix.columns[arc] * FB_LANES, moved[FB_LANES];
        FB_EACH_LANE moved[lane] = to[lane] + value * from[lane];
        FB_EACH_LANE to[lane] = moved[lane];
    }
}

/* Lays out the emissions by row, state and lane. A run that has ended emits 1 from every state,
 * which changes neither its likelihood nor its occupancies. */
SKS_INLINE void fb_emissions(const float *scores, const int64_t *lengths, ptrdiff_t n_runs,
                             ptrdiff_t n_rows, fb_graph graph, float *__restrict emissions,
                             float *__restrict rows, double *log_likelihoods) {
    const ptrdiff_t n = graph.n_states;
    for (ptrdiff_t k = 0; k < n_rows; k++, emissions += n * FB_LANES) {
        const float *run = scores;
        for (int lane = 0; lane < FB_LANES; lane++) {
            float *row = rows + lane * n;
            if (lane < n_runs && k < lengths[lane]) {
                const float top = nn_max(run + k * n, n);
                for (ptrdiff_t j = 0; j < n; j++) row[j] = nn_exp(run[k * n + j] - top);
                log_likelihoods[lane] += (double)top * (double)graph.repeats;
            } else {
                for (ptrdiff_t j = 0; j < n; j++) row[j] = 1.0f;
            }
            if (lane < n_runs) run += lengths[lane] * n;
        }
        for (ptrdiff_t j = 0; j < n; j++)
            for (int lane = 0; lane < FB_LANES; lane++)
                emissions[j * FB_LANES + lane] = rows[lane * n + j];
    }
}

/* For up to FB_LANES runs, the longest of n_rows: adds to their log likelihoods, and adds each
 * row's occupancies, summed over its frames and times the run's weight, to `out`.
 * `scratch` holds (n_rows * (repeats + 1) + 3) * (n_states + 1) * FB_LANES values. */
SKS_KERNEL(fb_all_paths, (const float *scores, const int64_t *lengths, const float *weights,
           ptrdiff_t n_runs, ptrdiff_t n_rows, fb_graph graph, float *scratch, float *out,
           double *log_likelihoods),
           (scores, lengths, weights, n_runs, n_rows, graph, scratch, out, log_likelihoods)) {
    const ptrdiff_t n = graph.n_states, size = n * FB_LANES, n_frames = n_rows * graph.repeats;
    float *__restrict beta = scratch, *__restrict onward = beta + size;
    float *__restrict occupancy = onward + size, *emissions = occupancy + size;
    float *alphas = emissions + n_rows * size, *gains = alphas + n_frames * size;
    fb_emissions(scores, lengths, n_runs, n_rows, graph, emissions, beta, log_likelihoods);

    for (ptrdiff_t t = 0; t < n_frames; t++) {
        const float *__restrict emitted = emissions + t / graph.repeats * size;
        const float leak = t ? graph.leak : 1.0f;
        float *__restrict alpha = alphas + t * size, total[FB_LANES] = {0}, gain[FB_LANES] = {0};
        if (t) FB_EACH_LANE gain[lane] = gains[(t - 1) * FB_LANES + lane];
        memset(onward, 0, (size_t)size * sizeof *onward);
        if (t) fb_spread(graph.leaving, n, alphas + (t - 1) * size, onward);
        for (ptrdiff_t j = 0; j < n; j++) {
            const float leaked = leak * graph.prior[j];
            FB_EACH_LANE {
                const ptrdiff_t at = j * FB_LANES + lane;
                alpha[at] = (onward[at] * gain[lane] + leaked) * emitted[at];
                total[lane] += alpha[at];
            }
        }
        FB_EACH_LANE gains[t * FB_LANES + lane] = 1.0f / total[lane];
        for (int lane = 0; lane < n_runs; lane++) log_likelihoods[lane] += logf(total[lane]);
    }

    for (ptrdiff_t j = 0; j < size; j++) beta[j] = 1.0f, occupancy[j] = 0.0f;
    for (ptrdiff_t t = n_frames - 1; t >= 0; t--) {
        const ptrdiff_t k = t / graph.repeats;
        const float *__restrict emitted = emissions + k * size, *__restrict alpha = alphas + t * size;
        float leaked[FB_LANES] = {0}, gain[FB_LANES];
        FB_EACH_LANE gain[lane] = gains[t * FB_LANES + lane];
        for (ptrdiff_t j = 0; j < n; j++) {
            const float leak = graph.leak * graph.prior[j];
            FB_EACH_LANE {
                const ptrdiff_t at = j * FB_LANES + lane;
                const float scaled = beta[at] * gain[lane];
                occupancy[at] += alpha[at] * scaled;
                onward[at] = emitted[at] * scaled;
                leaked[lane] += leak * onward[at];
            }
        }
        for (ptrdiff_t i = 0; i < n; i++) FB_EACH_LANE beta[i * FB_LANES + lane] = leaked[lane];
        fb_spread(graph.entering, n, onward, beta);
        if (t % graph.repeats) continue;
        float *row = out + k * n;
        for (int lane = 0; lane < n_runs; row += lengths[lane++] * n)
            if (k < lengths[lane])
                for (ptrdiff_t j = 0; j < n; j++)
                    row[j] += weights[lane] * occupancy[j * FB_LANES + lane];
        memset(occupancy, 0, (size_t)size * sizeof *occupancy);
    }
}

#endif
