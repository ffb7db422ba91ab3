/* A matrix product whose factors are rounded to 16 bits, which x86 processors multiply at up to
 * twice the rate of float32. NumPy's BLAS does not offer it.
 *
 * The 16 bits are an integer: each stretch of a line is scaled to a norm just under 2^15, so that
 * no sum overflows, and the error is 1.4e-4 of the stretch's rms. Or they are bfloat16, which is
 * ten times as coarse but needs no scale, and which only AMD's processors run faster. */
#ifndef SKSPEECH_PRODUCTS_H
#define SKSPEECH_PRODUCTS_H

/* A factor as `lines` vectors of `depth` terms: the left one's rows, or the right one's columns.
 * One of the two steps is 1. */
typedef struct {
    const float *values;
    ptrdiff_t lines, depth, line_step, depth_step;
} Factor;

/* The blocks that are packed at once, which stay in the level-2 cache. */
enum { ROWS = 128, COLUMNS = 512, DEPTH = 256 };
enum { IN_FLOAT32, IN_INT16, IN_BFLOAT16 };

/* AVX-512 needs VNNI to gain, and AMD a second multiplier, which came with VAES in Zen 3. */
static int fastest_format(int isa) {
    uint32_t maker = 0, flags = 0;
#if SKS_X86_DISPATCH
    __asm__("xor %%eax, %%eax; cpuid" : "=b"(maker) : : "eax", "ecx", "edx");
    __asm__("mov $7, %%eax; cpuid" : "+c"(flags) : : "eax", "ebx", "edx");
#endif
    const int is_amd = !memcmp(&maker, "Auth", 4), vaes = flags >> 9 & 1, vnni = flags >> 11 & 1;
    if (isa == SKS_AVX512) return !vnni ? IN_FLOAT32 : is_amd ? IN_BFLOAT16 : IN_INT16;
    return isa == SKS_AVX2 && (vaes || !is_amd) ? IN_INT16 : IN_FLOAT32;
}

static inline Factor block(Factor x, ptrdiff_t line, ptrdiff_t lines, ptrdiff_t term) {
    if (x.values) x.values += line * x.line_step + term * x.depth_step;
    x.lines = x.lines - line < lines ? x.lines - line : lines;
    x.depth = x.depth - term < DEPTH ? x.depth - term : DEPTH;
    return x;
}
#endif

#if LANES > 4
/* The first n floats and then zeros, for any n. */
FUNCTION vec ISA(load)(const float *from, ptrdiff_t n) {
#if LANES == 16
    return _mm512_maskz_loadu_ps(n >= 16 ? 0xFFFF : n <= 0 ? 0 : (1 << n) - 1, from);
#else
    if (n >= 8) return _mm256_loadu_ps(from);
    return _mm256_maskload_ps(from, (__m256i)((ivec){COUNT_8(0)} < (int32_t)n));
#endif
}

/* Two terms in each word. Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
FUNCTION vec ISA(pair)(vec a, vec b, vec gain, int bfloat16) {
    typedef uint32_t words __attribute__((vector_size(sizeof(vec))));
    if (bfloat16) return (vec)(((words)a + 0x8000) >> 16 | (((words)b + 0x8000) & 0xFFFF0000));
    return (vec)(((words)(a * gain + 0x1.8p23f) & 0xFFFF) | (words)(b * gain + 0x1.8p23f) << 16);
}

FUNCTION vec ISA(add_products)(vec sum, ivec a, vec b, int bfloat16) {
#if LANES == 16
    if (bfloat16) __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    else __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
#endif
    return sum;
}

/* Adds each line's sum of squares to its lane. */
FUNCTION void ISA(measure)(Factor x, vec *sums) {
    for (ptrdiff_t line = 0; x.depth_step == 1 && line < x.lines; line++) {
        vec squares = {0};
        for (ptrdiff_t k = 0; k < x.depth; k += LANES) {
            const vec terms = ISA(load)(x.values + line * x.line_step + k, x.depth - k);
            squares += terms * terms;
        }
        for (int i = 0; i < LANES; i++) LANE(*sums, line) += squares[i];
    }
    for (ptrdiff_t k = 0; x.depth_step != 1 && k < x.depth; k++, x.values += x.depth_step)
        for (ptrdiff_t j = 0; j < x.lines; j++) LANE(*sums, j) += x.values[j] * x.values[j];
}

/* A panel holds LANES lines: vectors that pair each term of the first half with one of the second,
 * and last their scales. Zeros pad the lines to an even number of panels. */
