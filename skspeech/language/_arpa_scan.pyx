"""The n-gram lines of an ARPA file, scanned without a Python object per field."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp

ctypedef unsigned char byte

cdef enum:
    NEWLINE = 10
    # Both a number's digits and its power of ten are then exact in a double.
    MAX_DIGITS = 15
    MAX_POWER = 22

cdef double[MAX_POWER + 1] POWERS_OF_TEN = [float(10**power) for power in range(MAX_POWER + 1)]


cdef class Scanner:
    """A hash table of the vocabulary. ``spellings`` are UTF-8, and ``ids`` their numbers."""

    cdef const byte[::1] text
    cdef int64_t[::1] offsets
    cdef int32_t[::1] ids
    cdef int32_t[::1] slots
    cdef uint64_t mask, seed

    def __init__(self, list spellings, list ids):
        cdef int32_t entry
        cdef uint64_t slot
        if len(spellings) != len(ids):
            raise ValueError("Each spelling needs an id.")
        self.text = b"".join(spellings) + b" "
        self.offsets = np.cumsum([0, *map(len, spellings)], dtype=np.int64)
        self.ids = np.array(ids, dtype=np.int32)
        self.slots = np.full(2 ** (4 * len(ids)).bit_length(), -1, dtype=np.int32)
        self.mask = self.slots.shape[0] - 1
        # Different in each process, so that no file can be made of colliding words.
        self.seed = <uint64_t><int64_t>hash("seed")
        for entry in range(self.ids.shape[0]):
            slot = self._hash(
                &self.text[self.offsets[entry]], self.offsets[entry + 1] - self.offsets[entry]
            )
            while self.slots[slot] >= 0:
                slot = (slot + 1) & self.mask
            self.slots[slot] = entry

    def scan(
        self,
        const byte[::1] block,
        Py_ssize_t position,
        int32_t[:, ::1] words,  # OUT
        double[::1] log_probs,  # OUT
        double[::1] backoffs,  # OUT
    ):
        """Read lines from ``position`` until one is unusual or the outputs are full.

        Return how many were read and where the next begins.
        """
        cdef Py_ssize_t size = block.shape[0], row = 0
        cdef Py_ssize_t capacity = min(words.shape[0], log_probs.shape[0], backoffs.shape[0])
        cdef const byte* end
        # Every loop below stops at a line end, so this is the only bound that they need.
        if not (0 <= position < size and block[size - 1] == NEWLINE and words.shape[1]):
            raise ValueError("The block must end with a line end, after the position.")
        with nogil:
            while row < capacity and position < size:
                end = self._line(
                    &block[position], words.shape[1], &words[row, 0], &log_probs[row], &backoffs[row]
                )
                if end == NULL:
                    break
                position = end + 1 - &block[0]
                row += 1
        return row, position

    cdef const byte* _line(
        self, const byte* at, Py_ssize_t order, int32_t* words, double* log_prob, double* backoff
    ) noexcept nogil:
        """Return the line's end, or NULL."""
        cdef const byte* start
        cdef Py_ssize_t column
        at = _number(_skip_blanks(at), log_prob)
        if at == NULL:
            return NULL
        for column in range(order):
            start = at = _skip_blanks(at)
            while at[0] > 32:
                at += 1
            words[column] = self._find(start, at - start)
            if words[column] < 0:
                return NULL
        at = _skip_blanks(at)
        backoff[0] = 0
        if at[0] != NEWLINE:
            at = _number(at, backoff)
            if at == NULL:
                return NULL
            at = _skip_blanks(at)
        return at if at[0] == NEWLINE else NULL

    cdef inline uint64_t _hash(self, const byte* word, Py_ssize_t length) noexcept nogil:
        cdef uint64_t value = self.seed
        cdef Py_ssize_t index
        for index in range(length):
            value = (value ^ word[index]) * 0x9E3779B97F4A7C15ULL
            value ^= value >> 32
        return value & self.mask

    cdef inline int32_t _find(self, const byte* word, Py_ssize_t length) noexcept nogil:
        cdef uint64_t slot = self._hash(word, length)
        cdef int32_t entry = self.slots[slot]
        while entry >= 0:
            if (
                self.offsets[entry + 1] - self.offsets[entry] == length
                and memcmp(&self.text[self.offsets[entry]], word, length) == 0
            ):
                return self.ids[entry]
            slot = (slot + 1) & self.mask
            entry = self.slots[slot]
        return -1


cdef inline const byte* _skip_blanks(const byte* at) noexcept nogil:
    while at[0] == c' ' or at[0] == c'\t':
        at += 1
    return at


cdef inline const byte* _number(const byte* at, double* value) noexcept nogil:
    """Read a field such as -1.25 or 3e-05, whatever the locale. Return its end, or NULL."""
    cdef bint is_negative = at[0] == c'-', seen_point = False
    cdef int n_digits = 0, n_kept = 0, decimals = 0  # a line is too short to overflow these
    cdef int64_t digits = 0
    at += is_negative
    while c'0' <= at[0] <= c'9' or (at[0] == c'.' and not seen_point):
        if at[0] == c'.':
            seen_point = True
        elif n_kept < MAX_DIGITS:
            digits = 10 * digits + (at[0] - c'0')
            n_digits += 1
            n_kept += digits > 0
            decimals += seen_point
        elif not seen_point:
            return NULL
        at += 1
    if at[0] == c'e' and at[1] == c'-' and c'0' <= at[2] <= c'9' and c'0' <= at[3] <= c'9':
        decimals += 10 * (at[2] - c'0') + (at[3] - c'0')
        at += 4
    if n_digits == 0 or decimals > MAX_POWER or at[0] > 32:
        return NULL
    value[0] = (-digits if is_negative else digits) / POWERS_OF_TEN[decimals]
    return at
