import joblib
import numpy as np
import pytest
import soundfile

from skspeech import Sequences
from skspeech.datasets import load_transcribed_folder, make_spoken_digits
from skspeech.recognition import align, make_aligner
from tests.saved_models.store import FOLDER

DIGITS = make_spoken_digits(20, n_classes=3, n_words=3)


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / f"{number}.wav" for number in range(len(DIGITS.data))]
    for path, audio, text in zip(paths, DIGITS.data, DIGITS.target, strict=True):
        soundfile.write(path, audio, 8000)
        path.with_suffix(".txt").write_text(text)
    return paths


def middles(aligner, X):
    found = align(aligner, X, DIGITS.target)
    assert [" ".join(word.label for word in each.words) for each in found] == list(DIGITS.target)
    return np.array([(word.start + word.end) / 2 for each in found for word in each.words])


def test_a_flat_folder_and_a_list_of_paths_align_as_with_speakers(paths, tmp_path):
    known = make_aligner(sample_rate=8000).fit(DIGITS.data, DIGITS.target)
    expected = middles(known, DIGITS.data)
    corpus = load_transcribed_folder(tmp_path)
    assert corpus.speakers is None
    flat = make_aligner(sample_rate=8000).fit(corpus.data, corpus.target)
    joblib.dump(known, tmp_path / "aligner.joblib")
    for aligner in (flat, joblib.load(tmp_path / "aligner.joblib")):
        assert np.median(np.abs(middles(aligner, paths) - expected)) <= 0.03


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_aligner_of_format_2_takes_each_unnamed_recording_as_a_speaker(paths):
    aligner = joblib.load(FOLDER / "aligner-format2.joblib")[0]
    with pytest.warns(UserWarning, match="no training statistics"):
        found = middles(aligner, paths)
    apart = Sequences(paths, speakers=range(len(paths)))
    np.testing.assert_array_equal(found, middles(aligner, apart))
