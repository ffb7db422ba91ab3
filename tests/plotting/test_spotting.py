import numpy as np
import pytest

from skspeech.io import Span
from skspeech.plotting._spotting import SpottingDisplay
from tests.conformance.data import make_corpus
from tests.recognition.tones import quick_decoder


def test_each_spoken_keyword_makes_one_hit_right():
    y = ["Go left, go!", "go lefty", "stop"]
    hits = [
        [Span("go", 0, 1, 0.9), Span("go left", 0, 2, 0.6), Span("go", 2, 3, 0.2)],
        [Span("go", 0, 1, 0.6), Span("go", 1, 2, 0.4), Span("go left", 0, 2, 0.8)],
        [],
    ]
    display = SpottingDisplay.from_predictions(y, hits, ["go", "go left"], hours=0.25)
    assert display.thresholds.tolist() == [np.inf, 0.9, 0.8, 0.6, 0.4, 0.2]
    assert display.miss_rates.tolist() == [1, 0.75, 0.75, 0.25, 0.25, 0]
    assert display.false_alarms.tolist() == [0, 0, 2, 2, 4, 4]
    with pytest.raises(ValueError, match="none of the keywords"):
        SpottingDisplay.from_predictions(["up"], [[]], ["go"], hours=1)


def test_a_good_spotter_misses_nothing_without_false_alarms():
    X, y = make_corpus("frames", "transcripts")
    display = SpottingDisplay.from_estimator(quick_decoder().fit(X, y), X, y, ["mid"])
    assert display.miss_rates[display.false_alarms == 0].min() == 0


def test_every_curve_lies_inside_the_frame():
    ax = SpottingDisplay([1, 0.9], [1, 0], [0, 0]).plot().ax_
    assert ax.get_xlim()[0] < 0 and ax.get_xlim()[1] > 1
    SpottingDisplay([1, 0.1], [1, 0.2], [0, 300]).plot(ax)
    assert ax.get_xlim()[1] > 300
