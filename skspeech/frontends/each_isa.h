/* Compiles the header that KERNEL names once for each instruction set.
 *
 * Filter banks move values between lanes, which compilers do not derive from plain loops. So a
 * kernel is written over `vec`, LANES floats with the usual operators (see vector.h), and names
 * its functions ISA(name). CALL_ISA(isa, name, args) picks one at run time.
 */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "simd.h"

/* Without GNU vector types, as under MSVC, `vec` is one float. */
#if (defined(__GNUC__) || defined(__clang__)) && !defined(SKS_NO_VECTOR_TYPES)
#define PORTABLE_LANES 4
#else
#define PORTABLE_LANES 1
#endif

#define LANES PORTABLE_LANES
#define TARGET
#define ISA(name) name##_portable
#include "vector.h"
#include KERNEL
#undef LANES
#undef TARGET
#undef ISA

#if SKS_X86_DISPATCH
#include <immintrin.h>

#define LANES 8
#define TARGET SKS_TARGET_AVX2
#define ISA(name) name##_avx2
#include "vector.h"
#include KERNEL
#undef LANES
#undef TARGET
#undef ISA

#define LANES 16
#define TARGET SKS_TARGET_AVX512
#define ISA(name) name##_avx512
#include "vector.h"
#include KERNEL
#undef LANES
#undef TARGET
#undef ISA

#define CALL_ISA(isa, name, args)               \
    ((isa) == SKS_AVX512 ? name##_avx512 args   \
     : (isa) == SKS_AVX2 ? name##_avx2 args     \
                         : name##_portable args)
#else
#define CALL_ISA(isa, name, args) name##_portable args
#endif
