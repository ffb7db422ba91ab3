/* The type `vec` and what its operators lack. each_isa.h includes this once per instruction set. */
#ifndef vec
#define vec ISA(floats)
#define ivec ISA(integers)
#define splat ISA(splat)
#define vmax ISA(vmax)
#define vmin ISA(vmin)
#define vabs ISA(vabs)
#define vsqrt ISA(vsqrt)
#define vexp2 ISA(vexp2)
#define vpow ISA(vpow)
#define FUNCTION TARGET SKS_INLINE
#if PORTABLE_LANES > 1
#define UNROLL _Pragma("GCC unroll 16")
#else
#define UNROLL
#endif
#define LANE(value, index) (((float *)&(value))[index])

/* Lanes move towards higher (UP) or lower indices; `fill` supplies those that are vacated. */
#define SHIFT_UP(value, count, fill) LANES_FROM(fill, value, LANES - (count))
#define SHIFT_DOWN(value, fill) LANES_FROM(value, fill, 1)
#define COUNT_4(k) (k), (k) + 1, (k) + 2, (k) + 3
#define COUNT_8(k) COUNT_4(k), COUNT_4((k) + 4)
#define COUNT_16(k) COUNT_8(k), COUNT_8((k) + 8)
#define ZIP_4(k) (k), (k) + LANES, (k) + 1, (k) + 1 + LANES
#define ZIP_8(k) ZIP_4(k), ZIP_4((k) + 2)
#define ZIP_16(k) ZIP_8(k), ZIP_8((k) + 4)
#ifdef __clang__
#define SHUFFLE(a, b, pattern, k) __builtin_shufflevector(a, b, JOIN(pattern, LANES)(k))
#else
#define SHUFFLE(a, b, pattern, k) __builtin_shuffle(a, b, (ivec){JOIN(pattern, LANES)(k)})
#endif

/* Hands out aligned pieces of one allocation. With no memory, it only adds up sizes. */
typedef struct {
    char *memory;
    size_t used;
} Arena;

static inline void *take(Arena *arena, size_t bytes) {
    size_t start = arena->used + (-((uintptr_t)arena->memory + arena->used) & 63);
    arena->used = start + bytes;
    return arena->memory ? arena->memory + start : NULL;
}
#endif

#undef LANES_FROM
#if LANES == 1
typedef float vec;
#define LANES_FROM(low, high, first) ((first) ? (high) : (low))
#else
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
#define LANES_FROM(low, high, first) SHUFFLE(low, high, COUNT_, first)
#endif

FUNCTION vec splat(float value) {
    vec zero = {0};
    return value - zero;
}

#if LANES == 16
FUNCTION vec vmax(vec a, vec b) { return _mm512_max_ps(a, b); }
FUNCTION vec vmin(vec a, vec b) { return _mm512_min_ps(a, b); }
FUNCTION vec vsqrt(vec a) { return _mm512_sqrt_ps(a); }
#elif LANES == 8
FUNCTION vec vmax(vec a, vec b) { return _mm256_max_ps(a, b); }
FUNCTION vec vmin(vec a, vec b) { return _mm256_min_ps(a, b); }
FUNCTION vec vsqrt(vec a) { return _mm256_sqrt_ps(a); }
#elif LANES == 4 && defined(__x86_64__)
FUNCTION vec vmax(vec a, vec b) { return _mm_max_ps(a, b); }
FUNCTION vec vmin(vec a, vec b) { return _mm_min_ps(a, b); }
FUNCTION vec vsqrt(vec a) { return _mm_sqrt_ps(a); }
#elif LANES == 4
FUNCTION vec vmax(vec a, vec b) { return (vec)(((ivec)a & (a > b)) | ((ivec)b & ~(a > b))); }
FUNCTION vec vmin(vec a, vec b) { return (vec)(((ivec)a & (a < b)) | ((ivec)b & ~(a < b))); }
FUNCTION vec vsqrt(vec a) { return (vec){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])}; }
#else
FUNCTION vec vmax(vec a, vec b) { return a > b ? a : b; }
FUNCTION vec vmin(vec a, vec b) { return a < b ? a : b; }
FUNCTION vec vsqrt(vec a) { return sqrtf(a); }
#endif

#if LANES == 1
FUNCTION vec vabs(vec x) { return fabsf(x); }
FUNCTION vec vexp2(vec x) { return exp2f(x); }
FUNCTION vec vpow(vec x, float exponent) { return powf(x, exponent); }
#else
FUNCTION vec vabs(vec x) { return (vec)((ivec)x & 0x7fffffff); }

/* For x from -126 to 127: the nearest integer goes into the exponent, the rest into a series. */
FUNCTION vec vexp2(vec x) {
    const vec rounder = splat(12582912.0f), shifted = x + rounder;
    vec r = (x - (shifted - rounder)) * 0.69314718f;
    vec series = 1 + r * (1 + r * (1 / 2.0f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f)))));
    return series * (vec)(((ivec)shifted - (ivec)rounder + 127) << 23);
}

/* For positive x: a mantissa from sqrt(1/2) to sqrt(2) has a quickly converging logarithm. */
FUNCTION vec vpow(vec x, float exponent) {
    ivec octaves = ((ivec)x - (ivec)splat(0.70710678f)) >> 23;
    vec mantissa = (vec)((ivec)x - octaves * (1 << 23)), s = (mantissa - 1) / (mantissa + 1);
    vec rest = 2.88539008f * s * (1 + s * s * (1 / 3.0f + s * s * (1 / 5.0f)));
    return vexp2(exponent * (__builtin_convertvector(octaves, vec) + rest));
}
#endif

/* Transposes LANES vectors into `out`, by interleaving their halves log2(LANES) times. */
FUNCTION void ISA(transpose)(const vec *in, vec *out) {
    vec rows[LANES];
    UNROLL for (int i = 0; i < LANES; i++) rows[i] = in[i];
#if LANES > 1
    UNROLL for (int round = 0; round < (LANES == 16 ? 4 : LANES == 8 ? 3 : 2); round++) {
        vec mixed[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            mixed[2 * i] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP_, 0);
            mixed[2 * i + 1] = SHUFFLE(rows[i], rows[i + LANES / 2], ZIP_, LANES / 2);
        }
        UNROLL for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
#endif
    UNROLL for (int i = 0; i < LANES; i++) out[i] = rows[i];
}
