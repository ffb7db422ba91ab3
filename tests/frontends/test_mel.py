import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skspeech import FilterbankTransformer, MFCCTransformer
from skspeech.frontends._spectrum import Bands, Framer

from .twins import assert_close, windowed_frames


def kaldi(kind, samples, rate, frame=(), mel=(), **settings):
    peer = pytest.importorskip("kaldi_native_fbank")
    options = getattr(peer, f"{kind}Options")()
    frame = {"samp_freq": rate, "dither": 0, "snip_edges": False, **dict(frame)}
    mel = {"num_bins": 23, **dict(mel)}
    for part, values in ((options.frame_opts, frame), (options.mel_opts, mel), (options, settings)):
        for name, value in values.items():
            setattr(part, name, value)
    online = getattr(peer, f"Online{kind}")(options)
    online.accept_waveform(rate, (samples * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100])
@pytest.mark.parametrize(
    ("kind", "front_end"), [("Mfcc", MFCCTransformer), ("Fbank", FilterbankTransformer)]
)
def test_defaults_match_kaldi(speech, kind, front_end, rate):
    samples = speech(rate)[:rate]
    ours = front_end(sample_rate=rate).fit_transform([samples])[0]
    assert_close(ours, kaldi(kind, samples, rate))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"use_energy": False, "lifter": 0}, {"use_energy": False, "cepstral_lifter": 0}),
        ({"n_bands": 40, "n_cepstra": 40}, {"mel": {"num_bins": 40}, "num_ceps": 40}),
        (
            {"min_frequency": 64, "max_frequency": 3800},
            {"mel": {"low_freq": 64, "high_freq": 3800}},
        ),
        ({"window": "hamming"}, {"frame": {"window_type": "hamming"}}),
        ({"window": "hann"}, {"frame": {"window_type": "hanning"}}),
        ({"window": "rectangular"}, {"frame": {"window_type": "rectangular"}}),
        ({"preemphasis": 0}, {"frame": {"preemph_coeff": 0}}),
        (
            {"frame_shift": 0.005, "frame_length": 0.032},
            {"frame": {"frame_shift_ms": 5, "frame_length_ms": 32}},
        ),
    ],
)
def test_options_match_kaldi(speech, ours, theirs):
    samples = speech(16000)[4000:14160]
    frames = MFCCTransformer(sample_rate=16000, **ours).fit_transform([samples])[0]
    assert_close(frames, kaldi("Mfcc", samples, 16000, **theirs))


@pytest.mark.parametrize("factor", [0.8, 0.94, 1.0, 1.12])
def test_warped_bands_match_kaldi(speech, factor):
    peer = pytest.importorskip("kaldi_native_fbank")
    options = peer.MelBanksOptions()
    options.num_bins = 23
    weights = peer.MelBanks(options, peer.FrameExtractionOptions(), factor).get_matrix()
    samples = speech(16000)[8000:16000]
    power = np.abs(np.fft.rfft(windowed_frames(samples, 160, np.hamming(400), 0.97), 512)) ** 2
    bank = FilterbankTransformer(sample_rate=16000, window="hamming", warp_factor=factor)
    assert_close(bank.fit_transform([samples])[0], np.log(power @ weights.T), 1e-4)


@given(
    factor=st.floats(0.7, 1.4),
    low=st.sampled_from([0, 20, 300]),
    high=st.sampled_from([None, 3400, 7600]),
)
def test_warp_keeps_bands_in_order_and_in_range(factor, low, high):
    bank = FilterbankTransformer(
        sample_rate=16000, warp_factor=factor, min_frequency=low, max_frequency=high
    )
    centers = bank.fit([np.zeros(400)]).center_frequencies_
    assert np.all(np.diff([low, *centers, high or 8000]) > 0)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    hop=st.integers(1, 300),
    length=st.integers(17, 1100),
    extra=st.integers(0, 3000),
    preemphasis=st.floats(0, 1),
)
def test_spectrum_kernel_matches_numpy(instruction_set, hop, length, extra, preemphasis):
    samples = np.random.default_rng(extra).normal(0.1, 0.2, hop - hop // 2 + extra % (40 * hop))
    samples = samples.astype(np.float32)
    framer = Framer.design(8000, hop, length / 8000, "hamming", preemphasis)
    n_bins = framer.n_fft // 2 + 1
    ours = framer.map_bands(lambda power, _: power, samples, Bands.each_bin(n_bins), n_bins)
    frames = windowed_frames(samples, hop, np.hamming(length), preemphasis)
    expected = np.abs(np.fft.rfft(frames, framer.n_fft)) ** 2
    # A single sample leaves nothing after its mean is removed but rounding.
    np.testing.assert_allclose(ours, expected, atol=1e-5 * expected.max() + 1e3)


def test_compressions_are_functions_of_one_energy(speech):
    def bank(**settings):
        return FilterbankTransformer(sample_rate=8000, **settings).fit_transform([speech(8000)])[0]

    energies = bank(compression=None).astype(float)
    np.testing.assert_allclose(bank(compression="power", exponent=0.1), energies**0.1, rtol=1e-5)
    np.testing.assert_allclose(bank(floor=1e5), np.log(np.maximum(energies, 1e5)), rtol=1e-5)


def test_int16_and_float_samples_agree():
    samples = np.random.default_rng(0).integers(-3000, 3000, 1600).astype(np.int16)
    first, second = MFCCTransformer(sample_rate=8000).fit_transform([samples, samples / 32768])
    np.testing.assert_array_equal(first, second)


def test_a_loud_ending_leaves_earlier_frames_alone():
    quiet = np.random.default_rng(0).normal(scale=1e-5, size=1600)
    first, second = MFCCTransformer(sample_rate=8000).fit_transform([quiet, np.r_[quiet, 1.0]])
    np.testing.assert_allclose(first[:-2], second[:-2], atol=1e-4)


def test_frames_do_not_change_where_blocks_join():
    samples = np.tile(np.random.default_rng(0).normal(scale=0.1, size=160), 2500)
    frames = MFCCTransformer(sample_rate=16000).fit_transform([samples])[0]
    assert np.ptp(frames[2:-2], axis=0).max() < 1e-3
