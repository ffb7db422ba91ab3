import pickle
from functools import partial

import numpy as np
import pytest

from skspeech import FilterbankTransformer, Sequences
from skspeech._core.validation import Rows
from skspeech._engine import chunks
from skspeech._engine.arrays import Buffer, Runs
from skspeech._engine.chunks import Chunks
from skspeech._engine.distortion import Distortion
from skspeech._engine.network import Network
from skspeech._engine.scaling import Scaling
from skspeech._engine.sequence_loss import SequenceBatch
from skspeech.datasets import make_spoken_digits
from skspeech.networks import FrameTDNNClassifier

QUICK = {"max_iter": 4, "learning_rate_init": 0.02, "random_state": 0}


def peaks(n_utterances, seed=0, shift=0, rate=100, bands=True):
    """Each of four classes raises one band, for 4 to 11 frames at a time."""
    rng = np.random.default_rng(seed)
    labels = [rng.integers(4, size=20).repeat(rng.integers(4, 12, 20)) for _ in range(n_utterances)]
    frames = [np.eye(12)[3 * y + shift] + rng.normal(0, 0.2, (len(y), 12)) for y in labels]
    return Sequences(frames, rate, bands=bands), labels


@pytest.fixture(scope="module", params=[True, False], ids=["bands", "other columns"])
def fitted(request):
    net = FrameTDNNClassifier(32, 2, sequence_fraction=0, max_iter=12, random_state=0)
    return net.fit(*peaks(60, bands=request.param))


def test_boundaries_are_finer_than_the_outputs(fitted):
    X, y = peaks(10, seed=1)
    rows = fitted.predict_subsampled_log_proba(X)
    coarse = [each.argmax(axis=1).repeat(3)[:n] for each, n in zip(rows, X.lengths, strict=True)]
    assert fitted.score(X, y) > np.mean(np.concatenate(coarse) == np.concatenate(y)) + 0.01 > 0.9
    assert ("convolution1.coef" in fitted.weights_) == (fitted.n_channels_ > 0)


def test_subsampled_rows_are_those_of_their_middle_frames(fitted):
    X = Sequences([peaks(1)[0][0][:n] for n in (1, 2, 3, 4, 50)], 100, speakers=list("aabbc"))
    rows, frames = fitted.predict_subsampled_log_proba(X), fitted.predict_frame_log_proba(X)
    assert rows.lengths.tolist() == [1, 1, 1, 2, 17]
    assert rows.rate == pytest.approx(100 / 3)
    assert rows.speakers.tolist() == list("aabbc")
    np.testing.assert_allclose(rows[4], frames[4][1::3], atol=1e-4)
    np.testing.assert_allclose(np.exp(rows[0]).sum(), 1, rtol=1e-5)


def test_a_long_utterance_gives_the_same_in_pieces(fitted, monkeypatch):
    X = peaks(3, seed=2)[0]
    whole = np.concatenate(list(fitted.predict_frame_log_proba(X)))
    monkeypatch.setattr(chunks, "_OUTPUTS_PER_PIECE", 7)
    monkeypatch.setattr(chunks, "_OUTPUTS_PER_PASS", 40)
    pieces = np.concatenate(list(fitted.predict_frame_log_proba(X)))
    np.testing.assert_allclose(pieces, whole, atol=1e-4)


def test_context_frames_is_how_far_a_frame_reaches(fitted):
    x = np.array(peaks(1)[0][0])
    changed = x.copy()
    changed[60] += 100
    before, after = (fitted.predict_frame_log_proba([each])[0] for each in (x, changed))
    moved = np.flatnonzero((before != after).any(axis=1))
    assert (moved[-1] - 60, 60 - moved[0]) == fitted.context_frames_


@pytest.mark.parametrize("method", ["input", "all"])
def test_adaptation_learns_a_speaker_and_is_saved(fitted, method):
    known, new = peaks(20, seed=3, shift=2), peaks(5, seed=4, shift=2)
    adapted = fitted.adapt(*known, method, learning_rate_init=0.02, anchor=0)
    again = pickle.loads(pickle.dumps(adapted))
    assert again.score(*new) > 0.85 > 0.6 > fitted.score(*new)
    assert again.adapt(*known, max_iter=0).score(*new) == again.score(*new)
    assert len(again.layer_activations(new[0])) == len(fitted.layer_activations(new[0]))


