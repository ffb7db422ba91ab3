"""Running the first layers of a pretrained encoder over a waveform of any length."""

import copy
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from sklearn.utils import gen_batches

from .._core.audio import resample
from .._core.devices import exclusive_use
from .._core.parallel import parallel_map
from .._core.types import Floats
from ._checkpoints import Checkpoint
from ._framing import count_frames

MODEL_RATE = 16000
# In the encoder's frames, which come 50 a second: the most that it sees at once, and how many of
# those lie on each side of a long recording's window only as context.
_LONGEST, _CONTEXT = 1500, 100
# Silence up to so many frames follows a short clip, or a CTC layer misspells a trimmed word.
_SHORTEST_SPELLED = 50
_LEVEL_SECONDS = 0.2


@dataclass(frozen=True)
class Encoder:
    """Holds no weights, so that it is cheap to send to another process.

    It gives the states of some ``layers``, or the scores of a checkpoint that has a CTC layer.
    """

    checkpoint: Checkpoint
    layers: tuple[int, ...]
    device: str
    level: float | None
    rate: int
    hop: int
    verbose: int = 0
    n_jobs: int = 1  # threads over a recording's windows

    def __call__(self, samples: Floats) -> Floats:
        config = self.checkpoint.config
        stride = _geometry(config).stride
        width = len(self.layers) * config.hidden_size or len(self.checkpoint.tokens)
        frames = np.empty((count_frames(len(samples), self.hop), width), np.float32)
        samples = resample(samples, self.rate, MODEL_RATE)
        gain = 1.0 if self.level is None else self.level / max(_speech_level(samples), 1e-7)
        # Where each frame's centre lies among the encoder's frames.
        step = self.hop * MODEL_RATE / (self.rate * stride)
        places = np.maximum((np.arange(len(frames)) + 0.5) * step - 0.5, 0)

        def fill(window: tuple[int, int, int, int]) -> None:
            start, stop, first, last = window
            states = self._encode(samples, gain, start, stop)[:, :width]
            begin, end = np.searchsorted(places, [first, last])
            _interpolate(states, places[begin:end] - start, frames[begin:end])

        windows = list(_windows(math.ceil(places[-1]) + 1, config))
        running: Any = {"n_jobs": self.n_jobs, "verbose": self.verbose * (len(windows) > 2)}
        with parallel_config("threading") if len(windows) > 1 else nullcontext():
            parallel_map(fill, windows, description="Long recording", **running)
        return frames

    def _encode(self, samples: Floats, gain: float, start: int, stop: int) -> Floats:
        """The states of frames ``start`` to ``stop``, frame i centred on ``(i + 0.5) * stride``."""
        import torch

        extractor, model = self.checkpoint.load(self.device)
        stride, center, n_silent = _geometry(model.config)
        # Silence before the window puts the model's frames on the common grid.
        n_early = int(center < stride // 2)
        delay = center - stride // 2 + n_early * stride
        n_frames = max(
            stop - start + n_early + n_silent, _SHORTEST_SPELLED * self.checkpoint.has_head
        )
        window = np.zeros(n_frames * stride, np.float32)
        piece = samples[start * stride : stop * stride]
        window[delay : delay + len(piece)] = gain * piece
        with torch.inference_mode(), _single_thread(torch), exclusive_use(self.device):
            inputs = extractor(
                window, sampling_rate=MODEL_RATE, padding="longest", return_tensors="pt"
            )
            states = _hidden_states(
                model, inputs[model.main_input_name].to(self.device), self.layers
            )
            return np.asarray(states[0, n_early : n_early + stop - start].cpu().numpy())


class _Geometry(NamedTuple):
    stride: int  # samples between the model's frames
    center: int  # the sample on which its first frame is centred
    n_silent: int  # frames of silence to add after the audio


def _geometry(config: Any) -> _Geometry:
    if config.model_type == "whisper":
        # Whisper was trained on speech that silence follows. A second of it tells short words
        # apart better than less does.
        return _Geometry(stride=320, center=0, n_silent=50)
    stride, span = 1, 1
    for kernel, each in zip(config.conv_kernel, config.conv_stride, strict=True):
        span, stride = span + (kernel - 1) * stride, stride * each
    return _Geometry(stride, span // 2, n_silent=math.ceil(span / stride) - 1)


def _speech_level(samples: Floats) -> float:
    """The rms of the loud stretches: each counts by its power, so that pauses do not lower it."""
    size = int(_LEVEL_SECONDS * MODEL_RATE)
    powers = np.array(
        [samples[i : i + size].var(dtype=float) for i in range(0, len(samples), size)]
    )
    weights = powers * np.diff([*range(0, len(samples), size), len(samples)])
    return math.sqrt(weights @ powers / weights.sum()) if weights.any() else 0.0


def _windows(n_frames: int, config: Any) -> Iterator[tuple[int, int, int, int]]:
    """The frames that the model sees at once (start, stop), and those kept (first, last)."""
    longest = min(getattr(config, "max_source_positions", _LONGEST), _LONGEST)
    room = max(longest - _geometry(config).n_silent - 1, 1)
    context = min(_CONTEXT, room // 4)
    count = 1 if n_frames <= room else math.ceil(n_frames / (room - 2 * context))
    for first, last in pairwise(n_frames * index // count for index in range(count + 1)):
        yield max(first - context, 0), min(last + context, n_frames), first, last


def _interpolate(states: Floats, places: Any, out: Floats) -> None:
    for part in gen_batches(len(places), _LONGEST) if len(places) else ():
        below, share = np.divmod(places[part], 1)
        out[part] = states[below.astype(int)]
        if share.any():
            above = states[np.ceil(places[part]).astype(int)]
            out[part] += share[:, None].astype(np.float32) * (above - out[part])


class _Reached(Exception):
    """Leaves the model, so that the later layers never run."""


def _hidden_states(model: Any, inputs: Any, layers: tuple[int, ...]) -> Any:
    """Those of transformers' ``hidden_states`` side by side, leaving the shared model as it is."""
    import torch

    states = []

    def keep_input(_: Any, arguments: tuple[Any, ...]) -> None:
        states.append(arguments[0])
        if len(states) > max(layers):
            raise _Reached

    model = _twin(model)
    if not layers:
        return model(inputs, return_dict=True).logits
    if model.config.model_type == "whisper":
        # Whisper insists on input as long as its table of positions, so cut the table to fit.
        stack, n_positions = model, inputs.shape[-1] // 2
        model.config = copy.copy(model.config)
        model.config.max_source_positions = n_positions
        table = model.embed_positions.weight[:n_positions]
        model.embed_positions = torch.nn.Embedding.from_pretrained(table)
    else:
        stack = model.encoder
        model.adapter = None  # it would shorten the last layer's output
    for layer in stack.layers:
        layer.register_forward_pre_hook(keep_input)
    with suppress(_Reached):
        states.append(model(inputs, return_dict=True).last_hidden_state)
    return torch.cat([states[layer] for layer in layers], dim=-1)


def _twin(module: Any) -> Any:
    """A module that shares only its weights, since ``forward`` may change any other state."""
    if module is None or (not module._modules and module.__module__.startswith("torch.")):
        return module  # PyTorch's own layers keep no state
    twin = object.__new__(type(module))
    for name, value in vars(module).items():
        vars(twin)[name] = value.copy() if isinstance(value, dict | list | set) else value
    twin._modules = {name: _twin(part) for name, part in module._modules.items()}
    twin._buffers = copy.deepcopy(module._buffers) if module._buffers else {}
    return twin


_THREAD_COUNTS: list[int] = []
_THREAD_LOCK = threading.Lock()


@contextmanager
def _single_thread(torch: Any) -> Iterator[None]:
    """As with BLAS, ``n_jobs`` is the one way to more cores. The first to enter knows the count."""
    with _THREAD_LOCK:
        _THREAD_COUNTS.append(_THREAD_COUNTS[0] if _THREAD_COUNTS else torch.get_num_threads())
        torch.get_num_threads()  # a new thread would later overwrite its setting with the default
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _THREAD_LOCK:
            torch.set_num_threads(_THREAD_COUNTS.pop())
