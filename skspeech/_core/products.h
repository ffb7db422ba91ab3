/* A matrix product whose factors are rounded to integers, which NumPy's BLAS does not offer. With
 * 16 bits x86 processors multiply at up to twice the rate of float32, and with 8 at four times.
 *
 * Each stretch of DEPTH terms has its own scale. For 16 bits its norm becomes nearly 2^15, so no
 * sum overflows, and the error is 1.4e-4 of its rms. For 8 bits its peak becomes 127. */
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

/* AVX-512 needs VNNI to gain, and AMD a second multiplier, which came with VAES in Zen 3. */
static int gains_by_rounding(int isa) {
    uint32_t maker = 0, flags = 0;
#if SKS_X86_DISPATCH
    __asm__("xor %%eax, %%eax; cpuid" : "=b"(maker) : : "eax", "ecx", "edx");
    __asm__("mov $7, %%eax; cpuid" : "+c"(flags) : : "eax", "ebx", "edx");
#endif
    const int is_amd = !memcmp(&maker, "Auth", 4), vaes = flags >> 9 & 1, vnni = flags >> 11 & 1;
    return isa == SKS_AVX512 ? vnni : isa == SKS_AVX2 && (vaes || !is_amd);
}

static inline Factor block(Factor x, ptrdiff_t line, ptrdiff_t lines, ptrdiff_t term) {
    if (x.values) x.values += line * x.line_step + term * x.depth_step;
    x.lines = x.lines - line < lines ? x.lines - line : lines;
    x.depth = x.depth - term < DEPTH ? x.depth - term : DEPTH;
    return x;
}

/* Memory is slow, so each tile asks for DEPTH floats of the left factor's next block. */
SKS_INLINE void prefetch(Factor x, ptrdiff_t tile) {
    for (ptrdiff_t i = 0; tile < ROWS && x.depth > 0 && i < DEPTH; i += 16)
        if (x.depth_step == 1) SKS_PREFETCH(x.values + tile * x.line_step + i);
        else SKS_PREFETCH(x.values + (tile * (DEPTH / ROWS) + i / ROWS) * x.depth_step + i % ROWS);
}
#endif

#if LANES > 4
/* These move the first n floats, for any n. `sum` gains the products of a's and b's integers. */
#if LANES == 16
FUNCTION __mmask16 first_16(ptrdiff_t n) { return n >= 16 ? 0xFFFF : n <= 0 ? 0 : (1 << n) - 1; }
FUNCTION vec load_16(const float *x, ptrdiff_t n) { return _mm512_maskz_loadu_ps(first_16(n), x); }
FUNCTION void store_16(float *x, vec v, ptrdiff_t n) { _mm512_mask_storeu_ps(x, first_16(n), v); }
FUNCTION ivec add_products_16(ivec sum, ivec a, ivec b, int bits) {
    if (bits == 8) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    else __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}
#else
FUNCTION __m256i first_8(ptrdiff_t n) { return (__m256i)((ivec){COUNT_8(0)} < (int32_t)n); }
FUNCTION vec load_8(const float *x, ptrdiff_t n) { return _mm256_maskload_ps(x, first_8(n)); }
FUNCTION void store_8(float *x, vec v, ptrdiff_t n) { _mm256_maskstore_ps(x, first_8(n), v); }
FUNCTION ivec add_products_8(ivec sum, ivec a, ivec b, int bits) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
    return sum;
}
#endif
typedef float ISA(unaligned) __attribute__((vector_size(sizeof(vec)), aligned(4)));
typedef uint32_t ISA(words) __attribute__((vector_size(sizeof(vec))));

/* The values from term k of a line, along its depth or else across lines; zeros beyond the ends. */
FUNCTION vec ISA(read)(Factor x, ptrdiff_t line, ptrdiff_t k, int along) {
    const float *from = x.values + (along ? line * x.line_step + k : line + k * x.depth_step);
    const ptrdiff_t n = along ? (line < x.lines) * (x.depth - k) : (k < x.depth) * (x.lines - line);
    return n >= LANES ? *(const ISA(unaligned) *)from : ISA(load)(from, n);
}

