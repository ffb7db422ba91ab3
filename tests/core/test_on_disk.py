import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skspeech import CMVN, Deltas, FilterbankTransformer, FrameWise, OnDisk, Sequences, TimePooling
from skspeech._core import on_disk
from skspeech._core.validation import check_rows
from skspeech.datasets import make_spoken_digits

X = make_spoken_digits(30, n_speakers=3).data


def describe(frames):
    activity = [np.linspace(0, 1, length) for length in frames.lengths]
    return frames.with_items(frames, activity=activity, bands=True, durations=frames.lengths / 99)


def assert_equal(found, expected):
    for name in ("rate", "bands", "ids", "speakers", "durations", "lengths"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_array_equal(np.hstack(found.activity), np.hstack(expected.activity))
    np.testing.assert_allclose(np.vstack(list(found)), np.vstack(list(expected)), atol=1e-5)


@pytest.mark.parametrize("per", ["utterance", "speaker"])
def test_equals_the_transformer_in_memory_also_when_saved(per, tmp_path):
    steps = make_pipeline(FilterbankTransformer(), CMVN(per=per), FunctionTransformer(describe))
    frames, expected = OnDisk(steps, folder=tmp_path).fit_transform(X), steps.fit_transform(X)
    joblib.dump(frames, tmp_path / "kept")
    for found in (frames, pickle.loads(pickle.dumps(frames)), joblib.load(tmp_path / "kept", "r")):
        assert_equal(found, expected)
        assert_equal(pickle.loads(pickle.dumps(found[5:8])), expected[5:8])
        assert not found[0].flags.writeable
    assert len(pickle.dumps(frames[:3])) < len(pickle.dumps(frames)) / 5


def test_the_corpus_is_never_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(on_disk, "_BATCH_BYTES", 2**19)
    corpus = Sequences([np.ones((1000, 20), np.float32)] * 200, 100)
    tracemalloc.start()
    frames = OnDisk(Deltas(), max_fit_duration=30).fit_transform(corpus)
    assert check_rows(Deltas(), frames[::-1] + frames, reset=True).n_samples == 400
    peak = tracemalloc.get_traced_memory()[1]
    joblib.dump(frames, tmp_path / "kept")
    tracemalloc.reset_peak()
    size = sum(item.nbytes for item in joblib.load(tmp_path / "kept", mmap_mode="r"))
    peak = max(peak, tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peak < size / 10


def test_a_step_that_learns_gets_a_sample_from_all_over():
    corpus = Sequences([np.full((100, 1), index) for index in range(100)], 100)
    scaler = OnDisk(FrameWise(StandardScaler()), max_fit_duration=20).fit(corpus).transformer_
    assert scaler.estimator_.n_samples_seen_ == 2000
    assert 30 < scaler.estimator_.mean_[0] < 70


def test_a_table_is_refused():
    with pytest.raises(ValueError, match="after OnDisk"):
        OnDisk(make_pipeline(FilterbankTransformer(), TimePooling())).fit_transform(X)
