/* A multiple band-pass non-linear cochlea, with hair cells and a dynamic range window.
 *
 * One channel is H2[f(g H1[x] + f^-1(H3[x]))]. Sound pressure is in units of the knee of the
 * compressor f. Channels are independent, so each vector of them runs through a block of
 * samples with its state in registers.
 */
#include "pooling.h"

#ifndef SKSPEECH_MBPNL_H
#define SKSPEECH_MBPNL_H
/* Rows of the coefficient table. The tail is a biquad on differences, as in lyon.h. */
enum {
    TIP_GAIN, TIP_REAL, TIP_IMAGINARY, TAIL_GAIN, TAIL_POLE1, TAIL_POLE2,
    OUT_GAIN, OUT_REAL, OUT_IMAGINARY, N_COEFFICIENTS
};
/* What the rows hold: the height in the window, or a signal before it. */
enum { TAP_WINDOW, TAP_MIDDLE_EAR, TAP_TIP, TAP_TAIL, TAP_COMPRESSOR, TAP_MEMBRANE, TAP_HAIR_CELLS };
#define TIP_ORDER 3
/* Pressure is limited to 120 dB above the knee, so that the expander cannot overflow. */
#define MAX_PRESSURE 1e6

typedef struct {
    /* Set by the caller. */
    const double *coefficients; /* N_COEFFICIENTS by n_channels */
    int n_channels, tap;
    double scale;                      /* from samples to pressure */
    double ear_gain, ear_pole;         /* of the middle ear's high-pass */
    float exponent;                    /* of the compressor */
    float hair_poles[2];               /* their low-passes' gain is part of OUT_GAIN */
    float window_floor, window_height; /* the window passes floor to floor + height */
    Pool pool;
    /* Set by the kernel. */
    double ear_state;
    void *channels, *rows;
} Ear;

typedef struct {
    const float *pressure; /* of the background */
    int64_t n_samples, n_settling;
    float lowest, highest; /* gains in dB, which must differ */
    int n_steps;           /* of bisection: at least 2 */
    float target;          /* mean height in the window */
} Search;

static inline void middle_ear(Ear *ear, const float *samples, int64_t count, float *pressure) {
    double state = ear->ear_state;
    const double gain = ear->scale * ear->ear_gain, pole = ear->ear_pole;
    for (int64_t t = 0; t < count; t++) {
        double x = gain * samples[t], y = x + state;
        state = pole * state + (pole - 1) * x;
        y = y < MAX_PRESSURE ? y : MAX_PRESSURE;
        pressure[t] = (float)(y > -MAX_PRESSURE ? y : -MAX_PRESSURE);
    }
    ear->ear_state = state;
}
#endif

typedef struct {
    vec coefficients[N_COEFFICIENTS];
    vec tip[TIP_ORDER][2], tail[2], out[2], hair[2];
} ISA(Channels);

FUNCTION void ISA(load_channels)(const Ear *ear, int v, ISA(Channels) *channels) {
    memset(channels, 0, sizeof *channels);
    for (int row = 0; row < N_COEFFICIENTS; row++)
        for (int c = v * LANES; c < (v + 1) * LANES && c < ear->n_channels; c++)
            LANE(channels->coefficients[row], c % LANES) =
                (float)ear->coefficients[row * ear->n_channels + c];
}

/* One step of a complex one-pole filter. Adding -0 costs nothing, where adding 0 would. */
FUNCTION void ISA(resonate)(vec *state, const vec *pole, vec real_input, vec imaginary_input) {
    vec real = real_input + pole[0] * state[0] - pole[1] * state[1];
    state[1] = imaginary_input + pole[0] * state[1] + pole[1] * state[0];
    state[0] = real;
}

/* What does not depend on the gain: the tip's band-pass, and the tail's low-pass and expander. */
FUNCTION void ISA(filter_paths)(ISA(Channels) *channels, float x, float exponent, vec *paths) {
    const vec *k = channels->coefficients;
    vec(*tip)[2] = channels->tip;
    ISA(resonate)(tip[0], k + TIP_REAL, k[TIP_GAIN] * x, splat(-0.0f));
    UNROLL for (int i = 1; i < TIP_ORDER; i++)
        ISA(resonate)(tip[i], k + TIP_REAL, tip[i - 1][0], tip[i - 1][1]);
    paths[0] = tip[TIP_ORDER - 1][0];

    vec driven = k[TAIL_GAIN] * x, *state = channels->tail, y = driven + state[0];
    state[0] = state[0] + state[1] + 4 * driven - k[TAIL_POLE1] * y;
    state[1] = state[1] + 4 * driven - k[TAIL_POLE2] * y;
    vec size = vmax(vabs(y), splat(1));
    paths[1] = y * (exponent == 0.5f ? size : vpow(size, 1 / exponent - 1));
}

