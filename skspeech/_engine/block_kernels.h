/* The element-wise work of convolutions and residual blocks, fused to pass over memory once. */
#ifndef SKSPEECH_BLOCK_KERNELS_H
#define SKSPEECH_BLOCK_KERNELS_H

#include "kernels.h"

#define NN_NORM_EPSILON 1e-5f

/* The lanes are summed by halves, since one by one they would cost more than a short row. */
SKS_INLINE float nn_fold(float *lanes) {
    for (int k = 0; k < 16; k++) lanes[k] += lanes[k + 16];
    for (int k = 0; k < 8; k++) lanes[k] += lanes[k + 8];
    for (int k = 0; k < 4; k++) lanes[k] += lanes[k + 4];
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

/* The mean of x, or of x times y. */
SKS_INLINE float nn_mean(const float *x, const float *y, int with_y, ptrdiff_t n) {
    float lanes[32] = {0}, rest = 0.0f;
    ptrdiff_t j = 0;
    for (; j + 32 <= n; j += 32)
        for (int k = 0; k < 32; k++) lanes[k] += with_y ? x[j + k] * y[j + k] : x[j + k];
    for (; j < n; j++) rest += with_y ? x[j] * y[j] : x[j];
    return (nn_fold(lanes) + rest) / (float)n;
}

/* Gives a row zero mean and unit variance, and returns the gain that this took. out may be x. */
SKS_INLINE float nn_normalise_row(const float *x, float *out, ptrdiff_t n) {
    const float mean = nn_mean(x, x, 0, n);
    for (ptrdiff_t j = 0; j < n; j++) out[j] = x[j] - mean;
    const float gain = 1.0f / sqrtf(nn_mean(out, out, 1, n) + NN_NORM_EPSILON);
    for (ptrdiff_t j = 0; j < n; j++) out[j] *= gain;
    return gain;
}

SKS_KERNEL(nn_normalise, (const float *x, float *out, float *gains, ptrdiff_t rows, ptrdiff_t n),
           (x, out, gains, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++) gains[i] = nn_normalise_row(x + i * n, out + i * n, n);
}

SKS_KERNEL(nn_normalise_backward, (float *__restrict g, const float *__restrict y,
           const float *gains, ptrdiff_t rows, ptrdiff_t n), (g, y, gains, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, g += n, y += n) {
        const float mean = nn_mean(g, g, 0, n), along = nn_mean(g, y, 1, n), gain = gains[i];
        for (ptrdiff_t j = 0; j < n; j++) g[j] = gain * (g[j] - mean - along * y[j]);
    }
}

/* out = start + the sum of `count` rows of x, each times a row of w, which moves by w_step.
 * Sums stay in registers, 32 columns at a time. out may be start. */
SKS_INLINE void nn_sum_products(const float *x, const float *w, ptrdiff_t w_step, ptrdiff_t count,
                                const float *start, float *out, ptrdiff_t n) {
    ptrdiff_t j = 0;
    for (; j + 32 <= n; j += 32) {
        float sums[32];
        for (int c = 0; c < 32; c++) sums[c] = start[j + c];
        const float *row = x + j, *weights = w + j;
        for (const float *end = row + count * n; row != end; row += n, weights += w_step)
            for (int c = 0; c < 32; c++) sums[c] += row[c] * weights[c];
        for (int c = 0; c < 32; c++) out[j + c] = sums[c];
    }
    for (; j < n; j++) {
        float sum = start[j];
        for (ptrdiff_t k = 0; k < count; k++) sum += x[k * n + j] * w[k * w_step + j];
        out[j] = sum;
    }
}

SKS_INLINE ptrdiff_t nn_clip(ptrdiff_t value, ptrdiff_t low, ptrdiff_t high) {
    return value < low ? low : value > high ? high : value;
}

/* One run. Each column has its own filter of 2 * reach + 1 taps; rows beyond the run are zero. */
SKS_KERNEL(nn_depthwise, (const float *x, const float *w, const float *bias, float *out,
           ptrdiff_t rows, ptrdiff_t n, ptrdiff_t reach), (x, w, bias, out, rows, n, reach)) {
    for (ptrdiff_t t = 0; t < rows; t++) {
        const ptrdiff_t first = nn_clip(t - reach, 0, rows), stop = nn_clip(t + reach + 1, 0, rows);
        nn_sum_products(x + first * n, w + (first - t + reach) * n, n, stop - first, bias,
                        out + t * n, n);
    }
}

/* Adds to all three gradients, 8 rows at a time so that they are read from the nearest cache. */
SKS_KERNEL(nn_depthwise_backward, (const float *g, const float *x, const float *w, float *by_x,
           float *by_w, float *__restrict by_bias, ptrdiff_t rows, ptrdiff_t n, ptrdiff_t reach),
           (g, x, w, by_x, by_w, by_bias, rows, n, reach)) {
    for (ptrdiff_t low = 0; low < rows; low += 8) {
        const ptrdiff_t high = nn_clip(low + 8, 0, rows);
        for (ptrdiff_t t = low; t < high; t++) {
            const ptrdiff_t first = nn_clip(t - reach, 0, rows);
            const ptrdiff_t stop = nn_clip(t + reach + 1, 0, rows);
            nn_sum_products(g + first * n, w + (t - first + reach) * n, -n, stop - first,
                            by_x + t * n, by_x + t * n, n);
            for (ptrdiff_t j = 0; j < n; j++) by_bias[j] += g[t * n + j];
        }
        for (ptrdiff_t lag = -reach; lag <= reach; lag++) {
            const ptrdiff_t first = nn_clip(-lag, low, high), stop = nn_clip(rows - lag, low, high);
            float *tap = by_w + (lag + reach) * n;
            if (first < stop)
                nn_sum_products(x + (first + lag) * n, g + first * n, n, stop - first, tap, tap, n);
        }
    }
}

/* x becomes SiLU of x + bias; slopes, if given, its derivative. */
SKS_KERNEL(nn_silu, (float *__restrict x, const float *__restrict bias, float *__restrict slopes,
           ptrdiff_t rows, ptrdiff_t n), (x, bias, slopes, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, x += n)
        for (ptrdiff_t j = 0; j < n; j++) {
            const float z = x[j] + bias[j], gate = nn_logistic(z);
            x[j] = z * gate;
            if (slopes) slopes[i * n + j] = gate + z * gate * (1.0f - gate);
        }
}

/* out = g times gains, whose rows lie `step` apart, and total gains out's column sums. */
SKS_KERNEL(nn_scale_and_sum, (const float *g, const float *__restrict gains, ptrdiff_t step,
           float *out, float *__restrict total, ptrdiff_t rows, ptrdiff_t n),
           (g, gains, step, out, total, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, g += n, gains += step, out += n)
        for (ptrdiff_t j = 0; j < n; j++) {
            const float value = g[j] * gains[j];
            out[j] = value;
            total[j] += value;
        }
}

SKS_KERNEL(nn_add_branch, (float *__restrict branch, const float *__restrict bias,
           const float *__restrict mask, const float *__restrict x, ptrdiff_t rows, ptrdiff_t n),
           (branch, bias, mask, x, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, branch += n, x += n)
        for (ptrdiff_t j = 0; j < n; j++) branch[j] = x[j] + mask[j] * (branch[j] + bias[j]);
}

/* Along a row of `width` columns lie `places` patches of `span` columns, `hop` apart. The first
 * starts `margin` columns before the row, and what lies outside the row is zero. */
typedef struct {
    ptrdiff_t width, places, span, hop, margin;
} nn_patches;

/* For each of `count` outputs, copies the patches of its `taps` source rows of x side by side;
 * or, with `transposed`, adds each patch back into x. */
SKS_KERNEL(nn_move_patches, (float *__restrict x, const int64_t *sources, float *__restrict patches,
           ptrdiff_t count, ptrdiff_t taps, nn_patches p, int transposed),
           (x, sources, patches, count, taps, p, transposed)) {
    for (ptrdiff_t i = 0; i < count; i++, sources += taps)
        for (ptrdiff_t place = 0; place < p.places; place++) {
            const ptrdiff_t start = place * p.hop - p.margin;
            const ptrdiff_t first = nn_clip(-start, 0, p.span);
            const ptrdiff_t size = nn_clip(p.width - start, first, p.span) - first;
            if (!transposed && size < p.span)
                memset(patches, 0, (size_t)(taps * p.span) * sizeof *patches);
            for (ptrdiff_t k = 0; k < taps; k++, patches += p.span) {
                float *row = x + sources[k] * p.width + start + first, *patch = patches + first;
                if (transposed)
                    for (ptrdiff_t j = 0; j < size; j++) row[j] += patch[j];
                else
                    memcpy(patch, row, (size_t)size * sizeof *row);
            }
        }
}

#endif
