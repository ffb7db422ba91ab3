/* Lyon's cochlea: filter cascade, rectifiers, coupled gain controls and smoothing in one pass.
 *
 * With V vectors, stage s lives in lane s / V of vector s % V. A stage's neighbours are then in
 * the same lane of the adjacent vectors, and only the ends of a row need a shift. Each lane is a
 * piece of the cascade whose output is linear in its input, so a prefix scan over the lanes
 * gives all their inputs before the sample runs through them side by side.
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
    void *stages, *scan, *rows;
} Cochlea;
#endif

/* Filters run on differences (z - 1 in place of z): float32 cannot otherwise hold poles as near
 * to 1 as those of the low channels at a high sample rate. */
typedef struct {
    vec direct, zero1, zero2, pole1, pole2, state1, state2;
    vec coupling[N_CONTROLS]; /* to the next stage; 0 for the last */
    vec damping[N_CONTROLS];
} ISA(Stage);

typedef struct {
    vec through[4]; /* instantaneous gain of the 1, 2, 4 and 8 lanes before this one */
    vec unforced;   /* what each lane would put out next, given no input */
} ISA(Scan);

/* Returns the bytes needed; given that much zeroed memory, sets the model up in it. */
TARGET static size_t ISA(cochlea_prepare)(Cochlea *model, char *memory) {
    int n_vectors = (model->n_stages + LANES - 1) / LANES;
    if (n_vectors < N_FRONT_STAGES) n_vectors = N_FRONT_STAGES;
    Arena arena = {memory, 0};
    ISA(Stage) *stages = model->stages = take(&arena, sizeof(ISA(Stage)) * (n_vectors + 1));
    ISA(Scan) *scan = model->scan = take(&arena, sizeof(ISA(Scan)));
    model->rows = take(&arena, sizeof(vec) * n_vectors * BLOCK);
    ISA(pool_allocate)(&model->pool, &arena, n_vectors);
    if (!memory) return arena.used + 64;

    double lane_gains[LANES] = {0};
    for (int s = 0; s < model->n_stages; s++) {
        const double *b = model->sections + 5 * s, *a = b + 2;
        int lane = s / n_vectors, v = s % n_vectors;
        LANE(stages[v].direct, lane) = (float)b[0];
        LANE(stages[v].zero1, lane) = (float)(2 * b[0] + b[1]);
        LANE(stages[v].zero2, lane) = (float)(b[0] + b[1] + b[2]);
        LANE(stages[v].pole1, lane) = (float)(2 + a[1]);
        LANE(stages[v].pole2, lane) = (float)(1 + a[1] + a[2]);
        for (int k = 0; k < N_CONTROLS && s + 1 < model->n_stages; k++)
            LANE(stages[v].coupling[k], lane) = (float)((1 - model->controls[2 * k]) / 3);
        lane_gains[lane] = (v ? lane_gains[lane] : 1) * (float)b[0];
        if (s >= N_FRONT_STAGES) model->pool.positions[model->n_stages - 1 - s] = v * LANES + lane;
    }
    for (int k = 0; k < 4; k++)
        for (int lane = 1 << k; lane < LANES; lane++) {
            double gain = 1;
            for (int before = lane - (1 << k); before < lane; before++) gain *= lane_gains[before];
            LANE(scan->through[k], lane) = (float)gain;
        }
    return arena.used;
}

FUNCTION vec ISA(lane_inputs)(const ISA(Scan) *scan, vec unforced, float sample) {
    vec x = SHIFT_UP(unforced, 1, splat(sample));
#if LANES > 1
    x += scan->through[0] * SHIFT_UP(x, 1, splat(0));
    x += scan->through[1] * SHIFT_UP(x, 2, splat(0));
#endif
#if LANES > 4
    x += scan->through[2] * SHIFT_UP(x, 4, splat(0));
#endif
#if LANES > 8
    x += scan->through[3] * SHIFT_UP(x, 8, splat(0));
#endif
    return x;
}

