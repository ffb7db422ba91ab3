/* Lyon's cochlea: filter cascade, rectifiers, coupled gain controls and smoothing in one pass.
 *
 * With V vectors, stage s lives in lane s / V of vector s % V. A stage's neighbours are then in
 * the same lane of the adjacent vectors, and only the ends of a row need a shift. Each lane runs
 * one sample behind the lane before it, so no lane waits for another, and pooling undoes the lag.
 */
#include "pooling.h"

#ifndef N_CONTROLS
#define N_CONTROLS 4
#define N_FRONT_STAGES 2
#define MAX_DAMPING 0.9f
/* What the rows hold: the model's output, a stage before it, or the gain of control 0, 1, ... */
enum { TAP_OUTPUT, TAP_FILTERS, TAP_GAINS };

typedef struct {
    /* Set by the caller. */
    const double *sections; /* n_stages by 5: b0, b1, b2, a1, a2 */
    const double *controls; /* N_CONTROLS by 2: step size, target */
    int n_stages, agc, differ, tap;
    int causal;       /* Slaney's smoother in place of the pool's window */
    float smoothing;  /* its step size */
    double gain;      /* on the input */
    Pool pool;
    /* Set by the kernel. */
    void *stages, *carried, *rows;
} Cochlea;
#endif

/* Filters run on differences (z - 1 in place of z): float32 cannot otherwise hold poles as near
 * to 1 as those of the low channels at a high sample rate. */
typedef struct {
    vec direct, zero1, zero2, pole1, pole2, state1, state2;
    vec coupled; /* 1 if a stage follows, or else 0 */
    vec damping[N_CONTROLS], smoothed[2];
} ISA(Stage);

/* What a stage hands to the next. A lane's last stage hands it to the next lane, a step later. */
typedef struct {
    vec filtered, compressed, slopes[N_CONTROLS];
} ISA(Carried);

/* Returns the bytes needed; given that much zeroed memory, sets the model up in it. */
TARGET static size_t ISA(cochlea_prepare)(Cochlea *model, char *memory) {
    int n_vectors = (model->n_stages + LANES - 1) / LANES;
    if (n_vectors < N_FRONT_STAGES) n_vectors = N_FRONT_STAGES;
    Arena arena = {memory, 0};
    ISA(Stage) *stages = model->stages = take(&arena, sizeof(ISA(Stage)) * (n_vectors + 1));
    model->carried = take(&arena, sizeof(ISA(Carried)));
    model->rows = take(&arena, sizeof(vec) * n_vectors * BLOCK);
    static const float one_sample = 1;
    if (model->causal) model->pool.window = &one_sample, model->pool.length = 1;
    ISA(pool_allocate)(&model->pool, &arena, n_vectors, LANES - 1);
    if (model->causal) model->pool.offset = model->pool.hop - 1;
    if (!memory) return arena.used + 64;

    for (int s = 0; s < model->n_stages; s++) {
        const double *b = model->sections + 5 * s, *a = b + 2;
        int lane = s / n_vectors, v = s % n_vectors;
        LANE(stages[v].direct, lane) = (float)b[0];
        LANE(stages[v].zero1, lane) = (float)(2 * b[0] + b[1]);
        LANE(stages[v].zero2, lane) = (float)(b[0] + b[1] + b[2]);
        LANE(stages[v].pole1, lane) = (float)(2 + a[1]);
        LANE(stages[v].pole2, lane) = (float)(1 + a[1] + a[2]);
        LANE(stages[v].coupled, lane) = s + 1 < model->n_stages;
        if (s >= N_FRONT_STAGES) model->pool.positions[model->n_stages - 1 - s] = v * LANES + lane;
    }
    return arena.used;
}

