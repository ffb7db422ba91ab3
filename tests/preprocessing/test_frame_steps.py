import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

from skspeech import CMVN, Deltas, FrameStacker, Sequences, TimePooling

LENGTHS = st.integers(1, 40)


def noise(length, width=3):
    return np.random.RandomState(length).randn(length, width).astype(np.float32)


@given(LENGTHS, st.integers(1, 4))
def test_deltas_are_least_squares_slopes_over_replicated_edges(length, window):
    def slopes(x):
        spans = range(len(x) - 2 * window)
        time = np.arange(2 * window + 1)
        return np.array([np.polyfit(time, x[t : t + len(time)], 1)[0] for t in spans])

    frames = noise(length)
    first = slopes(np.pad(frames, ((2 * window, 2 * window), (0, 0)), mode="edge"))
    expected = np.hstack([frames, first[window:-window], slopes(first)])
    np.testing.assert_allclose(
        Deltas(window=window).fit_transform([frames])[0], expected, atol=1e-5
    )


@given(LENGTHS, st.integers(1, 12), st.integers(1, 3))
def test_stacker_against_a_loop(length, context, dilation):
    frames = noise(length)
    stacked = FrameStacker(context, dilation=dilation).fit_transform([frames])[0]
    for t in range(length):
        sources = [t + (k - context // 2) * dilation for k in range(context)]
        expected = np.concatenate([frames[min(max(s, 0), length - 1)] for s in sources])
        np.testing.assert_array_equal(stacked[t], expected)


def test_cmvn_pools_a_speaker_and_no_one_else():
    items = [noise(5) + 10, 3 * noise(6), 2 * noise(9) - 4]
    step = CMVN(per="speaker", prior_duration=0)
    result = step.fit_transform(Sequences(items, speakers=["a", "b", "a"]))
    pooled = np.vstack([items[0], items[2]])
    np.testing.assert_allclose(result[2], (items[2] - pooled.mean(0)) / pooled.std(0), atol=1e-5)
    np.testing.assert_allclose(result[1], CMVN().fit_transform(items)[1], atol=1e-6)


def swing(mean, spread, n_frames):
    return mean + spread * np.resize([1.0, -1.0], (n_frames, 1))


@pytest.mark.parametrize(
    ("mean", "n_frames", "rate", "share"),
    [
        (4, 1000, 100, 1 / 2),
        (4, 1000, 50, 1 / 3),
        (4, 20, 100, 50 / 51),
        (4, 99_000, 100, 1 / 100),
        (43, 1000, 100, 1 / 2 / 100),  # ten times as far off as is usual
    ],
)
def test_cmvn_shrinks_by_the_amount_of_speech_and_less_for_another_channel(
    mean, n_frames, rate, share
):
    training = Sequences([swing(1, 1, 40), swing(5, 1, 40)], rate, speakers=["a", "b"])
    step, item = CMVN(per="speaker").fit(training), swing(mean, 3, n_frames)
    expected = (item - (share * 3 + (1 - share) * mean)) / np.sqrt(share + (1 - share) * 9)
    np.testing.assert_allclose(step.transform(Sequences([item], rate))[0], expected, atol=1e-5)
    halves = step.transform(Sequences(np.split(item, 2), rate, speakers=["c", "c"]))
    np.testing.assert_allclose(np.vstack(list(halves)), expected, atol=1e-5)


def test_cmvn_without_speakers_takes_each_utterance_as_one():
    items = [noise(length) + length % 3 for length in range(20, 30)]
    named = CMVN(per="speaker").fit_transform(Sequences(items, speakers=range(10)))
    step = CMVN(per="speaker").fit(items)
    for item, expected in zip(items, named, strict=True):
        np.testing.assert_array_equal(step.transform([item])[0], expected)


@pytest.mark.filterwarnings("error")
def test_cmvn_per_speaker_learns_from_one_utterance_with_a_constant_feature():
    item = np.c_[noise(50), np.zeros(50)]
    step, expected = CMVN(per="speaker").fit([item]), CMVN().fit_transform([item])[0]
    for each in (item, item + 7):
        np.testing.assert_allclose(step.transform([each])[0], expected, atol=1e-5)


def test_cmvn_keeps_what_tells_single_words_apart():
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    speakers = np.arange(120) // 30
    centres = 3 * np.eye(3)[y] + 0.3 * rng.normal(size=(4, 3))[speakers]
    X = Sequences([centre + rng.normal(size=(50, 3)) for centre in centres], speakers=speakers)
    model = make_pipeline(CMVN(per="speaker"), TimePooling(1), NearestCentroid())
    model.fit(X[:90], y[:90])
    assert [model.predict(X[[index]])[0] for index in range(90, 120)] == list(y[90:])


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e12])
def test_cmvn_has_no_absolute_floor(scale):
    result = CMVN().fit_transform([scale * noise(50)])[0]
    np.testing.assert_allclose(result.std(axis=0), 1, rtol=1e-4)
    centred = CMVN(with_std=False).fit_transform([scale * noise(50)])[0]
    np.testing.assert_allclose(centred.std(axis=0), scale * noise(50).std(axis=0), rtol=1e-4)


