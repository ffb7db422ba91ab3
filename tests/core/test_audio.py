import numpy as np
import pytest
import soundfile

from skspeech.io import AudioSegment, read_audio

SIGNAL = (0.1 * np.random.RandomState(0).randn(40000)).astype(np.float32)


def test_one_sentence_saved_many_ways(corpus):
    folder = corpus("formats/audio")
    reference, rate = read_audio(folder / "sox_pcm_le.sph")
    assert rate == 16000
    for name in ("ffmpeg_float32.wav", "ffmpeg_streamed.wav", "sox_24bit_extensible.wav"):
        np.testing.assert_array_equal(read_audio(folder / name)[0], reference)
    np.testing.assert_array_equal(read_audio(folder / "sox_pcm_be.sph")[0], reference)
    resampled = read_audio(folder / "sox_stereo_44k.wav", sample_rate=16000)[0]
    assert np.std(resampled[: len(reference)] - reference) < 0.01 * reference.std()
    assert read_audio(folder / "sox_ulaw.sph")[1] == 8000
    with pytest.raises(ValueError, match=r"shorten.*sph2pipe"):
        read_audio(folder / "shorten.sph")


@pytest.mark.parametrize(
    "kind", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC", "NIST", "OGG", "MP3"]
)
def test_truncated_file_is_an_error(kind, tmp_path):
    path = tmp_path / "cut.audio"
    soundfile.write(path, SIGNAL, 16000, format=kind)
    assert len(read_audio(path)[0]) == len(SIGNAL)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=r"cut\.audio.*truncated"):
        read_audio(path)


@pytest.mark.parametrize("name", ["bad.wav", "bad.raw"])
@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (b"hello" * 50, "not audio")])
def test_file_that_is_no_audio(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_audio(tmp_path / name)


def test_missing_file_folder_and_no_samples(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.wav"):
        read_audio(tmp_path / "gone.wav")
    with pytest.raises(IsADirectoryError, match="load_audio_folder"):
        read_audio(tmp_path)
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 8000)
    with pytest.raises(ValueError, match=r"header\.wav is empty"):
        read_audio(tmp_path / "header.wav")


def test_channels_are_averaged_and_segments_cut(tmp_path):
    path = tmp_path / "stereo.wav"
    soundfile.write(path, np.c_[SIGNAL, np.zeros_like(SIGNAL)], 16000, subtype="FLOAT")
    np.testing.assert_array_equal(read_audio(path)[0], SIGNAL / 2)
    np.testing.assert_array_equal(read_audio(AudioSegment(path, 0.5, 1))[0], SIGNAL[8000:16000] / 2)
    with pytest.raises(ValueError, match=r"lasts 2\.5 s"):
        read_audio(AudioSegment(path, 3))


def test_resampling_keeps_the_band_and_stops_aliases(tmp_path):
    time = np.arange(44100) / 44100
    both = np.sin(2 * np.pi * 7000 * time) + np.sin(2 * np.pi * 9500 * time)
    soundfile.write(tmp_path / "a.wav", both, 44100, subtype="FLOAT")
    samples = read_audio(tmp_path / "a.wav", sample_rate=16000)[0]
    expected = np.sin(2 * np.pi * 7000 * np.arange(16000) / 16000)
    np.testing.assert_allclose(samples[100:-100], expected[100:-100], atol=2e-3)
    with pytest.warns(UserWarning, match="upsampled"):
        read_audio(tmp_path / "a.wav", sample_rate=48000)
