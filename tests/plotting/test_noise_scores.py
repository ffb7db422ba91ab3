import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skspeech import MFCCTransformer, TimePooling
from skspeech.model_selection import cross_noise_validate
from skspeech.plotting import CrossNoiseDisplay, SNRCurveDisplay


@pytest.fixture(scope="module")
def result(digits):
    result = cross_noise_validate(
        make_pipeline(MFCCTransformer(), TimePooling(), GaussianNB()),
        digits.data,
        digits.target,
        train_noises=["pink", "clean"],
        noises=["white", "pink"],
        snrs=[np.inf, 0, 10],
    )
    result.scores = np.arange(12).reshape(2, 2, 3) / 100  # each cell recognisable
    return result


def texts(artists):
    return [artist.get_text() for artist in np.ravel(artists)]


def test_matrix_has_training_noises_in_rows(result):
    display = CrossNoiseDisplay.from_cv_results(result)
    assert texts(display.texts_) == ["0.01", "0.04", "0.07", "0.10"]
    assert texts(display.ax_.get_yticklabels()) == ["pink", "clean"]
    assert texts(display.ax_.get_xticklabels()) == ["white", "pink"]
    (frame,) = display.ax_.patches
    np.testing.assert_allclose(frame.get_center(), (1, 0), atol=1e-9)
    assert (display.texts_[0, 0].get_color(), display.texts_[1, 1].get_color()) == (
        "white",
        "black",
    )
    at_10_db = CrossNoiseDisplay.from_cv_results(result, snr=10, values_format=".0%")
    assert texts(at_10_db.texts_) == ["2%", "5%", "8%", "11%"]


@pytest.mark.parametrize(
    ("condition", "label", "first"),
    [(None, "mismatched noise", 5), ("matched", "matched noise", 3), ("all", "all noises", 4.5)],
)
def test_curves_average_the_chosen_pairs_in_order_of_snr(result, condition, label, first):
    display = SNRCurveDisplay.from_cv_results({"MFCC": result}, condition=condition)
    x, y = display.lines_[f"MFCC, {label}"].get_data()
    np.testing.assert_allclose(100 * y, first + np.array([1, 2, 0]))
    assert (x.tolist(), texts(display.ax_.get_xticklabels())) == ([0, 10, 20], ["0", "10", "clean"])


def test_bad_requests(result):
    with pytest.raises(TypeError, match=r"results\[name\]"):
        CrossNoiseDisplay.from_cv_results({"MFCC": result})
    with pytest.raises(ValueError, match="snr must be one of"):
        CrossNoiseDisplay.from_cv_results(result, snr=7)
    with pytest.raises(TypeError, match="cross_noise_validate"):
        SNRCurveDisplay.from_cv_results(result.scores)
    only_matched = {**result, "matched": np.ones((2, 2), bool)}
    assert list(SNRCurveDisplay.from_cv_results(only_matched).lines_) == ["matched noise"]
    with pytest.raises(ValueError, match="no mismatched noise"):
        SNRCurveDisplay.from_cv_results(only_matched, condition="mismatched")
