"""The engine's losses in PyTorch, on a padded batch. Importing this needs the extra ``torch``."""

from functools import cached_property
from typing import Any

import numpy as np

from . import losses
from .sequence_loss import LatticeFreeMMI
from .torch_layers import Padded, Tensor, TorchSeries, functional, torch, upload

# A frame keeps at least 1e-12 of the total through the leak, so float32 lasts this many unscaled.
_UNSCALED_FRAMES = 3
_FORBIDDEN = -1e4


class TorchLoss:
    """Gives a ``Loss`` before its weights, for targets that have a padded row for each run."""

    def __init__(self, loss: Any, device: str) -> None:
        self.loss, self.device = loss, device
        if isinstance(loss, losses.AnchoredCrossEntropy):
            self.reference = TorchSeries(loss.reference).to(device).requires_grad_(False)

    def __call__(self, inputs: Padded, outputs: Padded, targets: Tensor, whole: bool) -> Tensor:
        """Each target's loss. ``whole`` says that runs are judged as sequences."""
        loss, scores, n_classes = self.loss, outputs.values, outputs.values.shape[2]
        if isinstance(loss, losses.SquaredError):
            return (scores - targets).square().mean(2) / 2
        if isinstance(loss, losses.BinaryCrossEntropy):
            return ((1 - targets) * scores - functional.logsigmoid(scores)).mean(2)
        labels = targets.long().unflatten(1, (scores.shape[1], -1))
        if isinstance(loss, losses.FigureOfMerit):
            lags = scores.sigmoid() - scores.sigmoid().gather(2, labels)
            shortfall = (loss.steepness * lags).sigmoid().sum(2) - 0.5  # less the true output's
            excess = functional.softshrink(scores, loss.free_range)
            return shortfall / (n_classes - 1) + loss.stiffness * excess.square().mean(2) / 2
        if isinstance(loss, losses.ClassSquaredError):
            errors = scores.sigmoid() - (labels == outputs.arange(n_classes)).float()
            return errors.square().sum(2) / 2
        log_proba = scores.log_softmax(2)
        expected = log_proba.gather(2, labels).flatten(1)
        if isinstance(loss, losses.CrossEntropy):
            return -expected.lerp(log_proba.mean(2), loss.smoothing)
        if isinstance(loss, losses.AnchoredCrossEntropy):
            wanted = self.reference(inputs).values.softmax(2)
            return -expected.lerp((wanted * log_proba).sum(2), loss.anchor)
        assert isinstance(loss, LatticeFreeMMI)
        return self._mmi(outputs, labels) - loss.cross_entropy * expected if whole else -expected

    def _mmi(self, outputs: Padded, labels: Tensor) -> Tensor:
        """The mean for a frame of each run, of shape (n_runs, 1)."""
        (*graph, offsets), repeats, reach = self._graph, labels.shape[2], self.loss.tolerance
        frames = Padded(labels.view(len(labels), -1, 1), outputs.lengths * repeats)
        nearby = frames.window(-reach, frames.values.shape[1] + 2 * reach)[..., 0]
        # A run that has ended emits 1 from every state, which leaves its likelihood as it is.
        scores = (outputs.values - offsets) * (self.loss.scale * outputs.mask().float())
        scores = scores.repeat_interleave(repeats, 1)
        barred = (_FORBIDDEN * frames.mask().float()).expand_as(scores)
        barred = barred.scatter(2, nearby.unfold(1, 2 * reach + 1, 1), 0)
        every, right = _log_likelihoods(torch.cat([scores, scores + barred]), *graph).chunk(2)
        return ((every - right) / frames.lengths)[:, None]

    @cached_property
    def _graph(self) -> list[Tensor]:
        """The bigram's moves and its start, forwards and backwards; and each state's offset."""
        arcs, _, prior, leak = self.loss.bigram
        moves = np.tile(leak * prior, (len(prior), 1))
        moves[arcs.rows, arcs.columns] += arcs.values
        start = np.stack([prior, np.ones_like(prior)])[:, None]
        return upload(self.device, np.stack([moves, moves.T]), start, self.loss.offsets)


def _log_likelihoods(scores: Tensor, moves: Tensor, reached: Tensor) -> Tensor:
    """Sums over all paths, for log emissions of shape (n_runs, n_frames, n_states).

    A GPU would wait for calls rather than for arithmetic. So the graph is dense, and one product
    takes every run a frame forwards from its start and a frame backwards from its end.
    """
    tops = scores.detach().amax(2, keepdim=True)
    emitted = (scores.detach() - tops).transpose(0, 1)
    passes, totals = torch.stack([emitted, emitted.flip(0)], 1).exp_(), []
    for t, paths in enumerate(passes, start=1):
        paths *= reached
        if (len(passes) - t) % _UNSCALED_FRAMES == 0:
            totals.append(paths.sum(2, keepdim=True))
            paths /= totals[-1]
        reached = torch.bmm(paths, moves)
    forwards, backwards = passes.log_().unbind(1)
    occupancy = forwards.add_(backwards.flip(0)).sub_(emitted).softmax(2).transpose(0, 1)
    linear = (occupancy * scores).sum((1, 2))  # its gradient is the log likelihood's
    return torch.cat(totals, 2)[0].log().sum(1) + tops.sum((1, 2)) + (linear - linear.detach())
