/* The sound detector: features of a band spectrum, and a small residual time-delay network.
 *
 * A row holds one frame. Frames of digital silence are zero in every layer, like those beyond the
 * ends of the recording, so padding with zeros changes nothing.
 */
#ifndef SKSPEECH_DETECTOR_H
#define SKSPEECH_DETECTOR_H

enum {
    WIDTH = 48,               /* bands, and units in a layer */
    N_INPUTS = 2 * WIDTH + 2, /* shape, novelty, and the level against its recent extremes */
    N_TAPS = 3,
    N_OUTPUTS = 2,
    MEMORY = 48, /* frames that the features look back over */
    REACH = 32,  /* frames from a layer's output to its furthest tap, at most */
    TILE = 8     /* rows are computed this many at a time, at most */
};

typedef struct {
    int n_layers;
    const int *taps;      /* n_layers by N_TAPS offsets in frames */
    const float *entry;   /* N_INPUTS + 1 by WIDTH; the last row is the bias, here and below */
    const float *layers;  /* n_layers by N_TAPS * WIDTH + 1 by WIDTH */
    const float *readout; /* N_OUTPUTS by WIDTH + 1 */
} Network;

/* Within 0.01, from the bits of a positive number. The network was trained on these values. */
SKS_INLINE float rough_log2(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    const float fraction = (bits & 0x7fffff) * (1.0f / 0x800000);
    return (bits >> 23) - 127 + fraction + 0.3466f * fraction * (1 - fraction);
}

static inline size_t padded_rows(int n_frames) { return (size_t)n_frames + 2 * REACH + TILE; }

static inline size_t detector_memory(int n_frames) {
    return sizeof(float) * padded_rows(n_frames) * (3 * WIDTH + N_INPUTS + 3) + 8 * 64;
}
#endif

FUNCTION float ISA(row_sum)(const float *row) {
    float part[8] = {0};
    for (int first = 0; first < WIDTH; first += 8)
        for (int k = 0; k < 8; k++) part[k] += row[first + k];
    for (int k = 0; k < 4; k++) part[k] += part[k + 4];
    return (part[0] + part[2]) + (part[1] + part[3]);
}

FUNCTION float ISA(recent_peak)(const float *values) {
    vec peak, next;
    memcpy(&peak, values, sizeof peak);
    for (int k = LANES; k < MEMORY; k += LANES) {
        memcpy(&next, values + k, sizeof next);
        peak = vmax(peak, next);
    }
    float highest = LANE(peak, 0);
    for (int k = 1; k < LANES; k++) highest = highest > LANE(peak, k) ? highest : LANE(peak, k);
    return highest;
}

/* Fills `inputs` (n_frames by N_INPUTS) and `heard` (1, or 0 in digital silence). None of the
 * features changes with the recording's gain. Their unit is 12 dB. */
TARGET static void ISA(describe)(Arena *arena, const float *bands, int n_frames, float *inputs,
                                 float *heard) {
    float *logs = take(arena, sizeof(float) * n_frames * WIDTH);
    float *loud = take(arena, sizeof(float) * (n_frames + MEMORY));
    float *quiet = take(arena, sizeof(float) * (n_frames + MEMORY));
    float sums[WIDTH] = {0}, count = 0;
    for (int t = 0; t < n_frames + MEMORY; t++) loud[t] = quiet[t] = -1e9f;
    for (int t = 0; t < n_frames; t++) {
        const float *band = bands + t * WIDTH, total = ISA(row_sum)(band);
        float *__restrict level = logs + t * WIDTH, *__restrict row = inputs + t * N_INPUTS;
        const float is_heard = heard[t] = total > 1e-20f && total < 1e38f;
        const float lowest = 1e-7f * total + 1e-30f;
        for (int k = 0; k < WIDTH; k++) level[k] = is_heard * rough_log2(band[k] + lowest) / 4;
        const float mean = ISA(row_sum)(level) / WIDTH;
        if (is_heard) loud[t + MEMORY] = rough_log2(total) / 4, quiet[t + MEMORY] = -mean;

        count += is_heard;
        for (int k = 0; k < WIDTH; k++) sums[k] += level[k];
        if (t >= MEMORY) {
            count -= heard[t - MEMORY];
            for (int k = 0; k < WIDTH; k++) sums[k] -= logs[(t - MEMORY) * WIDTH + k];
        }
        const float share = is_heard ? 1 / count : 0;
        for (int k = 0; k < WIDTH; k++) row[k] = level[k] - mean;
        for (int k = 0; k < WIDTH; k++) row[WIDTH + k] = level[k] - share * sums[k];
    }
    for (int t = 0; t < n_frames; t++) {
        float *row = inputs + t * N_INPUTS + 2 * WIDTH;
        row[0] = heard[t] * (ISA(recent_peak)(loud + t + 1) - loud[t + MEMORY]);
        row[1] = heard[t] * (ISA(recent_peak)(quiet + t + 1) - quiet[t + MEMORY]);
    }
}

