from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech import CombinedDecoder, HybridHMMDecoder
from skspeech.io import Span
from skspeech.language._confusion import combine, consensus, from_hypothesis, from_nbest
from skspeech.metrics import word_error_rate

words = st.lists(st.sampled_from("abc"), max_size=8)
nbest_lists = st.lists(st.tuples(words, st.floats(-5, 0)), min_size=1, max_size=5)


def labels(network):
    return " ".join(span.label for span in consensus(network))


def vote(*sentences, weights=None):
    return combine([from_hypothesis(sentence.split()) for sentence in sentences], weights)


def timed(words, seconds=1.0):
    step = seconds / max(len(words), 1)
    return [Span(word, i * step, (i + 1) * step) for i, word in enumerate(words)]


def test_posteriors_worked_by_hand():
    hypotheses = [["a", "x", "c"], ["a", "b", "c", "e"], ["d", "b", "c"]]
    network = from_nbest(hypotheses, 10 * np.log([0.4, 0.35, 0.25]) - 1e4, scale=0.1)
    assert labels(network) == "a b c"
    assert [span.confidence for span in consensus(network)] == pytest.approx([0.75, 0.6, 1])
    assert (network[1].posteriors["x"], network[3].posteriors["e"]) == pytest.approx((0.4, 0.35))


@given(st.lists(nbest_lists, min_size=1, max_size=3))
def test_slots_sum_to_one_and_keep_each_expected_word_count(systems):
    networks, counts = [], dict.fromkeys("abc", 0.0)
    for nbest in systems:
        hypotheses, scores = zip(*nbest, strict=True)
        networks.append(from_nbest(list(map(timed, hypotheses)), scores, 1))
        for hypothesis, posterior in zip(
            hypotheses, np.exp(scores) / np.exp(scores).sum(), strict=True
        ):
            for word in hypothesis:
                counts[word] += posterior / len(systems)
    network = combine(networks)
    assert [sum(slot.posteriors.values()) for slot in network] == pytest.approx([1] * len(network))
    for word, count in counts.items():
        assert sum(slot.posteriors.get(word, 0) for slot in network) == pytest.approx(count)
    spans = consensus(network)
    assert all(span.start < span.end for span in spans)
    assert all(one.end <= other.start for one, other in pairwise(spans))


@given(words.filter(len), words)
def test_two_hypotheses_disagree_in_as_many_slots_as_their_edit_distance(first, second):
    network = combine([from_hypothesis(first), from_hypothesis(second)])
    n_disputed = sum(max(slot.posteriors.values()) < 1 for slot in network)
    assert n_disputed / len(first) == word_error_rate([first], [second])


def test_three_systems_with_separate_errors_give_the_truth():
    assert labels(vote("x b c d e f", "a b d e f", "a b c d e y f")) == "a b c d e f"


def test_ties_go_to_the_first_or_heaviest_system():
    assert labels(vote("a b", "a c d")) == "a b"
    assert labels(vote("a b", "a c d", weights=[1, 2])) == "a c d"
    assert labels(vote("a", "b", "b", weights=[1, 0, 0])) == "a"


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, -1], [1, np.nan]])
def test_bad_weights_never_reach_a_vote(weights):
    decoders = [(name, HybridHMMDecoder()) for name in "ab"]
    with pytest.raises(ValueError, match="weights"):
        CombinedDecoder(decoders, weights=weights).fit([np.ones((9, 1))], ["a"])


def test_confidences_outvote_a_doubtful_word():
    doubtful, sure = (from_hypothesis([Span(w, 0, 1, c)]) for w, c in (("a", 0.6), ("b", 0.9)))
    assert consensus(combine([doubtful, sure])) == [Span("b", 0, 1, 0.45)]


def test_an_nbest_list_does_not_count_its_own_confidences_again():
    rivals = [[Span("a", 0, 1, 0.4)], [Span("b", 0, 1, 0.35)], [Span("c", 0, 1, 0.25)]]
    (word,) = consensus(from_nbest(rivals, np.log([0.4, 0.35, 0.25]), 1))
    assert (word.label, word.confidence) == ("a", pytest.approx(0.4))


def test_times_decide_which_of_a_repeated_word_is_meant():
    twice = timed("aa", 2)
    for index, expected in enumerate(([1, 0.5], [0.5, 1])):
        network = from_nbest([twice, [twice[index]]], [0, 0], 1)
        assert [slot.posteriors["a"] for slot in network] == expected


def test_long_recordings():
    rng = np.random.RandomState(0)
    truth = rng.randint(500, size=3000).astype(str)
    systems = [np.where(rng.rand(3000) < 0.1, "x", truth)[rng.rand(3000) > 0.02] for _ in range(3)]
    combined = labels(combine(list(map(from_hypothesis, systems))))
    assert word_error_rate([truth], [combined]) < word_error_rate([truth], systems[:1]) / 2
    assert labels(vote("a " * 300, "b " * 200)).split() == ["a"] * 300
