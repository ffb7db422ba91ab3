import io
import os
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from skspeech._core.audio import resample
from skspeech._core.audio.ffmpeg import FFmpegReader
from skspeech.io import AudioSegment, read_audio

SIGNAL = (0.1 * np.random.RandomState(0).randn(40000)).astype(np.float32)


def encode(samples, kind, codec, rate=16000, **options):
    """The contents of a file as FFmpeg writes it."""
    planes = np.ascontiguousarray(np.atleast_2d(samples), dtype=np.float32)
    layout = "mono" if len(planes) == 1 else "stereo"
    with av.open(file := io.BytesIO(), "w", format=kind, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def written(samples, rate=16000, **options):
    """The contents of a file as libsndfile writes it."""
    soundfile.write(file := io.BytesIO(), samples, rate, **options)
    return file.getvalue()


def sweep(seconds):
    return 0.3 * np.sin(np.linspace(30, 120, seconds * 16000) ** 2 * seconds / 2)


SMALL_FILES = [
    written(SIGNAL, format="WAV"),
    encode(SIGNAL, "mp3", "libmp3lame"),
    encode(SIGNAL, "mp4", "aac"),
    encode(SIGNAL, "webm", "libopus"),
    written(SIGNAL, format="OGG"),
]


@pytest.mark.parametrize(
    "name",
    [
        "voice_memo.m4a",
        "browser_recording.wav",
        "variable_rate_no_index.mp3",
        "no_end_flag.ogg",
        "header_overstates.wav",
        "opposite_phase.flac",
    ],
)
def test_everyday_files_give_the_sentence(name, corpus):
    sentence = read_audio(corpus("formats/audio/sox_pcm_le.sph"))[0]
    samples = read_audio(corpus(f"formats/everyday/{name}"), sample_rate=16000)[0]
    assert len(samples) > len(sentence) - 800
    match = correlate(samples, sentence).max() / np.sum(sentence**2)
    assert match == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("file", SMALL_FILES[1:4], ids=["mp3", "m4a", "webm"])
def test_a_tag_need_not_be_utf8(file):
    tagged = file.replace(b"Lavf", b"caf\xe9", 1)  # the name of the program that wrote it
    assert tagged != file and len(read_audio(tagged)[0]) == len(read_audio(file)[0])


def test_half_a_download_behind_a_large_tag(corpus):
    with pytest.raises(ValueError, match="truncated"):
        read_audio(corpus("formats/everyday/half_downloaded_with_tag.mp3"))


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
    "kind", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "FLAC", "NIST", "OGG", "MP3", "CAF"]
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


@pytest.mark.parametrize("contents", SMALL_FILES[1:4], ids=["mp3", "m4a", "webm"])
def test_truncated_container_is_an_error(contents):
    samples, rate = read_audio(contents)
    assert len(samples) / rate == pytest.approx(2.5, abs=0.07)
    for file in (contents[:-4000], AudioSegment(contents[:-4000], 0.2, 0.4)):
        with pytest.raises(ValueError, match="truncated"):
            read_audio(file)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3"])