/* The sum of two squares, or for 8 bits the larger, compared as words so that a NaN wins. */
FUNCTION vec ISA(merge)(vec a, vec b, int bits) {
#if LANES == 16
    if (bits == 8) return (vec)_mm512_max_epu32((__m512i)a, (__m512i)b);
#endif
    return a + b;
}

/* Terms n apart share a word. Adding 1.5 * 2^23 leaves the nearest integer in the low bits. */
FUNCTION vec ISA(round)(Factor x, ptrdiff_t line, ptrdiff_t k, ptrdiff_t n, int along, vec gain,
                        int offset, int bits) {
    ISA(words) all = {0};
    UNROLL for (int shift = 0; shift < 32; shift += bits, k += n) {
        const vec shifted = ISA(read)(x, line, k, along) * gain + (0x1.8p23f + offset);
        all |= ((ISA(words))shifted & ((1 << bits) - 1)) << shift;
    }
    return (vec)all;
}

/* A panel holds LANES lines as n vectors of words, then their scales, then where their sums start.
 * Zeros pad the lines to an even number of panels. */
FUNCTION void ISA(pack)(Factor x, vec *panels, ptrdiff_t n, int offset, int bits) {
    const ptrdiff_t n_panels = (x.lines - 1) / (2 * LANES) * 2 + 2, along = x.depth_step == 1;
    vec sizes[COLUMNS / LANES], gains[COLUMNS / LANES], rows[LANES], v;
    for (ptrdiff_t p = 0; p < n_panels; p++) sizes[p] = splat(1e-34f); /* over any lost squares */
    for (ptrdiff_t k = 0; !along && k < x.depth; k++)
        for (ptrdiff_t p = 0; p < n_panels; p++)
            v = ISA(read)(x, p * LANES, k, 0), sizes[p] = ISA(merge)(sizes[p], v * v, bits);
    for (ptrdiff_t p = 0; p < n_panels; p++) {
        vec *panel = panels + p * (n + 2);
        if (along) {
            for (int i = 0; i < LANES; i++) {
                vec size = splat(0);
                for (ptrdiff_t k = 0; k < x.depth; k += LANES)
                    v = ISA(read)(x, p * LANES + i, k, 1), size = ISA(merge)(size, v * v, bits);
                rows[i] = size;
            }
            ISA(transpose)(rows, rows);
            UNROLL for (int i = 0; i < LANES; i++) sizes[p] = ISA(merge)(sizes[p], rows[i], bits);
        }
        gains[p] = 1 / (panel[n] = vsqrt(sizes[p]) / (bits == 8 ? 127.0f : 32700.0f));
        for (ptrdiff_t k = 0; along && k < n; k += LANES) {
            for (int i = 0; i < LANES; i++)
                rows[i] = ISA(round)(x, p * LANES + i, k, n, 1, splat(gains[p][i]), offset, bits);
            ISA(transpose)(rows, rows);
            UNROLL for (int i = 0; i < LANES; i++)
                if (k + i < n) panel[k + i] = rows[i];
        }
    }
    for (ptrdiff_t k = 0; !along && k < n; k++)
        for (ptrdiff_t p = 0; p < n_panels; p++)
            panels[p * (n + 2) + k] = ISA(round)(x, p * LANES, k, n, 0, gains[p], offset, bits);
    /* The left factor's bytes must be unsigned, so they gain 128, which the right one takes off. */
    for (vec *panel = panels; !offset && panel < panels + n_panels * (n + 2); panel += n + 2) {
        ivec excess = {0};
        for (ptrdiff_t k = 0; bits == 8 && k < n; k++)
            excess += ISA(add_products)((ivec){0}, (ivec){0} + 0x01010101, (ivec)panel[k], 8);
        panel[n + 1] = (vec)(excess * -128);
    }
}

