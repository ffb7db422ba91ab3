import numpy as np
import pytest
import soundfile

from skspeech.datasets import load_audio_folder, load_fsdd

from .corpora import write_audio, write_text


@pytest.fixture
def words(tmp_path):
    names = ["no/ann_1.wav", "no/bob_1.WAV", "yes/ann_1.flac", "yes/more/bob_2.wav"]
    for index, name in enumerate(names):
        write_audio(tmp_path / name, 100 + index)
    return tmp_path


def test_subfolders_are_classes_and_strays_are_passed_over(words):
    for stray in (".DS_Store", "README.md", "no/._ann_1.wav", "no/Thumbs.db", "__MACOSX/no/a.wav"):
        write_text(words / stray, "stray")
    (words / "empty").mkdir()
    (words / "yes/loop").symlink_to(words, target_is_directory=True)
    corpus = load_audio_folder(words, speaker_pattern="([a-z]+)_", shuffle=False)
    assert corpus.target.tolist() == ["no", "no", "yes", "yes"]
    assert corpus.speakers.tolist() == corpus.data.speakers.tolist() == ["ann", "bob"] * 2
    assert corpus.ids[3] == "yes/more/bob_2.wav"
    assert corpus.data.lengths.tolist() == [100, 101, 102, 103]
    assert corpus.data.rate == 16000


def test_shuffling_is_seeded_and_keeps_rows_together(words):
    first, again, other = (load_audio_folder(words, random_state=seed) for seed in (0, 0, 1))
    assert first.ids.tolist() == again.ids.tolist() != other.ids.tolist()
    for samples, label, path in zip(first.data, first.target, first.filenames, strict=True):
        np.testing.assert_array_equal(samples, soundfile.read(path, dtype="float32")[0])
        assert path.startswith(str(words / label))
    X, y = load_audio_folder(words, return_X_y=True)
    assert (X.ids.tolist(), y.tolist()) == (first.ids.tolist(), first.target.tolist())
    assert first.speakers is None


def test_content_can_stay_on_disk_whatever_the_directory(words, monkeypatch):
    monkeypatch.chdir(words)
    corpus = load_audio_folder(".", load_content=False, shuffle=False)
    monkeypatch.chdir(words / "yes")
    write_audio(words / "no/ann_1.wav", 7)
    assert len(corpus.data[0]) == 7


@pytest.mark.parametrize("load_content", [True, False])
def test_sample_rate_resamples(words, load_content):
    write_audio(words / "no/ann_1.wav", 100, rate=8000)
    corpus = load_audio_folder(words, sample_rate=8000, load_content=load_content, shuffle=False)
    assert (corpus.data.rate, corpus.data.lengths.tolist()) == (8000, [100, 51, 51, 52])


def test_mixed_rates_are_an_error(words):
    write_audio(words / "no/ann_1.wav", rate=8000)
    with pytest.raises(ValueError, match=r"ann_1.wav' at 8000 Hz.*sample_rate=8000"):
        load_audio_folder(words)


def test_accented_classes_are_spelled_as_typed(words):
    write_audio(words / "cafe\u0301/a.wav")
    assert load_audio_folder(words, categories=["café"]).target.tolist() == ["café"]


def test_audio_is_never_left_out_silently(words):
    write_audio(words / "loose.wav")
    with pytest.warns(UserWarning, match="loose.wav"):
        assert len(load_audio_folder(words).data) == 4
    (words / "loose.wav").unlink()
    write_text(words / "no/memo.m4a", "not for libsndfile")
    with pytest.raises(ValueError, match=r"memo\.m4a"):
        load_audio_folder(words)


@pytest.mark.parametrize(
    ("folder", "options", "error", "message"),
    [
        ("absent", {}, FileNotFoundError, "absent does not exist"),
        ("no/ann_1.wav", {}, NotADirectoryError, "is a file"),
        ("no", {}, ValueError, "subfolder for each class"),
        (".", {"categories": ["maybe"]}, ValueError, r"among \['no', 'yes'\]"),
        (".", {"speaker_pattern": "("}, ValueError, "one group"),
        (".", {"speaker_pattern": "ann"}, ValueError, "one group"),
        (".", {"speaker_pattern": "(ann)"}, ValueError, "no speaker in 'bob_1.WAV'"),
        (".", {"load_content": "no"}, ValueError, "load_content"),
    ],
)
def test_bad_requests(words, folder, options, error, message):
    with pytest.raises(error, match=message):
        load_audio_folder(words / folder, **options)


def test_fsdd(corpus):
    digits = load_fsdd(corpus("fsdd"), load_content=False)
    assert np.unique(digits.target, return_counts=True)[1].tolist() == [300] * 10
    assert np.unique(digits.speakers, return_counts=True)[1].tolist() == [500] * 6
    row = digits.ids.tolist().index("7_theo_12")
    assert (digits.target[row], digits.speakers[row], digits.takes[row]) == ("seven", "theo", 12)
    test = load_fsdd(corpus("fsdd/recordings"), "test")
    train = load_fsdd(corpus("fsdd"), "train", load_content=False)
    assert (len(test.data), test.data.rate, set(test.takes)) == (300, 8000, set(range(5)))
    assert sorted([*train.ids, *test.ids]) == sorted(digits.ids)


def test_fsdd_refuses_other_folders(tmp_path):
    with pytest.raises(ValueError, match="fetch_fsdd"):
        load_fsdd(tmp_path)
    write_audio(tmp_path / "seven.wav")
    with pytest.raises(ValueError, match=r"seven\.wav is not named DIGIT_SPEAKER_TAKE"):
        load_fsdd(tmp_path)


def test_a_recording_converted_in_place_is_loaded_once(words):
    write_audio(words / "no/ann_1.flac")
    with pytest.warns(UserWarning, match=r"ann_1\.flac.*another format"):
        ids = load_audio_folder(words, shuffle=False).ids.tolist()
    assert ids[:2] == ["no/ann_1.wav", "no/bob_1.WAV"]
