import matplotlib.pyplot as plt
import pytest

from skspeech.datasets import make_spoken_digits


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="package")
def digits():
    return make_spoken_digits(24, n_classes=3, n_speakers=4)