FUNCTION vec ISA(root_above_one)(vec u) {
#if LANES == 16
    return u * vmin(_mm512_rsqrt14_ps(vabs(u)), splat(1));
#else
    vec root = vsqrt(vabs(u));
    return vmax(vmin(u, root), -root);
#endif
}

FUNCTION vec ISA(compress)(vec u, float exponent) {
    if (exponent == 0.5f) return ISA(root_above_one)(u);
    return u * vpow(vmax(vabs(u), splat(1)), exponent - 1);
}

/* From the sum of the paths to the height of the hair cell's output in the window. */
FUNCTION vec ISA(transduce)(ISA(Channels) *channels, const Ear *ear, vec u, float exponent) {
    const vec *k = channels->coefficients;
    u = ISA(compress)(u, exponent);
    ISA(resonate)(channels->out, k + OUT_REAL, k[OUT_GAIN] * u, splat(-0.0f));
    vec *hair = channels->hair;
    hair[0] = ear->hair_poles[0] * hair[0] + vmax(channels->out[0], splat(0));
    hair[1] = ear->hair_poles[1] * hair[1] + hair[0];
    return vmin(vmax(hair[1] - ear->window_floor, splat(0)), splat(ear->window_height));
}

/* Returns the bytes needed; given that much zeroed memory, sets the model up in it. */
TARGET static size_t ISA(ear_prepare)(Ear *ear, char *memory) {
    const int n_vectors = (ear->n_channels + LANES - 1) / LANES;
    Arena arena = {memory, 0};
    ISA(Channels) *channels = ear->channels = take(&arena, sizeof *channels * n_vectors);
    ear->rows = take(&arena, sizeof(vec) * n_vectors * BLOCK);
    ISA(pool_allocate)(&ear->pool, &arena, n_vectors, 0);
    if (!memory) return arena.used + 64;

    ear->ear_state = 0;
    for (int v = 0; v < n_vectors; v++) ISA(load_channels)(ear, v, channels + v);
    for (int c = 0; c < ear->n_channels; c++) ear->pool.positions[c] = c;
    return arena.used;
}

FUNCTION void ISA(ear_block)(const Ear *shared, const float *pressure, int count, float exponent) {
    const Ear ear = *shared;
    for (int v = 0; v < ear.pool.n_vectors; v++) {
        ISA(Channels) *stored = (ISA(Channels) *)ear.channels + v, channels = *stored;
        vec *row = (vec *)ear.rows + v, paths[2];
        for (int t = 0; t < count; t++, row += ear.pool.n_vectors) {
            ISA(filter_paths)(&channels, pressure[t], exponent, paths);
            *row = paths[0] + paths[1];
        }
        row = (vec *)ear.rows + v;
        for (int t = 0; t < count; t++, row += ear.pool.n_vectors)
            *row = ISA(transduce)(&channels, &ear, *row, exponent);
        *stored = channels;
    }
}

/* The same steps, slower, with the rows taken from an earlier stage. */
TARGET static void ISA(tapped_block)(const Ear *ear, const float *pressure, int count) {
    const float hair_gain = (1 - ear->hair_poles[0]) * (1 - ear->hair_poles[1]);
    for (int v = 0; v < ear->pool.n_vectors; v++) {
        ISA(Channels) *channels = (ISA(Channels) *)ear->channels + v;
        for (int t = 0; t < count; t++) {
            vec taps[TAP_HAIR_CELLS + 1];
            taps[TAP_MIDDLE_EAR] = splat(pressure[t]);
            ISA(filter_paths)(channels, pressure[t], ear->exponent, taps + TAP_TIP);
            vec sum = taps[TAP_TIP] + taps[TAP_TAIL];
            taps[TAP_COMPRESSOR] = ISA(compress)(sum, ear->exponent);
            taps[TAP_WINDOW] = ISA(transduce)(channels, ear, sum, ear->exponent);
            taps[TAP_MEMBRANE] = channels->out[0] / hair_gain;
            taps[TAP_HAIR_CELLS] = channels->hair[1];
            ((vec *)ear->rows)[t * ear->pool.n_vectors + v] = taps[ear->tap];
        }
    }
}