/* Up to LANES / 2 rows by 2 * LANES columns, from half a left panel and two right panels. */
FUNCTION void ISA(tile)(const float *left, const vec *right, ptrdiff_t n, float *out,
                        ptrdiff_t step, ptrdiff_t rows, ptrdiff_t columns, int add, int bits) {
    const vec *halves[2] = {right, right + n + 2};
    ivec sums[LANES];
    UNROLL for (int i = 0; i < LANES; i++) sums[i] = (ivec)halves[i % 2][n + 1];
    UNROLL for (int i = 0; i < LANES; i++) SKS_PREFETCH(out + i / 2 * step + i % 2 * LANES);
    for (ptrdiff_t k = 0; k < n; k++)
        UNROLL for (int i = 0; i < LANES; i++) {
            int32_t word;
            memcpy(&word, left + k * LANES + i / 2, sizeof word);
            sums[i] = ISA(add_products)(sums[i], (ivec){0} + word, (ivec)halves[i % 2][k], bits);
        }
    UNROLL for (int i = 0; i < LANES; i++) {
        float *to = out + i / 2 * step + i % 2 * LANES;
        const ptrdiff_t count = i / 2 < rows ? columns - i % 2 * LANES : 0;
        vec sum = __builtin_convertvector(sums[i], vec) * left[n * LANES + i / 2];
        sum *= halves[i % 2][n];
        if (count >= LANES) *(ISA(unaligned) *)to = add ? sum + *(ISA(unaligned) *)to : sum;
        else ISA(store)(to, add ? sum + ISA(load)(to, count) : sum, count);
    }
}

FUNCTION void ISA(blocks)(Factor a, Factor b, float *out, char *scratch, char *kept, int bits) {
    vec *left = take(&(Arena){scratch, 0}, 0);
    vec *right = kept ? take(&(Arena){kept, 0}, 0) : left + ROWS / LANES * (DEPTH / 2 + 2);
    for (ptrdiff_t j = 0; j < b.lines; j += COLUMNS)
        for (ptrdiff_t k = 0; k < b.depth; k += DEPTH) {
            const Factor columns = block(b, j, COLUMNS, k);
            const ptrdiff_t n = (columns.depth * bits + 31) / 32;
            const ptrdiff_t size = ((columns.lines - 1) / (2 * LANES) * 2 + 2) * (n + 2);
            if (b.values) ISA(pack)(columns, right, n, 0, bits);
            for (ptrdiff_t i = 0; i < a.lines; i += ROWS) {
                const Factor rows = block(a, i, ROWS, k);
                const int is_last = i + ROWS >= a.lines;
                const Factor next = block(a, is_last ? 0 : i + ROWS, ROWS, k + is_last * DEPTH);
                ISA(pack)(rows, left, n, bits == 8 ? 128 : 0, bits);
                for (ptrdiff_t r = 0, n_tiles = 0; r < rows.lines; r += LANES / 2)
                    for (ptrdiff_t c = 0; c < columns.lines; c += 2 * LANES) {
                        for (int v = 0; kept && !i && v < 32 && n_tiles * 32 < size; v++)
                            SKS_PREFETCH(right + size + n_tiles * 32 + v); /* the next kept block */
                        prefetch(next, n_tiles++);
                        ISA(tile)((float *)(left + r / LANES * (n + 2)) + r % LANES,
                                  right + c / LANES * (n + 2), n, out + (i + r) * b.lines + j + c,
                                  b.lines, rows.lines - r, columns.lines - c, k > 0, bits);
                    }
            }
            if (kept) right += size;
        }
}
#endif

/* With `kept`, all of b is packed there, or was before if it now has no values. */
TARGET static void ISA(product)(Factor a, Factor b, float *out, char *scratch, char *kept,
                                int bits) {
#if LANES > 4
    const uint64_t mode = sks_flush_denormals();
    if (LANES == 16 && bits == 8) ISA(blocks)(a, b, out, scratch, kept, 8);
    else ISA(blocks)(a, b, out, scratch, kept, 16);
    sks_restore_denormals(mode);
#endif
}
