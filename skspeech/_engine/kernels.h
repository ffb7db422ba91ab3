/* The network engine's element-wise work, as plain loops that the compiler vectorises. */
#ifndef SKSPEECH_ENGINE_KERNELS_H
#define SKSPEECH_ENGINE_KERNELS_H

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "simd.h"

enum { NN_IDENTITY = 0, NN_RELU = 1, NN_TANH = 2, NN_LOGISTIC = 3 };

/* A compiler may not reorder a float reduction, so reductions keep this many partial results. */
#define NN_LANES 32

/* exp(x) to 3e-7. The clamp keeps results, and gradients made from them, clear of denormals. */
SKS_INLINE float nn_exp(float x) {
    x = x < -50.0f ? -50.0f : x;
    x = x > 50.0f ? 50.0f : x;
    /* Adding 1.5 * 2^23 rounds to an integer, which then sits in the low bits. */
    float shifted = x * 1.44269504f + 12582912.0f, power;
    float n = shifted - 12582912.0f;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127u) << 23;
    memcpy(&power, &bits, sizeof bits);
    float tail = 1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)));
    return power * (1.0f + r * (1.0f + r * (0.5f + r * tail)));
}

SKS_INLINE float nn_logistic(float x) { return 1.0f / (1.0f + nn_exp(-x)); }
SKS_INLINE float nn_tanh(float x) { return 2.0f * nn_logistic(2.0f * x) - 1.0f; }

SKS_INLINE float nn_max(const float *x, ptrdiff_t n) {
    float lanes[NN_LANES], best = x[0];
    ptrdiff_t j = 0;
    if (n >= NN_LANES) {
        for (int k = 0; k < NN_LANES; k++) lanes[k] = best;
        for (; j + NN_LANES <= n; j += NN_LANES)
            for (int k = 0; k < NN_LANES; k++) lanes[k] = x[j + k] > lanes[k] ? x[j + k] : lanes[k];
        for (int k = 0; k < NN_LANES; k++) best = lanes[k] > best ? lanes[k] : best;
    }
    for (; j < n; j++) best = x[j] > best ? x[j] : best;
    return best;
}

SKS_INLINE float nn_sum(const float *x, ptrdiff_t n) {
    float lanes[NN_LANES] = {0}, total = 0.0f;
    ptrdiff_t j = 0;
    if (n >= NN_LANES) {
        for (; j + NN_LANES <= n; j += NN_LANES)
            for (int k = 0; k < NN_LANES; k++) lanes[k] += x[j + k];
        for (int k = 0; k < NN_LANES; k++) total += lanes[k];
    }
    for (; j < n; j++) total += x[j];
    return total;
}

SKS_KERNEL(nn_activate, (float *__restrict x, const float *__restrict bias, ptrdiff_t rows,
           ptrdiff_t n, int activation), (x, bias, rows, n, activation)) {
    for (ptrdiff_t i = 0; i < rows; i++, x += n) {
        if (activation == NN_RELU)
            for (ptrdiff_t j = 0; j < n; j++) x[j] = x[j] + bias[j] < 0.0f ? 0.0f : x[j] + bias[j];
        else if (activation == NN_TANH)
            for (ptrdiff_t j = 0; j < n; j++) x[j] = nn_tanh(x[j] + bias[j]);
        else if (activation == NN_LOGISTIC)
            for (ptrdiff_t j = 0; j < n; j++) x[j] = nn_logistic(x[j] + bias[j]);
        else
            for (ptrdiff_t j = 0; j < n; j++) x[j] += bias[j];
    }
}

SKS_KERNEL(nn_activate_backward, (float *__restrict g, const float *__restrict y,
           float *__restrict total, ptrdiff_t rows, ptrdiff_t n, int activation),
           (g, y, total, rows, n, activation)) {
    memset(total, 0, (size_t)n * sizeof *total);
    for (ptrdiff_t i = 0; i < rows; i++, g += n, y += n) {
        if (activation == NN_RELU)
            for (ptrdiff_t j = 0; j < n; j++) g[j] *= y[j] > 0.0f ? 1.0f : 0.0f;
        else if (activation == NN_TANH)
            for (ptrdiff_t j = 0; j < n; j++) g[j] *= 1.0f - y[j] * y[j];
        else if (activation == NN_LOGISTIC)
            for (ptrdiff_t j = 0; j < n; j++) g[j] *= y[j] * (1.0f - y[j]);
        for (ptrdiff_t j = 0; j < n; j++) total[j] += g[j];
    }
}