def test_a_table_is_refused(fitted):
    X, y = peaks(1)
    for call in (fitted.predict, fitted.transform, partial(FrameTDNNClassifier().fit, y=y[0])):
        with pytest.raises(ValueError, match=r"[Ww]rap the frames"):
            call(X[0])


def test_sequence_training_takes_the_last_epochs():
    net = partial(FrameTDNNClassifier, 16, 1, augmentation=0, **QUICK)
    curves = [net(sequence_fraction=share).fit(*peaks(12)).loss_curve_ for share in (0, 0.5)]
    assert curves[0][:2] == curves[1][:2]
    assert curves[1][3] < curves[1][2] < 0.5 * curves[0][2]


def test_threads_do_not_change_the_result():
    one, two = (
        FrameTDNNClassifier(16, 1, batch_size=4000, n_jobs=n_jobs, **QUICK).fit(*peaks(30))
        for n_jobs in (1, 2)
    )
    for name, weights in one.weights_.items():
        np.testing.assert_array_equal(two.weights_[name], weights)


def test_a_warm_start_keeps_the_size_and_takes_new_classes():
    X, y = peaks(12)
    net = FrameTDNNClassifier(warm_start=True, **QUICK).fit(X, [np.minimum(each, 2) for each in y])
    net.fit(X, y, X_val=X, y_val=y)
    assert (len(net.classes_), net.n_iter_, len(net.validation_loss_curve_)) == (4, 8, 4)
    for change in ({"width": 48}, {"subsampling": 2}):
        with pytest.raises(ValueError, match="warm_start needs the layers"):
            pickle.loads(pickle.dumps(net)).set_params(**change).fit(X, y)


@pytest.mark.parametrize(("rate", "expected"), [(None, 3), (50, 1), (100, 3), (500, 15), (1, 1)])
def test_an_output_lasts_up_to_30_ms(rate, expected):
    X, y = peaks(2, rate=rate)
    net = FrameTDNNClassifier(max_iter=1).fit(X, y)
    assert net.subsampling_ == expected
    assert len(net.predict_subsampled_log_proba(X)[0]) == -(-len(y[0]) // expected)


def test_the_defaults_learn_words_from_a_minute_of_speech():
    digits = make_spoken_digits(90, n_classes=3, random_state=0)
    frames = FilterbankTransformer().fit_transform(digits.data)
    net = FrameTDNNClassifier(random_state=0).fit(frames[:60], digits.target[:60])
    assert net.score(frames[60:], digits.target[60:]) > 0.9


def test_chunks_cover_the_frames_and_keep_each_with_its_label():
    lengths = [1, 2, 35, 400]
    numbers = np.arange(sum(lengths))
    rows = Rows.from_frames(
        Sequences(np.split(np.float32(numbers[:, None]), np.cumsum(lengths)[:-1]))
    )
    network = Network({}, Scaling(np.zeros(1, np.float32), np.ones(1, np.float32)))
    examples = Chunks(rows, numbers, subsampling=3, chunk_frames=40, every_label=True, tempo=0.3)
    rng = np.random.default_rng(0)
    batches = list(examples.shuffled(100, rng))
    assert len(batches) == examples.count_batches(100)
    cut = np.sort(np.concatenate(batches))
    starts = rows.offsets[cut["utterance"]] + cut["first"]
    assert starts.tolist() == [0, *np.cumsum(cut["length"])[:-1]]
    batch = examples.read(network, cut, Buffer(), rng)
    assert not isinstance(batch, SequenceBatch)
    np.testing.assert_array_equal(batch.inputs.values[:, 0], batch.targets)
    owners = rows.offsets.searchsorted(batch.targets, side="right") - 1
    np.testing.assert_array_equal(owners, cut["utterance"].repeat(batch.inputs.lengths))
    assert {0, 1, 2} <= set(np.diff(batch.targets))


def test_spec_augment_moves_a_peak_a_little_and_no_frame():
    values = np.zeros((200, 100, 40), dtype=np.float32)
    values[:, 50, 20] = 1000
    runs = Runs(values.reshape(-1, 40), np.full(200, 100))
    layer = Distortion(spectrum=1, bands=True)
    assert layer.forward(runs, None) is runs
    found = layer.forward(runs, np.random.default_rng(0)).values.reshape(values.shape)
    chunk, frame, band = np.nonzero(found > 100)
    assert set(frame) == {50}
    assert {18, 22} <= set(band) <= set(range(17, 24))
    assert 0.6 < len(set(chunk)) / 200 < 0.9
