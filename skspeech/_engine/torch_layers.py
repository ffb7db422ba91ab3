"""The engine's layers in PyTorch, on a padded batch. Importing this needs the extra ``torch``.

Each function reads a layer's description and computes what its ``forward`` does, so that a
network is described once, and PyTorch finds the gradients.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

try:
    import torch
except ImportError:
    raise ImportError('device and to_torch need PyTorch: pip install "skspeech[torch]"') from None
from torch import Tensor
from torch.nn import functional

from .._core.devices import exclusive_use
from .._core.types import Array, Floats
from .arrays import Runs, replicate
from .blocks import Convolution, Dilated, LayerNorm, ResidualBlock
from .layers import Dense, Dropout, Layer, Scale
from .network import Network, Series
from .time_layers import Pooling, TimeDelay

Weights = dict[str, Tensor]

# The copies of fitted networks on each device, which last as long as their top layers.
_UPLOADED: WeakKeyDictionary[Layer, dict[str, "TorchSeries"]] = WeakKeyDictionary()

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda values: values,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
}


class Padded(NamedTuple):
    """``Runs`` with ``values`` of shape (n_runs, n_rows, n_units); padding may hold anything.

    In training, ``drop`` silences a share of some ones, and scales up the rest.
    """

    values: Tensor
    lengths: Tensor
    spacing: int = 1
    stride: int = 1
    drop: Callable[[Tensor, float], Tensor] | None = None

    def mask(self) -> Tensor:
        """Which rows are no padding, of shape (n_runs, n_rows, 1)."""
        return (self.arange(self.values.shape[1]) < self.lengths[:, None])[..., None]

    def arange(self, stop: Any) -> Tensor:
        return torch.arange(stop, device=self.values.device)

    def window(self, first: Any, n_rows: Any) -> Tensor:
        """So many rows of each run from ``first``; its edge rows stand in for those beyond it."""
        last = (self.lengths[:, None] - 1).clamp(min=0)
        rows = torch.minimum((self.arange(n_rows) + first).clamp(min=0), last)
        return self.values.gather(1, rows[..., None].expand(-1, -1, self.values.shape[2]))

    def dropped(self, values: Tensor, rate: float, n_masks: int | None = None) -> Tensor:
        """The values with some units silenced: in each row, or by one mask throughout a run."""
        if self.drop is None or not rate:
            return values
        return values * self.drop(torch.ones_like(values[:, :n_masks]), rate)


class TorchSeries(torch.nn.Module):
    """A copy of the layers' weights as parameters, with "_" for "." in their names."""

    def __init__(self, series: Series) -> None:
        super().__init__()
        self.layers = replicate(series.layers)
        self.weights = torch.nn.ParameterDict()
        for name, each in series.parameters.items():
            value = torch.nn.Parameter(torch.tensor(each.value), requires_grad=each.trainable)
            self.weights[name.replace(".", "_")] = value

    def forward(self, batch: Padded) -> Padded:
        for name, layer in self.layers.items():
            weights = {inner: self.weights[f"{name}_{inner}"] for inner in layer.parameters}
            batch = compute(layer, batch, weights)
        return batch


class OnDevice(Network):
    """A network whose passes outside training go through its ``module``, by default a kept copy."""

    def __init__(self, network: Network, device: str, module: TorchSeries | None = None) -> None:
        vars(self).update(vars(network))
        with exclusive_use(device):
            kept = _UPLOADED.setdefault([*network.layers.values()][-1], {})
            kept[device] = module or kept.get(device) or TorchSeries(network).to(device)
        self.device, self.module = device, kept[device]

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        with exclusive_use(self.device), torch.no_grad():
            values, lengths = upload(self.device, pad(runs.values, runs.lengths), runs.lengths)
            outputs = self.module(Padded(values, lengths.long()))
            values = outputs.values[outputs.mask()[..., 0]]
            return Runs(values.cpu().numpy(), outputs.lengths.cpu().numpy())


