"""``memory=``: the same frames, never stale, from no audio."""

import os
import pickle
import shutil
from collections import Counter

import joblib
import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import skspeech
from skspeech import (
    CMVN,
    AddNoise,
    Augmented,
    FrameUnion,
    MFCCTransformer,
    PitchTransformer,
    Sequences,
    TimePooling,
)
from skspeech._core import items
from skspeech._core.audio import reading
from skspeech.datasets import make_spoken_digits
from skspeech.frontends import _memory
from skspeech.io import AudioSegment

X, y = make_spoken_digits(12, n_classes=2, return_X_y=True)
FRONT_ENDS = [
    getattr(skspeech.frontends, name)
    for name in skspeech.frontends.__all__
    if name.endswith("Transformer") and name != "PretrainedTransformer"
]


@pytest.fixture
def paths(tmp_path):
    for index, samples in enumerate(X):
        soundfile.write(tmp_path / f"{index:02}.wav", samples, X.rate)
    return sorted(tmp_path.glob("*.wav"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "kept"


@pytest.fixture
def counts(monkeypatch):
    """How often files were opened, and how often decoded."""
    counts = Counter()
    for module, name, event in (reading, "_open", "opened"), (items, "read_segment", "decoded"):

        def counted(*arguments, original=getattr(module, name), event=event):  # noqa: B008
            counts[event] += 1
            return original(*arguments)

        monkeypatch.setattr(module, name, counted)
    return counts


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file() and len(path.name) >= 32]


def assert_same(found, expected):
    for name in ("rate", "bands", "ids", "speakers", "durations", "lengths"):
        assert_array_equal(getattr(found, name), getattr(expected, name))
    assert_array_equal(np.hstack(found.activity), np.hstack(expected.activity))
    assert_array_equal(np.vstack(list(found)), np.vstack(list(expected)))


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_the_second_run_gives_the_same_and_opens_no_file(kind, paths, folder, counts):
    expected = kind().fit_transform(paths[:3])
    assert_same(kind(memory=folder).fit_transform(paths[:3]), expected)
    counts.clear()
    assert_same(kind(memory=str(folder), n_jobs=2).fit_transform(paths[:3]), expected)
    assert not counts


def test_every_form_of_audio_has_its_own_entry(paths, folder):
    stereo = paths[0].with_name("stereo.wav")
    soundfile.write(stereo, np.c_[X[0], X[0][::-1]], X.rate)
    forms = [X[0], X[1], (X[0], 2 * X.rate), paths[0].read_bytes(), paths[1].read_bytes()]
    forms += [AudioSegment(stereo, *rest) for rest in [(), (0.1,), (0, 0.2), (0, None, 1)]]
    mfcc = MFCCTransformer(sample_rate=X.rate)
    for _ in range(2):
        found = clone(mfcc).set_params(memory=folder).fit_transform(forms)
        assert_same(found, mfcc.fit_transform(forms))
    assert len(entries(folder)) == len(forms)


def test_nothing_stale_is_served(paths, folder, monkeypatch, counts):
    def check(audio=paths, **parameters):
        kept = MFCCTransformer(memory=folder, **parameters)
        assert_same(kept.fit_transform(audio), MFCCTransformer(**parameters).fit_transform(audio))
        return kept

    check()
    check(lifter=0)
    check(sample_rate=4000)
    before = paths[0].stat()
    soundfile.write(paths[0], X[0][::-1], X.rate)
    os.utime(paths[0], ns=(before.st_atime_ns, before.st_mtime_ns))  # as cp -p does
    check()
    narrow = check(Sequences(list(X), 4000))
    check(X)
    expected = MFCCTransformer(sample_rate=4000).fit_transform(X)
    assert_same(narrow.transform(X), expected)

    monkeypatch.setattr(_memory, "__version__", "99")
    monkeypatch.setattr(_memory, "_code_digest", _memory._code_digest.__wrapped__)
    counts.clear()
    MFCCTransformer(memory=folder).fit_transform(paths)
    assert counts["decoded"] == len(paths)

    soundfile.write(paths[1], X[1], 2 * X.rate)
    with pytest.raises(ValueError, match="mixed sample rates"):
        MFCCTransformer(memory=folder).fit(paths)
    paths[1].unlink()
    with pytest.raises(FileNotFoundError, match=r"01\.wav does not exist"):
        narrow.transform(paths)


def test_any_damage_costs_one_recomputation(paths, folder, counts):
    mfcc = MFCCTransformer(memory=folder)
    expected = mfcc.fit_transform(paths[:2])
    entry, other = entries(folder)
    sound = entry.read_bytes()
    damaged = [sound[:size] for size in (0, 3, 20, 32, len(sound) - 4)]
    damaged += [sound + b"\0", other.read_bytes(), pickle.dumps(expected)]
    damaged += [sound[:i] + bytes([sound[i] ^ 1]) + sound[i + 1 :] for i in [*range(34), 900]]
    for contents in damaged:
        entry.write_bytes(contents)
        counts.clear()
        assert_same(mfcc.fit_transform(paths[:2]), expected)
        assert counts["decoded"] == 1 and entry.read_bytes() == sound


def test_a_search_decodes_once_and_its_result_outlives_the_folder(paths, folder, counts):
    def search(memory):
        pipeline = make_pipeline(MFCCTransformer(memory=memory), TimePooling(), SVC())
        grid = {"svc__C": [0.1, 10]}
        return GridSearchCV(pipeline, grid, cv=2).fit(paths, y)

    kept = search(folder)
    assert counts["decoded"] == len(entries(folder)) == len(paths)
    expected = search(None).decision_function(paths)
    assert_array_equal(kept.decision_function(paths), expected)
    shutil.rmtree(folder)
    assert_array_equal(pickle.loads(pickle.dumps(kept)).decision_function(paths), expected)
    assert not folder.exists()


def test_a_union_decodes_each_file_once(paths, folder, counts):
    def union(memory):
        mfcc = make_pipeline(MFCCTransformer(memory=memory), CMVN())
        return FrameUnion([("mfcc", mfcc), ("pitch", PitchTransformer(memory=memory))])

    parts = [each.fit_transform(paths)[5] for _, each in union(None).transformer_list]
    counts.clear()
    fitted = union(None)
    assert_array_equal(fitted.fit_transform(paths)[5], np.hstack(parts))
    assert_same(fitted.transform(paths), union(folder).fit_transform(paths))
    assert counts["decoded"] == 3 * len(paths)
    counts.clear()
    assert_array_equal(union(folder).fit_transform(paths)[5], np.hstack(parts))
    assert not counts


def test_augmented_copies_are_known_by_their_samples(folder):
    def scores(memory, seed):
        pipeline = make_pipeline(MFCCTransformer(memory=memory), TimePooling(), SVC())
        return Augmented(pipeline, AddNoise(), random_state=seed).fit(X, y).decision_function(X)

    for seed in (0, 1, 0):
        assert_array_equal(scores(folder, seed), scores(None, seed))
    assert len(entries(folder)) == 3 * len(X)


def test_joblibs_memory_can_empty_it(folder):
    memory = joblib.Memory(folder, verbose=0)
    for empty in (lambda: memory.clear(warn=False), lambda: memory.reduce_size(bytes_limit=1)):
        MFCCTransformer(memory=memory).fit_transform(X)
        assert len(entries(folder)) == len(X)
        empty()
        assert not entries(folder)
    MFCCTransformer(memory=joblib.Memory(None)).fit_transform(X)
    with pytest.raises(ValueError, match="memory must be"):
        MFCCTransformer(memory=True).fit(X)


def test_a_folder_that_takes_nothing_gives_a_warning(folder):
    folder.mkdir()
    (folder / "MFCCTransformer").touch()
    with pytest.warns(UserWarning, match="cannot be kept"):
        found = MFCCTransformer(memory=folder).fit_transform(X)
    assert_same(found, MFCCTransformer().fit_transform(X))