/* Runs on from `begin` to `stop`, with these gains in dB. */
TARGET static void ISA(ear_run)(Ear *ear, const float *samples, const float *gains, int64_t begin,
                                int64_t stop) {
    float pressure[BLOCK];
    ISA(Channels) *channels = ear->channels;
    for (int c = 0; c < ear->n_channels; c++)
        LANE(channels[c / LANES].coefficients[TIP_GAIN], c % LANES) =
            (float)ear->coefficients[TIP_GAIN * ear->n_channels + c] * powf(10, gains[c] / 20);
    for (int count; begin < stop; begin += count) {
        count = begin + BLOCK < stop ? BLOCK : (int)(stop - begin);
        middle_ear(ear, samples + begin, count, pressure);
        if (ear->tap) ISA(tapped_block)(ear, pressure, count);
        else if (ear->exponent == 0.5f) ISA(ear_block)(ear, pressure, count, 0.5f);
        else ISA(ear_block)(ear, pressure, count, ear->exponent);
        ISA(pool_rows)(&ear->pool, ear->rows, begin, begin + count, 0);
    }
}

/* The root of the background's mean height in the window: nearly linear in the gain in dB. */
FUNCTION vec ISA(background_response)(const Ear *ear, const Search *search, ISA(Channels) channels,
                                      const vec *paths, vec decibels, float exponent) {
    vec gain = vexp2(decibels * 0.16609640474f), sum = splat(0);
    /* What follows the compressor settles several times sooner than the tip's band-pass. */
    for (int64_t t = search->n_settling * 3 / 4; t < search->n_samples; t++) {
        if (t == search->n_settling) sum = splat(0);
        sum += ISA(transduce)(&channels, ear, gain * paths[2 * t] + paths[2 * t + 1], exponent);
    }
    return vsqrt(sum / (float)(search->n_samples - search->n_settling));
}

FUNCTION vec ISA(bisect)(const Ear *ear, const Search *search, int v, vec *paths, float exponent) {
    ISA(Channels) loaded;
    ISA(load_channels)(ear, v, &loaded);
    ISA(Channels) channels = loaded;
    for (int64_t t = 0; t < search->n_samples; t++)
        ISA(filter_paths)(&channels, search->pressure[t], exponent, paths + 2 * t);

    /* Each trial replaces one side of the bracket, and the trial before it is kept as well. */
    const float target = sqrtf(search->target);
    vec sides[2] = {splat(search->lowest), splat(search->highest)};
    vec responses[2] = {splat(-1), splat(-1)}; /* negative until tried */
    vec gain = splat(0), response = splat(0), other_gain = gain, other_response = response;
    for (int step = 0; step < search->n_steps; step++) {
        other_gain = gain;
        other_response = response;
        gain = 0.5f * (sides[0] + sides[1]);
        response = ISA(background_response)(ear, search, loaded, paths, gain, exponent);
        for (int lane = 0; lane < LANES; lane++) {
            int side = LANE(response, lane) > target;
            LANE(sides[side], lane) = LANE(gain, lane);
            LANE(responses[side], lane) = LANE(response, lane);
            if (LANE(responses[!side], lane) >= 0) {
                LANE(other_gain, lane) = LANE(sides[!side], lane);
                LANE(other_response, lane) = LANE(responses[!side], lane);
            }
        }
    }
    /* A last secant step makes the gain a continuous function of the sound. */
    vec slope = vmax((other_response - response) / (other_gain - gain), splat(1e-20f));
    return vmin(vmax(gain + (target - response) / slope, sides[0]), sides[1]);
}

static inline size_t ISA(search_memory)(const Search *search) {
    return sizeof(vec) * 2 * search->n_samples + 64;
}

/* Tunes the gains of one vector of channels, from `first` on, and returns the next channel. */
TARGET static int ISA(tune)(const Ear *shared, const Search *search, char *memory, int first,
                            float *gains) {
    const Ear ear = *shared;
    Arena arena = {memory, 0};
    vec *paths = take(&arena, sizeof(vec) * 2 * search->n_samples);
    const int v = first / LANES;
    vec found = ear.exponent == 0.5f ? ISA(bisect)(&ear, search, v, paths, 0.5f)
                                     : ISA(bisect)(&ear, search, v, paths, ear.exponent);
    for (int lane = 0; lane < LANES && first + lane < ear.n_channels; lane++)
        gains[first + lane] = LANE(found, lane);
    return first + LANES;
}
