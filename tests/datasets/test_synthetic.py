from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_toeplitz
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import FilterbankTransformer, MFCCTransformer, TimePooling
from skspeech.datasets import cut_tokens, make_spoken_digits, make_syllables


def power(samples):
    return np.mean(np.square(samples, dtype=float))


@given(
    n_speakers=st.integers(1, 4),
    most_words=st.integers(1, 4),
    rate=st.sampled_from([8000, 11025, 16000, 44100, 48000]),
    snr=st.sampled_from([None, -100, 5, (0, 200), np.array([5, 10])]),
    seed=st.integers(0, 2**31),
)
def test_times_tile_the_audio_and_follow_the_lexicon(n_speakers, most_words, rate, snr, seed):
    digits = make_spoken_digits(
        3,
        n_speakers=n_speakers,
        n_words=(1, most_words),
        sample_rate=rate,
        snr=snr,
        random_state=seed,
    )
    assert digits.data.rate == rate
    rows = zip(digits.data, digits.target, digits.words, digits.phones, strict=True)
    for samples, text, words, phones in rows:
        assert 0 < np.abs(samples).max() < 1
        assert (phones[0].start, phones[-1].end) == (0, len(samples) / rate)
        assert all(first.start < first.end == second.start for first, second in pairwise(phones))
        assert [word.label for word in words] == text.split()
        assert len(words) <= most_words
        for word in words:
            inside = [phone.label for phone in phones if word.start <= phone.start < word.end]
            assert inside == digits.lexicon[word.label].split()


@pytest.mark.parametrize("make", [make_spoken_digits, make_syllables])
def test_the_seed_decides(make):
    first, again, other = (make(4, random_state=seed).data for seed in (0, 0, 1))
    assert all(np.array_equal(*pair) for pair in zip(first, again, strict=True))
    assert first.lengths.tolist() != other.lengths.tolist()
    assert set(first.speakers) == set(again.speakers)
    assert set(first.speakers).isdisjoint(other.speakers) and set(first.ids).isdisjoint(other.ids)


@pytest.mark.parametrize(("n_classes", "n_speakers"), [(10, 6), (4, 4), (2, 6), (3, 5)])
def test_every_speaker_says_every_digit_equally_often(n_classes, n_speakers):
    digits = make_spoken_digits(n_classes * n_speakers, n_classes=n_classes, n_speakers=n_speakers)
    assert len(set(zip(digits.target, digits.speakers, strict=True))) == len(digits.data)
    assert len(set(digits.ids)) == len(digits.data)


def test_speech_starts_at_the_stated_sample():
    digits = make_spoken_digits(20, snr=None)
    for samples, text, words in zip(digits.data, digits.target, digits.words, strict=True):
        onset = round(words[0].start * 8000)
        assert np.abs(samples[: onset - 40]).max() == 0
        if text != "two":  # which starts with a silent closure
            assert power(samples[onset : onset + 80]) > 100 * power(samples[onset - 80 : onset])


def test_snr_is_that_of_the_words_against_the_pauses():
    digits = make_spoken_digits(30, snr=10)
    ratios = []
    for samples, (word,) in zip(digits.data, digits.words, strict=True):
        start, end = round(word.start * 8000), round(word.end * 8000)
        ratios.append(10 * np.log10(power(samples[start:end]) / power(samples[:start]) - 1))
    assert np.mean(ratios) == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize(("vowel", "formants"), [("IY", (310, 2400)), ("AA", (780, 1200))])
def test_linear_prediction_finds_the_vowels_formants(vowel, formants):
    speech = make_syllables(24, vowels=vowel, n_speakers=12, sample_rate=8000, snr=40)
    tokens = cut_tokens(speech.data, speech.phones, vowel, anchor="center", window=(-0.02, 0.02))
    found = []
    for token in tokens.data:
        frame = token * np.hanning(len(token))
        lags = np.correlate(frame, frame, "full")[len(frame) - 1 :][:9]
        poles = np.roots([1, *-solve_toeplitz(lags[:-1], lags[1:])])
        sharp = poles[(poles.imag > 0) & (np.abs(poles) > 0.85)]
        found.append(np.sort(np.angle(sharp))[:2] * 8000 / (2 * np.pi))
    np.testing.assert_allclose(np.median(found, axis=0), formants, rtol=0.12)


def test_a_recogniser_trained_on_real_speech_understands_it():
    decoder = pytest.importorskip("pocketsphinx").Decoder(lm=None, loglevel="FATAL")
    digits = make_spoken_digits(30, sample_rate=16000, snr=30)
    grammar = f"#JSGF V1.0; grammar digits; public <digit> = {' | '.join(digits.lexicon)};"
    decoder.add_jsgf_string("digits", grammar)
    decoder.activate_search("digits")
    heard = []
    for samples in digits.data:
        decoder.start_utt()
        decoder.process_raw((samples * 2**15).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()
        heard.append(decoder.hyp().hypstr if decoder.hyp() else "")
    assert np.mean(digits.target == heard) >= 0.75


def test_digits_are_learnable_yet_front_ends_differ():
    digits = make_spoken_digits()
    scores = []
    for front_end in (MFCCTransformer(), FilterbankTransformer()):
        table = make_pipeline(front_end, TimePooling()).fit_transform(digits.data)
        model = make_pipeline(StandardScaler(), SVC())
        folds = GroupKFold(3).split(table, groups=digits.speakers)
        scores.append(cross_val_score(model, table, digits.target, cv=folds).mean())
    assert 0.85 < scores[0] < 1
    assert 0.5 < scores[1] < scores[0] - 0.05


def test_syllables_are_balanced_and_voicing_starts_sooner_after_b():
    speech = make_syllables(24, stops=["p", "b"], vowels=["AA", "IY", "UW"])
    assert set(Counter(zip(speech.target, speech.vowels, strict=True)).values()) == {4}
    for phones, stop, vowel in zip(speech.phones, speech.target, speech.vowels, strict=True):
        assert [phone.label for phone in phones] == ["SIL", stop, vowel, "SIL"]
    delays = np.array([phones[2].start for phones in speech.phones]) - speech.bursts
    assert 0 < delays[speech.target == "B"].max() < 0.02 < delays[speech.target == "P"].min()


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (make_spoken_digits, "n_samples", 0),
        (make_spoken_digits, "n_speakers", 1.5),
        (make_spoken_digits, "n_classes", 11),
        (make_spoken_digits, "n_words", (3, 2)),
        (make_spoken_digits, "n_words", 10**9),
        (make_spoken_digits, "sample_rate", 16),
        (make_spoken_digits, "snr", float("nan")),
        (make_spoken_digits, "snr", (1, 2, 3)),
        (make_syllables, "stops", ["S"]),
        (make_syllables, "vowels", []),
    ],
)
def test_senseless_parameters_are_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value})


def test_long_strings_have_no_seams(monkeypatch):
    whole = make_spoken_digits(1, n_words=5).data[0]
    monkeypatch.setattr("skspeech.datasets._synthesiser._BLOCKS_AT_ONCE", 7)
    np.testing.assert_allclose(make_spoken_digits(1, n_words=5).data[0], whole, atol=1e-6)