def pad(values: Array, lengths: Array) -> Floats:
    """Runs that lie end to end, each as a row that zeros fill up."""
    padded = np.zeros((len(lengths), lengths.max(), *values.shape[1:]), dtype=np.float32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = values
    return padded


def upload(device: str, *arrays: Array) -> list[Tensor]:
    """The arrays on the device as float32, after one copy that CUDA does not wait for."""
    sizes, pinned = [each.size for each in arrays], device.startswith("cuda")
    packed = torch.empty(sum(sizes), dtype=torch.float32, device="cpu", pin_memory=pinned)
    np.concatenate(arrays, axis=None, out=packed.numpy())
    # Such a copy to "mps" may read memory that has been freed by then.
    parts = packed.to(device, non_blocking=not device.startswith("mps")).split(sizes)
    return [part.view(each.shape) for part, each in zip(parts, arrays, strict=True)]


@singledispatch
def compute(layer: Layer, batch: Padded, weights: Weights) -> Padded:
    """The layer's output."""
    raise TypeError(f"The layer {type(layer).__name__} has no counterpart in PyTorch.")


@compute.register
def _dense(layer: Dense, batch: Padded, weights: Weights) -> Padded:
    values = batch.values @ weights["coef"] + weights["intercept"]
    return batch._replace(values=_ACTIVATIONS[layer.activation](values))


@compute.register
def _scale(layer: Scale, batch: Padded, weights: Weights) -> Padded:
    return batch._replace(values=batch.values * weights["coef"] + weights["intercept"])


@compute.register
def _dropout(layer: Dropout, batch: Padded, weights: Weights) -> Padded:
    return batch._replace(values=batch.dropped(batch.values, layer.rate))


@compute.register
def _time_delay(layer: TimeDelay, batch: Padded, weights: Weights) -> Padded:
    gap, hop = max(layer.windows.dilation // batch.spacing, 1), batch.stride // batch.spacing
    filters = weights["coef"].permute(2, 1, 0)
    values = functional.conv1d(batch.values.mT, filters, weights["intercept"], hop, dilation=gap)
    lengths = (batch.lengths - (layer.windows.taps - 1) * gap + hop - 1) // hop
    values = _ACTIVATIONS[layer.activation](values.mT)
    return batch._replace(values=values, lengths=lengths, spacing=batch.stride)


@compute.register
def _pooling(layer: Pooling, batch: Padded, weights: Weights) -> Padded:
    mask = batch.mask()
    means = torch.where(mask, batch.values, 0).sum(1) / batch.lengths[:, None]
    maxima = torch.where(mask, batch.values, -torch.inf).max(1).values
    pooled = [{"mean": means, "max": maxima}[kind] for kind in layer.kind.split("_")]
    return Padded(torch.cat(pooled, 1)[:, None], torch.ones_like(batch.lengths), drop=batch.drop)


@compute.register
def _convolution(layer: Convolution, batch: Padded, weights: Weights) -> Padded:
    (step, hop), (taps, n_filtered) = layer.strides, layer.taps
    step, batch = step * batch.stride // batch.spacing, batch._replace(spacing=batch.stride)
    n_rows = (batch.values.shape[1] + step - 1) // step
    image = batch.window(-layer.margins[0], (n_rows - 1) * step + taps)
    image = image.unflatten(2, (layer.n_bands, -1)).permute(0, 3, 1, 2)
    above = (layer.n_output_bands - 1) * hop + n_filtered - layer.margins[1] - layer.n_bands
    image = functional.pad(image, (layer.margins[1], above))
    filters = weights["coef"].permute(3, 2, 0, 1)
    image = functional.conv2d(image, filters, weights["intercept"], (step, hop))
    values = _ACTIVATIONS[layer.activation](image.permute(0, 2, 3, 1).flatten(2))
    return batch._replace(values=values, lengths=(batch.lengths + step - 1) // step)


@compute.register
def _layer_norm(layer: LayerNorm, batch: Padded, weights: Weights) -> Padded:
    return batch._replace(values=functional.layer_norm(batch.values, batch.values.shape[2:]))


@compute.register
def _residual_block(layer: ResidualBlock, batch: Padded, weights: Weights) -> Padded:
    width = weights["depthwise_coef"].shape[1]
    values = functional.conv1d(
        torch.where(batch.mask(), batch.values, 0).mT,
        weights["depthwise_coef"].T[:, None],
        weights["depthwise_intercept"],
        padding=layer.taps // 2,
        groups=width,
    )
    values = functional.layer_norm(values.mT, (width,))
    values = functional.silu(values @ weights["expand_coef"] + weights["expand_intercept"])
    values = values @ weights["project_coef"] + weights["project_intercept"]
    return batch._replace(values=batch.values + batch.dropped(values, layer.dropout, 1))


@compute.register
def _dilated(layer: Dilated, batch: Padded, weights: Weights) -> Padded:
    if (n_phases := layer.dilation // batch.spacing) == 1:
        return compute(layer.inner, batch, weights)
    n_rows = batch.values.shape[1]
    per_phase = (n_rows + n_phases - 1) // n_phases
    sources = batch.arange(n_phases)[:, None] + n_phases * batch.arange(per_phase)
    lengths = (batch.lengths[:, None] - batch.arange(n_phases) + n_phases - 1) // n_phases
    values = batch.values[:, sources.clamp(max=n_rows - 1)].flatten(0, 1)
    dealt = Padded(values, lengths.flatten(), drop=batch.drop)
    values = compute(layer.inner, dealt, weights).values.unflatten(0, (-1, n_phases))
    rows = batch.arange(n_rows)
    return batch._replace(values=values[:, rows % n_phases, rows // n_phases])
