"""LPCC, PLP and MVDR against the textbook computation, by other routes than theirs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.linalg import solve_toeplitz, toeplitz
from scipy.signal import lfilter

from skspeech import LPCCTransformer, MVDRTransformer, PLPTransformer
from skspeech.frontends._lpc import fit_all_pole, lpc_cepstra

from .twins import assert_close, windowed_frames


def frames_of(samples, rate, preemphasis):
    return windowed_frames(samples, rate // 100, np.hamming(rate // 40), preemphasis)


def model_cepstrum(lags, count=13):
    predictor = solve_toeplitz(lags[:-1], lags[1:])
    error = lags[0] - predictor @ lags[1:]
    spectrum = error / np.abs(np.fft.rfft([1, *-predictor], 2**14)) ** 2
    return np.fft.irfft(np.log(spectrum))[:count]


@given(order=st.integers(1, 40), count=st.integers(1, 50), seed=st.integers(0, 99))
def test_recursions_match_a_linear_solver_and_the_fft(order, count, seed):
    noise = np.random.default_rng(seed).normal(size=200)
    lags = np.correlate(noise, noise, "full")[199 : 200 + order]
    assert_close(lpc_cepstra(lags[None], count)[0], model_cepstrum(lags, count), 1e-8)


def test_a_singular_autocorrelation_gives_a_stable_filter():
    filters, errors = fit_all_pole(np.cos(0.3 * np.arange(13))[None])
    assert errors[0] > 0
    assert np.abs(np.roots(filters[0])).max() < 1


@pytest.mark.parametrize(("rate", "order"), [(8000, 10), (16000, 18)])
def test_lpcc(speech, rate, order):
    samples = speech(rate)[rate // 2 : rate]
    expected = [
        model_cepstrum(np.correlate(frame, frame, "full")[len(frame) - 1 :][: order + 1])
        for frame in frames_of(samples, rate, 0.97)
    ]
    ours = LPCCTransformer(sample_rate=rate, lifter=0).fit_transform([samples])[0]
    np.testing.assert_allclose(ours, expected, atol=1e-3)


@pytest.mark.parametrize("rasta", [False, True])
@pytest.mark.parametrize(("rate", "n_bands", "order"), [(8000, 17, 8), (16000, 21, 12)])
def test_plp(speech, rate, n_bands, order, rasta):
    samples = speech(rate)[rate // 2 : rate]
    n_fft = 256 * rate // 8000
    power = np.abs(np.fft.rfft(frames_of(samples, rate, 0), n_fft)) ** 2
    barks = 6 * np.arcsinh(np.fft.rfftfreq(n_fft, 1 / rate) / 600)
    centers = np.linspace(0, barks[-1], n_bands)
    bands = power @ [
        [10 ** min(0, z - center + 0.5, -2.5 * (z - center - 0.5)) for center in centers]
        for z in barks
    ]
    if rasta:
        logs = np.pad(np.log(bands / bands[0]), [(0, 2), (0, 0)], mode="edge")
        slopes = lfilter([0.2, 0.1, 0, -0.1, -0.2], 1, logs, axis=0)[2:]
        bands = np.exp(lfilter([1], [1, -0.94], slopes, axis=0))
    f = 600 * np.sinh(centers / 6)
    bands = (bands * (f**2 / (f**2 + 1.6e5)) ** 2 * (f**2 + 1.44e6) / (f**2 + 9.61e6)) ** 0.33
    bands[:, [0, -1]] = bands[:, [1, -2]]
    expected = [model_cepstrum(np.fft.irfft(row)[: order + 1]) for row in bands]

    plp = PLPTransformer(sample_rate=rate, rasta=rasta)
    ours = plp.fit_transform([samples])[0]
    np.testing.assert_allclose(ours, expected * np.r_[1, np.arange(1, 13) ** 0.6], atol=1e-3)
    np.testing.assert_allclose(plp.center_frequencies_, f)


def test_rasta_removes_a_fixed_channel(speech):
    both = [speech(8000), 0.1 * lfilter([1, 0.7], 1, speech(8000))]

    def distance(rasta):
        first, second = PLPTransformer(sample_rate=8000, rasta=rasta).fit_transform(both)
        return np.abs(first - second).mean()

    assert distance(True) < distance(False) / 10


@pytest.mark.parametrize(("rate", "order", "alpha"), [(8000, 30, 0.3624), (16000, 60, 0.4595)])
def test_mvdr(speech, rate, order, alpha):
    samples = speech(rate)[rate // 2 : rate * 2 // 3]
    mvdr = MVDRTransformer(sample_rate=rate, lifter=0)
    ours = mvdr.fit_transform([samples])[0]
    assert mvdr.alpha_ == pytest.approx(alpha, abs=1e-3)

    points = np.linspace(0, np.pi, 257)
    steering = np.exp(1j * np.outer(np.arange(order + 1), points))
    bands = [np.interp(points, np.linspace(0, np.pi, 25), peak) for peak in np.eye(25)[1:-1]]
    expected = []
    for frame in frames_of(samples, rate, 0.97):
        delayed = [frame]
        for _ in range(order):
            delayed.append(lfilter([-mvdr.alpha_, 1], [1, -mvdr.alpha_], delayed[-1]))
        solved = np.linalg.solve(toeplitz(np.array(delayed) @ frame), steering)
        envelope = 1 / np.sum(steering.conj() * solved, axis=0).real
        envelope *= np.abs(np.fft.rfft(frame, 512 * rate // 8000)).max() ** 2 / envelope.max()
        expected.append(dct(np.log(bands @ envelope), norm="ortho")[:13])
    np.testing.assert_allclose(ours, expected, atol=2e-3)


def test_mvdr_reports_where_its_bands_lie():
    mvdr = MVDRTransformer(sample_rate=16000, n_cepstra=23, lifter=0).fit([np.zeros(160)])
    tone = np.sin(2 * np.pi * mvdr.center_frequencies_[9] * np.arange(1600) / 16000)
    assert dct(mvdr.transform([tone])[0][5], type=3, norm="ortho").argmax() == 9


@pytest.mark.parametrize("front_end", [LPCCTransformer, PLPTransformer, MVDRTransformer])
def test_gain_moves_only_the_zeroth_coefficient(speech, front_end):
    loud, quiet = front_end(sample_rate=8000).fit_transform([speech(8000), speech(8000) / 8])
    np.testing.assert_allclose(loud[:, 1:], quiet[:, 1:], atol=2e-3)
    assert np.all(loud[:, 0] > quiet[:, 0] + 1)