#undef ROWS
#define ROWS (LANES == 16 ? TILE : LANES == 8 ? 2 : 1) /* as many as the registers hold */

/* out[t] = heard[t] * (relu(weights applied to in[t + taps]) + in[t] if residual) */
FUNCTION void ISA(layer)(const float *in, int width, const int *taps, int n_taps,
                         const float *weights, int residual, const float *heard, int n_frames,
                         vec *out) {
    enum { PARTS = WIDTH / LANES };
    for (int t = 0; t < n_frames; t += ROWS) {
        vec sums[ROWS][PARTS], weight;
        UNROLL for (int part = 0; part < PARTS; part++) {
            memcpy(&weight, weights + n_taps * width * WIDTH + part * LANES, sizeof weight);
            UNROLL for (int row = 0; row < ROWS; row++) sums[row][part] = weight;
        }
        for (int tap = 0; tap < n_taps; tap++) {
            const float *x = in + (t + taps[tap]) * width, *w = weights + tap * width * WIDTH;
            for (int k = 0; k < width; k++) {
                UNROLL for (int part = 0; part < PARTS; part++) {
                    memcpy(&weight, w + k * WIDTH + part * LANES, sizeof weight);
                    UNROLL for (int row = 0; row < ROWS; row++)
                        sums[row][part] += x[row * width + k] * weight;
                }
            }
        }
        UNROLL for (int row = 0; row < ROWS; row++) {
            UNROLL for (int part = 0; part < PARTS; part++) {
                const int at = (t + row) * PARTS + part;
                vec unit = vmax(sums[row][part], splat(0));
                out[at] = heard[t + row] * (residual ? unit + ((const vec *)in)[at] : unit);
            }
        }
    }
}

/* Fills `logits` (n_frames by N_OUTPUTS). `memory` holds detector_memory(n_frames) zeros. */
TARGET static void ISA(detect)(const Network *network, char *memory, const float *bands,
                               int n_frames, float *logits) {
    Arena arena = {memory, 0};
    const size_t rows = padded_rows(n_frames);
    float *inputs = take(&arena, sizeof(float) * rows * N_INPUTS);
    float *heard = take(&arena, sizeof(float) * rows);
    float *units = (float *)take(&arena, sizeof(float) * rows * WIDTH) + REACH * WIDTH;
    float *next = (float *)take(&arena, sizeof(float) * rows * WIDTH) + REACH * WIDTH;
    const int here = 0;
    ISA(describe)(&arena, bands, n_frames, inputs, heard);
    ISA(layer)(inputs, N_INPUTS, &here, 1, network->entry, 0, heard, n_frames, (vec *)units);
    for (int index = 0; index < network->n_layers; index++) {
        const float *weights = network->layers + index * (N_TAPS * WIDTH + 1) * WIDTH;
        float *in = units;
        ISA(layer)(in, WIDTH, network->taps + index * N_TAPS, N_TAPS, weights, 1, heard, n_frames,
                   (vec *)next);
        units = next, next = in;
    }
    for (int t = 0; t < n_frames; t++) {
        for (int output = 0; output < N_OUTPUTS; output++) {
            const float *weights = network->readout + output * (WIDTH + 1);
            float terms[WIDTH];
            for (int k = 0; k < WIDTH; k++) terms[k] = weights[k] * units[t * WIDTH + k];
            logits[t * N_OUTPUTS + output] = heard[t] ? ISA(row_sum)(terms) + weights[WIDTH] : NAN;
        }
    }
}
