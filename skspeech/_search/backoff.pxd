"""Scores and look-ahead from a back-off automaton whose arcs are sorted by tree leaf."""

from libc.math cimport INFINITY

cdef enum:
    BLOCK = 32  # arcs under one entry of block_best; leaf_automaton.py has the same number

cdef struct Step:
    float weight  # log probability that is certain
    float bound   # the most that the rest of the word can add
    int state

cdef struct Memo:
    int state, low, high
    Step step

cdef struct Automaton:
    const int *offsets
    const int *leaves
    const int *targets
    const int *backoff_states
    const float *weights
    const float *backoff_weights
    const float *block_best
    Memo *memos
    unsigned int memo_mask


cdef inline int first_arc_from(const Automaton *model, int begin, int end, int leaf) noexcept nogil:
    """A binary search by arithmetic, since its branches would be unpredictable."""
    cdef int half, n_left = end - begin
    while n_left > 1:
        half = n_left // 2
        begin += half * (model.leaves[begin + half - 1] < leaf)
        n_left -= half
    return begin + (n_left > 0 and model.leaves[begin] < leaf)


cdef inline float best_arc(const Automaton *model, int begin, int end, int high) noexcept nogil:
    """The best weight from arc ``begin`` on, among those to leaves below ``high``."""
    cdef float best = -INFINITY
    while begin < end and model.leaves[begin] < high:
        if begin % BLOCK == 0 and begin + BLOCK <= end and model.leaves[begin + BLOCK - 1] < high:
            best = max(best, model.block_best[begin // BLOCK])
            begin += BLOCK
        else:
            best = max(best, model.weights[begin])
            begin += 1
    return best


cdef inline Memo *memo_for(const Automaton *model, int state, int low, int high) noexcept nogil:
    """Where a look-ahead is kept. A state's neighbouring ranges are kept close together."""
    return &model.memos[((<unsigned int>state * 2654435761u >> 15) + low + high) & model.memo_mask]


cdef inline const Step *look_ahead(Automaton *model, int state, int low, int high) noexcept nogil:
    """Narrow the next word to leaves low..high-1, or with high = -1 take leaf low itself.

    A state with no arc in the range backs off at once. That is exact, and lets its token merge
    with those of other histories.
    """
    cdef Memo *memo = memo_for(model, state, low, high)
    if memo.state != state or memo.low != low or memo.high != high:
        work_out(model, memo, state, low, high)
    return &memo.step


cdef inline void work_out(Automaton *model, Memo *memo, int state, int low,
                          int high) noexcept nogil:
    cdef int last = model.offsets[state + 1]
    cdef int begin = first_arc_from(model, model.offsets[state], last, low)
    cdef bint has_arc = begin < last and model.leaves[begin] < max(high, low + 1)
    cdef Step step
    if high < 0 and has_arc:
        step = Step(model.weights[begin], 0, model.targets[begin])
    else:
        if model.backoff_states[state] < 0:
            step = Step(-INFINITY, 0, 0)
        else:
            step = look_ahead(model, model.backoff_states[state], low, high)[0]
            step.weight += model.backoff_weights[state]
        if has_arc:
            step = Step(0, max(best_arc(model, begin, last, high), step.weight + step.bound), state)
    memo.state, memo.low, memo.high = state, low, high
    memo.step = step
