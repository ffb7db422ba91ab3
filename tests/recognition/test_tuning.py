"""The choice of a word penalty, from lists of sentences whose errors are known."""

from types import SimpleNamespace

import numpy as np
import pytest

from skspeech.recognition import _tuning
from skspeech.recognition._recogniser import Recogniser, SearchSettings


@pytest.mark.parametrize(
    ("errors", "start", "expected"),
    [
        pytest.param([90, 70, 60, 60, 60], 0, 10, id="level above"),
        pytest.param([90, 70, 60, 62, 70], 0, 10, id="level within the noise"),
        pytest.param([90, 70, 60, 60, 60], 10, 10, id="tuning again goes no further"),
        pytest.param([90, 70, 60, 65, 80], 0, 0, id="words are lost above"),
        pytest.param([0, 0, 0, 0, 0], 0, 0, id="no sign of added words"),
        pytest.param([90, 80, 70, 60, 50], 0, 20, id="a clear gain"),
    ],
)
def test_the_safer_penalty_is_chosen_where_errors_are_level(monkeypatch, errors, start, expected):
    # Each of these sentences wins at one of the penalties -20, -10, 0, 10 and 20.
    steps = np.arange(-2, 3)
    table = np.column_stack([-5 * steps**2, 0 * steps, 5 - steps, errors])
    monkeypatch.setattr(_tuning, "_candidates", lambda data, weights: [table])
    recogniser = Recogniser(None, None, SearchSettings(10, start, 12, 500, 0), None)
    held_out = SimpleNamespace(recogniser=recogniser, transcripts=[["word"]])
    assert _tuning.tune([held_out], weight=False, penalty=True).word_penalty == expected
    assert _tuning.tune([held_out], weight=True, penalty=False).word_penalty == start