/* Fills one row per sample. The flags are constants where it matters, so the loop has no tests. */
FUNCTION void ISA(cochlea_block)(Cochlea *model, const float *samples, int64_t begin, int64_t end,
                                 const int agc, const int differ, const int tap) {
    const int n_vectors = model->pool.n_vectors;
    const vec zero = splat(0), later_lanes = SHIFT_UP(splat(1), 1, zero);
    ISA(Stage) *stages = model->stages, *last = stages + n_vectors - 1;
    ISA(Scan) *scan = model->scan;
    vec *row = model->rows, unforced = scan->unforced, leak[N_CONTROLS], drive[N_CONTROLS];
    for (int k = 0; k < N_CONTROLS; k++) {
        leak[k] = splat((float)model->controls[2 * k]);
        drive[k] = splat((float)(model->controls[2 * k] / model->controls[2 * k + 1]));
    }
    /* Slaney silences the front stages on the first sample of every frame. */
    const int hop = model->pool.hop;
    int64_t next_muted = model->causal ? (begin + hop - 1) / hop * hop : end;

    for (int64_t t = begin; t < end; t++, row += n_vectors) {
        int n_muted = t == next_muted ? N_FRONT_STAGES : 0;
        if (n_muted) next_muted += hop;
        vec x = ISA(lane_inputs)(scan, unforced, (float)(model->gain * samples[t]));
        vec previous = zero, outflow[N_CONTROLS] = {zero, zero, zero, zero};
        for (int k = 0; agc && k < N_CONTROLS; k++) {
            vec wrapped = last[1].damping[k] = SHIFT_DOWN(stages->damping[k], zero);
            outflow[k] = SHIFT_UP(last->coupling[k] * (wrapped - last->damping[k]), 1, zero);
        }
        unforced = zero;
        for (int v = 0; v < n_vectors; v++) {
            ISA(Stage) *stage = stages + v;
            vec y = stage->direct * x + stage->state1;
            vec state = stage->state1 + stage->state2 + stage->zero1 * x - stage->pole1 * y;
            stage->state2 = stage->state2 + stage->zero2 * x - stage->pole2 * y;
            stage->state1 = state;
            unforced = stage->direct * unforced + state;
            x = y;
            vec tapped = tap == TAP_FILTERS ? y : splat(1);

            y = vmax(y, zero);
            if (v < n_muted) y *= later_lanes;
            for (int k = 0; agc && k < N_CONTROLS; k++) {
                vec damping = stage->damping[k];
                vec inflow = stage->coupling[k] * (stage[1].damping[k] - damping);
                y -= y * damping;
                if (tap == TAP_GAINS + k) tapped = 1 - damping;
                vec change = inflow - outflow[k] - leak[k] * damping + drive[k] * y;
                stage->damping[k] = vmin(damping + change, splat(MAX_DAMPING));
                outflow[k] = inflow;
            }
            row[v] = tap ? tapped : differ && v ? vmax(previous - y, zero) : y;
            previous = y;
        }
        if (differ) row[0] = vmax(SHIFT_UP(previous, 1, zero) - row[0], zero);
    }
    scan->unforced = unforced;
}

/* Two one-pole low-passes, each a sample late, read at the last sample of every hop. */
FUNCTION void ISA(pool_causal)(Pool *pool, const vec *row, int64_t begin, int64_t end, float step) {
    const int n_vectors = pool->n_vectors;
    vec *first = pool->sums, *second = first + n_vectors;
    for (int64_t t = begin; t < end; t++, row += n_vectors) {
        if (t + 1 == (pool->next_frame + 1) * pool->hop && pool->next_frame < pool->n_frames)
            emit_frame(pool, (const float *)(pool->hop == 1 ? row : second), 1);
        for (int v = 0; v < n_vectors; v++) {
            second[v] += step * (first[v] - second[v]);
            first[v] += step * (row[v] - first[v]);
        }
    }
}

TARGET static void ISA(cochlea_run)(Cochlea *model, const float *samples, int64_t begin,
                                    int64_t stop) {
    for (int64_t end; begin < stop; begin = end) {
        end = begin + BLOCK < stop ? begin + BLOCK : stop;
        const int agc = model->agc, differ = model->differ;
        if (model->tap) ISA(cochlea_block)(model, samples, begin, end, agc, 0, model->tap);
        else if (agc && differ) ISA(cochlea_block)(model, samples, begin, end, 1, 1, TAP_OUTPUT);
        else ISA(cochlea_block)(model, samples, begin, end, agc, differ, TAP_OUTPUT);
        Pool *pool = &model->pool;
        if (model->causal) ISA(pool_causal)(pool, model->rows, begin, end, model->smoothing);
        else ISA(pool_centered)(pool, model->rows, begin, end);
    }
}
