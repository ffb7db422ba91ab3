/* As much of Python's configuration on 64-bit Windows as its headers need. */
#include <io.h>
#include <stdint.h>

#define MS_WINDOWS
#define NT_THREADS
#define HAVE_ERRNO_H
#define HAVE_STDDEF_H
#define HAVE_PY_SSIZE_T
typedef int64_t Py_ssize_t;
#define PY_SSIZE_T_MAX INT64_MAX

#define SIZEOF_WCHAR_T 2
#define SIZEOF_INT 4
#define SIZEOF_LONG 4
#define SIZEOF_LONG_LONG 8
#define SIZEOF_SIZE_T 8
#define SIZEOF_VOID_P 8
#define ALIGNOF_LONG 4
#define ALIGNOF_SIZE_T 8
