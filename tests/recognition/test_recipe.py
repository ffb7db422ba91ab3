"""Each stage of training, on synthesised frames where only that stage can give the right answer."""

import copy

import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skspeech import (
    FrameEnsemble,
    FrameGMMClassifier,
    FrameMLPClassifier,
    FrameTDNNClassifier,
    HybridHMMDecoder,
    NGramLanguageModel,
    Sequences,
    TDNNClassifier,
)
from skspeech.recognition._frame_models import set_pause_classes
from skspeech.recognition._language_models import tuning_language_model

from .tones import LEXICON, quick_decoder


def speak(sentences, sounds, seed=0, noise=0.3, pause=10):
    """Frames for sentences, where ``sounds`` gives each word's (sound, frames) pairs."""
    rng, means = np.random.default_rng(seed), 3 * np.eye(9)[:, 1:]
    parts = [
        [(0, 10), *(part for word in text.split() for part in (*sounds[word], (0, pause)))]
        for text in sentences
    ]
    heard = [np.repeat(*zip(*each, strict=True)) for each in parts]
    frames = [means[each] + noise * rng.normal(size=(len(each), 8)) for each in heard]
    return Sequences(frames, 100, activity=[each > 0 for each in heard])


def sentences_of(words, count=60, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(list(words), 3)) for _ in range(count)]


SOUNDS = {"low": [(1, 30), (2, 6)], "mid": [(3, 8), (4, 8)], "high": [(5, 8), (6, 8)]}
Y = sentences_of(SOUNDS)
X = speak(Y, SOUNDS)


def state_of(decoder, phone):
    return decoder.n_states_[: decoder.units_.index(phone)].sum()


def test_dividing_by_the_priors_gives_likelihoods():
    decoder = quick_decoder(n_states=1, max_tied_states=1, prior_weight=1).fit(X, Y)
    gaussians, frame = decoder.estimator_, X[0][:1] * 0 + 1
    expected = norm.logpdf(frame, gaussians.means_[:, 0], gaussians.variances_[:, 0] ** 0.5).sum(1)
    scores = decoder._acoustic_model().scorer.map(
        lambda each: each.blocks[0][0], Sequences([frame])
    )
    found = scores[0][decoder.trained_states_]
    np.testing.assert_allclose(found - found[-1], expected - expected[-1], atol=0.02)
    long, short = (decoder.log_priors_[state_of(decoder, phone)] for phone in "AB")
    assert np.exp(long - short) == pytest.approx(30 / 6, rel=0.05)


def test_self_loops_follow_durations_and_tell_words_apart():
    sounds = {"ah": [(1, 3)], "aaah": [(1, 40)], "oh": [(2, 16)]}
    y = sentences_of(sounds)
    options = {"lexicon": None, "n_states": 1, "lm_weight": 0, "word_penalty": 20}
    decoder = quick_decoder(**options).fit(speak(y, sounds), y)
    for word, [(_, n_frames)] in sounds.items():
        assert 1 / (1 - decoder.self_loops_[state_of(decoder, word)]) == pytest.approx(
            n_frames, 0.1
        )
    # Both words get the same Gaussian, so that only their durations differ.
    first, second = (
        np.searchsorted(decoder.trained_states_, state_of(decoder, word)) for word in ("ah", "aaah")
    )
    for table in (decoder.estimator_.means_, decoder.estimator_.variances_):
        table[first] = table[second]
    vars(decoder.estimator_).pop("_mixtures")
    decoder.set_params(prior_weight=1)
    assert list(decoder.predict(speak(["ah oh", "aaah oh"], sounds))) == ["ah oh", "aaah oh"]


class Late(FrameGMMClassifier):
    """Hears everything two frames late, and keeps the labels that it is taught."""

    def fit(self, X, y):
        self.lessons_ = [*getattr(self, "lessons_", []), y]
        return super().fit(X, y)

    def predict_frame_log_proba(self, X):
        return [np.roll(each, 2, axis=0) for each in super().predict_frame_log_proba(X)]


@pytest.mark.parametrize("n_realignments", [0, 1, 2])
def test_each_realignment_teaches_the_classifier_its_own_alignment(n_realignments):
    options = {"n_states": 1, "n_realignments": n_realignments, "validation_fraction": 0}
    decoder = quick_decoder(estimator=Late(1), **options).fit(X, Y)
    lessons = decoder.estimator_.lessons_
    starts = [np.median([np.argmax(each >= 6) for each in labels]) for labels in lessons]
    assert len(starts) == 1 + n_realignments
    assert starts[:2] == [10, 12][: 1 + n_realignments]


def test_the_held_out_utterances_are_trained_on_in_the_end():
    many = sentences_of(SOUNDS, 120)
    lessons = quick_decoder(estimator=Late(1)).fit(speak(many, SOUNDS), many).estimator_.lessons_
    assert [len(labels) for labels in lessons] == [108, 120]


