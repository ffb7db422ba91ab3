import copy
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skspeech import (
    Augmented,
    Deltas,
    HybridHMMDecoder,
    MFCCTransformer,
    NGramLanguageModel,
    Sequences,
)
from skspeech.io import write_arpa
from skspeech.recognition import adapt, align, decode
from tests.conformance.data import make_corpus

from .tones import LEXICON, quick_decoder

TONES = make_corpus("frames", "transcripts")
NEW_TONES = make_corpus("frames", "transcripts", seed=1)


def test_recognises_a_new_speaker(trained, digits):
    assert trained.score(digits.X, digits.y) > 0.9
    assert trained.n_tied_states_ > trained.n_states_.sum()


@pytest.mark.parametrize(
    "options",
    [
        {"estimator": GaussianNB()},
        {"estimator": ExtraTreesClassifier(5, warm_start=True), "n_realignments": 1},
        {"estimator": None},
        {"lexicon": {**LEXICON, **{f"w{n}": f"P{n}" for n in range(300)}}},
        {"lexicon": None},
        {"lexicon": None, "n_states": 4, "language_model": "uniform"},
        {"min_frames": 2, "n_states": 2, "language_model": "trigram"},
        {"max_tied_states": 1, "language_model": NGramLanguageModel(4)},
    ],
)
def test_each_kind_of_model_learns(options):
    assert quick_decoder(**options).fit(*TONES).score(*NEW_TONES) > 0.95


def test_scores_add_up_and_match_the_language_model(trained, digits):
    weight, penalty = trained.lm_weight_, trained.word_penalty_
    results = trained.decode(digits.X, n_best=5)
    assert [each.text for each in results] == list(trained.predict(digits.X))
    assert [each.id for each in results] == list(digits.X.ids)
    assert any(each.alternatives for each in results)
    for best in results:
        listed = [best, *best.alternatives]
        assert len({each.text for each in listed}) == len(listed)
        assert sorted(listed, key=lambda each: -each.score) == listed
        for each in listed:
            lm_score = trained.language_model_.score_samples([each.text])[0]
            assert each.lm_score == pytest.approx(lm_score, abs=1e-4)
            total = each.acoustic_score + weight * lm_score - penalty * len(each.words)
            assert each.score == pytest.approx(total, abs=1e-2)


def test_word_scores_are_those_of_their_own_frames():
    decoder = quick_decoder(language_model="trigram", lm_weight=5, word_penalty=2).fit(*TONES)
    decoder.pause_probability_ = 0.5  # before the first search compiles it
    for values, best in zip(NEW_TONES[0], decoder.decode(NEW_TONES[0]), strict=True):
        for word, score in zip(best.words, best.word_acoustic_scores, strict=True):
            piece = values[round(100 * word.start) : round(100 * word.end)]
            assert decoder.align([piece], [word.label])[0].score == pytest.approx(score, abs=1e-2)


def test_word_times_match_the_synthesiser(trained, digits):
    errors = []
    for found, truth in zip(trained.align(digits.X, digits.y), digits.words, strict=True):
        assert [word.label for word in found.words] == [word.label for word in truth]
        errors += [
            abs(a[i] - b[i]) for a, b in zip(found.words, truth, strict=True) for i in (1, 2)
        ]
        for tier in (found.phones, found.states):
            assert [span.start for span in tier[1:]] == [span.end for span in tier[:-1]]
            assert (tier[0].start, tier[-1].end) == (0, found.duration)
        said = [phone.label for phone in found.phones if phone.label != "<sil>"]
        assert said == [phone for word in truth for phone in digits.lexicon[word.label].split()]
    assert np.mean(np.array(errors) <= 0.05) > 0.75 and np.median(errors) < 0.025


def test_a_long_recording_gives_the_words_and_times_of_its_parts(trained, digits, monkeypatch):
    monkeypatch.setattr("skspeech._alignment.aligner.MAX_EXACT_CELLS", 0)
    monkeypatch.setattr("skspeech.recognition._scorer.FRAMES_PER_BLOCK", 300)
    monkeypatch.setattr("skspeech.recognition._state_scorer.FRAMES_PER_BLOCK", 300)
    whole, text = [np.concatenate(list(digits.X))], " ".join(digits.y)
    offsets = (np.cumsum(digits.X.lengths) - digits.X.lengths) / 100
    parts = zip(trained.align(digits.X, digits.y), offsets, strict=True)
    apart = [offset + word.start for part, offset in parts for word in part.words]
    together = [word.start for word in trained.align(whole, [text])[0].words]
    assert np.mean(np.abs(np.subtract(apart, together)) <= 0.05) >= 0.95
    assert trained.score(whole, [text]) > 0.85


@pytest.mark.parametrize(("level", "drift"), [(0, 1), (1e-4, 1), (0.05, 1), (1e-3, 5)])
def test_silence_and_steady_noise_give_no_words(trained, digits, level, drift):
    rng = np.random.default_rng(0)
    quiet = Sequences(
        [level * rng.normal(size=n) * np.linspace(1, drift, n) for n in (5000, 8000, 40000)], 8000
    )
    frames = digits.front.transform(quiet)
    assert list(trained.predict(frames)) == ["", "", ""]
    assert [each.words for each in trained.decode(frames)] == [[], [], []]


