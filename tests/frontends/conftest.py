from functools import cache

import pytest

from skspeech.io import read_audio


@pytest.fixture(scope="session")
def speech(corpus):
    """Give one real sentence at any rate up to 44.1 kHz."""
    path = corpus("formats/audio/sox_stereo_44k.wav")
    return cache(lambda rate: read_audio(path, sample_rate=rate)[0])