def test_tying_separates_a_phone_whose_sound_depends_on_its_neighbour():
    # X after A sounds like Y after C, and X after C like Y after A.
    lexicon = {"ax": "A X", "ay": "A Y", "cx": "C X", "cy": "C Y"}
    endings = {"ax": 3, "ay": 4, "cx": 4, "cy": 3}
    sounds = {word: [(1 + (word[0] == "c"), 12), (end, 12)] for word, end in endings.items()}
    y, new = sentences_of(sounds, 100), sentences_of(sounds, 20, seed=1)
    tied, plain = (
        quick_decoder(lexicon=lexicon, n_states=1, max_tied_states=most)
        .fit(speak(y, sounds), y)
        .score(speak(new, sounds, seed=1), new)
        for most in (30, 1)
    )
    assert plain < 0.75 and tied == 1


class Unsure(FrameGMMClassifier):
    """Right, but with posteriors so flat that the usual weight drowns them."""

    def predict_frame_log_proba(self, X):
        sure = super().predict_frame_log_proba(X)
        priors = np.log(self.class_prior_)
        return [log_softmax(0.012 * (each - priors) + priors, axis=1) for each in sure]


def test_fit_tunes_the_weights_to_the_acoustic_model():
    y = sentences_of(SOUNDS, 150)
    tuned, usual = (
        quick_decoder(
            estimator=Unsure(1), prior_weight=1, validation_fraction=share, random_state=0
        )
        .fit(speak(y, SOUNDS), y)
        .score(X, Y)
        for share in (0.1, 0)
    )
    assert usual < 0.6 and tuned > 0.9


@pytest.mark.parametrize("learns", [True, False])
def test_a_pronunciation_that_is_never_used_loses_to_its_homophone(learns):
    likes_low = NGramLanguageModel(1).fit(["low low low mid mid high"])
    decoder = quick_decoder(
        lexicon={**LEXICON, "low": ["A B", "C D"]},
        language_model=likes_low,
        learn_pronunciations=learns,
    )
    assert decoder.fit(X, Y).predict(speak(["mid"], SOUNDS))[0] == ("mid" if learns else "low")
    assert decoder.pronunciation_counts_ == (
        {"low": [" ".join(Y).count("low"), 0]} if learns else {}
    )


def test_corrective_training_mends_mistakes_on_the_training_data():
    y = sentences_of(SOUNDS, 100)
    frames = speak(y, SOUNDS, noise=0.8)
    network = FrameMLPClassifier((16,), context=1, max_iter=1, learning_rate_init=0.001)
    options = {"lm_weight": 4, "word_penalty": 0, "n_states": 1, "random_state": 0}
    plain, corrected = (
        quick_decoder(estimator=network, n_corrections=n, **options).fit(frames, y).score(frames, y)
        for n in (0, 6)
    )
    assert plain + 0.05 < corrected


@pytest.mark.parametrize("min_count", [1, (1, 2, 2), (1, 2, 3)])
def test_tuning_sets_aside_a_language_model_that_saw_the_text(min_count):
    rng, words = np.random.default_rng(0), [f"w{index}" for index in range(200)]
    shares = 1 / np.arange(1, 201) / np.sum(1 / np.arange(1, 201))
    ours, others = ([list(rng.choice(words, 8, p=shares)) for _ in range(n)] for n in (600, 3000))
    for text, is_fair in ((others, True), (others + ours, False)):
        model = NGramLanguageModel(3, min_count=min_count).fit(text)
        assert (tuning_language_model(model, model, ours[60:], ours[:60]) is model) == is_fair


def test_tuning_makes_its_language_model_without_the_held_out_text():
    model = tuning_language_model("bigram", None, [["a", "b"]] * 9, [["b", "c"]] * 9)
    assert "c" in model.vocabulary_
    assert model.perplexity(["b c"]) > 5 * model.perplexity(["a b"])


@pytest.mark.parametrize("wrap", [lambda each: each, make_pipeline, lambda e: GridSearchCV(e, {})])
def test_a_classifier_of_utterances_is_no_acoustic_model(wrap):
    with pytest.raises(ValueError, match="TDNNClassifier takes whole utterances"):
        quick_decoder(estimator=wrap(TDNNClassifier())).fit(X, Y)


def test_the_gaussians_may_learn_from_a_sample(monkeypatch):
    monkeypatch.setattr("skspeech.recognition._recipe._MAX_GAUSSIAN_FRAMES", 2000)
    decoder = quick_decoder(estimator=Late(1), validation_fraction=0).fit(X, Y)
    [labels] = decoder.estimator_.lessons_
    assert len(labels) == len(X)
    assert np.mean([np.argmax(each >= 6) == 10 for each in labels]) > 0.9


