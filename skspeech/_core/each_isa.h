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

#define PASTE(first, second) first##second
#define JOIN(first, second) PASTE(first, second)
#define ISA(name) JOIN(name##_, LANES)
#define TARGET JOIN(TARGET_, LANES)
#define TARGET_1
#define TARGET_4
#define TARGET_8 SKS_TARGET_AVX2
#define TARGET_16 SKS_TARGET_AVX512

#define LANES PORTABLE_LANES
#include "vector.h"
#include KERNEL
#undef LANES

#if SKS_X86_DISPATCH
#include <immintrin.h>

#define LANES 8
#include "vector.h"
#include KERNEL
#undef LANES

#define LANES 16
#include "vector.h"
#include KERNEL
#undef LANES

#define CALL_ISA(isa, name, args)         \
    ((isa) == SKS_AVX512 ? name##_16 args \
     : (isa) == SKS_AVX2 ? name##_8 args  \
                         : JOIN(name##_, PORTABLE_LANES) args)
#else
#define CALL_ISA(isa, name, args) JOIN(name##_, PORTABLE_LANES) args
#endif