/* The mask is a hash of seed and position, so the backward pass makes it again. out may be x. */
SKS_KERNEL(nn_dropout, (const float *x, float *out, ptrdiff_t n, float rate, uint32_t seed),
           (x, out, n, rate, seed)) {
    const int32_t threshold = (int32_t)(rate * 16777216.0f);
    const float gain = 1.0f / (1.0f - rate);
    for (ptrdiff_t j = 0; j < n; j++) {
        uint32_t hash = ((uint32_t)j + seed) * 0x9E3779B1u;
        hash = (hash ^ (hash >> 16)) * 0x85EBCA6Bu;
        hash = (hash ^ (hash >> 13)) * 0xC2B2AE35u;
        out[j] = x[j] * ((int32_t)(hash >> 8) < threshold ? 0.0f : gain);
    }
}

/* Writes exp(x - max) and its sum, and returns the max. */
SKS_INLINE float nn_exponentiate(const float *__restrict x, float *__restrict out, ptrdiff_t n,
                                 float *sum) {
    const float top = nn_max(x, n);
    for (ptrdiff_t j = 0; j < n; j++) out[j] = nn_exp(x[j] - top);
    *sum = nn_sum(out, n);
    return top;
}

SKS_KERNEL(nn_log_softmax, (const float *__restrict x, float *__restrict out, ptrdiff_t rows,
           ptrdiff_t n), (x, out, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, x += n, out += n) {
        float sum;
        const float top = nn_exponentiate(x, out, n, &sum), log_sum = logf(sum);
        for (ptrdiff_t j = 0; j < n; j++) out[j] = (x[j] - top) - log_sum;
    }
}

SKS_KERNEL(nn_cross_entropy, (const float *__restrict x, const int64_t *labels,
           const float *weights, float *__restrict g, ptrdiff_t rows, ptrdiff_t n, float smoothing,
           double *loss), (x, labels, weights, g, rows, n, smoothing, loss)) {
    const float floor = smoothing / (float)n;
    for (ptrdiff_t i = 0; i < rows; i++, x += n, g += n) {
        float sum;
        const float top = nn_exponentiate(x, g, n, &sum), weight = weights[i];
        const float gain = weight / sum, offset = weight * floor;
        for (ptrdiff_t j = 0; j < n; j++) g[j] = g[j] * gain - offset;
        g[labels[i]] -= weight * (1.0f - smoothing);
        float expected = (1.0f - smoothing) * x[labels[i]];
        if (smoothing > 0.0f) expected += floor * nn_sum(x, n);
        *loss += weight * ((top - expected) + logf(sum));
    }
}

typedef struct {
    float step, keep, gain, beta1, beta2, epsilon;
} nn_adam_settings;

SKS_KERNEL(nn_adam, (float *__restrict w, const float *__restrict g, float *__restrict m,
           float *__restrict v, ptrdiff_t n, nn_adam_settings s), (w, g, m, v, n, s)) {
    for (ptrdiff_t j = 0; j < n; j++) {
        const float gradient = g[j] * s.gain;
        m[j] = s.beta1 * m[j] + (1.0f - s.beta1) * gradient;
        v[j] = s.beta2 * v[j] + (1.0f - s.beta2) * gradient * gradient;
        w[j] = s.keep * w[j] - s.step * m[j] / (sqrtf(v[j]) + s.epsilon);
    }
}

/* The cube root to 3e-7, by Newton's method for its inverse, which needs no division. A third of
 * the exponent's bits, negated, is the first guess. */
SKS_INLINE float nn_cbrt(float x) {
    float size = fabsf(x), inverse;
    int32_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits = 0x54a21d2a - (int32_t)((float)bits * (1.0f / 3));
    memcpy(&inverse, &bits, sizeof bits);
    for (int step = 0; step < 3; step++)
        inverse += inverse * (1.0f / 3) * (1.0f - (size * inverse) * (inverse * inverse));
    return (x * inverse) * inverse;
}

SKS_INLINE float nn_limit(float x) {
    x = x < -1e6f ? -1e6f : x;
    return x > 1e6f ? 1e6f : x;
}

/* Standardised rows first to first + count of an utterance, whose edge rows stand in for those
 * outside it. Values are limited so that no outlier can overflow the layers above. */
