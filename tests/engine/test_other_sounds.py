from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech._engine import other_sounds
from skspeech._engine.arrays import Runs
from skspeech._engine.batches import Batch


@given(
    lengths=st.lists(st.integers(1, 30), min_size=1, max_size=6),
    bands=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_sounds_are_labelled_as_pauses_and_leave_the_rest_as_it_was(lengths, bands, seed):
    rng, lengths = np.random.default_rng(seed), 3 * np.array(lengths)
    n_frames = lengths.sum()
    values, labels = (
        rng.normal(size=(n_frames, 5)).astype(np.float32),
        rng.integers(4, size=n_frames),
    )
    weights = np.full(n_frames, 1 / n_frames, np.float32)
    batch = Batch(Runs(values, lengths), labels, weights, np.arange(n_frames))
    with patch.object(other_sounds, "_OFFSET", 0):
        longer = other_sounds.OtherSounds(np.array([0, 1]), 100, bands, 0.8).insert(batch, 3, rng)

    label_of = {frame.tobytes(): label for frame, label in zip(values, labels, strict=True)}
    found = [frame.tobytes() for frame in longer.inputs.values]
    assert label_of.keys() <= set(found)
    for frame, label in zip(found, longer.targets, strict=True):
        assert label == label_of[frame] if label_of.get(frame, 0) > 1 else label < 2
    assert longer.inputs.lengths.sum() == len(longer.targets)
    assert not any(longer.inputs.lengths % 3)
    assert np.isfinite(longer.inputs.values).all()
    assert longer.weights.sum() == pytest.approx(1)
