/* From channels at the audio rate, a block of samples at a time, to frames.
 * `lag` is 0, or else LANES - 1 if each lane is one sample behind the lane before it. */
#ifndef BLOCK
/* Samples per block: its rows must stay in the first-level cache. */
#define BLOCK 32
#define AT_ONCE 6 /* sums, to hide the latency of addition */

typedef struct {
    /* Set by the caller. */
    const float *window; /* sums to 1 */
    int length, hop;
    int64_t n_samples, n_frames;
    int n_columns;
    float *frames; /* OUT: n_frames by n_columns */
    /* Set by the kernel. */
    int n_vectors, n_open, offset; /* frame 0's window starts at sample `offset` */
    float *reversed; /* the window, between `lag` zeros */
    int *positions; /* of each column in a row of vectors */
    void *sums;     /* a ring with a row for each frame that is open */
    int64_t next_frame;
} Pool;

static inline void emit_frame(Pool *pool, const float *row, float scale) {
    float *frame = pool->frames + pool->next_frame++ * pool->n_columns;
    for (int c = 0; c < pool->n_columns; c++) frame[c] = scale * row[pool->positions[c]];
}

/* A window that reaches past either end of the waveform averages over what is there. */
static inline float window_scale(const Pool *pool, int64_t start) {
    if (start >= 0 && start + pool->length <= pool->n_samples) return 1;
    double sum = 0;
    for (int i = 0; i < pool->length; i++)
        if (start + i >= 0 && start + i < pool->n_samples) sum += pool->window[i];
    return (float)(1 / sum);
}
#endif

FUNCTION void ISA(pool_allocate)(Pool *pool, Arena *arena, int n_vectors, int lag) {
    pool->n_vectors = n_vectors;
    pool->n_open = (pool->length + lag) / pool->hop + 2;
    pool->offset = pool->hop / 2 - pool->length / 2;
    pool->next_frame = 0;
    pool->positions = take(arena, sizeof(int) * pool->n_columns);
    pool->sums = take(arena, sizeof(vec) * n_vectors * pool->n_open);
    pool->reversed = take(arena, sizeof(float) * (pool->length + 2 * lag));
    for (int i = 0; arena->memory && i < pool->length; i++)
        pool->reversed[lag + i] = pool->window[pool->length - 1 - i];
}

/* Adds the rows of steps `begin` to `end` to each frame whose window covers them. */
FUNCTION void ISA(pool_rows)(Pool *pool, vec *rows, int64_t begin, int64_t end, const int lag) {
    const int n_vectors = pool->n_vectors;
    for (int64_t t = begin; lag && t < end; t++) /* silence the lanes that are beyond either end */
        for (int i = 0; (t < lag || t >= pool->n_samples) && i < n_vectors * LANES; i++)
            if (t < i % LANES || t - i % LANES >= pool->n_samples)
                LANE(rows[(t - begin) * n_vectors], i) = 0;
    for (int64_t frame = pool->next_frame; frame < pool->n_frames; frame++) {
        int64_t start = frame * pool->hop + pool->offset, stop = start + pool->length + lag;
        if (start >= end) break;
        int64_t first = start > begin ? start : begin;
        int count = (int)((stop < end ? stop : end) - first);
        const float *weights = pool->reversed + (stop - 1 - first);
        vec *sums = (vec *)pool->sums + frame % pool->n_open * n_vectors;
        for (int v = 0; v < n_vectors; v += AT_ONCE) {
            const vec *row = rows + (first - begin) * n_vectors + v;
            vec some[AT_ONCE] = {0};
            for (int t = 0; t < count; t++, row += n_vectors) {
                vec weight = splat(weights[-t]);
                if (lag) memcpy(&weight, weights - t, sizeof weight);
                UNROLL for (int i = 0; i < AT_ONCE; i++)
                    some[i] += weight * row[v + i < n_vectors ? i : 0];
            }
            UNROLL for (int i = 0; i < AT_ONCE; i++)
                if (v + i < n_vectors) sums[v + i] += some[i];
        }
        if (stop <= end || end == pool->n_samples + lag) {
            emit_frame(pool, (float *)sums, window_scale(pool, start));
            memset(sums, 0, sizeof(vec) * n_vectors);
        }
    }
}
