"""Quicker ways to run a pretrained encoder's layers on the CPU. Import it only when needed."""

from functools import partial, reduce
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn import functional

from .._core import products
from ._encoder import _geometry

# Weights with fewer inputs or outputs, as on the waveform or of one channel, gain nothing.
_LEAST_SIZE = 16
# So many frames are worked on at once, to stay in the cache.
_FRAMES = 64


def speed_up(model: Any, isa: int) -> None:
    """Give the slow layers a ``forward`` of our own."""
    for layer in model.modules():
        is_linear, groups = isinstance(layer, torch.nn.Linear), getattr(layer, "groups", 1)
        if not products.is_faster(isa):
            if is_linear and torch.backends.mkldnn.is_available():
                layer.forward = partial(_linear_by_onednn, layer)
        elif hasattr(layer, "conv_layers"):
            stride, _, overlap = _geometry(model.config)
            layer.forward = partial(_convolutions, layer.conv_layers, stride, overlap)
        elif type(layer).__name__ == "GELUActivation":
            layer.forward = torch.ops.aten.gelu_  # new memory costs more than the function
        elif is_linear or isinstance(layer, torch.nn.Conv1d):
            parts = layer.weight.detach().transpose(1, -1).flatten(1).chunk(groups)
            if min(parts[0].shape) >= _LEAST_SIZE:
                weights = [products.pack(isa, part.numpy().T) for part in parts]
                layer.forward = partial(_linear if is_linear else _convolution, layer, isa, weights)
    if products.is_faster(isa) and model.config._attn_implementation == "sdpa":
        transformers.AttentionInterface.register(f"skspeech{isa}", partial(_attention, isa))
        model.config._attn_implementation = f"skspeech{isa}"


def _linear_by_onednn(layer: Any, inputs: Any) -> Any:
    """On AMD processors, faster than PyTorch's usual matrix product."""
    return functional.linear(inputs.to_mkldnn(), layer.weight, layer.bias).to_dense()


def _product(isa: int, rows: Any, packed: Any, width: int) -> Any:
    products.multiply(isa, rows, packed, found := np.empty((len(rows), width), np.float32))
    return torch.from_numpy(found)


def _linear(layer: Any, isa: int, weights: list[Any], inputs: Any) -> Any:
    rows = inputs.contiguous().numpy().reshape(-1, layer.in_features)
    outputs = _product(isa, rows, weights[0], layer.out_features).view(*inputs.shape[:-1], -1)
    return outputs if layer.bias is None else outputs.add_(layer.bias)


def _convolution(layer: Any, isa: int, weights: list[Any], inputs: Any) -> Any:
    """With time as the outer axis in memory, the windows are overlapping rows of the input."""
    frames = inputs.squeeze(0).T
    if margin := layer.padding[0]:
        frames = functional.pad(frames, (0, 0, margin, margin))
    groups = frames.unflatten(1, (layer.groups, -1)).transpose(0, 1).contiguous().flatten(1)
    width = layer.in_channels // layer.groups
    windows = groups.unfold(1, layer.kernel_size[0] * width, layer.stride[0] * width).numpy()
    size = layer.out_channels // layer.groups
    parts = [_product(isa, *pair, size) for pair in zip(windows, weights, strict=True)]
    outputs = torch.cat(parts, dim=1) if len(parts) > 1 else parts[0]
    return (outputs if layer.bias is None else outputs.add_(layer.bias)).T[None]


def _convolutions(layers: Any, stride: int, overlap: int, samples: Any) -> Any:
    """wav2vec2's first layers a piece at a time, since they take 7 MB for each second."""
    steps = list(layers)
    if isinstance(getattr(layers[0], "layer_norm", None), torch.nn.GroupNorm):
        steps[0] = _normalised_over(samples, layers[0])
    starts = range(0, samples.shape[1] - overlap * stride, _FRAMES * stride)
    pieces = (samples[None, :, i : i + (_FRAMES + overlap) * stride] for i in starts)
    return torch.cat([reduce(lambda x, step: step(x), steps, each).mT for each in pieces], 1).mT


def _normalised_over(samples: Any, layer: Any) -> Any:
    """The layer, with the mean and variance of each filter taken from the windows' covariance."""
    filters, norm = layer.conv.weight[:, 0].double(), layer.layer_norm
    shape = -1, filters.shape[1], layer.conv.stride[0]
    windows = samples[0].unfold(*shape).double()
    variances = (filters @ windows.T.cov(correction=0) * filters).sum(dim=1)
    filters = (filters.T * norm.weight * (variances + norm.eps).rsqrt()).float()
    mean = windows.mean(dim=0).float()
    return lambda x: layer.activation(((x.unfold(*shape)[0] - mean) @ filters).add_(norm.bias)).mT


def _attention(isa: int, _: Any, query: Any, key: Any, value: Any, *mask: Any, **given: Any) -> Any:
    """As transformers calls it, for one utterance."""
    query, (n_frames, width) = query * given["scaling"], query.shape[2:]
    if n_frames <= _FRAMES:
        found = functional.scaled_dot_product_attention(query, key, value, scale=1)
        return found.transpose(1, 2), None
    parts = []
    for queries, keys, values in zip(*(x[0].numpy() for x in (query, key, value)), strict=True):
        keys, values = products.pack(isa, keys.T), products.pack(isa, values)
        for rows in np.array_split(queries, n_frames // (4 * _FRAMES) + 1):
            shares = _product(isa, rows, keys, n_frames).softmax(dim=1)
            parts.append(_product(isa, shares.numpy(), values, width))
    return torch.cat(parts).view(query.shape).transpose(1, 2), None
