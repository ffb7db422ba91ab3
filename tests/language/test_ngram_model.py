import math
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skspeech import Lexicon, NGramLanguageModel

from .plain_ngrams import kneser_ney, sentence_score

TEXT = ["turn left", "turn right", "go left", "go left now", "turn left now"]
sentences = st.lists(st.sampled_from("abcde"), max_size=6).map(" ".join)
texts = st.lists(sentences, min_size=1, max_size=12).filter(any)


def zipf_text(n_sentences, seed=0):
    rng = np.random.RandomState(seed)
    return [" ".join(f"w{i}" for i in rng.zipf(1.5, 6) % 300) for _ in range(n_sentences)]


def totals(model):
    """The sum of the probabilities of all words, in each state."""
    automaton = model.automaton()
    words = range(len(model.vocabulary_))
    states = range(len(automaton.backoff_state))
    return [sum(math.exp(automaton.step(state, word)[0]) for word in words) for state in states]


@given(texts, st.lists(sentences, min_size=1, max_size=3), st.integers(1, 5), st.integers(1, 3))
def test_scores_follow_the_definition(text, probes, order, cutoff):
    min_counts = [1] + [cutoff] * (order - 1)
    model = NGramLanguageModel(order, min_count=min_counts).fit(text)
    vocabulary, probability = kneser_ney(text, order, min_counts)
    probes = [" ".join(w if w in vocabulary else "<unk>" for w in s.split()) for s in probes + text]
    expected = [sentence_score(lambda *a: math.log(probability(*a)), probe) for probe in probes]
    np.testing.assert_allclose(model.score_samples(probes), expected, rtol=1e-5)


def test_estimated_discounts_follow_the_definition():
    text, probes = zipf_text(300), zipf_text(300)[:3]
    _, probability = kneser_ney(text, 3)
    expected = [sentence_score(lambda *a: math.log(probability(*a)), probe) for probe in probes]
    np.testing.assert_allclose(NGramLanguageModel().fit(text).score_samples(probes), expected, 1e-5)


@given(texts, st.integers(1, 4), st.integers(1, 3), st.sampled_from([None, 1, 3]))
def test_every_distribution_sums_to_one_also_with_added_words(text, order, cutoff, max_words):
    model = NGramLanguageModel(order, min_count=(1, cutoff), max_words=max_words).fit(text)
    np.testing.assert_allclose(totals(model), 1, rtol=1e-5)
    np.testing.assert_allclose(totals(model.with_words(["x", "y"], 0.2)), 1, rtol=1e-5)


def test_added_words_leave_the_original_and_its_ids_alone():
    model = NGramLanguageModel().fit(TEXT)
    before = joblib.hash(model)
    larger = model.with_words(["back", "LEFT"], probability=0.01)
    assert joblib.hash(model) == before
    assert larger.vocabulary_ == [*model.vocabulary_, "back"]
    assert larger.automaton().step(0, 8)[0] == pytest.approx(math.log(0.01))
    np.testing.assert_allclose(larger.score_samples(TEXT), model.score_samples(TEXT), atol=0.03)


def test_uniform_model():
    model = NGramLanguageModel.uniform(["a", "b", "c", "a", "<s>"])
    assert model.perplexity(["a c", ""]) == pytest.approx(4)
    assert model.with_words(["d"]).perplexity(["d a"]) == pytest.approx(5)
    with pytest.warns(UserWarning, match="'z'"):
        assert model.perplexity(["a z"]) > 1e30
    assert model.perplexity(["a z"], skip_unknown=True) == pytest.approx(4)


def test_vocabulary_limits():
    def words(**params):
        return NGramLanguageModel(**params).fit(TEXT).vocabulary_[3:]

    lexicon = Lexicon({"LEFT": "L EH F T", "GO": "G OW", "BACK": "B AE K"})
    assert words(max_words=2) == ["left", "turn"]
    assert words(min_count=2) == ["go", "left", "now", "turn"]
    assert words(vocabulary=lexicon) == ["back", "go", "left"]
    assert words(vocabulary=lexicon, max_words=2) == ["go", "left"]
    model = NGramLanguageModel(vocabulary=lexicon).fit(TEXT)
    assert model.word_ids(["GO", "turn", "back"]).tolist() == [4, 0, 3]
    np.testing.assert_allclose(totals(model), 1, rtol=1e-5)


def test_a_vocabulary_pools_letter_cases():
    model = NGramLanguageModel(vocabulary=["LEFT", "GO", "TURN"])
    expected = clone(model).fit(TEXT).score_samples(TEXT)
    model.fit([TEXT[0].upper(), *TEXT[1:]])
    assert model.vocabulary_[3:] == ["go", "left", "turn"]
    np.testing.assert_array_equal(model.score_samples(TEXT), expected)


def test_cutoffs_drop_rare_ngrams():
    assert NGramLanguageModel(min_count=(1, 2, 3)).fit(TEXT).n_ngrams_.tolist() == [8, 7]