FUNCTION void ISA(pack)(Factor x, vec *panels, int bfloat16) {
    const ptrdiff_t pairs = (x.depth + 1) / 2, n_panels = (x.lines - 1) / (2 * LANES) * 2 + 2;
    vec gains[COLUMNS / LANES], rows[LANES];
    for (ptrdiff_t p = 0; p < n_panels; p++) gains[p] = splat(1e-34f); /* over any lost squares */
    if (!bfloat16) ISA(measure)(x, gains);
    for (ptrdiff_t p = 0; !bfloat16 && p < n_panels; p++)
        gains[p] = 1 / (panels[p * (pairs + 1) + pairs] = vsqrt(gains[p]) / 32700);
    for (ptrdiff_t p = 0; x.depth_step == 1 && p < n_panels; p++)
        for (ptrdiff_t k = 0; k < pairs; k += LANES) {
            UNROLL for (int i = 0; i < LANES; i++) {
                const float *from = x.values + (p * LANES + i) * x.line_step + k;
                const ptrdiff_t left = p * LANES + i < x.lines ? x.depth - k : 0;
                const vec a = ISA(load)(from, left), b = ISA(load)(from + pairs, left - pairs);
                rows[i] = ISA(pair)(a, b, splat(LANE(gains[p], i)), bfloat16);
            }
            ISA(transpose)(rows, rows);
            UNROLL for (int i = 0; i < LANES; i++)
                if (k + i < pairs) panels[p * (pairs + 1) + k + i] = rows[i];
        }
    for (ptrdiff_t k = 0; x.depth_step != 1 && k < pairs; k++)
        for (ptrdiff_t p = 0, left = x.lines; p < n_panels; p++, left -= LANES) {
            const float *from = x.values + k * x.depth_step + p * LANES;
            const vec b = ISA(load)(from + pairs * x.depth_step, k + pairs < x.depth ? left : 0);
            panels[p * (pairs + 1) + k] = ISA(pair)(ISA(load)(from, left), b, gains[p], bfloat16);
        }
}

/* Up to LANES / 2 rows by 2 * LANES columns, from half a left panel and two right panels. */
FUNCTION void ISA(tile)(const float *left, const vec *right, ptrdiff_t pairs, float *out,
                        ptrdiff_t step, ptrdiff_t rows, ptrdiff_t columns, int add, int bfloat16) {
    const vec *halves[2] = {right, right + pairs + 1};
    vec sums[LANES];
    UNROLL for (int i = 0; i < LANES; i++) sums[i] = splat(0);
    UNROLL for (int i = 0; i < LANES; i++) SKS_PREFETCH(out + i / 2 * step + i % 2 * LANES);
    _Pragma("GCC unroll 2") for (ptrdiff_t k = 0; k < pairs; k++)
        UNROLL for (int i = 0; i < LANES; i++) {
            int32_t pair;
            memcpy(&pair, left + k * LANES + i / 2, sizeof pair);
            sums[i] = ISA(add_products)(sums[i], (ivec){0} + pair, halves[i % 2][k], bfloat16);
        }
    UNROLL for (int i = 0; i < LANES; i++) {
        float *to = out + i / 2 * step + i % 2 * LANES;
        const ptrdiff_t n = i / 2 < rows ? columns - i % 2 * LANES : 0;
        vec sum = bfloat16 ? sums[i] : __builtin_convertvector((ivec)sums[i], vec);
        if (!bfloat16) sum = sum * left[pairs * LANES + i / 2] * halves[i % 2][pairs];
        if (add) sum += ISA(load)(to, n);
        if (n >= LANES) memcpy(to, &sum, sizeof sum);
        else for (int j = 0; j < n; j++) to[j] = sum[j];
    }
}

FUNCTION void ISA(blocks)(Factor a, Factor b, float *out, char *scratch, char *kept, int bfloat16) {
    vec *left = take(&(Arena){scratch, 0}, 0);
    vec *right = kept ? take(&(Arena){kept, 0}, 0) : left + ROWS / LANES * (DEPTH / 2 + 1);
    for (ptrdiff_t j = 0; j < b.lines; j += COLUMNS)
        for (ptrdiff_t k = 0; k < b.depth; k += DEPTH) {
            const Factor columns = block(b, j, COLUMNS, k);
            const ptrdiff_t pairs = (columns.depth + 1) / 2;
            if (b.values) ISA(pack)(columns, right, bfloat16);
            for (ptrdiff_t i = 0; i < a.lines; i += ROWS) {
                const Factor rows = block(a, i, ROWS, k);
                ISA(pack)(rows, left, bfloat16);
                for (ptrdiff_t r = 0; r < rows.lines; r += LANES / 2)
                    for (ptrdiff_t c = 0; c < columns.lines; c += 2 * LANES)
                        ISA(tile)((float *)(left + r / LANES * (pairs + 1)) + r % LANES,
                                  right + c / LANES * (pairs + 1), pairs,
                                  out + (i + r) * b.lines + j + c, b.lines, rows.lines - r,
                                  columns.lines - c, k > 0, bfloat16);
            }
            if (kept) right += ((columns.lines - 1) / (2 * LANES) * 2 + 2) * (pairs + 1);
        }
}
#endif

/* With `kept`, all of b is packed there as integers, or was before if it now has no values. */
TARGET static void ISA(product)(Factor a, Factor b, float *out, char *scratch, char *kept,
                                int format) {
#if LANES > 4
    const uint64_t mode = sks_flush_denormals();
    if (LANES == 16 && format == IN_BFLOAT16 && !kept) ISA(blocks)(a, b, out, scratch, NULL, 1);
    else ISA(blocks)(a, b, out, scratch, kept, 0);
    sks_restore_denormals(mode);
#endif
}
