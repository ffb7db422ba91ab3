"""PyTorch's CPU device and ONNX Runtime against the engine."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skspeech import FrameMLPClassifier, FrameRNNClassifier, Sequences, TDNNClassifier
from skspeech._engine import bfloat16
from skspeech._engine.optimizer import AdamW
from skspeech._engine.steps import Stepper
from skspeech.networks import FrameTDNNClassifier, TDNNRegressor, to_torch

torch = pytest.importorskip("torch")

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
    "multilabel": (TDNNClassifier((8,)), FRAMES, np.eye(3)[LABELS] + np.eye(3)[LABELS - 1]),
    "regressor": (TDNNRegressor((8, 8), n_blocks=1), FRAMES, 100 + np.c_[LABELS, LENGTHS]),
    "frames": (FrameTDNNClassifier(16, 2, sequence_fraction=0.5), FRAMES, PER_FRAME),
    "frames in bands": (FrameTDNNClassifier(16, 1), BANDS, PER_FRAME),
    "perceptron": (FrameMLPClassifier((8, 8), context=(4, 3), dilation=(1, 2)), FRAMES, PER_FRAME),
}
WITH_DEVICE = [name for name in CASES if name != "perceptron"]


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr(bfloat16, "is_faster", lambda isa: False)


def fit(name, **params):
    model, X, y = CASES[name]
    return clone(model).set_params(max_iter=2, random_state=0, **params).fit(X, y)


fitted = cache(fit)


@pytest.mark.parametrize("name", WITH_DEVICE)
def test_a_seed_gives_the_same_gradients_and_course_on_either(name, monkeypatch):
    from skspeech._engine.torch_steps import TorchStepper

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

    monkeypatch.setattr(AdamW, "step", record_ours)
    monkeypatch.setattr(TorchStepper, "step", record_theirs)
    expected = fit(name)
    monkeypatch.setattr(Stepper, "step", None)
    net = fit(name, device="cpu")
    for key, gradient in ours[0].items():
        found = theirs[0][key.replace(".", "_")]
        np.testing.assert_allclose(found, gradient, atol=1e-3 * np.abs(gradient).max() + 1e-8)
    np.testing.assert_allclose(net.loss_curve_, expected.loss_curve_, rtol=2e-3)
    np.testing.assert_allclose(net.coefs_[-1], expected.coefs_[-1], atol=2e-4)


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
    with pytest.raises(NotFittedError):
        to_torch(TDNNClassifier())
    with pytest.raises(ValueError, match=r"frames\[None\]"):
        to_torch(fitted("plain"))(torch.zeros(5, 14))
