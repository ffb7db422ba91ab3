"""Fused steps of convolutions and residual blocks. Callers own and size every array."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

cdef extern from "block_kernels.h" nogil:
    ctypedef struct nn_patches:
        ptrdiff_t width, places, span, hop, margin

    void nn_normalise(int, const float*, float*, float*, ptrdiff_t, ptrdiff_t)
    void nn_normalise_backward(int, float*, const float*, const float*, ptrdiff_t, ptrdiff_t)
    void nn_depthwise(
        int, const float*, const float*, const float*, float*, ptrdiff_t, ptrdiff_t, ptrdiff_t
    )
    void nn_depthwise_backward(
        int, const float*, const float*, const float*, float*, float*, float*, ptrdiff_t,
        ptrdiff_t, ptrdiff_t
    )
    void nn_silu(int, float*, const float*, float*, ptrdiff_t, ptrdiff_t)
    void nn_scale_and_sum(
        int, const float*, const float*, ptrdiff_t, float*, float*, ptrdiff_t, ptrdiff_t
    )
    void nn_add_branch(int, float*, const float*, const float*, const float*, ptrdiff_t, ptrdiff_t)
    void nn_move_patches(int, float*, const int64_t*, float*, ptrdiff_t, ptrdiff_t, nn_patches, int)


def normalise(int isa, const float[:, ::1] x, float[:, ::1] out, float[:, ::1] gains):
    """Give each row zero mean and unit variance, and write the gain that it took."""
    with nogil:
        nn_normalise(isa, &x[0, 0], &out[0, 0], &gains[0, 0], x.shape[0], x.shape[1])


def normalise_backward(
    int isa, float[:, ::1] gradient, const float[:, ::1] output, const float[:, ::1] gains
):
    """Turn the gradient of ``normalise``'s output into its input's, in place."""
    with nogil:
        nn_normalise_backward(
            isa, &gradient[0, 0], &output[0, 0], &gains[0, 0], output.shape[0], output.shape[1]
        )


def depthwise(
    int isa,
    const float[:, ::1] x,
    const int64_t[::1] lengths,
    const float[:, ::1] coef,
    const float[::1] bias,
    float[:, ::1] out,
    float[:, ::1] gains,
):
    """Filter each column of each run over time, and ``normalise`` the result."""
    cdef ptrdiff_t i, row = 0, width = x.shape[1]
    with nogil:
        for i in range(lengths.shape[0]):
            nn_depthwise(
                isa, &x[row, 0], &coef[0, 0], &bias[0], &out[row, 0], lengths[i], width,
                coef.shape[0] // 2,
            )
            nn_normalise(isa, &out[row, 0], &out[row, 0], &gains[row, 0], lengths[i], width)
            row += lengths[i]


def depthwise_backward(
    int isa,
    float[:, ::1] gradient,
    const float[:, ::1] x,
    const int64_t[::1] lengths,
    const float[:, ::1] coef,
    const float[:, ::1] output,
    const float[:, ::1] gains,
    float[:, ::1] by_x,
    float[:, ::1] by_coef,
    float[::1] by_bias,
):
    """Add to the gradients of ``depthwise``'s input and weights. ``gradient`` is overwritten."""
    cdef ptrdiff_t i, row = 0, width = x.shape[1]
    with nogil:
        for i in range(lengths.shape[0]):
            nn_normalise_backward(
                isa, &gradient[row, 0], &output[row, 0], &gains[row, 0], lengths[i], width
            )
            nn_depthwise_backward(
                isa, &gradient[row, 0], &x[row, 0], &coef[0, 0], &by_x[row, 0], &by_coef[0, 0],
                &by_bias[0], lengths[i], width, coef.shape[0] // 2,
            )
            row += lengths[i]


def silu(int isa, float[:, ::1] x, const float[::1] bias, float[:, ::1] slopes):
    """Add the bias and apply SiLU, in place. Write its slopes, unless ``slopes`` is None."""
    cdef float* kept = NULL if slopes is None else &slopes[0, 0]
    with nogil:
        nn_silu(isa, &x[0, 0], &bias[0], kept, x.shape[0], x.shape[1])


def silu_backward(int isa, float[:, ::1] gradient, const float[:, ::1] slopes, float[::1] total):
    """Multiply the gradient by the slopes, in place, and add its column sums to ``total``."""
    cdef ptrdiff_t width = slopes.shape[1]
    with nogil:
        nn_scale_and_sum(
            isa, &gradient[0, 0], &slopes[0, 0], width, &gradient[0, 0], &total[0],
            slopes.shape[0], width,
        )


def add_branch(
    int isa,
    float[:, ::1] branch,
    const float[::1] bias,
    const float[:, ::1] masks,
    const int64_t[::1] lengths,
    const float[:, ::1] x,
):
    """Turn ``branch`` into ``x + mask * (branch + bias)``, with one mask for each run."""
    cdef ptrdiff_t i, row = 0
    with nogil:
        for i in range(lengths.shape[0]):
            nn_add_branch(
                isa, &branch[row, 0], &bias[0], &masks[i, 0], &x[row, 0], lengths[i], x.shape[1]
            )
            row += lengths[i]


def add_branch_backward(
    int isa,
    const float[:, ::1] gradient,
    const float[:, ::1] masks,
    const int64_t[::1] lengths,
    float[:, ::1] by_branch,
    float[::1] by_bias,
):
    """Write the branch's gradient, and add to the bias's."""
    cdef ptrdiff_t i, row = 0
    with nogil:
        for i in range(lengths.shape[0]):
            nn_scale_and_sum(
                isa, &gradient[row, 0], &masks[i, 0], 0, &by_branch[row, 0], &by_bias[0],
                lengths[i], masks.shape[1],
            )
            row += lengths[i]


def move_patches(
    int isa,
    const float[:, ::1] x,
    const int64_t[:, ::1] sources,
    const float[:, ::1] patches,
    ptrdiff_t hop=0,
    ptrdiff_t margin=0,
    bint transposed=False,
):
    """For each row of ``sources``, write the patches of those rows of x, ``hop`` columns apart.

    The first patch starts ``margin`` columns before the row; columns outside it are zero. With
    ``transposed`` it is x that is written: each value is added to the place that it came from.
    """
    cdef ptrdiff_t count = sources.shape[0], taps = sources.shape[1]
    cdef nn_patches layout = nn_patches(
        x.shape[1], patches.shape[0] // count, patches.shape[1] // taps, hop, margin
    )
    with nogil:
        nn_move_patches(
            isa, <float*>&x[0, 0], &sources[0, 0], <float*>&patches[0, 0], count, taps, layout,
            transposed,
        )
