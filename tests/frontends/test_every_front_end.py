"""Rules that hold for all front ends: framing, rates, odd signals and bad input."""

import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import skspeech
from skspeech import Sequences, frontends

from .twins import assert_close

NOISE = np.random.default_rng(0).normal(scale=0.1, size=12000).astype(np.float32)
# These give no spectrum, and their own test files hold the rules that apply to them.
OTHERS = ("PitchTransformer", "PretrainedTransformer")
every_front_end = pytest.mark.parametrize(
    "front_end", [getattr(frontends, name) for name in frontends.__all__ if name not in OTHERS]
)


@every_front_end
@settings(max_examples=12)
@given(
    rate=st.sampled_from([8000, 11025, 16000, 22050, 44100, 48000]),
    hop=st.integers(8, 500),
    extra=st.integers(0, 2000),
)
def test_one_framing_rule(front_end, rate, hop, extra):
    n_samples = hop - hop // 2 + extra
    estimator = front_end(sample_rate=rate, frame_shift=hop / rate)
    frames = estimator.fit_transform([NOISE[:n_samples]])
    assert frames[0].shape == (
        (n_samples + hop // 2) // hop,
        len(estimator.get_feature_names_out()),
    )
    assert np.isfinite(frames[0]).all()
    assert frames.rate == estimator.frame_rate_ == rate / hop
    np.testing.assert_allclose(estimator.frame_times(2) * rate, [0.5 * hop, 1.5 * hop])


# Formants do not follow the level, so test_formants.py times a change of vowel instead.
@pytest.mark.parametrize(
    "front_end",
    [each for each in every_front_end.args[1] if each is not frontends.FormantTransformer],
)
def test_a_burst_peaks_at_its_frame_time(front_end):
    samples = 1e-3 * NOISE[:8000]
    samples[4040:4120] += NOISE[:80]
    estimator = front_end(sample_rate=16000)
    frames = estimator.fit_transform([samples])[0]
    change = np.linalg.norm(frames - np.median(frames, axis=0), axis=1)
    assert estimator.frame_times(50)[change.argmax()] == pytest.approx(0.255, abs=0.0101)


@every_front_end
@pytest.mark.parametrize("rate", [8000, 16000, 96000])
def test_odd_signals_give_finite_features(front_end, rate, instruction_set):
    tone = np.sin(np.arange(4000) / 3)
    signals = [
        np.zeros(4000),
        np.full(4000, 0.7),
        tone,
        np.sign(tone),
        (-1.0) ** np.arange(4000),
        np.eye(1, 4000, 2000)[0],
        1e-42 * tone,
        1e-25 * tone,
        99.5 * np.sign(NOISE[:4000]),
    ]
    for frames in front_end(sample_rate=rate).fit_transform(signals):
        assert np.abs(frames).max() < 1e6


@every_front_end
def test_all_frames_of_digital_silence_are_identical(front_end):
    frames = front_end(sample_rate=8000).fit_transform([np.zeros(40001)])[0]
    assert np.all(frames == frames[0])


@every_front_end
def test_an_utterance_too_short_for_a_frame_is_named(front_end):
    audio = Sequences([NOISE[:40], NOISE[:39]], 8000, ids=["enough", "tiny"])
    with pytest.raises(ValueError, match=r"'tiny' is too short.* 39 samples.* at least 40"):
        front_end().fit_transform(audio)


@every_front_end
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([np.zeros((800, 2))], r"utterance 0 has shape \(800, 2\).*mix it down"),
        (np.zeros(800), "Wrap a single utterance in a list"),
        ([[1, 2, 3] * 100], "int64, whose full scale is unknown"),
        ([np.zeros(800)], "sample rate of utterance 0 is unknown.*sample_rate"),
    ],
)
def test_ambiguous_arrays_are_refused(front_end, X, message):
    with pytest.raises(ValueError, match=message):
        front_end().fit_transform(X)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "does not exist"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "truncated"),
        (lambda path: path.write_text("not a sound"), "not audio"),
        (lambda path: soundfile.write(path, [0.0, np.nan] * 99, 8000, subtype="FLOAT"), "NaN"),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage, message):
    paths = [tmp_path / "good.wav", tmp_path / "bad.wav"]
    for path in paths:
        soundfile.write(path, NOISE, 8000)
    damage(paths[1])
    with pytest.raises((ValueError, FileNotFoundError), match=message) as error:
        skspeech.CochlearTransformer(n_jobs=2).fit_transform(paths)
    assert "bad.wav" in str(error.value)


