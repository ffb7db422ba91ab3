"""A language model as the search sees it: a vocabulary and an automaton in flat arrays."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from .._core.params import check_fitted_array
from .._core.types import Array, Floats
from ._trie import END, ROOT, START, Trie

NO_STATE = -1


class Automaton(NamedTuple):
    """A deterministic weighted automaton over word ids. Logs are natural, indices int32.

    The arcs of state ``s`` are ``arc_offsets[s]:arc_offsets[s + 1]``, sorted by word id. A word
    without an arc costs ``backoff_weight[s]`` and is sought in ``backoff_state[s]``, which is
    less than ``s``; where that is -1, the word cannot follow. ``final_log_prob`` is the score of
    ending the sentence, back-off included, and minus infinity where it may not end.
    """

    arc_offsets: Array
    backoff_state: Array
    backoff_weight: Floats
    final_log_prob: Floats
    arc_word: Array
    arc_log_prob: Floats
    arc_next: Array
    start: int

    def step(self, state: int, word: int) -> tuple[float, int]:
        """The log probability of ``word`` in ``state`` and the next state, or -inf and -1."""
        weight = 0.0
        while state >= 0:
            first, stop = self.arc_offsets[state : state + 2]
            arc = first + self.arc_word[first:stop].searchsorted(np.int32(word))
            if arc < stop and self.arc_word[arc] == word:
                return weight + float(self.arc_log_prob[arc]), int(self.arc_next[arc])
            weight += float(self.backoff_weight[state])
            state = self.backoff_state[state]
        return -np.inf, NO_STATE


@runtime_checkable
class LanguageModel(Protocol):
    """All that a recogniser needs of a language model.

    One that allows only some sentences says so by ``is_closed``. One that can take more words has
    ``with_words``, and one that can tell whether it was made from a text has ``_has_seen``.
    """

    @property
    def vocabulary_(self) -> list[str]:
        """The word of each id: ``<unk>``, ``<s>`` and ``</s>``, then the words."""

    def automaton(self) -> Automaton:
        """Which words may follow which, and how likely they are. It is safe for a kernel."""


def is_closed(model: LanguageModel) -> bool:
    return getattr(model, "is_closed", False)


def check_automaton(arrays: dict[str, Any], n_words: int) -> Automaton:
    """The automaton of a fitted model's ``Automaton._asdict()``, safe to hand to a kernel."""
    saved = Automaton(**arrays)
    n_states, n_arcs = np.size(saved.backoff_state), np.size(saved.arc_word)

    def checked(name: str, size: int, dtype: Any, indexes: int | None = None) -> Array:
        return check_fitted_array(name, arrays[name], (size,), dtype, indexes=indexes)

    may_end = np.not_equal(saved.final_log_prob, -np.inf)
    finite = np.where(may_end, saved.final_log_prob, np.float32(0))
    finals = check_fitted_array("final_log_prob", finite, (n_states,))
    automaton = Automaton(
        checked("arc_offsets", n_states + 1, np.int32, n_arcs + 1),
        checked("backoff_state", n_states, np.int32),
        checked("backoff_weight", n_states, np.float32),
        np.where(may_end, finals, np.float32(-np.inf)),
        checked("arc_word", n_arcs, np.int32, n_words),
        checked("arc_log_prob", n_arcs, np.float32),
        checked("arc_next", n_arcs, np.int32, n_states),
        int(saved.start),
    )
    backs_off = automaton.backoff_state < np.arange(n_states, dtype=np.int32)
    if not (0 <= automaton.start < n_states and backs_off.all()):
        raise ValueError("The fitted model is damaged: its states are out of order. Fit it again.")
    return automaton


def backoff_automaton(trie: Trie) -> Automaton:
    """The smallest automaton that gives each word the n-grams' score.

    State 0 is the empty history, and its arc ``i`` is word ``i``.
    """
    suffixes = trie.suffixes()
    blocks = list(trie.blocks())
    n_arcs = np.bincount(trie.contexts[1:], minlength=len(suffixes))
    is_state = (n_arcs > 0) | ((trie.backoffs != 0) & (trie.words != END))
    is_state[blocks[-1]] = False

    # Each row leads to the state of its longest suffix that is one.
    state_of = np.cumsum(is_state, dtype=np.int32) - 1
    for block in blocks:
        state_of[block] = np.where(is_state[block], state_of[block], state_of[suffixes[block]])
    rows = np.flatnonzero(is_state)
    backoff_state = state_of[suffixes[rows]]
    backoff_weight = trie.backoffs[rows]

    ends = np.flatnonzero(trie.words == END)
    has_end = np.zeros(len(rows), dtype=bool)
    has_end[state_of[trie.contexts[ends]]] = True
    final = np.zeros(len(rows), dtype=np.float32)
    final[has_end] = trie.log_probs[ends]
    for _ in range(1, trie.order):
        final = np.where(has_end, final, backoff_weight + final[backoff_state])
    backoff_state[ROOT] = NO_STATE

    return Automaton(
        arc_offsets=np.append(0, np.cumsum(n_arcs[rows])).astype(np.int32),
        backoff_state=backoff_state,
        backoff_weight=backoff_weight,
        final_log_prob=final,
        arc_word=trie.words[1:],
        arc_log_prob=trie.log_probs[1:],
        arc_next=state_of[1:],
        start=int(state_of[1 + START]),
    )
