"""Aligning letters with phones, and the beam search that pronounces a word."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef enum:
    # _pronunciation.py and _graphone_alignment.py keep within these.
    MAX_LETTERS = 64
    MAX_PHONES = 128
    BEAM = 24

# An odd multiplier that spreads the letters over the table of counts.
cdef uint64_t STRIDE = 2654435761

cdef struct Path:
    float score
    int state, graphone, previous
    bint sounds


def align(
    const int32_t[::1] letters,
    const int64_t[::1] letter_offsets,
    const int32_t[:, ::1] chunks,
    const int64_t[::1] phone_offsets,
    const double[::1] letter_scales,
    const double[::1] length_weights,
    const double[::1] counts,
    double[::1] new_counts,  # OUT, or None
    uint8_t[::1] lengths,  # OUT, or None
):
    """Add each word's expected counts to ``new_counts``, or find its best alignment.

    A letter gives ``k`` phones, from 0 up. Those from phone ``j`` on are ``chunks[j, k]``, and
    the pair weighs its count times the letter's scale times ``length_weights[k]``. The counts are
    a hash table, whose size is a power of two. ``lengths`` gets each letter's ``k``.
    """
    cdef double[:, ::1] forward = np.empty((MAX_LETTERS + 1, MAX_PHONES + 1))
    cdef double[:, ::1] backward = np.empty((MAX_LETTERS + 1, MAX_PHONES + 1))
    cdef uint8_t[:, ::1] taken = np.zeros((MAX_LETTERS + 1, MAX_PHONES + 1), np.uint8)
    cdef uint64_t mask = counts.shape[0] - 1, base, slot
    cdef Py_ssize_t word, first, phone, n, m, i, j, k, most = chunks.shape[1] - 1
    cdef double value, scale, total, best
    cdef bint is_viterbi = new_counts is None
    with nogil:
        for word in range(letter_offsets.shape[0] - 1):
            first, phone = letter_offsets[word], phone_offsets[word]
            n, m = letter_offsets[word + 1] - first, phone_offsets[word + 1] - phone
            backward[: n + 1, : m + 1] = 0
            backward[n, m] = 1
            for i in range(n - 1, -1, -1):
                base, scale = letters[first + i] * STRIDE, letter_scales[letters[first + i]]
                for j in range(max(0, m - most * (n - i)), min(m, most * i) + 1):
                    total, best = 0, -1
                    for k in range(min(most, m - j) + 1):
                        value = counts[(base + chunks[phone + j, k]) & mask] * length_weights[k]
                        value *= backward[i + 1, j + k]
                        total += value
                        # The margin settles a tie, as between double letters, alike everywhere.
                        if value > best * 1.000001:
                            best, taken[i, j] = value, k
                    backward[i, j] = scale * (best if is_viterbi else total)
            if is_viterbi:
                j = 0
                for i in range(n):
                    k = min(max(taken[i, j], m - j - most * (n - i - 1)), m - j)
                    lengths[first + i] = k
                    j += k
            elif backward[0, 0] > 1e-290:
                forward[: n + 1, : m + 1] = 0
                forward[0, 0] = 1 / backward[0, 0]
                for i in range(n):
                    base, scale = letters[first + i] * STRIDE, letter_scales[letters[first + i]]
                    for j in range(max(0, m - most * (n - i)), min(m, most * i) + 1):
                        if forward[i, j] * backward[i, j] < 1e-9:
                            continue
                        for k in range(min(most, m - j) + 1):
                            slot = (base + chunks[phone + j, k]) & mask
                            value = forward[i, j] * scale * counts[slot] * length_weights[k]
                            forward[i + 1, j + k] += value
                            new_counts[slot] += value * backward[i + 1, j + k]


def search(
    automaton,
    const int32_t[::1] letter_graphones,
    const uint8_t[::1] has_phones,
    const int32_t[::1] letters,
    const int64_t[::1] letter_offsets,
    float width,
    int32_t[::1] graphones,  # OUT
):
    """Find the likeliest graphone for each letter. A word that has no sound gets -1 throughout.

    The graphones of letter ``c`` are ``letter_graphones[c]:letter_graphones[c + 1]``. Paths more
    than ``width`` behind the best are dropped.
    """
    cdef const int32_t[::1] offsets = automaton.arc_offsets, words = automaton.arc_word
    cdef const int32_t[::1] targets = automaton.arc_next, shorter = automaton.backoff_state
    cdef const float[::1] weights = automaton.arc_log_prob, backoffs = automaton.backoff_weight
    cdef const float[::1] finals = automaton.final_log_prob
    cdef int64_t[::1] seen_by = np.zeros(has_phones.shape[0], np.int64)
    cdef Path paths[MAX_LETTERS + 1][BEAM]
    cdef Path path
    cdef Py_ssize_t word, first, n, i
    cdef int start = automaton.start, n_old, n_new, old, state, low, high, arc, end, middle, chosen
    cdef int64_t visit = 0
    cdef float score, best
    with nogil:
        for word in range(letter_offsets.shape[0] - 1):
            first, n = letter_offsets[word], letter_offsets[word + 1] - letter_offsets[word]
            paths[0][0], n_old = Path(0, start, 0, 0, False), 1
            for i in range(n):
                low = letter_graphones[letters[first + i]]
                high = letter_graphones[letters[first + i] + 1]
                n_new, best = 0, -INFINITY
                for old in range(n_old):
                    state, score = paths[i][old].state, paths[i][old].score
                    visit += 1
                    while state >= 0 and score > best - width:
                        arc, end = offsets[state], offsets[state + 1]
                        while arc < end:
                            middle = arc + (end - arc) // 2
                            if words[middle] < low:
                                arc = middle + 1
                            else:
                                end = middle
                        while arc < offsets[state + 1] and words[arc] < high:
                            # A longer history has the say over the ones that it backs off to.
                            if seen_by[words[arc]] != visit and score + weights[arc] > best - width:
                                path = Path(
                                    score + weights[arc], targets[arc], words[arc], old,
                                    paths[i][old].sounds or has_phones[words[arc]],
                                )
                                best = max(best, path.score)
                                n_new = _keep(paths[i + 1], n_new, &path)
                            seen_by[words[arc]] = visit
                            arc += 1
                        score += backoffs[state]
                        state = shorter[state]
                n_old = n_new
            chosen, best = -1, -INFINITY
            for old in range(n_old):
                score = paths[n][old].score + finals[paths[n][old].state]
                if paths[n][old].sounds and score > best:
                    chosen, best = old, score
            for i in range(n, 0, -1):
                graphones[first + i - 1] = -1 if chosen < 0 else paths[i][chosen].graphone
                chosen = -1 if chosen < 0 else paths[i][chosen].previous


cdef inline int _keep(Path* paths, int n_paths, const Path* path) noexcept nogil:
    """Put a path among others, which are best first and in different states. Return their number."""
    cdef int place = 0
    if n_paths == BEAM and path.score <= paths[BEAM - 1].score:
        return n_paths
    while place < n_paths and (paths[place].state != path.state or paths[place].sounds != path.sounds):
        place += 1
    if place < n_paths and paths[place].score >= path.score:
        return n_paths
    if place == n_paths:
        n_paths = min(n_paths + 1, <int>BEAM)
        place = n_paths - 1
    while place > 0 and paths[place - 1].score < path.score:
        paths[place] = paths[place - 1]
        place -= 1
    paths[place] = path[0]
    return n_paths
