"""Fused element-wise steps of the network engine. Callers own and size every array."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uintptr_t

cdef extern from "kernels.h" nogil:
    ctypedef struct nn_adam_settings:
        float step, keep, gain, beta1, beta2, epsilon

    uint64_t sks_flush_denormals()
    void sks_restore_denormals(uint64_t)
    void nn_activate(int, float*, const float*, ptrdiff_t, ptrdiff_t, int)
    void nn_activate_backward(int, float*, const float*, float*, ptrdiff_t, ptrdiff_t, int)
    void nn_dropout(int, const float*, float*, ptrdiff_t, float, uint32_t)
    void nn_log_softmax(int, const float*, float*, ptrdiff_t, ptrdiff_t)
    void nn_cross_entropy(
        int, const float*, const int64_t*, const float*, float*, ptrdiff_t, ptrdiff_t, float,
        double*
    )
    void nn_adam(int, float*, const float*, float*, float*, ptrdiff_t, nn_adam_settings)
    void nn_read_frames(
        int, const float*, const float*, const float*, float*, ptrdiff_t, int64_t, int64_t,
        int64_t, int
    )
    void nn_pool(int, const float*, float*, float*, int32_t*, ptrdiff_t, ptrdiff_t)
    void nn_pool_backward(
        int, const float*, const float*, const int32_t*, float*, ptrdiff_t, ptrdiff_t
    )
    void nn_gru(int, float*, const float*, const float*, float*, ptrdiff_t, ptrdiff_t)
    void nn_gru_backward(int, float*, float*, const float*, float*, ptrdiff_t, ptrdiff_t)

# In the order of the header's codes.
ACTIVATIONS = ("identity", "relu", "tanh", "logistic")


def activate(int isa, float[:, ::1] x, const float[::1] bias, int activation):
    """Add the bias and apply the activation, in place."""
    with nogil:
        nn_activate(isa, &x[0, 0], &bias[0], x.shape[0], x.shape[1], activation)


def activate_backward(
    int isa, float[:, ::1] gradient, const float[:, ::1] output, float[::1] total, int activation
):
    """Multiply the gradient by the activation's slope, in place, and write its column sums."""
    with nogil:
        nn_activate_backward(
            isa, &gradient[0, 0], &output[0, 0], &total[0], output.shape[0], output.shape[1],
            activation,
        )


def dropout(int isa, const float[:, ::1] x, float[:, ::1] out, float rate, uint32_t seed):
    """Zero a share ``rate`` of x, chosen by ``seed``, and scale up the rest. out may be x."""
    with nogil:
        nn_dropout(isa, &x[0, 0], &out[0, 0], x.shape[0] * x.shape[1], rate, seed)


def log_softmax(int isa, const float[:, ::1] x, float[:, ::1] out):
    """Write each row's log probabilities."""
    with nogil:
        nn_log_softmax(isa, &x[0, 0], &out[0, 0], x.shape[0], x.shape[1])


def cross_entropy(
    int isa,
    const float[:, ::1] x,
    const int64_t[::1] labels,
    const float[::1] weights,
    float[:, ::1] gradient,
    float smoothing,
):
    """Return the weighted sum of the rows' softmax cross-entropies, and write its gradient."""
    cdef double loss = 0
    with nogil:
        nn_cross_entropy(
            isa, &x[0, 0], &labels[0], &weights[0], &gradient[0, 0], x.shape[0], x.shape[1],
            smoothing, &loss,
        )
    return loss


def adam(
    int isa,
    float[::1] value,
    const float[::1] gradient,
    float[::1] mean,
    float[::1] square,
    float step,
    float keep,
    float gain,
    float beta1,
    float beta2,
    float epsilon,
):
    """One update, in place. ``keep`` is decoupled decay; ``gain`` scales the gradient."""
    cdef nn_adam_settings settings = nn_adam_settings(step, keep, gain, beta1, beta2, epsilon)
    cdef uint64_t mode
    with nogil:
        mode = sks_flush_denormals()
        nn_adam(isa, &value[0], &gradient[0], &mean[0], &square[0], value.shape[0], settings)
        sks_restore_denormals(mode)


def read_frames(
    int isa,
    const uintptr_t[::1] addresses,
    const int64_t[::1] lengths,
    const int64_t[::1] firsts,
    const int64_t[::1] counts,
    const float[::1] mean,
    const float[::1] gain,
    bint cube_root,
    float[:, ::1] out,
):
    """Write runs of standardised rows end to end, each from the utterance at its address."""
    cdef ptrdiff_t i, row = 0
    with nogil:
        for i in range(firsts.shape[0]):
            nn_read_frames(
                isa, <const float*>addresses[i], &mean[0], &gain[0], &out[row, 0], out.shape[1],
                firsts[i], counts[i], lengths[i], cube_root,
            )
            row += counts[i]


def address(const float[:, ::1] frames):
    """Where the frames lie, for ``read_frames``. It holds only while the array lives."""
    return <uintptr_t>&frames[0, 0]


def pool(
    int isa,
    const float[:, ::1] x,
    const int64_t[::1] lengths,
    float[:, ::1] out,
    int32_t[:, ::1] when,
):
    """Write each run's means and then its maxima, and where in the run the maxima lie."""
    cdef ptrdiff_t i, row = 0, width = x.shape[1]
    with nogil:
        for i in range(lengths.shape[0]):
            nn_pool(isa, &x[row, 0], &out[i, 0], &out[i, width], &when[i, 0], lengths[i], width)
            row += lengths[i]


def pool_backward(
    int isa,
    const float[:, ::1] gradient,
    const int64_t[::1] lengths,
    const int32_t[:, ::1] when,
    float[:, ::1] out,
):
    """Spread the gradient of ``pool``'s output over the runs."""
    cdef ptrdiff_t i, row = 0, width = out.shape[1]
    with nogil:
        for i in range(lengths.shape[0]):
            nn_pool_backward(
                isa, &gradient[i, 0], &gradient[i, width], &when[i, 0], &out[row, 0], lengths[i],
                width,
            )
            row += lengths[i]


def gru(
    int isa,
    float[:, ::1] gates,
    const float[:, ::1] recurrent,
    const float[:, ::1] last,
    float[:, ::1] state,
):
    """One step of gated recurrent units: activate ``gates`` in place, and write ``state``."""
    with nogil:
        nn_gru(
            isa, &gates[0, 0], &recurrent[0, 0], &last[0, 0], &state[0, 0], last.shape[0], last.shape[1]
        )


def gru_backward(
    int isa,
    float[:, ::1] gates,
    float[:, ::1] recurrent,
    const float[:, ::1] last,
    float[:, ::1] gradient,
):
    """Turn ``gates`` and ``recurrent`` into their gradients, and the state's into its part in last's."""
    with nogil:
        nn_gru_backward(
            isa, &gates[0, 0], &recurrent[0, 0], &last[0, 0], &gradient[0, 0], last.shape[0],
            last.shape[1],
        )