def test_every_form_of_text_gives_the_same(tmp_path):
    path = tmp_path / "text.txt"
    path.write_bytes("\r\n\r\n".join(TEXT).replace(" ", "\t ").encode("utf-8-sig"))
    expected = NGramLanguageModel().fit(TEXT).score_samples(TEXT)
    marked = [f"<s> {sentence} </s>" for sentence in TEXT]
    lists = [sentence.split() for sentence in TEXT]
    for X in (path, str(path), marked, lists, iter(TEXT), np.array(TEXT), pd.Series(lists)):
        np.testing.assert_array_equal(NGramLanguageModel().fit(X).score_samples(TEXT), expected)


def test_accents_match_however_they_are_typed():
    model = NGramLanguageModel().fit(["caf\u00e9", "cafe\u0301"])
    assert model.vocabulary_[3:] == ["caf\u00e9"]
    assert model.word_ids(["CAFE\u0301"]).tolist() == [3]


def test_clone_keeps_a_fitted_model_apart_from_the_original():
    model = NGramLanguageModel().fit(TEXT)
    expected = model.score(TEXT)
    assert clone(model).score(TEXT) == pickle.loads(pickle.dumps(model)).score(TEXT) == expected
    clone(model).set_params(order=1).fit(["other"])
    assert (model.order, model.score(TEXT)) == (3, expected)
    with pytest.raises(NotFittedError):
        clone(NGramLanguageModel()).score(TEXT)


def test_grid_search_finds_the_order_that_the_text_needs():
    text = ["a x b", "c x d"] * 10
    assert GridSearchCV(NGramLanguageModel(), {"order": [1, 2, 3]}).fit(text).best_index_ == 2


def test_read_only_model(tmp_path):
    model = NGramLanguageModel().fit(TEXT)
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert mapped.with_words(["x"]).score(TEXT) == model.with_words(["x"]).score(TEXT)


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({"order": 11}, TEXT, "order"),
        ({"max_words": 0}, TEXT, "max_words"),
        ({"min_count": (2, 1)}, TEXT, "min_count"),
        ({"min_count": 9}, TEXT, "lower min_count"),
        ({"vocabulary": "words.txt"}, TEXT, "list of words"),
        ({"vocabulary": ["x"]}, TEXT, "No word of the text"),
        ({}, [], "empty"),
        ({}, [""], "no word"),
        ({}, ["a", None], r"X\[1\] is None"),
        ({}, "turn left " * 100, "wrap it in a list"),
    ],
)
def test_bad_input(params, X, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        NGramLanguageModel(**params).fit(X)


@pytest.mark.parametrize("name", ["n_ngrams_", "contexts_", "words_", "log_probs_", "backoffs_"])
@pytest.mark.parametrize("row", [0, -1])
def test_damaged_arrays_are_refused(name, row):
    model = NGramLanguageModel().fit(TEXT)
    array = getattr(model, name)
    array[row] = np.nan if array.dtype.kind == "f" else 1000
    with pytest.raises(ValueError, match="damaged"):
        model.automaton()


def test_scores_in_a_pipeline_with_metadata_routing():
    text = ["turn left", "turn right"]
    pipe = make_pipeline(NGramLanguageModel()).fit(text)
    expected = pipe.score(text)
    with config_context(enable_metadata_routing=True):
        assert pipe.score(text) == expected


def test_typed_text_needs_no_cleaning():
    typed = ["Turn left.", '"Turn right!"', "Go [cough] left", "Go left, now.", "Turn left - now"]
    model, plain = NGramLanguageModel().fit(iter(typed)), NGramLanguageModel().fit(TEXT)
    assert model.vocabulary_ == plain.vocabulary_
    np.testing.assert_array_equal(model.score_samples(typed), plain.score_samples(TEXT))
    assert model.with_words(["x"]).score(typed) == plain.with_words(["x"]).score(TEXT)
    assert "left." in NGramLanguageModel(normalize=False).fit(typed).vocabulary_
    assert NGramLanguageModel(language="en").fit(["go 2"]).vocabulary_[3:] == ["go", "two"]


def test_words_with_punctuation_stay_reachable():
    words = ["'em", "Stop", "[noise]", "a.m.", "c++", "dr.", "stop"]
    assert NGramLanguageModel().fit([" ".join(words)]).vocabulary_[3:] == words
    model = NGramLanguageModel(vocabulary=["a.m.", "nine"]).fit(["Nine, a.m.!"])
    assert model.word_ids(["a.m."]).all() and model.n_ngrams_.tolist() == [5, 3, 2]


def test_a_new_language_waits_for_the_next_fit():
    model = NGramLanguageModel(2, language="en").fit(["room 2", "room two", "zwei rooms"])
    before = model.score_samples(["room 2"])
    assert model.set_params(language="de").score_samples(["room 2"]) == before