SKS_KERNEL(nn_read_frames, (const float *__restrict x, const float *__restrict mean,
           const float *__restrict gain, float *__restrict out, ptrdiff_t n, int64_t first,
           int64_t count, int64_t length, int cube_root),
           (x, mean, gain, out, n, first, count, length, cube_root)) {
    for (int64_t t = first; t < first + count; t++, out += n) {
        const float *row = x + (t < 0 ? 0 : t >= length ? length - 1 : t) * n;
        if (cube_root)
            for (ptrdiff_t j = 0; j < n; j++) out[j] = nn_limit((nn_cbrt(row[j]) - mean[j]) * gain[j]);
        else
            for (ptrdiff_t j = 0; j < n; j++) out[j] = nn_limit((row[j] - mean[j]) * gain[j]);
    }
}

SKS_KERNEL(nn_pool, (const float *__restrict x, float *__restrict mean, float *__restrict peak,
           int32_t *__restrict when, ptrdiff_t rows, ptrdiff_t n), (x, mean, peak, when, rows, n)) {
    for (ptrdiff_t j = 0; j < n; j++) mean[j] = 0.0f, peak[j] = x[j], when[j] = 0;
    for (ptrdiff_t t = 0; t < rows; t++, x += n)
        for (ptrdiff_t j = 0; j < n; j++) {
            const int32_t higher = -(int32_t)(x[j] > peak[j]);
            mean[j] += x[j];
            when[j] = (higher & (int32_t)t) | (~higher & when[j]);
            peak[j] = x[j] > peak[j] ? x[j] : peak[j];
        }
    for (ptrdiff_t j = 0; j < n; j++) mean[j] /= (float)rows;
}

SKS_KERNEL(nn_pool_backward, (const float *__restrict mean, const float *__restrict peak,
           const int32_t *__restrict when, float *__restrict g, ptrdiff_t rows, ptrdiff_t n),
           (mean, peak, when, g, rows, n)) {
    const float share = 1.0f / (float)rows;
    for (ptrdiff_t t = 0; t < rows; t++, g += n)
        for (ptrdiff_t j = 0; j < n; j++)
            g[j] = mean[j] * share + peak[j] * (when[j] == (int32_t)t ? 1.0f : 0.0f);
}

/* A gated recurrent unit. Each row of gates and recurrent holds reset, update and candidate parts:
 * gates comes in as the input's share and leaves as activity; recurrent is the last state's share. */
SKS_KERNEL(nn_gru, (float *__restrict gates, const float *__restrict recurrent,
           const float *__restrict last, float *__restrict state, ptrdiff_t rows, ptrdiff_t n),
           (gates, recurrent, last, state, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, gates += 3 * n, recurrent += 3 * n, last += n, state += n) {
        for (ptrdiff_t j = 0; j < 2 * n; j++) gates[j] = nn_logistic(gates[j] + recurrent[j]);
        for (ptrdiff_t j = 0; j < n; j++)
            state[j] = nn_tanh(gates[2 * n + j] + gates[j] * recurrent[2 * n + j]);
        memcpy(gates + 2 * n, state, (size_t)n * sizeof *state);
        for (ptrdiff_t j = 0; j < n; j++) state[j] += gates[n + j] * (last[j] - state[j]);
    }
}

SKS_INLINE void nn_gru_row_backward(float *__restrict reset, float *__restrict update,
                                    float *__restrict candidate, float *__restrict recurrent,
                                    const float *__restrict last, float *__restrict g, ptrdiff_t n) {
    for (ptrdiff_t j = 0; j < n; j++) {
        const float r = reset[j], z = update[j], c = candidate[j];
        candidate[j] = g[j] * (1.0f - z) * (1.0f - c * c);
        update[j] = g[j] * (last[j] - c) * z * (1.0f - z);
        reset[j] = candidate[j] * recurrent[j] * r * (1.0f - r);
        recurrent[j] = candidate[j] * r;
        g[j] *= z;
    }
}

/* gates and recurrent become their own gradients, and g, the state's, the part carried straight back. */
SKS_KERNEL(nn_gru_backward, (float *gates, float *recurrent, const float *last, float *g,
           ptrdiff_t rows, ptrdiff_t n), (gates, recurrent, last, g, rows, n)) {
    for (ptrdiff_t i = 0; i < rows; i++, gates += 3 * n, recurrent += 3 * n, last += n, g += n) {
        nn_gru_row_backward(gates, gates + n, gates + 2 * n, recurrent + 2 * n, last, g, n);
        memcpy(recurrent, gates, 2 * (size_t)n * sizeof *recurrent);
    }
}

#endif
