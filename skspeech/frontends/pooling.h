/* From channels at the audio rate, a block of samples at a time, to frames. */
#ifndef BLOCK
/* Samples per block: its rows must stay in the first-level cache. */
#define BLOCK 32

typedef struct {
    /* Set by the caller. */
    const float *window; /* sums to 1 */
    int length, hop;
    int64_t n_samples, n_frames;
    int n_columns;
    float *frames; /* OUT: n_frames by n_columns */
    /* Set by the kernel. */
    int n_vectors;
    int *positions; /* of each column in a row of vectors */
    void *sums;     /* a ring with a row for each frame that is open */
    int64_t next_frame;
} Pool;

static inline int open_frames(const Pool *pool) { return pool->length / pool->hop + 2; }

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

FUNCTION void ISA(pool_allocate)(Pool *pool, Arena *arena, int n_vectors) {
    pool->n_vectors = n_vectors;
    pool->next_frame = 0;
    pool->positions = take(arena, sizeof(int) * pool->n_columns);
    pool->sums = take(arena, sizeof(vec) * n_vectors * open_frames(pool));
}

/* Adds the rows of samples `begin` to `end` to each frame whose centred window covers them. */
FUNCTION void ISA(pool_centered)(Pool *pool, const vec *rows, int64_t begin, int64_t end) {
    const int n_vectors = pool->n_vectors;
    for (int64_t frame = pool->next_frame; frame < pool->n_frames; frame++) {
        int64_t start = frame * pool->hop + pool->hop / 2 - pool->length / 2;
        int64_t stop = start + pool->length;
        if (start >= end) break;
        int64_t first = start > begin ? start : begin;
        int count = (int)((stop < end ? stop : end) - first);
        const float *weights = pool->window + (first - start);
        vec *sums = (vec *)pool->sums + frame % open_frames(pool) * n_vectors;
        for (int v = 0; v < n_vectors; v += 2) {
            /* Two sums at once hide the latency of addition. An odd last one is done twice. */
            int w = v + 1 < n_vectors ? v + 1 : v;
            const vec *row = rows + (first - begin) * n_vectors;
            vec one = sums[v], other = sums[w];
            for (int t = 0; t < count; t++, row += n_vectors) {
                one += weights[t] * row[v];
                other += weights[t] * row[w];
            }
            sums[v] = one;
            sums[w] = other;
        }
        if (stop <= end || end == pool->n_samples) {
            emit_frame(pool, (float *)sums, window_scale(pool, start));
            memset(sums, 0, sizeof(vec) * n_vectors);
        }
    }
}
