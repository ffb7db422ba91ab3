import pytest

from skspeech import MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits
from tests.conformance.data import make_corpus


@pytest.fixture(scope="session")
def tones():
    """Frames of seven sounds, with a label for each frame."""
    return make_corpus("frames", "frame_labels")


@pytest.fixture(scope="session")
def words():
    """The same frames, with a label for each utterance."""
    return make_corpus("frames", "labels")


@pytest.fixture(scope="session")
def digits():
    """MFCCs of synthesised digits."""
    audio, labels = make_spoken_digits(96, n_classes=4, n_speakers=3, return_X_y=True)
    return MFCCTransformer().fit_transform(audio), labels


@pytest.fixture(scope="session")
def fsdd(corpus):
    """The 300 real recordings of FSDD's test split."""
    return load_fsdd(corpus("fsdd/recordings"), subset="test", load_content=True)
