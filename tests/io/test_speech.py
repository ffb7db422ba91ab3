"""Cutting long recordings at their pauses."""

from itertools import pairwise

import numpy as np
import pytest
import soundfile

from skspeech.datasets import make_spoken_digits
from skspeech.io import AudioSegment, find_speech, read_audio

RATE = 16000


@pytest.fixture(scope="module")
def sentence(corpus):
    """Three seconds of speech without a pause, from 0.2 s on."""
    return read_audio(corpus("formats/audio/sox_stereo_44k.wav"), sample_rate=RATE)[0]


def find(samples, **options):
    return find_speech([samples], sample_rate=RATE, **options)[0]


def test_stretches_keep_their_times_and_leave_out_other_sounds(sentence, tmp_path):
    recording = np.random.default_rng(0).normal(scale=1e-3, size=30 * RATE)
    for start in (2, 11, 25):
        recording[start * RATE :][: len(sentence)] += sentence
    recording[18 * RATE : 19 * RATE] += 0.1 * np.sin(np.arange(RATE) / 3)
    soundfile.write(path := tmp_path / "long.wav", recording, RATE)

    [alone], [spans] = find(sentence), find_speech([path])
    expected = np.add.outer([2, 11, 25], [alone.start, alone.end])
    np.testing.assert_allclose([(span.start, span.end) for span in spans], expected, atol=0.15)
    piece = read_audio(AudioSegment(path, spans[1].start, spans[1].end))[0]
    assert np.sum(piece**2) > 0.99 * np.sum(sentence**2)

    labels = [span.label for span in find(recording, other_sounds=True)]
    assert labels == ["speech", "speech", "sound", "speech"]
    assert len(find(recording, min_pause=8)) == 2


def test_stretches_are_bounded_and_never_overlap(sentence):
    recording = np.tile(np.pad(sentence, 4000), 4)[:-5003]
    spans = find(recording, margin=5, max_duration=1.5)
    assert all(0.3 < span.duration <= 1.5 + 1e-9 for span in spans)
    assert all(one.end == other.start for one, other in pairwise(spans))
    assert spans[0].start == 0
    assert len(recording) / RATE - 0.01 < spans[-1].end <= len(recording) / RATE


def test_silence_and_noise_have_no_stretches():
    noise = np.random.default_rng(0).normal(scale=0.1, size=RATE)
    assert find_speech([np.zeros(RATE), noise, noise[:3]], sample_rate=RATE) == [[], [], []]


@pytest.mark.parametrize(
    "options", [{"min_pause": -1}, {"margin": "a"}, {"max_duration": 0}, {"other_sounds": "yes"}]
)
def test_bad_options_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        find(np.zeros(RATE), **options)


@pytest.mark.filterwarnings("error")
def test_telephone_speech_needs_no_warning():
    assert find_speech(make_spoken_digits(1).data)[0]
