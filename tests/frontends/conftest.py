import pytest

from skspeech.io import read_audio


@pytest.fixture(scope="session")
def speech(corpus):
    """Give one real sentence at any rate up to 44.1 kHz."""
    (path,) = corpus("formats/audio").glob("*44*")
    return lambda rate: read_audio(path, sample_rate=rate)[0]