/* Fills one row per step. The flags are constants where it matters, so the loop has no tests. */
FUNCTION void ISA(cochlea_block)(Cochlea *model, const float *samples, int64_t begin, int64_t end,
                                 const int agc, const int differ, const int tap) {
    const int n_vectors = model->pool.n_vectors;
    const vec zero = splat(0), later_lanes = SHIFT_UP(splat(1), 1, zero);
    ISA(Stage) *stages = model->stages;
    ISA(Carried) *kept = model->carried; /* copied by field, or GCC leaves it in memory */
    vec filtered = kept->filtered, compressed = kept->compressed, slopes[N_CONTROLS];
    vec *row = model->rows, spread[N_CONTROLS], leak[N_CONTROLS], drive[N_CONTROLS];
    for (int k = 0; k < N_CONTROLS; k++) {
        const double step = model->controls[2 * k], share = (1 - step) / 3;
        slopes[k] = kept->slopes[k];
        spread[k] = splat((float)share);
        leak[k] = splat((float)(step / share));
        drive[k] = splat((float)(step / share / model->controls[2 * k + 1]));
    }
    /* Slaney silences the front stages on the first sample of every frame. */
    const int hop = model->pool.hop;
    int64_t next_muted = model->causal ? (begin + hop - 1) / hop * hop : end;

    for (int64_t t = begin; t < end; t++, row += n_vectors) {
        int n_muted = t == next_muted ? N_FRONT_STAGES : 0;
        if (n_muted) next_muted += hop;
        const float sample = t < model->pool.n_samples ? (float)(model->gain * samples[t]) : 0;
        filtered = SHIFT_UP(filtered, 1, splat(sample));
        compressed = SHIFT_UP(compressed, 1, zero);
        for (int k = 0; agc && k < N_CONTROLS; k++) slopes[k] = SHIFT_UP(slopes[k], 1, zero);
        for (int v = 0; v < n_vectors; v++) {
            ISA(Stage) *stage = stages + v;
            vec x = filtered, y = filtered = stage->direct * x + stage->state1;
            stage->state1 = stage->state1 + stage->state2 + stage->zero1 * x - stage->pole1 * y;
            stage->state2 = stage->state2 + stage->zero2 * x - stage->pole2 * y;
            vec tapped = tap == TAP_FILTERS ? y : splat(1);

            y = vmax(y, zero);
            if (v < n_muted) y *= later_lanes;
            for (int k = 0; agc && k < N_CONTROLS; k++) {
                vec damping = stage->damping[k], slope = stage[1].damping[k] - damping;
                y -= y * damping;
                if (tap == TAP_GAINS + k) tapped = 1 - damping;
                vec change = stage->coupled * slope - slopes[k] - leak[k] * damping + drive[k] * y;
                stage->damping[k] = vmin(damping + spread[k] * change, splat(MAX_DAMPING));
                slopes[k] = slope;
                /* The lane before is a sample ahead, so its last stage needs this new value. */
                if (!v) stages[n_vectors].damping[k] = SHIFT_DOWN(stage->damping[k], zero);
            }
            row[v] = tap ? tapped : differ ? vmax(compressed - y, zero) : y;
            compressed = y;
        }
    }
    kept->filtered = filtered, kept->compressed = compressed;
    for (int k = 0; k < N_CONTROLS; k++) kept->slopes[k] = slopes[k];
}

/* Slaney's two one-pole low-passes, each a sample late, in place. */
FUNCTION void ISA(smooth)(Cochlea *model, int64_t n_rows) {
    const int n_vectors = model->pool.n_vectors;
    const float step = model->smoothing;
    ISA(Stage) *stages = model->stages;
    for (vec *row = model->rows; n_rows--; row += n_vectors)
        for (int v = 0; v < n_vectors; v++) {
            const vec first = stages[v].smoothed[0], second = stages[v].smoothed[1];
            stages[v].smoothed[0] = first + step * (row[v] - first);
            stages[v].smoothed[1] = second + step * (first - second);
            row[v] = second;
        }
}

TARGET static void ISA(cochlea_run)(Cochlea *model, const float *samples, int64_t begin,
                                    int64_t stop) {
    if (stop == model->pool.n_samples) stop += LANES - 1;
    for (int64_t end; begin < stop; begin = end) {
        end = begin + BLOCK < stop ? begin + BLOCK : stop;
        const int agc = model->agc, differ = model->differ;
        if (model->tap) ISA(cochlea_block)(model, samples, begin, end, agc, 0, model->tap);
        else if (agc && differ) ISA(cochlea_block)(model, samples, begin, end, 1, 1, TAP_OUTPUT);
        else ISA(cochlea_block)(model, samples, begin, end, agc, differ, TAP_OUTPUT);
        if (model->causal && model->pool.hop > 1) ISA(smooth)(model, end - begin);
        ISA(pool_rows)(&model->pool, model->rows, begin, end, LANES - 1);
    }
}
