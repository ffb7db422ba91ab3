/* Band energies of windowed frames. Each lane holds one frame, so the FFT needs no shuffles. */
#ifndef SKSPEECH_SPECTRUM_H
#define SKSPEECH_SPECTRUM_H

typedef struct {
    const float *samples;
    int64_t n_samples;
    int hop, length, n_fft; /* n_fft: a power of two, at least 32 and at least length */
    float preemphasis;
    const float *window;
    const float *twiddles; /* n_fft by 2: exp(-2 pi i k / n_fft) */
    const int *reversed;   /* n_fft / 2 indices with their bits reversed */
    int n_bands;
    const int *spans;     /* n_bands by 2: first bin, number of bins */
    const float *weights; /* of those bins, band after band */
} Analysis;

/* The waveform continues past either end as its mirror image. */
static inline void copy_mirrored(const Analysis *plan, int64_t start, float *frame) {
    int64_t period = 2 * plan->n_samples, at = (start % period + period) % period;
    for (int n = 0; n < plan->length; n++) {
        frame[n] = plan->samples[at < plan->n_samples ? at : period - 1 - at];
        if (++at == period) at = 0;
    }
}
#endif

FUNCTION void ISA(load_frames)(const Analysis *plan, int64_t first, int count, float *edges,
                               vec *x) {
    const float *frames[LANES] = {0};
    for (int lane = 0; lane < count; lane++) {
        int64_t start = (first + lane) * plan->hop + plan->hop / 2 - plan->length / 2;
        int inside = start >= 0 && start + plan->length <= plan->n_samples;
        if (!inside) copy_mirrored(plan, start, edges + lane * plan->length);
        frames[lane] = inside ? plan->samples + start : edges + lane * plan->length;
    }
    for (int lane = count; lane < LANES; lane++) frames[lane] = frames[0];
    int n = 0;
    for (; n + LANES <= plan->length; n += LANES) {
        vec tile[LANES];
        UNROLL for (int lane = 0; lane < LANES; lane++)
            memcpy(tile + lane, frames[lane] + n, sizeof(vec));
        ISA(transpose)(tile, x + n);
    }
    for (; n < plan->length; n++)
        for (int lane = 0; lane < LANES; lane++) LANE(x[n], lane) = frames[lane][n];
}

/* Removes the mean, pre-emphasises, applies the window and pads. Returns the energy in between. */
FUNCTION vec ISA(shape_frames)(const Analysis *plan, vec *x) {
    vec even = splat(0), odd = splat(0), energy = splat(0);
    for (int n = 0; n + 1 < plan->length; n += 2) {
        even += x[n];
        odd += x[n + 1];
    }
    if (plan->length % 2) even += x[plan->length - 1];
    const vec mean = (even + odd) / (float)plan->length;
    const float preemphasis = plan->preemphasis;
    vec previous = x[0] - mean;
    for (int n = 0; n < plan->length; n++) {
        vec sample = x[n] - mean;
        energy += sample * sample;
        x[n] = (sample - preemphasis * previous) * plan->window[n];
        previous = sample;
    }
    for (int n = plan->length; n < plan->n_fft; n++) x[n] = splat(0);
    return energy;
}

FUNCTION void ISA(store_rotated)(vec *z, vec re, vec im, float cosine, float sine) {
    z[0] = re * cosine - im * sine;
    z[1] = re * sine + im * cosine;
}

/* FFT of the n_fft / 2 complex numbers (x[2k], x[2k + 1]), two binary stages at a time. The
 * result is in bit-reversed order. */
