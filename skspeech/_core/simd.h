/* Run-time choice of the instruction set, shared by every vectorised kernel. */
#ifndef SKSPEECH_SIMD_H
#define SKSPEECH_SIMD_H

#include <stdint.h>

enum { SKS_PORTABLE = 0, SKS_AVX2 = 1, SKS_AVX512 = 2 };

#if defined(__GNUC__) || defined(__clang__)
#define SKS_INLINE static inline __attribute__((always_inline))
#define SKS_PREFETCH(address) __builtin_prefetch(address)
#else
#define SKS_INLINE static __forceinline
#define SKS_PREFETCH(address) ((void)(address))
#endif

/* Before version 19, clang-cl hides the intrinsics that the whole file is not compiled for. */
#if defined(__x86_64__) && (defined(__GNUC__) || __clang_major__ >= 19)
#define SKS_X86_DISPATCH 1
#define SKS_TARGET_AVX2 __attribute__((target("avx2,fma")))
#define SKS_TARGET_AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,avx2,fma")))

/* __builtin_cpu_supports would need a library that is not linked on Windows. */
static inline int sks_best_instruction_set(void) {
    const uint32_t fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28, avx2 = 1 << 5;
    const uint32_t avx512_f_dq_bw_vl = 1 << 16 | 1 << 17 | 1 << 30 | 1u << 31;
    const uint32_t ymm = 0x06, zmm = 0xE6; /* the registers that the system must save */
    uint32_t a, b, c, d, saved;
    __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
    if (fma_osxsave_avx & ~c) return SKS_PORTABLE;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(7), "c"(0));
    if (avx2 & ~b || ymm & ~saved) return SKS_PORTABLE;
    return avx512_f_dq_bw_vl & ~b || zmm & ~saved ? SKS_AVX2 : SKS_AVX512;
}
#else
#define SKS_X86_DISPATCH 0
#define SKS_TARGET_AVX2
#define SKS_TARGET_AVX512

static inline int sks_best_instruction_set(void) { return SKS_PORTABLE; }
#endif

/* Given `SKS_INLINE void name_body(params)` made of plain loops, compile it once for each
 * instruction set and define `void name(int isa, params)`:
 *     SKS_DISPATCH(scale, (float *x, int n), (x, n))
 */
#define SKS_UNPACK(...) __VA_ARGS__
#define SKS_DISPATCH(name, params, args)                                    \
    SKS_TARGET_AVX512 static inline void name##_avx512 params { name##_body args; } \
    SKS_TARGET_AVX2 static inline void name##_avx2 params { name##_body args; }     \
    static inline void name(int isa, SKS_UNPACK params) {                   \
        if (isa == SKS_AVX512) name##_avx512 args;                          \
        else if (isa == SKS_AVX2) name##_avx2 args;                         \
        else name##_body args;                                              \
    }

/* The same for a body that follows: SKS_KERNEL(scale, (float *x, int n), (x, n)) { ... } */
#define SKS_KERNEL(name, params, args)  \
    SKS_INLINE void name##_body params; \
    SKS_DISPATCH(name, params, args)    \
    SKS_INLINE void name##_body params

/* Decaying filter states become denormal in silence, which is many times slower. A kernel
 * flushes them to zero on entry and restores the caller's mode on exit. */
#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
static inline uint64_t sks_flush_denormals(void) {
    unsigned int mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
static inline void sks_restore_denormals(uint64_t mode) { _mm_setcsr((unsigned int)mode); }
#elif defined(__aarch64__)
static inline void sks_restore_denormals(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
static inline uint64_t sks_flush_denormals(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    sks_restore_denormals(mode | (1 << 24));
    return mode;
}
#else
static inline uint64_t sks_flush_denormals(void) { return 0; }
static inline void sks_restore_denormals(uint64_t mode) { (void)mode; }
#endif

#endif
