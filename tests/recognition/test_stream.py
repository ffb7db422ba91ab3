"""Live audio gives what its stretches give, however it arrives."""

import copy
import ctypes
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import soxr
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import (
    FrameGMMClassifier,
    Grammar,
    HybridHMMClassifier,
    HybridHMMDecoder,
    MFCCTransformer,
    TimePooling,
)
from skspeech.datasets import make_spoken_digits
from skspeech.recognition import Stream

RATE = 8000
DIGITS = make_spoken_digits(48, n_classes=3, snr=30)
STARTS = [1.0, 3.5, 5.0, 9.2]
SAID = list(DIGITS.target[:4])


@pytest.fixture(scope="module")
def decoder():
    steps = MFCCTransformer(), HybridHMMDecoder(FrameGMMClassifier(2), n_realignments=0)
    return make_pipeline(*steps).fit(DIGITS.data, DIGITS.target)


@pytest.fixture(scope="module")
def audio():
    samples = np.random.default_rng(0).normal(scale=1e-3, size=11 * RATE).astype(np.float32)
    for start, word in zip(STARTS, DIGITS.data[:4], strict=True):
        samples[int(start * RATE) :][: len(word)] += word
    return samples


def listen(model, samples, size=800, rate=RATE, **options):
    stream = Stream(model, sample_rate=rate, **options)
    chunks = (samples[start : start + size] for start in range(0, len(samples), size))
    return [heard for chunk in chunks for heard in stream.accept(chunk)] + stream.flush()


def test_words_have_the_streams_times_for_any_chunk_size(decoder, audio):
    whole = listen(decoder, audio, len(audio))
    assert [heard.text for heard in whole] == SAID
    truth = [start + words[0].start for start, words in zip(STARTS, DIGITS.words, strict=False)]
    np.testing.assert_allclose([heard.words[0].start for heard in whole], truth, atol=0.1)
    for size in (37, 80, 4001):
        assert listen(decoder, audio, size) == whole


def test_any_rate_and_what_a_sound_card_gives(decoder, audio):
    recorded = (32767 * soxr.resample(audio, RATE, 44100)).astype(np.int16)[:, None]
    heard = listen(decoder, recorded, 1024, 44100)
    assert [each.text for each in heard] == SAID
    assert heard[-1].words[0].start == pytest.approx(STARTS[-1] + DIGITS.words[3][0].start, abs=0.1)


def test_a_buffer_that_names_its_type_is_read_as_that(decoder, audio):
    pcm = (32767 * audio).astype(np.int16)
    assert listen(decoder, memoryview(pcm.tobytes()).cast("h")) == listen(decoder, pcm) != []


def test_a_result_comes_soon_and_partial_ones_change_nothing(decoder, audio):
    stream, buffer = Stream(decoder, RATE), np.empty(160, np.float32)
    end, guesses, results = STARTS[0] + DIGITS.words[0][0].end, [], []
    for start in range(0, int((end + 0.5) * RATE) - 160, 160):
        buffer[:] = audio[start : start + 160]
        results += stream.accept(buffer)
        guesses.append(stream.partial().text)
    assert results == listen(decoder, audio)[:1]
    assert guesses[0] == guesses[-1] == ""
    assert SAID[0] in guesses


def test_the_stream_goes_on_after_flush(decoder):
    stream, word = Stream(decoder, RATE), DIGITS.data[0]
    assert stream.flush() == stream.accept([]) == []
    [first], [second] = (stream.accept(word) + stream.flush() for _ in range(2))
    assert first.text == second.text == SAID[0]
    assert second.words[0].start - first.words[0].start == pytest.approx(len(word) / RATE, abs=0.05)


def test_speech_without_a_pause_is_cut(decoder):
    words = [
        samples[int(spans[0].start * RATE) : int(spans[0].end * RATE)]
        for samples, spans in zip(DIGITS.data[:20], DIGITS.words, strict=False)
    ]
    heard = Stream(decoder, RATE, max_duration=2).accept(np.concatenate(words))
    ends = [0, *(each.duration for each in heard), sum(map(len, words)) / RATE]
    assert all(0 < later - earlier < 2.3 for earlier, later in pairwise(ends))


@pytest.mark.parametrize(
    ("steps", "has_confidence"),
    [
        ([TimePooling(), StandardScaler(), LogisticRegression()], True),
        ([TimePooling(), StandardScaler(), SVC()], False),
        ([HybridHMMClassifier(FrameGMMClassifier(1))], True),
    ],
)
def test_a_classifier_gives_one_word(audio, steps, has_confidence):
    model = make_pipeline(MFCCTransformer(), *steps).fit(DIGITS.data, DIGITS.target)
    heard = listen(model, audio)
    assert [each.text for each in heard] == SAID
    confidence = heard[0].words[0].confidence
    assert 0.5 < confidence <= 1 if has_confidence else confidence is None


def test_other_sounds_reach_the_model_only_if_asked():
    steps = MFCCTransformer(), TimePooling(), SVC()
    model = make_pipeline(*steps).fit(DIGITS.data, DIGITS.target)
    beep = np.pad(0.1 * np.sin(np.arange(4000)), RATE)
    assert listen(model, beep) == []
    assert len(listen(model, beep, other_sounds=True)) == 1


def test_streams_share_a_model_across_threads(decoder, audio):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: listen(decoder, audio), range(4)))
    assert results == [listen(decoder, audio)] * 4


def test_memory_is_bounded(decoder, audio):
    stream = Stream(decoder, RATE)
    tracemalloc.start()
    stream.accept(np.r_[audio, np.zeros(120 * RATE, np.float32)])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 20 * RATE * 4


def test_bad_input_is_refused_and_costs_nothing(decoder, audio):
    with pytest.raises(NotFittedError):
        Stream(make_pipeline(MFCCTransformer(), HybridHMMDecoder()), RATE)
    with pytest.raises(ValueError, match="front end"):
        Stream(decoder[-1], RATE)
    stream = Stream(decoder, RATE)
    stream.accept(audio[:10000])
    for chunk, remedy in [
        (b"\0\0", "frombuffer"),
        (memoryview(bytes(320)), "frombuffer"),
        (ctypes.create_string_buffer(320), "frombuffer"),
        ((ctypes.c_ubyte * 320)(), "frombuffer"),
        (np.zeros((80, 2)), "mono"),
        (np.full(80, np.nan), "NaN"),
        (np.full(80, 3000.0), "32768"),
    ]:
        with pytest.raises((TypeError, ValueError), match=remedy):
            stream.accept(chunk)
    assert stream.accept(audio[10000:]) == listen(decoder, audio)


@pytest.mark.parametrize(("hesitation", "is_heard"), [(0.6, True), (3, False)])
def test_a_command_may_hold_a_hesitation(decoder, hesitation, is_heard):
    first, second = (DIGITS.data[DIGITS.target == word][0] for word in ("one", "two"))
    model = copy.deepcopy(decoder).set_params(hybridhmmdecoder__language_model=Grammar(["one two"]))
    pause = np.zeros(2 * RATE)
    samples = np.concatenate([pause, first, np.zeros(int(hesitation * RATE)), second, pause])
    heard = Stream(model.set_params(hybridhmmdecoder__rejection=0.8), RATE).accept(samples)
    joined = [each for each in heard if each.words[1].start - each.words[0].end > 0.5]
    assert len(joined) == is_heard
