"""One calibration, from right and wrong answers, behind rejection and the aligner's doubts."""

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skspeech import (
    Deltas,
    FrameGMMClassifier,
    Grammar,
    HybridHMMDecoder,
    MFCCTransformer,
    Sequences,
)
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.recognition import align, decode
from skspeech.recognition._confidence import ConfidenceModel, Evidence
from tests.saved_models.store import FOLDER

from .test_commands import OTHERS, SOUNDS, Y, hear
from .test_recipe import speak
from .tones import quick_decoder

WORDS = [*SOUNDS] * 20


@pytest.fixture(scope="module")
def commands():
    return quick_decoder(language_model=Grammar(["high"]), random_state=0).fit(speak(Y, SOUNDS), Y)


@pytest.mark.parametrize("estimator", [FrameGMMClassifier(1), LogisticRegression(C=0.01)])
@pytest.mark.parametrize(("words", "others"), [(["low"], ["wol"]), ([*SOUNDS], [*OTHERS])])
def test_rejection_needs_no_constant_for_the_model(estimator, words, others):
    decoder = HybridHMMDecoder(estimator, language_model=Grammar(words), n_states=2)
    decoder.fit(speak(words * 8, SOUNDS), words * 8)
    assert list(decoder.predict(hear(*words, *others))) == words + [""] * len(others)


def test_tuning_on_a_poor_fit_leaves_rejection_on():
    decoder = quick_decoder(language_model=Grammar([*SOUNDS])).fit(speak(Y, SOUNDS), Y)
    decoder.tune(speak(WORDS, SOUNDS, noise=1), WORDS)
    heard = decoder.predict(speak(WORDS + ["wol", "dim"] * 10, SOUNDS | OTHERS, seed=2, noise=1))
    assert np.mean(heard[:60] == WORDS) > 0.8 and np.mean(heard[60:] != "") < 0.3


@pytest.mark.parametrize(("activity", "expected"), [(0.0, "high"), (1.0, "")])
def test_only_speech_beside_a_command_counts_against_it(commands, activity, expected):
    frames = hear("wol high")
    marks = frames.activity[0].copy()
    marks[:30] *= activity
    assert commands.predict(Sequences(frames, activity=[marks]))[0] == expected


def test_a_long_pause_is_no_evidence_and_noise_no_command(commands):
    frames = speak(["high", "wol"], SOUNDS | OTHERS, pause=500)
    noise = np.random.default_rng(0).normal(size=(60, 8))
    assert list(commands.predict([*frames, noise])) == ["high", "", ""]


def test_a_wrong_word_is_doubted_even_after_training_on_it():
    frames, labels = speak(WORDS, SOUNDS), ["mid", "high", *WORDS[2:]]
    decoder = quick_decoder(estimator=FrameGMMClassifier(), validation_fraction=0)
    found = decoder.fit(frames, labels).align(frames, labels)
    assert [index for index, each in enumerate(found) if each.doubts] == [0, 1]
    assert found[0].confidence < 0.5 < found[2].confidence


def test_a_changed_phone_has_a_low_confidence_and_a_pause_none():
    decoder = quick_decoder(max_tied_states=1).fit(speak(Y, SOUNDS), Y)
    [found] = decoder.add_words({"lid": "A D"}).align(hear("high low"), ["high lid"])
    sure = {phone.label: phone.confidence for phone in found.phones}
    assert sure.pop("<sil>") is None
    assert sure.pop("D") < 0.5 < min(sure.values())


def test_own_voice_with_five_takes(corpus):
    fsdd = load_fsdd(corpus("fsdd"))
    kept, names = (
        (fsdd.takes < 10) & (fsdd.speakers < "n"),
        ["zero", "one", "two", "three", "four", "five"],
    )
    X = make_pipeline(MFCCTransformer(), Deltas()).fit_transform(fsdd.data[kept])
    y, heard = fsdd.target[kept], np.empty(len(X), object)
    is_command, is_new = np.isin(y, names), fsdd.takes[kept] >= 5
    for own in np.unique(X.speakers)[:, None] == X.speakers:
        decoder, train = HybridHMMDecoder(language_model=Grammar(names)), own & is_command & ~is_new
        heard[own] = decoder.set_params(random_state=0).fit(X[train], y[train]).predict(X[own])
    assert np.mean((heard == y)[is_command & is_new]) > 0.88
    assert np.mean(heard[~is_command] != "") < 0.25


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["grammar-recogniser", "default-recogniser", "aligner"])
def test_a_model_of_format_2_still_tells_right_from_wrong(name):
    model, X, expected = joblib.load(FOLDER / f"{name}-format2.joblib")
    audio, texts = make_spoken_digits(20, n_words=2, random_state=5, return_X_y=True)
    others = audio[np.array([not {"zero", "one", "two"} & {*text.split()} for text in texts])]
    own, wrong = (
        [word.confidence for each in decode(model, speech) for word in each.words]
        for speech in (X, others)
    )
    # Each of the others has two words.
    assert min(own) > 0.7 and np.sum(np.greater(wrong, 0.5)) < 2 * len(others) / 3
    said = [str(each) for each in expected["predict"]]
    assert not any(each.doubts for each in align(model, X, said))
    assert all(each.doubts for each in align(model, X, said[::-1]))


@pytest.mark.parametrize(("right", "wrong"), [(0.75, 3.1), (2.8, 7.3), (1.1, 1.75)])
def test_a_command_may_fit_a_third_worse_than_held_out_ones(right, wrong):
    """The deficits are those of a network and of Gaussians on commands, and of five speakers."""
    model = ConfidenceModel(right, wrong)
    assert model.log_odds(4 / 3 * right, 1) > 0 > model.log_odds(0.9 * wrong, 1)


@pytest.mark.parametrize(("n_left_over", "is_kept"), [(10, True), (30, False)])
def test_a_breath_beside_a_command_costs_little_and_a_word_much(n_left_over, is_kept):
    evidence = Evidence(["go"], *np.array([[1], [75], [50], [0]]), n_left_over)
    assert (ConfidenceModel(1, 4).probability_of_words(evidence) > 0.5) == is_kept


@pytest.mark.parametrize(("spread", "wrong"), [(0.1, 3.9), (0.3, 4.6)])
def test_the_threshold_follows_the_fit_and_the_spread_of_a_corpus(spread, wrong):
    rates = np.random.default_rng(0).lognormal(np.log(2.6), spread, 500)
    model = ConfidenceModel(4.4, 5.7).among([np.array([[each], [1]]) for each in rates])
    assert np.mean(model.log_odds(rates, 1) < 0) < 0.07 and model.log_odds(wrong, 1) < 0