def test_a_tag_before_the_audio(kind):
    plain = written(SIGNAL, format=kind)
    tagged = b"ID3\3\0\0\0\0\x20\0" + bytes(4096) + plain
    np.testing.assert_array_equal(read_audio(tagged)[0], read_audio(plain)[0])
    with pytest.raises(ValueError, match="truncated"):
        read_audio(tagged[: -len(plain) // 3])


def test_only_a_sliver_may_be_missing_from_a_wav():
    contents = written(SIGNAL, format="WAV")
    assert len(read_audio(contents[:-1440])[0]) == len(SIGNAL) - 720
    notes = b"".join(b"note" + bytes([2, 0, 0, 0, 65, 0]) for _ in range(200))
    short = written(SIGNAL[:3000], format="WAV")
    for cut in (contents[:-4000], short[:-1440], contents[:36] + notes + contents[36:-4000]):
        with pytest.raises(ValueError, match="truncated"):
            read_audio(cut)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_chained_ogg_is_read_whole(subtype):
    chain = 2 * written(SIGNAL, format="OGG", subtype=subtype)
    samples, rate = read_audio(chain)
    assert len(samples) / rate == pytest.approx(5, abs=0.02)
    part = read_audio(AudioSegment(chain, 3.5, 4))[0]
    np.testing.assert_allclose(part, samples[7 * rate // 2 : 4 * rate], atol=2e-3)


def test_joined_mp3_files_of_different_formats():
    second = encode([SIGNAL, SIGNAL], "mp3", "libmp3lame", rate=32000)
    samples, rate = read_audio(encode(SIGNAL, "mp3", "libmp3lame") + second + b"TAG" + bytes(125))
    assert len(samples) / rate == pytest.approx(3.75, abs=0.2)


@pytest.mark.parametrize(
    ("kind", "codec", "options"),
    [
        ("mp3", "libmp3lame", {}),
        ("mp3", "libmp3lame", {"write_xing": "0"}),
        ("adts", "aac", {}),
        ("mp4", "aac", {}),
        ("webm", "libopus", {"live": "1", "cluster_time_limit": "1000"}),
    ],
)
def test_segments_are_exact_and_decode_only_their_part(kind, codec, options, monkeypatch):
    contents = encode(sweep(12), kind, codec, **options)
    whole, rate = read_audio(contents)
    assert len(read_audio(AudioSegment(contents, 11))[0]) == len(whole) - 11 * rate
    decoded, length = [], FFmpegReader._length
    monkeypatch.setattr(FFmpegReader, "_length", lambda *a: decoded.append(a[1]) or length(*a))
    for start in (9.25, 0, 0.25, 5, 1.125):
        decoded.clear()
        part = read_audio(AudioSegment(contents, start, start + 0.5))[0]
        np.testing.assert_allclose(part, whole[int(start * rate) :][: rate // 2], atol=0.01)
        assert 0 < sum(frame.samples for frame in decoded) < 2 * rate


def restamped(kind, codec, stamp, rate=48000, video=False, **options):
    """Eight seconds with a tone from 5 s. ``stamp`` gives each packet a new time, or None."""
    time = np.arange(8 * rate) / rate
    samples = np.sin(2 * np.pi * 440 * time) * np.where(time < 5, 0.01, 0.5)
    with av.open(file := io.BytesIO(), "w", format=kind, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        if video:
            pictures = container.add_stream("mpeg4", rate=1, width=16, height=16)
            container.mux([*pictures.encode(av.VideoFrame(16, 16)), *pictures.encode(None)])
        frame = av.AudioFrame.from_ndarray(np.float32([samples]), format="fltp", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            if (seconds := stamp(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(seconds / packet.time_base)
                container.mux(packet)
    return file.getvalue()


def onset(samples, rate):
    return np.argmax(np.abs(samples) > 0.2) / rate


def test_lost_packets_of_a_call(corpus):
    found = onset(*read_audio(corpus("formats/reported/lost_packets.webm")))
    assert found == pytest.approx(5, abs=0.005)


@pytest.mark.parametrize(
    ("kind", "codec", "rate", "options"),
    [
        ("webm", "libopus", 48000, {"live": "1", "cluster_time_limit": "1000"}),
        ("ogg", "libopus", 16000, {"page_duration": "20000"}),
        ("mp4", "aac", 16000, {}),
    ],
)
def test_lost_packets_become_silence(kind, codec, rate, options):
    def stamp(time):
        return None if 0.5 < time < 0.52 or 2 < time < 4 else time

    contents = restamped(kind, codec, stamp, rate, **options)
    whole, found_rate = read_audio(contents)
    assert found_rate == rate and onset(whole, rate) == pytest.approx(5, abs=0.005)
    assert not whole[int(2.2 * rate) : int(3.9 * rate)].any()
    for start in (1.5, 3, 3.75, 4.5, 6.5):
        part = read_audio(AudioSegment(contents, start, start + 0.75))[0]
        np.testing.assert_allclose(part, whole[int(start * rate) :][: 3 * rate // 4], atol=0.03)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_a_lost_page_of_ogg(subtype):
    samples = np.r_[np.tile(SIGNAL, 4) / 5, np.full(8000, 0.5)]
    pages = written(samples, format="OGG", subtype=subtype).split(b"OggS")
    found = onset(*read_audio(b"OggS".join(pages[:4] + pages[5:])))
    assert found == pytest.approx(10, abs=0.03)


@pytest.mark.parametrize(("kind", "codec"), [("matroska", "libopus"), ("mp4", "aac")])
def test_a_sound_track_that_starts_after_the_picture(kind, codec):
    contents = restamped(kind, codec, lambda time: time + 1.5, 16000, video=True)
    assert onset(*read_audio(contents)) == pytest.approx(6.5, abs=0.01)
    assert onset(*read_audio(AudioSegment(contents, 6, 7))) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "stamp",
    [lambda time: time + 90_000, lambda time: time + max(0.3 - time % 0.5, 0) * (time > 0.5) / 2],
    ids=["a clock that does not start at 0", "packets that arrive in bursts"],
)
def test_time_stamps_with_no_audio_missing_add_no_silence(stamp):
    plain, changed = (restamped("webm", "libopus", each, live="1") for each in (float, stamp))
    np.testing.assert_array_equal(read_audio(changed)[0], read_audio(plain)[0])


@pytest.mark.parametrize(
    "stamp", [lambda time: time + 36_000 * (time > 4), lambda time: max(time, 0) * 5000]
)
def test_broken_time_stamps_make_no_hours_of_silence(stamp):
    contents = restamped("webm", "libopus", stamp, 8000)
    for file in (contents, AudioSegment(contents, 5, 6)):
        with pytest.raises(ValueError, match=r"time stamps .* jump from"):
            read_audio(file)


def test_packets_that_state_no_length_are_no_sign_of_a_cut():
    assert len(read_audio(encode(SIGNAL, "matroska", "alac"))[0]) == len(SIGNAL)


def test_a_rewritten_file_is_indexed_again(tmp_path):
    for seconds in (2, 4):
        (path := tmp_path / "a.mp3").write_bytes(encode(sweep(seconds), "mp3", "libmp3lame"))
        part = read_audio(AudioSegment(path, seconds - 0.5))[0]
        np.testing.assert_allclose(part, read_audio(path)[0][16000 * seconds - 8000 :], atol=1e-4)


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SIGNAL, 16000)
    with pytest.raises(ValueError, match="not audio"):
        read_audio(b"ffconcat version 1.0\nfile other.wav\n")


@given(st.integers(0, 2**31), st.integers(0, 4))
def test_damaged_files_give_audio_or_a_value_error(seed, kind):
    rng = np.random.default_rng(seed)
    contents = np.frombuffer(SMALL_FILES[kind], np.uint8).copy()
    contents[(len(contents) * rng.random(5) ** 4).astype(int)] = rng.integers(256, size=5)
    for start in (0, 1.2):
        with suppress(ValueError):
            assert read_audio(AudioSegment(contents.tobytes(), start))[0].ndim == 1


def test_a_name_that_is_not_utf8(tmp_path):
    for contents in SMALL_FILES[:2]:
        try:
            (path := tmp_path / os.fsdecode(b"caf\xe9.wav")).write_bytes(contents)
        except (OSError, UnicodeError):
            return  # this system has no such names
        np.testing.assert_array_equal(read_audio(path)[0], read_audio(contents)[0])


def test_channels_in_opposite_phase_do_not_cancel():
    other = SIGNAL[::-1]
    for channels, expected in [
        ([SIGNAL, -SIGNAL], SIGNAL),
        ([SIGNAL, -2 * SIGNAL, 3 * SIGNAL], 2 * SIGNAL),
        ([SIGNAL + 0.3, other - 0.3], (SIGNAL + other) / 2),
    ]:
        contents = written(np.transpose(channels), format="WAV", subtype="FLOAT")
        np.testing.assert_allclose(read_audio(contents)[0], expected, atol=1e-6)
    np.testing.assert_allclose(read_audio(AudioSegment(contents, channel=1))[0], other - 0.3)
    with pytest.raises(ValueError, match="no channel 2"):
        read_audio(AudioSegment(contents, channel=2))


@given(st.integers(1, 140_000), st.sampled_from([1000, 8000, 22050, 44100, 384_000]))
def test_resampled_length_is_rounded_up(length, rate):
    assert len(resample(np.ones(length, np.float32), rate, 16000)) == -(-length * 16000 // rate)


def test_resampling_keeps_the_band_and_stops_aliases(tmp_path):
    time = np.arange(44100) / 44100
    both = np.sin(2 * np.pi * 7000 * time) + np.sin(2 * np.pi * 9500 * time)
    soundfile.write(tmp_path / "a.wav", both, 44100, subtype="FLOAT")
    samples = read_audio(tmp_path / "a.wav", sample_rate=16000)[0]
    expected = np.sin(2 * np.pi * 7000 * np.arange(16000) / 16000)
    np.testing.assert_allclose(samples[100:-100], expected[100:-100], atol=2e-3)
    with pytest.warns(UserWarning, match="upsampled"):
        read_audio(tmp_path / "a.wav", sample_rate=48000)