def test_mixed_rates_need_a_sample_rate(tmp_path):
    paths = [tmp_path / "8.wav", tmp_path / "16.wav"]
    soundfile.write(paths[0], NOISE[:4000], 8000)
    soundfile.write(paths[1], NOISE[:8000], 16000)
    with pytest.raises(ValueError, match=r"mixed sample rates.*sample_rate=8000"):
        skspeech.MFCCTransformer().fit(paths)
    assert list(skspeech.MFCCTransformer(sample_rate=8000).fit_transform(paths).lengths) == [50, 50]
    with pytest.warns(UserWarning, match="upsampled"):
        skspeech.MFCCTransformer(sample_rate=16000).fit_transform(paths)


@every_front_end
def test_one_sentence_saved_six_ways_gives_the_same_features(front_end, corpus):
    folder = corpus("formats/audio")
    same = [path for path in sorted(folder.iterdir()) if not path.match("*[kwn].*")]
    assert len(same) == 5
    estimator = front_end().fit(same)
    first, *others, resampled = estimator.transform([*same, folder / "sox_stereo_44k.wav"])
    for other in others:
        np.testing.assert_array_equal(other, first)
    assert np.sqrt(np.mean((resampled - first) ** 2)) < 0.15 * first.std()
    with pytest.raises(ValueError, match=r"shorten.*sph2pipe"):
        estimator.transform([folder / "shorten.sph"])


@every_front_end
def test_every_parameter_refuses_nonsense_by_name(front_end):
    for name in front_end().get_params().keys() - {"verbose", "memory"}:
        for value in ("fast", np.nan, [], *([] if name == "n_jobs" else [-1e9, 10**40])):
            with pytest.raises(ValueError, match=name):
                front_end(**{"sample_rate": 8000, name: value}).fit([NOISE])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (skspeech.MFCCTransformer(frame_shift=10), "frame_shift is in seconds"),
        (skspeech.MFCCTransformer(frame_length=25), "frame_length is in seconds"),
        (skspeech.MFCCTransformer(frame_shift=1e-5), "frame_shift is in seconds"),
        (skspeech.MFCCTransformer(n_bands=128), "n_bands=128.*between FFT bins"),
        (skspeech.MFCCTransformer(n_cepstra=24), "n_cepstra must be at most .* 23"),
        (skspeech.MFCCTransformer(max_frequency=8000), "max_frequency.*<= 4000"),
        (skspeech.MFCCTransformer(max_frequency=500, warp_factor=0.9), "too narrow"),
        (skspeech.CochlearTransformer(step_factor=0.005), "step_factor.*channels"),
        (skspeech.CochlearTransformer(frame_length=0.005), "frame_length must be 1 to"),
        (skspeech.PLPTransformer(order=17), "order must be below the number of bands, 17"),
        (skspeech.LPCCTransformer(order=200), "order must be below the 200 samples"),
    ],
)
def test_parameters_that_do_not_fit_together(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(Sequences([NOISE], 8000))


@every_front_end
def test_memory_beyond_input_and_output_does_not_follow_the_samples(front_end):
    def overhead(seconds):
        audio = Sequences([np.resize(NOISE, 8000 * seconds)], 8000)
        estimator = front_end().fit(audio)
        tracemalloc.start()
        frames = estimator.transform(audio)[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - frames.nbytes

    # 300 MB in an hour allows 83 kB a second.
    assert overhead(120) - overhead(60) < 60 * 80e3


@every_front_end
def test_instruction_sets_agree(front_end, instruction_set, speech, monkeypatch):
    estimator = front_end(sample_rate=16000)
    chosen = estimator.fit_transform([speech(16000)[:16000]])[0]
    monkeypatch.setenv("SKSPEECH_ISA", "portable")
    assert_close(chosen, estimator.transform([speech(16000)[:16000]])[0])


def test_verbose_shows_progress(capsys):
    skspeech.MFCCTransformer(sample_rate=8000, verbose=1).fit_transform([NOISE] * 3)
    assert "3/3" in capsys.readouterr().err


@every_front_end
def test_set_params_takes_effect_at_the_next_fit(front_end):
    estimator = front_end(sample_rate=16000)
    before = estimator.fit_transform([NOISE])
    estimator.set_params(frame_shift=0.02, sample_rate=8000)
    np.testing.assert_array_equal(estimator.transform([NOISE])[0], before[0])
    assert estimator.frame_times(1)[0] == 0.005
    assert estimator.fit_transform([NOISE]).rate == 50
