/* Read before each kernel. MinGW's headers stand in for Microsoft's, and need GNU C. What comes
 * after them may use only what the real compiler has. */
#define _USE_MATH_DEFINES
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#ifdef _MSC_VER
#include <setjmp.h>
#undef _setjmp /* MinGW's macro contradicts intrin.h */
#include <immintrin.h>
#include <intrin.h>

#undef __forceinline
#undef __GNUC__
#pragma GCC poison ssize_t
#endif

#ifdef AS_MSVC
#undef __clang__
#undef __clang_major__
#define __has_attribute(name) 0
#define __has_builtin(name) 0
#undef __x86_64__
#undef __restrict__
#pragma GCC poison restrict __restrict__ __attribute__ __asm__ asm __typeof__ typeof
#include "builtins.h"
#elif defined(_MSC_VER)
/* These need a library that is not linked. */
#pragma GCC poison __builtin_cpu_init __builtin_cpu_is __builtin_cpu_supports
#endif
