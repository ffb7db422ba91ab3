import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from skspeech import CMVN, AddReverb, FilterbankTransformer
from skspeech._engine.arrays import Runs
from skspeech._engine.rooms import Reverberation, echoes
from skspeech.datasets import load_librispeech


def reverberated(values, lengths, share=1.0, rate=100, seed=0):
    runs = Runs(np.array(values, dtype=np.float32), np.array(lengths))
    found = Reverberation(share, rate).forward(runs, np.random.default_rng(seed))
    np.testing.assert_array_equal(runs.values, np.float32(values))
    return found.values


def test_echoes_are_a_leaky_sum_of_the_powers():
    direct = np.random.default_rng(0).normal(0, 4, (400, 3)).astype(np.float32)
    fall = np.float32([0.1, 0.4, 1.0])
    for band, kept in enumerate(np.exp(-fall.astype(float))):
        powers = lfilter([1 - kept], [1, -kept], np.exp(direct[:, band].astype(float)))
        np.testing.assert_allclose(echoes(direct, fall)[:, band], np.log(powers), atol=1e-3)


def test_a_share_of_the_runs_is_changed_and_only_in_training():
    values = np.random.default_rng(1).normal(size=(300 * 20, 8)).astype(np.float32)
    is_changed = (reverberated(values, [20] * 300, 0.25) != values).reshape(300, -1)
    assert 0.18 < is_changed.any(axis=1).mean() < 0.32
    runs = Runs(values, np.array([len(values)]))
    assert Reverberation(1.0, 100).forward(runs, None) is runs


@pytest.mark.parametrize("rate", [50, 100, 400])
def test_a_click_stays_in_place_and_fades_within_a_second(rate):
    values = np.zeros((50, 3 * rate, 20))
    values[:, rate] = 5
    found = reverberated(values.reshape(-1, 20), [3 * rate] * 50, rate=rate).reshape(values.shape)
    course = found.mean(axis=(0, 2)) - found[:, :rate].mean()
    assert course.argmax() == rate
    assert course[rate + rate // 10] > 0.4 * course[rate]
    assert np.abs(course[2 * rate + rate // 4 :]).max() < 0.1 * course[rate]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    lengths=st.lists(st.integers(1, 50), min_size=1, max_size=4),
    n_bands=st.integers(1, 9),
    spread=st.sampled_from([0, 1e-6, 1, 1e6]),
    rate=st.sampled_from([1, 100, 16000]),
)
def test_each_band_of_a_run_keeps_its_mean(lengths, n_bands, spread, rate):
    values = spread * np.random.default_rng(0).normal(size=(sum(lengths), n_bands))
    starts = np.cumsum([0, *lengths[:-1]])
    change = np.add.reduceat(reverberated(values, lengths, rate=rate) - values, starts)
    np.testing.assert_allclose(change, 0, atol=0.01 * spread)


def test_speech_changes_as_it_does_in_recorded_rooms(corpus):
    audio = load_librispeech(corpus("librispeech"), "dev").data[:10]
    in_rooms = AddReverb(corpus("rooms"), random_state=0).fit_transform(audio)
    bands = FilterbankTransformer(n_bands=40)
    dry, recorded = (CMVN().fit_transform(bands.fit_transform(each)) for each in (audio, in_rooms))
    simulated = reverberated(np.concatenate(list(dry)), dry.lengths)

    def steep_falls(values):
        """Echoes fill the dips, so a level seldom drops by much in 50 ms."""
        return np.mean(values[5:] - values[:-5] < -1.2)

    dry, recorded = (steep_falls(np.concatenate(list(each))) for each in (dry, recorded))
    assert abs(steep_falls(simulated) - recorded) < (dry - recorded) / 3