@given(st.integers(3, 300), st.integers(0, 30))
def test_cmvn_is_not_moved_by_digital_silence(n_silent, position):
    padded = np.insert(noise(30), [position] * n_silent, -16.0, axis=0)
    result = np.delete(CMVN().fit_transform([padded])[0], position + np.arange(n_silent), axis=0)
    np.testing.assert_allclose(result, CMVN().fit_transform([noise(30)])[0], atol=1e-6)


def test_cmvn_maps_constants_and_their_rounding_to_zero():
    frames = np.full((7, 2), [0, -15.942385], np.float32)
    frames[3, 1] = np.nextafter(frames[3, 1], 0)
    for result in CMVN().fit_transform([frames, frames[:1]]):
        assert not result.any()


@given(st.integers(1, 6), st.integers(1, 9))
def test_pooling_of_equal_segments(per_segment, n_segments):
    frames = noise(per_segment * n_segments)
    names = ["mean", "std", "min", "max", "median"]
    segments = frames.reshape(n_segments, per_segment, -1)
    expected = np.stack([getattr(np, name)(segments, axis=1) for name in names], axis=1)
    table = TimePooling(n_segments, statistics=names, spacing="time").fit_transform([frames])
    np.testing.assert_allclose(table[0], expected.ravel(), atol=1e-6)


@given(LENGTHS)
def test_pooling_is_symmetric_in_time_at_any_length(length):
    forward, backward = TimePooling().fit_transform([noise(length), noise(length)[::-1]])
    np.testing.assert_allclose(forward.reshape(8, 3), backward.reshape(8, 3)[::-1], atol=1e-5)


def test_default_pooling_follows_the_sounds_not_the_clock():
    def utterance(*durations):
        return np.repeat(np.eye(3), durations, axis=0)

    rows = TimePooling(3).fit_transform([utterance(20, 20, 20), utterance(90, 20, 15)])
    assert rows.reshape(2, 3, 3).argmax(axis=2).tolist() == [[0, 1, 2], [0, 1, 2]]


@given(LENGTHS)
def test_one_segment_or_constant_frames_give_plain_statistics(length):
    whole = TimePooling(1, statistics=["mean", "std"]).fit_transform([noise(length)])[0]
    np.testing.assert_allclose(whole, np.r_[noise(length).mean(0), noise(length).std(0)], atol=1e-6)
    np.testing.assert_allclose(TimePooling().fit_transform([np.full((length, 2), 3.0)]), 3)


def test_pooling_flattens_tokens():
    tokens = noise(12).reshape(3, 4, 3)
    pooling = TimePooling(None).fit(tokens)
    np.testing.assert_array_equal(pooling.transform(tokens), tokens.reshape(3, 12))
    with pytest.raises(ValueError, match="4 frames, but utterance 0 has 5"):
        pooling.transform([noise(5)])


def test_names_follow_the_columns():
    ramp = np.arange(20.0).reshape(-1, 1)
    pipeline = make_pipeline(
        Deltas(1), FrameStacker(3), TimePooling(2, statistics=["min", "max"], spacing="time")
    )
    row = pipeline.set_output(transform="pandas").fit_transform([ramp])
    assert isinstance(row, pd.DataFrame)
    assert row.loc[0, ["x0_t+1_max0", "x0_t-1_min1", "delta_x0_max1"]].tolist() == [10, 9, 1]


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (Deltas(order=-1), "order"),
        (Deltas(window=0), "window"),
        (CMVN(per="file"), "per"),
        (CMVN(with_std="no"), "with_std"),
        (FrameStacker(2.5), "context"),
        (TimePooling(0), "n_segments"),
        (TimePooling(spacing="even"), "spacing"),
        (TimePooling(statistics=[]), "statistics"),
        (TimePooling(statistics=["mean", "mode"]), "statistics"),
    ],
)
def test_senseless_parameter_is_named(step, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        step.fit([noise(5)])


@pytest.mark.parametrize("n_frames", [2, 4, 14, 202])
def test_percentiles_of_each_segment_are_numpys(n_frames):
    frames = np.random.default_rng(n_frames).normal(size=(n_frames, 3)).astype(np.float32)
    names = ["max", "std", "median", "mean", "min", *(f"p{rank}" for rank in range(101))]
    pooling = TimePooling(2, statistics=names, spacing="time")
    expected = [
        [half.max(0), half.std(0), np.median(half, 0), half.mean(0), half.min(0)]
        + [np.percentile(half, rank, axis=0) for rank in range(101)]
        for half in np.split(frames, 2)
    ]
    np.testing.assert_allclose(pooling.fit_transform([frames])[0], np.ravel(expected), atol=1e-6)
    assert pooling.get_feature_names_out()[-1] == "x2_p100_1"


@pytest.mark.parametrize("name", ["p101", "p2.5", "p-1", "p", 10, [["p10"]]])
def test_a_percentile_must_be_whole_and_in_range(name):
    with pytest.raises(ValueError, match="whole percentile"):
        TimePooling(statistics=name).fit([np.zeros((3, 1))])
