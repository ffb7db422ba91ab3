"""Moving the first labels' boundaries to where people would put them."""

from typing import NamedTuple

import numpy as np
from boundaries import KIND_OF, REACH

from skspeech._alignment.aligner import StatePath
from skspeech._search.phones import GARBAGE, SILENCE

# These often last less than 30 ms, so they have two states.
BRIEF = ("AH", "IH", "B", "D", "DH", "G", "T")
# In frames. A shorter pause between words is a stop's closure or a glottal stop.
_SHORTEST_PAUSE = 8
# The first and last state of a pause are so many frames beside the speech.
_EDGE = 3
_STOPS, _GLIDES, _VOWELS = {KIND_OF["P"], KIND_OF["B"]}, KIND_OF["R"], KIND_OF["AA"]


class Labels(NamedTuple):
    """A row for each state: its phone, its place in that, and its end in frames, not rounded."""

    phones: np.ndarray
    states: np.ndarray
    ends: np.ndarray

    def visits(self, n_frames, speed=1.0):
        """The row of each frame, at this speed."""
        return np.searchsorted(self.ends[:-1], (np.arange(n_frames) + 0.5) * speed)

    def path(self):
        lengths = np.diff(self.ends, prepend=0).clip(1)
        return StatePath(self.phones, self.states, lengths, 0.0)


def corrected(path, names, bands, landmarks):
    """The labels of an utterance, from its path with three states to a phone."""
    units, times = path.phones["unit"], path.edges()
    is_first = (path.states == 0) & (units > GARBAGE) | (np.diff(units, prepend=-1) != 0)
    firsts = np.flatnonzero(is_first)
    edges, kinds = np.append(times[firsts], times[-1]), [KIND_OF[names[u]] for u in units[firsts]]
    kept = (units[firsts] != SILENCE) | (np.diff(edges) >= _SHORTEST_PAUSE)
    kept[[0, -1]] = True
    for index in np.flatnonzero(~kept):
        is_next = kinds[index + 1] in _STOPS or kinds[index - 1] not in _STOPS
        is_shared = is_next and kinds[index + 1] not in {*_STOPS, _VOWELS}
        edges[index + 1] -= (edges[index + 1] - edges[index]) * is_next // (1 + is_shared)
    firsts, edges = firsts[kept], edges[np.append(kept, True)].astype(float)
    phones = path.phones[firsts]
    phones["left"], phones["right"] = [SILENCE, *units[firsts[:-1]]], [*units[firsts[1:]], SILENCE]
    said, lengths = [names[unit] for unit in phones["unit"]], np.diff(edges)
    if len(said) > 1:
        moves = _moves(landmarks, bands, said, edges[1:-1].astype(int))
        edges[1:-1] += moves.clip(-0.6 * lengths[:-1], 0.6 * lengths[1:])
    edges = np.maximum.accumulate(edges)

    rows = []
    for index, (name, first) in enumerate(zip(said, firsts, strict=True)):
        start, end = edges[index : index + 2]
        if phones["unit"][index] <= GARBAGE:
            edge = min(_EDGE, (end - start) / 3)
            inner = [start + edge, end - edge]
        else:
            shares = np.cumsum(path.lengths[first : first + 2]) / (times[first + 3] - times[first])
            inner = start + (end - start) * (
                shares.mean(keepdims=True) if name in BRIEF else shares
            )
        rows += [(index, state, time) for state, time in enumerate([*inner, end])]
    index, states, ends = map(np.array, zip(*rows, strict=True))
    return Labels(phones[index], states, ends)


def _moves(landmarks, bands, phones, places):
    """The median of the network's belief, under a prior around each place.

    The priors were chosen on EmoDB's speakers 03, 08 and 09. German has few glides, so those move
    little. A word before a pause takes in its echo, and really ends much as it does before a stop.
    """
    left, right = (np.array([KIND_OF[p] for p in part]) for part in (phones[:-1], phones[1:]))
    is_end = right == KIND_OF["<sil>"]
    belief = landmarks.likelihoods(bands, phones, places)
    for index in np.flatnonzero(is_end & ~np.isin(left, list(_STOPS))):
        as_stop = landmarks.likelihoods(bands, [phones[index], "P"], places[[index]])
        belief[index] = np.sqrt(belief[index] * as_stop[0])
    is_smooth = (np.minimum(left, right) == _GLIDES) | (left == _VOWELS) & (right == _VOWELS)
    spread = np.select([is_end, is_smooth], [5, 1.5], 3)[:, None]
    steps = np.arange(-REACH, REACH + 1)
    belief *= np.exp(-np.abs(steps + 3 * is_end[:, None]) / spread)
    totals = np.cumsum(belief / belief.sum(axis=1, keepdims=True), axis=1)
    return np.array([np.interp(0.5, each, steps + 0.5) for each in totals])