def test_half_the_frame_rate_gives_phones_two_states():
    halved = Sequences([values[::2] for values in X], 50)
    decoder = quick_decoder().fit(halved, Y)
    assert set(decoder.n_states_[2:]) == {2}
    assert decoder.score(halved, Y) == 1


@pytest.fixture(scope="module")
def default_decoder():
    many = sentences_of(SOUNDS, 120)
    decoder = HybridHMMDecoder(lexicon=LEXICON, random_state=0).set_params(estimator__max_iter=10)
    return decoder.fit(speak(many, SOUNDS), many)


def test_the_default_network_ends_on_all_the_data_for_a_few_epochs(default_decoder):
    assert default_decoder.estimator.max_iter == 10
    assert default_decoder.estimator_.n_iter_ == 10 + 2
    assert default_decoder.score(X, Y) == 1


def test_a_network_is_told_which_states_are_silence_even_in_an_ensemble(default_decoder):
    assert default_decoder.estimator_.pause_classes == (0, 1, 2)
    ensemble = FrameEnsemble([("deep", FrameTDNNClassifier()), ("flat", FrameGMMClassifier())])
    set_pause_classes(ensemble, (0, 1))
    assert ensemble.estimators[0][1].pause_classes == (0, 1)


def test_a_subsampled_search_finds_fast_speech_and_times_it_to_a_frame(default_decoder):
    assert default_decoder.estimator_.subsampling_ == 3
    # Six states of 30 ms each would not fit in these words, even with their pauses.
    fast = {word: [(first, 7), (second, 6)] for word, [(first, _), (second, _)] in SOUNDS.items()}
    text = " ".join(["mid high"] * 5)
    assert default_decoder.predict(speak([text], fast, pause=1))[0] == text
    [found] = default_decoder.decode(speak(["mid high mid"], fast))
    times = [[word.start, word.end] for word in found.words]
    np.testing.assert_allclose(times, [[0.1, 0.23], [0.33, 0.46], [0.56, 0.69]], atol=0.011)


def test_a_long_recording_is_scored_in_pieces_as_if_whole(default_decoder, monkeypatch):
    frames = Sequences([np.concatenate(list(X[:8]))], 100)
    scorer = default_decoder._acoustic_model().subsampled().scorer
    [whole] = scorer.map(lambda scores: list(scores.blocks), frames)
    monkeypatch.setattr("skspeech.recognition._scorer.FRAMES_PER_BLOCK", 100)
    monkeypatch.setattr("skspeech.recognition._state_scorer.FRAMES_PER_BLOCK", 100)
    [pieces] = scorer.map(lambda scores: list(scores.blocks), frames)
    assert len(whole) == 1 < len(pieces)
    np.testing.assert_allclose(np.concatenate(pieces), whole[0], atol=1e-3)


def test_a_long_recording_is_scored_once_and_shows_progress(default_decoder, monkeypatch, capsys):
    monkeypatch.setattr("skspeech.recognition._scorer.FRAMES_PER_BLOCK", 30)
    monkeypatch.setattr("skspeech.recognition._state_scorer.FRAMES_PER_BLOCK", 30)
    decoder, n_frames = copy.deepcopy(default_decoder).set_params(verbose=1), []
    score = decoder.estimator_.predict_subsampled_log_proba
    decoder.estimator_.predict_frame_log_proba = None
    decoder.estimator_.predict_subsampled_log_proba = lambda X: (
        n_frames.append(len(X[0])) or score(X)
    )
    frames = Sequences([np.concatenate(list(X[:16]))], 100)
    decoder.predict(frames)
    once = sum(n_frames)
    assert decoder.decode(frames)[0].text == " ".join(Y[:16]) and sum(n_frames) == 2 * once
    assert "Long recording" in capsys.readouterr().err


@pytest.mark.parametrize(("activity", "heard"), [(0.3, "mid low low"), (1e-5, "")])
def test_the_model_overrules_a_detector_that_is_not_certain(activity, heard):
    decoder, frames = quick_decoder(lm_weight=5).fit(X, Y), speak(["mid low low"], SOUNDS)
    doubted = Sequences(frames, activity=[activity * frames.activity[0]])
    assert decoder.predict(doubted)[0] == heard


def test_weights_are_not_tuned_for_a_language_model_that_saw_the_text():
    y = sentences_of(SOUNDS, 150)
    seen = NGramLanguageModel(3).fit(y)
    decoder = quick_decoder(
        estimator=Unsure(1), language_model=seen, prior_weight=1, random_state=0
    )
    assert (decoder.fit(speak(y, SOUNDS), y).lm_weight_, decoder.word_penalty_) == (13, 0)
    assert decoder.tune(X, Y).lm_weight_ < 13 / 2