def test_digital_silence_around_speech_adds_no_words():
    X, y = make_corpus("audio", "transcripts")
    asr = make_pipeline(MFCCTransformer(), quick_decoder()).fit(X, y)
    assert asr.score(X.with_items(np.pad(samples, 4000) for samples in X), y) > 0.9


def test_short_trimmed_words_are_not_taken_for_noise(trained, digits):
    pieces = [
        (values[round(100 * word.start) : round(100 * word.end)], word.label)
        for values, words in zip(digits.X, digits.words, strict=True)
        for word in words
    ]
    assert "" not in trained.predict([values for values, _ in pieces])


def test_the_default_network_learns_from_one_example_of_each_word():
    X, y = make_corpus("frames", "labels")
    decoder = HybridHMMDecoder(n_realignments=0, random_state=0).fit(X[:3], y[:3])
    assert decoder.score(X, y) > 0.9


def test_tiny_or_cut_off_input_and_a_tiny_beam_give_a_result(trained, digits):
    assert list(trained.predict([digits.X[0][:1], digits.X[0][20:22]])) == ["", ""]
    narrow = copy.copy(trained).set_params(beam=1e-3, max_active=1)
    cut = [values[: len(values) // 2] for values in digits.X]
    assert not all(each.complete for each in narrow.decode(cut))


def test_language_model_and_weights_change_without_training(trained, digits, tmp_path):
    decoder = copy.copy(trained)
    write_arpa(tmp_path / "a.arpa", NGramLanguageModel(2).fit(["ONE TWO", "TWO ONE", "ONE ONE"]))
    decoder.set_params(language_model=tmp_path / "a.arpa")
    (tmp_path / "a.arpa").unlink()
    saved = pickle.loads(pickle.dumps(decoder))
    assert set(" ".join(saved.predict(digits.X)).split()) == {"one", "two"}

    with pytest.raises(ValueError, match="no such file"):
        decoder.set_params(language_model="bigrams")
    assert decoder.language_model == tmp_path / "a.arpa"
    assert decoder.set_params(language_model="uniform").score(digits.X, digits.y) > 0.9
    assert set(decoder.set_params(word_penalty=1e5).predict(digits.X)) == {""}
    assert decoder.estimator_ is trained.estimator_


def test_a_word_is_added_by_its_pronunciation():
    X, y = TONES
    lexicon = {"low": "A B", "mid": "C D", "high": "E F"}
    decoder = quick_decoder(lexicon=lexicon).fit(X, np.char.upper(y))
    means = 3 * np.eye(7)[:, 1:]
    said = [
        means[np.repeat([0, 1, 4, 5, 0], 10)] + 0.3 * np.random.default_rng(0).normal(size=(50, 6))
    ]
    assert decoder.predict(said)[0] != "ZIGZAG"
    assert decoder.add_words({"ZIGZAG": "A D E"}).predict(said)[0] == "ZIGZAG"
    with pytest.raises(ValueError, match=r"no phones \['Q'\]"):
        decoder.add_words({"queer": "Q A"})
    with pytest.raises(ValueError, match="lexicon"):
        quick_decoder(lexicon=None).fit(X, y).add_words({"a": "A"})


def test_tuning_repairs_a_bad_weight(trained, digits):
    decoder = copy.copy(trained)
    decoder.word_penalty_ = -12 * decoder.lm_weight_
    before = decoder.score(digits.X, digits.y)
    assert decoder.tune(digits.X, digits.y).score(digits.X, digits.y) > before
    assert decoder.word_penalty_ > -12 * decoder.lm_weight_


def test_score_takes_weights_and_works_with_metadata_routing():
    X, y = TONES
    pipeline = make_pipeline(Deltas(), quick_decoder()).fit(X, y)
    wrong = ["mid " * len(y[0].split()) + "mid", y[1]]
    assert pipeline.score(X[:2], wrong, sample_weight=[0, 1]) == 1
    with sklearn.config_context(enable_metadata_routing=True):
        assert (
            pipeline.score(X[:2], wrong)
            == pipeline[-1].score(pipeline[0].transform(X[:2]), wrong)
            < 1
        )


def test_functions_reach_through_wrappers():
    X, y = make_corpus("audio", "transcripts")
    pipeline = make_pipeline(MFCCTransformer(), "passthrough", quick_decoder(adaptation="fmllr"))
    search = GridSearchCV(Augmented(pipeline), {}, cv=2).fit(X, y)
    for model in (search, FrozenEstimator(search), search.best_estimator_.estimator_):
        assert [each.text for each in decode(model, X[:3])] == list(y[:3])
        assert [word.label for word in align(model, X[:1], y[:1])[0].words] == y[0].split()
        adapted = adapt(model, X[:6])
        assert type(adapted) is type(model) and adapted.score(X[:6], y[:6]) == 1
    assert search.best_estimator_.estimator_[-1].adaptation == "fmllr"
    with pytest.raises(TypeError, match="needs a HybridHMMDecoder"):
        decode(make_pipeline(MFCCTransformer()).fit(X), X)
