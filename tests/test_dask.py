"""The same code runs on a Dask cluster through joblib's back end."""

import os

import joblib
import numpy as np
import pytest
import soundfile
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skspeech import (
    CochlearTransformer,
    FrameGMMClassifier,
    HybridHMMDecoder,
    MFCCTransformer,
    TimePooling,
)
from skspeech._core.parallel import parallel_map
from skspeech.model_selection import compare_features
from skspeech.recognition import align
from tests.conformance.data import make_corpus

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    def run(function):
        with distributed.get_task_stream(client) as stream, joblib.parallel_config("dask"):
            result = function()
        assert stream.data, "no task reached the cluster"
        return result

    return run


def test_work_leaves_this_process(on_cluster):
    workers = on_cluster(lambda: parallel_map(lambda _: os.getpid(), range(8), n_jobs=-1))
    assert os.getpid() not in workers


def test_features_from_paths(on_cluster, tmp_path):
    audio, _ = make_corpus("audio", None)
    paths = [tmp_path / f"{name}.wav" for name in audio.ids]
    for path, samples in zip(paths, audio, strict=True):
        soundfile.write(path, samples, audio.rate)
    result = on_cluster(lambda: CochlearTransformer(n_jobs=-1).fit_transform(paths))
    for remote, local in zip(result, CochlearTransformer().fit_transform(paths), strict=True):
        np.testing.assert_array_equal(remote, local)


def test_training_alignment_and_decoding(on_cluster):
    X, y = make_corpus("frames", "transcripts")
    local = HybridHMMDecoder(FrameGMMClassifier(1), random_state=0).fit(X, y)
    remote = HybridHMMDecoder(FrameGMMClassifier(1), random_state=0, n_jobs=-1)
    on_cluster(lambda: remote.fit(X, y))
    many = np.arange(150) % len(X)  # enough frames for several tasks
    X, y = X[many], y[many]
    assert on_cluster(lambda: remote.predict(X)).tolist() == local.predict(X).tolist()
    aligned = on_cluster(lambda: align(remote, X, y))
    assert [each.words for each in aligned] == [each.words for each in align(local, X, y)]


def test_grid_search_with_a_shared_memory(on_cluster, tmp_path):
    X, y = make_corpus("audio", "labels")
    pipeline = make_pipeline(MFCCTransformer(memory=tmp_path), TimePooling(), SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1, 10]}, cv=2, n_jobs=-1, refit=False)
    assert on_cluster(lambda: search.fit(X, y)).best_score_ > 0.9
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/*")}
    on_cluster(lambda: search.fit(X, y))
    assert len(written) == len(X)
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*/*")}


def test_a_comparison(on_cluster):
    X, y = make_corpus("audio", "labels")
    candidates = {"mfcc": MFCCTransformer(), "ear": CochlearTransformer()}
    remote = on_cluster(lambda: compare_features(candidates, X, y, cv=2, n_jobs=-1))
    assert remote.scores == compare_features(candidates, X, y, cv=2).scores
