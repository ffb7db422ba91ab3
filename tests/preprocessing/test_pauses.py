"""How the frame steps use and hand on ``Sequences.activity`` and ``bands``."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from sklearn.decomposition import PCA
from sklearn.utils import estimator_html_repr

from skspeech import (
    CMVN,
    Cepstra,
    Deltas,
    FrameStacker,
    FrameUnion,
    FrameWise,
    Sequences,
    TimePooling,
)
from skspeech._core.activity import ANY_SOUND, SPEECH, dropouts, stretches

VALUES = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)


def marked(*runs, **options):
    """Three seconds of frames, with activity in each (start, stop, value)."""
    activity = np.zeros(len(VALUES))
    for start, stop, value in runs:
        activity[start:stop] = value
    return Sequences([VALUES], 100, activity=[activity], **options)


@pytest.mark.parametrize(
    ("runs", "threshold", "spans"),
    [
        ([], SPEECH, []),
        ([(5, 50, 0.9), (280, 295, 0.6)], SPEECH, [(5, 50), (280, 295)]),
        pytest.param([(100, 120, 0.9), (135, 150, 0.9)], SPEECH, [(100, 150)], id="stop closure"),
        pytest.param([(90, 170, 0.2), (100, 150, 0.9)], SPEECH, [(90, 170)], id="faint edges"),
        pytest.param([(70, 100, 0.01), (100, 150, 0.9)], SPEECH, [(100, 150)], id="beep"),
        pytest.param([(10, 40, 0.3), (100, 150, 0.9)], SPEECH, [(100, 150)], id="bark"),
        pytest.param([(100, 120, 0.99), (125, 150, 0.7)], 0.95, [(100, 150)], id="weak syllable"),
        ([(10, 40, 0.01), (100, 150, 0.9)], ANY_SOUND, [(10, 40), (100, 150)]),
    ],
)
def test_stretches(runs, threshold, spans):
    assert stretches(marked(*runs).activity[0], threshold, 30) == spans


@pytest.mark.parametrize(
    ("beside", "length", "is_dropout"),
    [(0.99, 5, True), (0.99, 20, False), (0.15, 5, False), (1, 5, False)],
    ids=["lost packet", "long", "pause between faint edges", "pause in a user's mask"],
)
def test_dropouts_are_short_holes_in_speech(beside, length, is_dropout):
    activity = marked((50, 250, beside), (100, 100 + length, 0)).activity[0]
    assert np.flatnonzero(dropouts(activity, 100)).tolist() == [*range(97, 108)] * is_dropout


@pytest.mark.parametrize("other", [0.01, 0.3, 0.8], ids=["beep", "bark", "bark like a word"])
def test_steps_that_learned_speech_leave_other_sounds_out(other):
    word, with_other = marked((100, 150, 0.99)), marked((100, 150, 0.99), (10, 40, other))
    for step in (CMVN().fit(word), TimePooling().fit(word)):
        np.testing.assert_array_equal(step.transform(with_other)[0], step.transform(word)[0])


def test_a_word_that_was_taken_for_another_sound_is_still_pooled():
    word, doubted = marked((100, 150, 0.99)), marked((100, 150, 0.01))
    pooling = TimePooling().fit(word)
    np.testing.assert_array_equal(pooling.transform(doubted), pooling.transform(word))


def test_what_follows_a_spoken_tag_is_pooled_too():
    tagged = marked((20, 90, 0.99), (120, 126, 0.01), (160, 166, 0.01), (200, 212, 0.01))
    expected = TimePooling(margin=None).fit_transform(tagged)[0]
    np.testing.assert_array_equal(TimePooling().fit_transform(tagged)[0], expected)


def test_cmvn_takes_its_statistics_near_the_sound():
    near = VALUES[80:170]
    expected = (VALUES - near.mean(axis=0)) / near.std(axis=0)
    np.testing.assert_allclose(
        CMVN().fit_transform(marked((100, 150, 0.9)))[0], expected, atol=1e-5
    )


def test_a_speakers_empty_recording_does_not_count():
    spoken, empty = marked((100, 150, 0.9), speakers=["a"]), marked(speakers=["a"])
    step = CMVN(per="speaker").fit(spoken)
    np.testing.assert_array_equal(step.transform(spoken + empty)[0], step.transform(spoken)[0])


def test_pooling_leaves_pauses_out():
    pooling = TimePooling(statistics=["mean", "max"])
    found = pooling.fit_transform(marked((20, 60, 0.9), (200, 250, 0.9)))
    np.testing.assert_array_equal(found, pooling.transform([VALUES[np.r_[18:62, 198:252]]]))


@pytest.mark.parametrize("step", [CMVN, TimePooling])
def test_other_sounds_keep_every_frame_unless_asked(step):
    bark, expected = marked((100, 150, 0.3)), step().fit_transform([VALUES])[0]
    fitted = step().fit(bark)
    np.testing.assert_array_equal(fitted.transform(marked((100, 150, 0.9)))[0], expected)
    assert not np.allclose(step(margin=0).fit_transform(bark)[0], expected)
    with pytest.raises(ValueError, match="margin"):
        step(margin=-1).fit(bark)


@pytest.mark.parametrize(("step", "margin"), [(CMVN, 0.5), (TimePooling, None)])
def test_steps_saved_by_the_first_release_keep_the_pauses_they_were_trained_with(step, margin):
    state = step().fit([VALUES]).__getstate__()
    opened = step.__new__(step)
    opened.__setstate__({k: v for k, v in state.items() if "margin" not in k and "format" not in k})
    spoken = marked((100, 150, 0.9))
    expected = step(margin=margin).fit_transform(spoken)[0]
    np.testing.assert_array_equal(opened.transform(spoken)[0], expected)


@given(n_frames=st.integers(1, 60), n_segments=st.integers(1, 20))
def test_pooling_by_change_agrees_with_fine_sampling(n_frames, n_segments):
    frames = VALUES[:n_frames].astype(float)
    speeds = np.linalg.norm(gaussian_filter1d(frames, 2, 0, order=1, mode="nearest"), axis=1)
    speeds += 1e-3 * speeds.mean() + 1e-12
    progress = np.repeat(speeds, 2000).cumsum()
    segments = np.minimum(progress / progress[-1] * n_segments, n_segments - 1).astype(int)
    fine = np.repeat(frames, 2000, axis=0)
    expected = [fine[segments == segment].mean(axis=0) for segment in range(n_segments)]
    found = TimePooling(n_segments).fit_transform([frames])[0]
    np.testing.assert_allclose(found, np.ravel(expected), atol=0.02)


@pytest.mark.parametrize(
    ("step", "keeps_bands"),
    [
        (CMVN(), True),
        (Deltas(0), True),
        (Deltas(), False),
        (FrameStacker(3), False),
        (Cepstra(4), False),
        (FrameWise(PCA()), False),
        (FrameUnion([("raw", "passthrough")]), True),
        (FrameUnion([("raw", "passthrough"), ("normalised", CMVN())]), False),
    ],
)
def test_activity_is_handed_on_and_bands_only_where_they_remain(step, keeps_bands):
    frames = marked((100, 150, 0.9), bands=True)
    result = step.fit_transform(frames)
    np.testing.assert_array_equal(result.activity[0], frames.activity[0])
    assert result.bands == keeps_bands


def test_a_union_draws_its_members():
    assert ">Deltas</" in estimator_html_repr(FrameUnion([("slopes", Deltas())]))
