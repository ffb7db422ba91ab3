from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skspeech import CochlearTransformer, FilterbankTransformer
from skspeech.frontends._lyon_design import design_cascade, design_controls

from .twins import assert_close, centered_means, lyon_channels


@pytest.fixture(scope="module")
def reference(speech):
    """Half a second of speech, and the lyon package's cochleagram of it."""
    peer = pytest.importorskip("lyon.calc").LyonCalc()

    @cache
    def run(rate, hop, **options):
        samples = speech(rate)[rate // 4 :][: min(rate // 2, 500 * hop) + 7]
        return samples, peer.lyon_passive_ear(samples.astype(float), rate, hop, **options)[:, ::-1]

    return run


@pytest.mark.parametrize(
    ("rate", "hop", "options"),
    [
        (8000, 80, {}),
        (16000, 160, {}),
        (44100, 441, {}),
        (16000, 32, {}),
        (16000, 1, {}),
        (8000, 3, {"agc": False}),
        (8000, 80, {"differ": False}),
        (8000, 80, {"ear_q": 4}),
        (8000, 80, {"ear_q": 12, "step_factor": 0.2}),
    ],
)
def test_matches_the_lyon_package(reference, instruction_set, rate, hop, options):
    samples, expected = reference(rate, hop, **options)
    cochlea = CochlearTransformer(
        sample_rate=rate, frame_shift=hop / rate, smoothing="slaney", input_level=None, **options
    )
    assert_close(cochlea.fit_transform([samples])[0], expected, 1e-4)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rate=st.sampled_from([1000, 8000, 22050, 96000, 384000]),
    step_factor=st.floats(0.2, 1.0),
    hop=st.integers(1, 100),
    overlap=st.floats(1, 6),
    extra=st.integers(0, 300),
    agc=st.booleans(),
    differ=st.booleans(),
)
def test_kernel_matches_numpy(instruction_set, rate, step_factor, hop, overlap, extra, agc, differ):
    samples = np.random.default_rng(extra).normal(size=hop + 4 + extra).astype(np.float32)
    length = int(hop * overlap)
    cochlea = CochlearTransformer(
        sample_rate=rate,
        step_factor=step_factor,
        frame_shift=hop / rate,
        frame_length=length / rate,
        agc=agc,
        differ=differ,
    )
    scaled = samples.astype(float) * 0.01 / samples.std()
    sections = design_cascade(rate, 8, step_factor)[0]
    controls = design_controls(rate, (0.64, 0.16, 0.04, 0.01), (0.0032, 0.0016, 0.0008, 0.0004))
    channels = lyon_channels(scaled, sections, controls, agc, differ)
    assert_close(cochlea.fit_transform([samples])[0], centered_means(channels, hop, length), 1e-4)


@pytest.mark.parametrize(("rate", "count"), [(8000, 64), (16000, 86), (44100, 118)])
def test_a_tone_peaks_at_its_channel(rate, count):
    cochlea = CochlearTransformer(sample_rate=rate)
    for hertz in (400, 1000, 3000):
        frames = cochlea.fit_transform([np.sin(2 * np.pi * hertz * np.arange(rate // 4) / rate)])[0]
        assert cochlea.center_frequencies_[frames[-5].argmax()] == pytest.approx(hertz, rel=0.12)
    assert frames.shape[1] == len(cochlea.center_frequencies_) == count
    assert np.all(np.diff(cochlea.center_frequencies_) > 0)


def test_input_level_removes_the_recording_gain(speech):
    quiet_and_loud = [1e-6 * speech(8000), 30 * speech(8000)]
    assert_close(*CochlearTransformer(sample_rate=8000).fit_transform(quiet_and_loud), 1e-4)
    quiet, loud = CochlearTransformer(sample_rate=8000, input_level=None).fit_transform(
        quiet_and_loud
    )
    assert quiet.mean() < loud.mean() / 10


def test_an_offset_does_not_count_towards_the_level(speech):
    both = [speech(8000), speech(8000) + 0.2]
    plain, offset = CochlearTransformer(sample_rate=8000).fit_transform(both)
    assert_close(offset[150:, :40], plain[150:, :40], 0.02)


@pytest.mark.parametrize("position", [4000, 4040, 4080, 4159])
def test_a_click_peaks_with_the_filterbank(position):
    click = np.zeros(8000)
    click[position] = 0.5
    cochlea = CochlearTransformer(sample_rate=16000)
    upper = cochlea.fit_transform([click])[0][:, cochlea.center_frequencies_ > 1000]
    bank = FilterbankTransformer(sample_rate=16000).fit_transform([click])[0]
    assert np.abs(upper.argmax(axis=0) - bank.sum(axis=1).argmax()).max() <= 1


def test_state_carries_across_the_slices_of_a_long_recording():
    samples = np.tile(np.random.default_rng(0).normal(size=80), 5000)
    frames = CochlearTransformer(sample_rate=8000).fit_transform([samples])[0]
    assert np.ptp(frames[800:-2], axis=0).max() < 1e-3 * frames[800].max()


def test_power_compression_is_the_cube_root(speech):
    plain, root = (
        CochlearTransformer(sample_rate=8000, compression=how).fit_transform([speech(8000)])[0]
        for how in (None, "power")
    )
    assert_close(root, np.cbrt(plain), 1e-5)


def test_the_callers_floating_point_mode_is_restored():
    CochlearTransformer(sample_rate=8000).fit_transform([np.ones(800)])
    assert np.float32(1e-38) / np.float32(100) > 0
