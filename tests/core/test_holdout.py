import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech import Sequences
from skspeech._core.holdout import hold_out, hold_out_samples
from skspeech._core.validation import Rows


def utterances(count, **groups):
    return Sequences(np.zeros((count, 1, 1)), **groups)


@given(st.integers(3, 12), st.floats(0.01, 0.99), st.integers(0, 99))
def test_speakers_stay_whole_and_both_sides_have_some(n_speakers, fraction, seed):
    speakers = np.arange(60) % n_speakers
    held = hold_out(utterances(60, speakers=speakers), fraction, seed)
    assert 0 < held.sum() < 60
    assert not set(speakers[held]) & set(speakers[~held])


def test_copies_stay_with_their_source_when_speakers_are_too_few():
    ids = np.tile(np.arange(20), 3)
    held = hold_out(utterances(60, ids=ids, speakers=ids % 2), 0.1, 0)
    assert held.sum() == 6
    assert not set(ids[held]) & set(ids[~held])


@pytest.mark.parametrize(
    ("n_rows", "fraction", "n_held"), [(50, 0.1, 5), (4, 0.01, 1), (4, 0.99, 3), (1, 0.5, 0)]
)
def test_a_table_gives_up_its_share_of_rows_but_never_all(n_rows, fraction, n_held):
    table = Rows(np.zeros((n_rows, 1)), np.arange(n_rows + 1), None)
    assert hold_out_samples(table, fraction, 0).sum() == n_held


def test_a_single_utterance_is_kept():
    assert not hold_out(utterances(1), 0.5, 0).any()


@given(st.integers(0, 99))
def test_a_dominant_speaker_stays_in_training(seed):
    speakers = np.repeat(["main", "guest", "other"], [94, 3, 3])
    held = hold_out(utterances(100, speakers=speakers), 0.1, seed)
    assert held.tolist() == (speakers != "main").tolist()
