"""Decoding equals trying every sentence: the tree, look-ahead, back-off and context are exact."""

import itertools
from unittest.mock import patch

import numpy as np
import pytest

from skspeech import NGramLanguageModel
from skspeech._search.expansion import expand
from skspeech._search.lattice import Lattice
from skspeech._search.leaf_automaton import make_leaf_automaton
from skspeech._search.lexical_tree import lexical_tree
from skspeech._search.paths import search
from skspeech._search.phones import transcript_graph

# Homophones, a word that begins another, a word of one phone, and two ways to say one word.
WORDS = {"a": [(2,)], "b": [(2, 3)], "c": [(2, 3)], "d": [(2, 3, 4), (4, 2)], "e": [(3, 2, 2)]}
N_COLUMNS, WEIGHT, PENALTY = 7, 1.5, 0.3


def tie(phones, states):
    """An arbitrary tying, with many shared states."""
    mixed = phones["unit"] * 5 + states * 3 + phones["left"] * 2 + phones["position"]
    return (mixed + phones["right"] // 2 * (states + 1)) % N_COLUMNS


def tie_plainly(phones, states):
    return (phones["unit"] * 2 + states) % N_COLUMNS


@pytest.mark.parametrize("seed", range(8))
def test_best_sentences_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    in_context, min_frames = seed % 4 > 0, 1 + (seed == 5)
    n_states, n_frames = np.array([1, 1, 2, 1, 2]), 7 * min_frames
    text = [list(rng.choice(list(WORDS), rng.integers(1, 5))) for _ in range(12)]
    model = NGramLanguageModel(1 + seed % 3, vocabulary=list(WORDS)).fit(text)
    scores = 2 * rng.normal(size=(n_frames, N_COLUMNS))
    stay = rng.uniform(0.2, 0.8, N_COLUMNS).astype(np.float32)

    def states(phones, for_alignment):
        tying = tie if in_context else tie_plainly
        return expand(phones, n_states, tying, min_frames=min_frames, for_alignment=for_alignment)

    expected = []
    for length in range(4):
        for words in itertools.product(WORDS, repeat=length):
            phones = transcript_graph([[WORDS[word] for word in words]], in_context=in_context)
            if (paths := search(states(phones, True).graph, [scores], stay)).ends:
                language = WEIGHT * model.score_samples([list(words)])[0] - PENALTY * length
                expected.append((paths.score + language, words))
    expected.sort(reverse=True)

    leaves = sorted((way, model.word_ids([w])[0], 0.0) for w in WORDS for way in WORDS[w])
    graph = states(lexical_tree(leaves, in_context=in_context, pause_weight=0), False).graph
    grammar = make_leaf_automaton(model.automaton(), np.array([word for _, word, _ in leaves]))
    paths = search(
        graph, [scores], stay, grammar, lm_weight=WEIGHT, word_penalty=PENALTY, lattice_beam=30
    )
    lattice = Lattice(paths, graph)
    found = lattice.n_best(6)
    assert [score for _, score in found[:3]] == pytest.approx([s for s, _ in expected[:3]], 1e-4)
    assert len({tuple(word.word for word in words) for words, _ in found}) == 6
    score_of = {words: score for score, words in expected}
    for words, score in found:
        sentence = tuple(model.vocabulary_[word.word] for word in words)
        # A lattice may have lost an alternative's best timing, but holds only real paths.
        assert score <= score_of[sentence] + 1e-3
        times = [time for word in words for time in (word.start, word.end)]
        assert times == sorted(times) and all(word.start < word.end for word in words)
        assert all(0 < share <= 1 for share in lattice.confidences(words, 1))
        with patch("skspeech._search.lattice._BLOCK_FRAMES", 2):
            assert Lattice(paths, graph).confidences(words, 1) == lattice.confidences(words, 1)


def test_look_ahead_lets_a_narrow_beam_keep_the_likely_word_among_many():
    ways = list(itertools.product(range(2, 9), repeat=3))
    names = [f"w{index}" for index in range(len(ways))]
    model = NGramLanguageModel(2).fit(names + ["w200 w77"] * 3000)
    leaves = [(way, word, 0.0) for way, word in zip(ways, model.word_ids(names), strict=True)]
    tree = lexical_tree(leaves, in_context=True, pause_weight=-50)
    graph = expand(tree, np.ones(9, int), lambda p, _: p["unit"], for_alignment=False).graph
    grammar = make_leaf_automaton(model.automaton(), model.word_ids(names))
    scores = np.zeros((6, 9))
    scores[:, 0] = -50
    paths = search(graph, [scores], None, grammar, beam=3, max_active=30)
    words = Lattice(paths, graph).n_best(1)[0][0]
    assert [model.vocabulary_[word.word] for word in words] == ["w200", "w77"]