FUNCTION void ISA(complex_fft)(const Analysis *plan, vec *x) {
    const int n_fft = plan->n_fft;
    int span = n_fft;
    for (; span >= 8; span /= 4) {
        const int quarter = span / 4, stride = 2 * n_fft / span;
        for (int j = 0; j < quarter; j += 2) {
            const float *w1 = plan->twiddles + j * stride, *w2 = w1 + j * stride;
            const float *w3 = w2 + j * stride;
            const float c1 = w1[0], s1 = w1[1], c2 = w2[0], s2 = w2[1], c3 = w3[0], s3 = w3[1];
            for (int at = j; at < n_fft; at += span) {
                vec *a = x + at, *b = a + quarter, *c = b + quarter, *d = c + quarter;
                vec sum_re = a[0] + c[0], sum_im = a[1] + c[1];
                vec dif_re = a[0] - c[0], dif_im = a[1] - c[1];
                vec odd_re = b[0] + d[0], odd_im = b[1] + d[1];
                vec turn_re = b[1] - d[1], turn_im = d[0] - b[0];
                a[0] = sum_re + odd_re;
                a[1] = sum_im + odd_im;
                ISA(store_rotated)(b, sum_re - odd_re, sum_im - odd_im, c2, s2);
                ISA(store_rotated)(c, dif_re + turn_re, dif_im + turn_im, c1, s1);
                ISA(store_rotated)(d, dif_re - turn_re, dif_im - turn_im, c3, s3);
            }
        }
    }
    for (vec *a = x; span == 4 && a < x + n_fft; a += 4) {
        vec re = a[0] - a[2], im = a[1] - a[3];
        a[0] += a[2];
        a[1] += a[3];
        a[2] = re;
        a[3] = im;
    }
}

/* Separates the spectra of the even and odd samples, and joins them into that of the frame. */
FUNCTION void ISA(power_spectrum)(const Analysis *plan, const vec *x, vec *power) {
    const int half = plan->n_fft / 2;
    for (int k = 0; k <= half / 2; k++) {
        const vec *a = x + 2 * plan->reversed[k], *b = x + 2 * plan->reversed[k ? half - k : 0];
        const float *w = plan->twiddles + 2 * k;
        vec re = 0.5f * (a[0] + b[0]), im = 0.5f * (a[1] - b[1]), odd[2];
        ISA(store_rotated)(odd, a[1] + b[1], b[0] - a[0], 0.5f * w[0], 0.5f * w[1]);
        power[k] = (re + odd[0]) * (re + odd[0]) + (im + odd[1]) * (im + odd[1]);
        power[half - k] = (re - odd[0]) * (re - odd[0]) + (im - odd[1]) * (im - odd[1]);
    }
}

static inline size_t ISA(analysis_memory)(const Analysis *plan) {
    return sizeof(vec) * (plan->n_fft + plan->n_fft / 2 + 1 + plan->length) + 3 * 64;
}

/* Fills `bands` (n_frames by n_bands) and `energies` (n_frames) from frame `first` on. */
TARGET static void ISA(analyse)(const Analysis *plan, char *memory, int64_t first, int64_t n_frames,
                                float *bands, float *energies) {
    Arena arena = {memory, 0};
    vec *x = take(&arena, sizeof(vec) * plan->n_fft);
    vec *power = take(&arena, sizeof(vec) * (plan->n_fft / 2 + 1));
    float *edges = take(&arena, sizeof(vec) * plan->length);
    for (int64_t done = 0; done < n_frames; done += LANES) {
        const int count = n_frames - done < LANES ? (int)(n_frames - done) : LANES;
        ISA(load_frames)(plan, first + done, count, edges, x);
        vec energy = ISA(shape_frames)(plan, x);
        memcpy(energies + done, &energy, sizeof(float) * count);
        ISA(complex_fft)(plan, x);
        ISA(power_spectrum)(plan, x, power);
        const float *weight = plan->weights;
        for (int band = 0; band < plan->n_bands; band++) {
            const vec *bins = power + plan->spans[2 * band];
            vec sum = splat(0);
            for (int k = 0; k < plan->spans[2 * band + 1]; k++) sum += *weight++ * bins[k];
            x[band % LANES] = sum;
            if (band % LANES < LANES - 1 && band + 1 < plan->n_bands) continue;
            ISA(transpose)(x, x + LANES);
            for (int lane = 0; lane < count; lane++) {
                float *row = bands + (done + lane) * plan->n_bands + band - band % LANES;
                if (band % LANES == LANES - 1) memcpy(row, x + LANES + lane, sizeof(vec));
                else memcpy(row, x + LANES + lane, sizeof(float) * (band % LANES + 1));
            }
        }
    }
}
