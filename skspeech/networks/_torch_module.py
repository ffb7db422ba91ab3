"""A fitted network as a PyTorch module. Importing this needs the extra ``torch``."""

from typing import Any

from .._engine.network import Network
from .._engine.scaling import INPUT_LIMIT
from .._engine.torch_layers import Padded, Tensor, TorchSeries, functional, torch

_FINISHES = {
    "identity": lambda scores: scores,
    "log_softmax": lambda scores: scores.log_softmax(-1),
    "log_sigmoid": lambda scores: -functional.softplus(-scores),
    "shares_of_sigmoids": lambda scores: (-functional.softplus(-scores)).log_softmax(-1),
}


class SpeechNetwork(torch.nn.Module):
    """Takes ``frames`` of shape (n_utterances, n_frames, n_features), and optional ``lengths``.

    A network with ``subsampling`` gives an output for so many frames, or with ``every_frame`` runs
    once for each phase. ``targets`` is a mean and a scale to give the outputs.
    """

    mean: Tensor
    scale: Tensor
    target_mean: Tensor
    target_scale: Tensor

    def __init__(
        self,
        network: Network,
        finish: str = "identity",
        *,
        targets: tuple[Any, Any] = (0.0, 1.0),
        subsampling: int = 1,
        every_frame: bool = False,
    ) -> None:
        super().__init__()
        self.layers, self.finish = TorchSeries(network), finish
        self.before, self.after = network.before, network.after
        self.pads, self.pools = network.pads, network.pools
        self.cube_root = network.scaling.cube_root
        self.subsampling, self.every_frame = subsampling, every_frame
        names = "mean", "scale", "target_mean", "target_scale"
        for name, array in zip(names, (*network.scaling[:2], *targets), strict=True):
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def forward(self, frames: Tensor, lengths: Tensor | None = None) -> Tensor:
        if frames.ndim != 3 or frames.shape[2] != self.mean.shape[0]:
            raise ValueError(
                f"frames must have shape (n_utterances, n_frames, {self.mean.shape[0]}); got "
                f"{tuple(frames.shape)}. For one utterance pass frames[None]."
            )
        if lengths is None:
            lengths = torch.full((frames.shape[0],), frames.shape[1], device=frames.device)
        if self.cube_root:
            frames = frames.sign() * frames.abs().clamp(min=1e-37) ** (1 / 3)
        scaled = ((frames - self.mean) / self.scale).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        lengths = lengths.to(frames.device, torch.long)
        batch = Padded(scaled, lengths, drop=functional.dropout if self.training else None)
        if self.pools:
            scores = self.layers(self._with_context(batch)).values[:, 0]
        elif self.subsampling == 1:
            scores = self.layers(self._with_context(batch)).values
        elif self.every_frame:
            step, rows = self.subsampling, batch.arange(frames.shape[1])
            phases = [self._subsampled(batch, phase - step // 2) for phase in range(step)]
            scores = torch.stack(phases, 1)[:, rows % step, rows // step]
        else:
            n_outputs = (frames.shape[1] + self.subsampling - 1) // self.subsampling
            scores = self._subsampled(batch, 0)[:, batch.arange(n_outputs)]
        return _FINISHES[self.finish](scores) * self.target_scale + self.target_mean

    def _with_context(self, batch: Padded) -> Padded:
        context, n_frames = self.before + self.after, batch.values.shape[1]
        first: int | Tensor
        if self.pads:
            lengths, first = batch.lengths + context, -self.before
        else:
            lengths = batch.lengths.clamp(min=context + 1)
            first = -((lengths - batch.lengths) // 2)[:, None]
        return batch._replace(values=batch.window(first, n_frames + context), lengths=lengths)

    def _subsampled(self, batch: Padded, shift: int) -> Tensor:
        step = self.subsampling
        lengths = ((batch.lengths - shift + step - 1) // step).clamp(min=1) * step
        values = batch.window(shift, batch.values.shape[1] + 2 * step)
        return self.layers(batch._replace(values=values, lengths=lengths)).values
