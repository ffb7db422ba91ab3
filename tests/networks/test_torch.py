"""PyTorch's CPU device and ONNX Runtime against the engine."""

import copy
import pickle
import subprocess
import sys
import threading
import weakref
from functools import cache
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skspeech import FrameMLPClassifier, FrameRNNClassifier, Sequences, TDNNClassifier
from skspeech._core import devices, products
from skspeech._engine import kernels
from skspeech._engine.arrays import Runs
from skspeech._engine.blocks import Convolution
from skspeech._engine.layers import Dense
from skspeech._engine.optimizer import AdamW
from skspeech._engine.sequence_loss import LabelBigram, LatticeFreeMMI, SequenceBatch
from skspeech._engine.steps import _Worker
from skspeech.networks import FrameTDNNClassifier, MultiStateTDNNClassifier, TDNNRegressor, to_torch

torch = pytest.importorskip("torch")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

from skspeech._engine import torch_steps  # noqa: E402
from skspeech._engine.torch_layers import Padded, pad  # noqa: E402
from skspeech._engine.torch_losses import TorchLoss  # noqa: E402
from skspeech._engine.torch_steps import TorchStepper  # noqa: E402

RNG = np.random.default_rng(0)
LENGTHS = [1, 2, 4, 37, 50, 21, 16, 44, 29, 33, 18, 25]
FRAMES = Sequences([RNG.normal(size=(n, 14)) for n in LENGTHS], 100)
BANDS = Sequences([np.exp(frames) for frames in FRAMES], 100, bands=True)
LONG = Sequences([RNG.normal(size=(40 * n, 3)) for n in LENGTHS], 100)
LABELS = np.arange(len(LENGTHS)) % 3
PER_FRAME = [np.arange(n) // 4 % 3 for n in LENGTHS]
WAIBEL = {"context": (3, 5), "dilation": 1, "pooling": "integrate", "loss": "squared_error"}
CASES = {
    "blocks": (TDNNClassifier((8, 8), n_blocks=2), FRAMES, LABELS),
    "bands": (TDNNClassifier((8, 8), n_blocks=1), BANDS, LABELS),
    "short": (TDNNClassifier((8, 8), n_blocks=1, dropout=0), FRAMES[:3], LABELS[:3]),
    "shards": (TDNNClassifier((8, 8), n_blocks=1, batch_size=12, n_jobs=2), LONG, LABELS),
    "plain": (TDNNClassifier((8, 8, 8), pooling="max", activation="tanh"), FRAMES, LABELS),
    "waibel": (TDNNClassifier((8, 3), activation="logistic", **WAIBEL), FRAMES, LABELS),
    "merit": (TDNNClassifier((8,), loss="cfm", learning_rate_init=0.2), FRAMES, LABELS),
    "multilabel": (TDNNClassifier((8,)), FRAMES, np.eye(3)[LABELS] + np.eye(3)[LABELS - 1]),
    "regressor": (TDNNRegressor((8, 8), n_blocks=1), FRAMES, 100 + np.c_[LABELS, LENGTHS]),
    "frames": (FrameTDNNClassifier(16, 2, sequence_fraction=0.5), FRAMES, PER_FRAME),
    "frames in bands": (FrameTDNNClassifier(16, 1), BANDS, PER_FRAME),
    "perceptron": (FrameMLPClassifier((8, 8), context=(4, 3), dilation=(1, 2)), FRAMES, PER_FRAME),
}
WITH_DEVICE = [name for name in CASES if name not in ("perceptron", "shards")]


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(products, "is_faster", lambda isa: False)


def fit(name, more=None, **params):
    model, X, y = CASES[name]
    model = clone(model).set_params(**{"max_iter": 2, "random_state": 0, **params})
    return model.fit(X, y, **more or {})


fitted = cache(fit)


@pytest.fixture
def same_chances(monkeypatch):
    """Both distort a batch by the same random numbers, and silence every third unit."""

    def seeded(method):
        def call(self, runs, rng, *rest):
            return method(self, runs, np.random.default_rng(list(runs.tobytes())), *rest)

        return call

    def mask(width, rate):
        return np.float32(np.arange(width) % 3 > 0) / np.float32(1 - rate)

    def drop(isa, values, out, rate, seed):
        np.multiply(values, mask(values.shape[1], rate), out)

    def torch_drop(self, ones, rate):
        return ones * torch.from_numpy(mask(ones.shape[-1], rate))

    monkeypatch.setattr(_Worker, "differentiate", seeded(_Worker.differentiate))
    monkeypatch.setattr(TorchStepper, "read", seeded(TorchStepper.read))
    monkeypatch.setattr(kernels, "dropout", drop)
    monkeypatch.setattr(TorchStepper, "_drop", torch_drop)


def forbid_the_engine(monkeypatch):
    for layer in (Dense, Convolution):
        monkeypatch.setattr(layer, "forward", None)


@pytest.mark.parametrize("name", WITH_DEVICE)
@pytest.mark.usefixtures("same_chances")
def test_either_gives_the_same_gradients_course_and_predictions(name, monkeypatch):
    ours, theirs, step, torch_step = [], [], AdamW.step, TorchStepper.step

    def record_ours(self, gradient, rate, gain, apply):
        ours.append({name: gain * gradient[place] for name, place in self.places.items()})
        step(self, gradient, rate, gain, apply)

    def record_theirs(self, *arguments):
        result = torch_step(self, *arguments)
        theirs.append(
            {name: each.grad.numpy().ravel() for name, each in self.module.weights.items()}
        )
        return result

    def outputs(net):
        found = [getattr(net, "predict_log_proba", net.predict)(X), net.transform(X)]
        if "frames" in name:
            found.append(net.predict_subsampled_log_proba(X))
        return np.concatenate([np.ravel(part) for each in found for part in each])

    monkeypatch.setattr(AdamW, "step", record_ours)
    monkeypatch.setattr(TorchStepper, "step", record_theirs)
    _, X, y = CASES[name]
    more = {"X_val": X, "y_val": y, "sample_weight": 1 + np.arange(len(X)) % 3}
    expected = fit(name, more)
    expected_outputs = outputs(expected)
    forbid_the_engine(monkeypatch)
    net = fit(name, more, device="cpu")
    for key, gradient in ours[0].items():
        found = theirs[0][key.replace(".", "_")]
        np.testing.assert_allclose(found, gradient, atol=1e-3 * np.abs(gradient).max() + 1e-8)
    np.testing.assert_allclose(net.loss_curve_, expected.loss_curve_, rtol=2e-3)
    np.testing.assert_allclose(net.validation_loss_curve_, expected.validation_loss_curve_, 2e-3)
    np.testing.assert_allclose(net.coefs_[-1], expected.coefs_[-1], atol=2e-4)
    np.testing.assert_allclose(
        outputs(expected.set_params(device="cpu")), expected_outputs, 0, 2e-4
    )


@pytest.mark.parametrize(
    ("repeats", "tolerance", "spread"), [(1, 0, 3), (3, 2, 3), (3, 0, 100), (40, 10, 30)]
)
def test_mmi_agrees_with_the_engine_where_only_the_leak_leads(repeats, tolerance, spread):
    rng, lengths, n_states = np.random.default_rng(0), np.array([1, 14, 5, 2, 13]), 9
    bigram = LabelBigram.from_labels(np.arange(40) // 2 % 7, np.array([40]), n_states)
    prior = np.float32([1] + [3e-8] * (n_states - 1))  # a frame in a hundred hours
    loss = LatticeFreeMMI(bigram._replace(prior=prior) if spread == 100 else bigram, tolerance)
    outputs = Runs(spread * rng.standard_normal((lengths.sum(), n_states), np.float32), lengths)
    labels = rng.integers(n_states, size=lengths.sum() * repeats)
    weights = np.float32(rng.uniform(0.5, 1.5, len(lengths)).repeat(lengths * repeats))
    expected, gradient = loss(outputs, SequenceBatch(outputs, labels, weights, labels))

    padded = (torch.from_numpy(pad(each, lengths * repeats)) for each in (labels, weights))
    batch = Padded(torch.from_numpy(pad(*outputs[:2])).requires_grad_(), torch.from_numpy(lengths))
    found = (TorchLoss(loss, "cpu")(batch, batch, next(padded), True) * next(padded)).sum()
    found.backward()
    assert found.item() == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(batch.values.grad, pad(gradient, lengths), atol=1e-4 * repeats)


@pytest.mark.parametrize("method", ["input", "output", "all"])
@pytest.mark.usefixtures("same_chances")
def test_either_adapts_alike(method, monkeypatch):
    net, data = fit("frames"), (FRAMES[:6], PER_FRAME[:6], method)
    expected = net.adapt(*data, max_iter=1, learning_rate_init=0.01)
    forbid_the_engine(monkeypatch)
    found = net.set_params(device="cpu").adapt(*data, max_iter=1, learning_rate_init=0.01)
    for name, weights in expected.weights_.items():
        np.testing.assert_allclose(found.weights_[name], weights, atol=2e-4)


def test_the_device_draws_dropout_from_the_seed_alone(monkeypatch):
    masks, drop, state = [], TorchStepper._drop, torch.get_rng_state()
    monkeypatch.setattr(TorchStepper, "_drop", lambda *a: masks.append(drop(*a)) or masks[-1])
    one, two = (fit("shards", device="cpu", dropout=0.2, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one.coefs_[0], two.coefs_[0])
    assert torch.equal(state, torch.get_rng_state())
    assert {mask.shape[1] for mask in masks} == {1}  # one for a whole run
    values = torch.cat([mask.ravel() for mask in masks])
    assert values.unique().tolist() == [0, 1.25]
    assert values.mean().item() == pytest.approx(1, abs=0.08)


class Watched(TorchDispatchMode):
    """Tells ``see`` of each of PyTorch's operations and its arguments."""

    def __init__(self, see):
        super().__init__()
        self.see = see

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.see(operation.overloadpacket.__name__, args, kwargs or {})
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("name", ["bands", "frames"])
def test_a_step_uploads_once_and_never_waits(name, monkeypatch):
    """The "meta" device holds no values, so it fails any step that reads one back."""

    class Done(Exception):
        pass

    def see(operation, args, options):
        if any(torch.is_tensor(each) and each.is_cpu and each.ndim for each in tree_leaves(args)):
            from_host.append((operation, options.get("non_blocking")))

    def epoch(self, batches, rates):
        batch = self.read(next(batches), np.random.default_rng(0))
        self.step(batch, 0.01)  # the first also uploads the bigram
        with Watched(see):
            loss, _ = self.step(batch, 0.01)
        assert loss.is_meta and all(each.grad.is_meta for each in self.module.parameters())
        raise Done

    from_host, generator = [], torch.Generator()
    monkeypatch.setattr(TorchStepper, "epoch", epoch)
    monkeypatch.setattr(torch_steps, "torch", Mock(wraps=torch))
    torch_steps.torch.Generator.return_value = generator
    with pytest.raises(Done):
        fit(name, device="meta", **{"sequence_fraction": 1} if name == "frames" else {})
    assert [each for each in from_host if each[0] != "detach"] == [("_to_copy", True)]


def test_the_next_batch_is_read_during_a_step(monkeypatch):
    read, step, n_read = TorchStepper.read, TorchStepper.step, threading.Semaphore(0)

    def waiting_step(self, *arguments):
        assert n_read.acquire(timeout=30) and n_read.acquire(timeout=30)
        n_read.release(2)
        return step(self, *arguments)

    monkeypatch.setattr(TorchStepper, "read", lambda *a: n_read.release() or read(*a))
    monkeypatch.setattr(TorchStepper, "step", waiting_step)
    fit("plain", device="cpu")


def test_every_call_on_mps_would_hold_its_lock(monkeypatch):
    lock, held = devices.exclusive_use("mps:0"), []
    assert devices.exclusive_use(torch.device("mps")) is lock is not devices.exclusive_use("cuda")
    monkeypatch.setattr(devices, "nullcontext", lambda: lock)
    with Watched(lambda *_: held.append(lock._is_owned())):
        net = fit("frames", {"X_val": FRAMES, "y_val": PER_FRAME}, device="cpu", max_iter=1)
        net.adapt(FRAMES[:4], PER_FRAME[:4], max_iter=1).predict(FRAMES)
    assert set(held) == {True}


def test_weights_are_uploaded_once_and_go_with_their_model():
    net = fit("plain").set_params(device="cpu")
    module = weakref.ref(net._on_device(net._network).module)
    assert module() is net._on_device(net._network).module
    assert b"torch" not in pickle.dumps(net)
    del net
    assert module() is None


def test_a_model_whose_device_is_missing_warns_once_and_runs_without():
    net = copy.copy(fitted("frames")).set_params(device="cuda:99")
    with pytest.warns(UserWarning, match="runs without its device.*Set device=None") as caught:
        found = net.adapt(FRAMES, PER_FRAME, max_iter=1).transform(FRAMES)
    assert len(caught) == 1
    expected = fitted("frames").adapt(FRAMES, PER_FRAME, max_iter=1).transform(FRAMES)
    np.testing.assert_array_equal(found[3], expected[3])


def test_the_module_moves_the_lengths():
    frames, lengths = map(torch.from_numpy, FRAMES.to_padded())
    assert to_torch(fitted("plain")).to("meta")(frames.to("meta"), lengths).is_meta


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *((name, None) for name in CASES),
        ("bands", "transform"),
        ("frames", "predict_subsampled_log_proba"),
    ],
)
def test_the_module_gives_the_estimators_output_whatever_the_padding(name, method):
    net, X = fitted(name), CASES[name][1]
    default = getattr(net, "predict_log_proba", net.predict)
    expected = default(X) if method is None else getattr(net, method)(X)
    module = to_torch(net, method)
    frames, lengths = map(torch.from_numpy, X.to_padded())
    frames[torch.arange(frames.shape[1]) >= lengths[:, None]] = torch.nan
    for found, wanted, alone in zip(module(frames, lengths).detach(), expected, X, strict=True):
        np.testing.assert_allclose(found[: len(wanted)], wanted, atol=2e-4)
        np.testing.assert_allclose(module(torch.tensor(alone)[None])[0].detach(), wanted, atol=2e-4)


@pytest.mark.filterwarnings("ignore")
def test_onnx_runtime_takes_other_batches_and_lengths(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    net, X, path = fitted("frames"), FRAMES, tmp_path / "net.onnx"
    free = torch.export.Dim.DYNAMIC
    torch.onnx.export(
        to_torch(net),
        tuple(map(torch.from_numpy, X[5:8].to_padded())),
        path,
        dynamic_shapes=({0: free, 1: free}, {0: free}),
    )
    session = onnxruntime.InferenceSession(path)
    for some in (X, X[:1], X[2:4]):
        frames, lengths = some.to_padded()
        (outputs,) = session.run(None, {"frames": frames, "lengths": lengths})
        for found, wanted in zip(outputs, net.predict_log_proba(some), strict=True):
            np.testing.assert_allclose(found[: len(wanted)], wanted, atol=2e-4)


def test_the_module_trains_on_and_leaves_the_estimator_alone():
    net, (frames, lengths) = fitted("blocks"), map(torch.from_numpy, FRAMES.to_padded())
    expected, module = net.predict_proba(FRAMES), to_torch(net).train()
    optimizer = torch.optim.Adam(module.parameters(), 0.02)
    for _ in range(30):
        optimizer.zero_grad()
        torch.nn.functional.nll_loss(module(frames, lengths), torch.from_numpy(LABELS)).backward()
        optimizer.step()
    assert module.eval()(frames, lengths).argmax(1).tolist() == LABELS.tolist()
    np.testing.assert_array_equal(net.predict_proba(FRAMES), expected)


def test_a_model_from_a_device_predicts_without_pytorch():
    net = fit("blocks", device="cpu", early_stopping=True)
    code = """
import pickle, sys
class Absent:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
net, X = pickle.load(sys.stdin.buffer)
print(net.predict(X).tolist())
net.fit(X, net.classes_.repeat(4))
"""
    run = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps((net, FRAMES)), capture_output=True
    )
    assert run.stdout.decode().strip() == str(net.predict(FRAMES).tolist())
    assert b'pip install "skspeech[torch]"' in run.stderr


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="cannot use device='gpu'"):
        fit("plain", device="gpu")
    with pytest.raises(ValueError, match="needs device=None"):
        fit("plain", device="cpu", weight_decay="evidence")
    with pytest.raises(TypeError, match="got FrameRNNClassifier"):
        to_torch(FrameRNNClassifier())
    with pytest.raises(TypeError, match="got MultiStateTDNNClassifier"):
        to_torch(MultiStateTDNNClassifier((4,), max_iter=1).fit(FRAMES[3:], LABELS[3:]))
    with pytest.raises(NotFittedError):
        to_torch(TDNNClassifier())
    with pytest.raises(ValueError, match=r"frames\[None\]"):
        to_torch(fitted("plain"))(torch.zeros(5, 14))
