"""The deep time-delay acoustic model."""

import math
from dataclasses import KW_ONLY, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.activity import DEFAULT_FRAME_RATE
from .._core.base import SequenceInputMixin, stores_parameters
from .._core.docstrings import FRAMES, documented
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import Rows, check_frames
from .._engine.architecture import MAX_LAYERS, MAX_UNITS, is_word
from .._engine.batches import Examples
from .._engine.blocks import Convolution, LayerNorm, ResidualBlock, along_frequency, residual_stack
from .._engine.chunks import Chunks, run_at_every_frame, run_subsampled
from .._engine.distortion import Distortion
from .._engine.layers import Dense, Layer
from .._engine.losses import log_softmax
from .._engine.network import Network
from .._engine.other_sounds import OtherSounds
from .._engine.rooms import Reverberation
from .._engine.sequence_loss import LabelBigram, LatticeFreeMMI
from .._engine.training import Settings, Training, train
from ._acoustic import AcousticNetwork

MAX_SUBSAMPLING = 100
# In seconds: the longest that an output lasts; a chunk; how far sequence training may move a label.
_OUTPUT, _CHUNK, _TOLERANCE = 0.0301, 2.4, 0.02
# Sequence training's time grows with the square of this, which binds above 500 frames a second.
_MOST_TOLERATED_FRAMES = 10
# The share of the chunks that full augmentation puts in rooms. Those hide detail as masks do, so
# beside them a part of the masking is enough.
_ROOMS, _MASKS_BESIDE_ROOMS = 0.25, 0.4
_BLOCK_TAPS, _CHUNKS_PER_SHARD = 7, 8
_LEAST_STEPS, _MOST_EPOCHS = 200, 200


class _Size(NamedTuple):
    """What "auto" means for some minutes of speech."""

    minutes: float
    width: float
    n_blocks: float
    n_channels: float
    n_epochs: float
    chunks_per_batch: float
    augmentation: float
    tempo: float  # the largest log ratio of tempos, at full augmentation

    @classmethod
    def of(cls, minutes: float) -> "_Size":
        known = np.array(_SIZES).T
        return cls(*(float(np.interp(np.log(minutes), np.log(known[0]), each)) for each in known))


# The rows for 40 and 230 minutes were tuned on held-out speakers of AN4, learners' English and
# LibriSpeech. The others go on from them: to fit in a moment, and within a day on one core.
_SIZES = (
    _Size(2, 64, 2, 8, 20, 2, 0.3, 0.4),
    _Size(5, 96, 4, 16, 80, 2, 0.5, 0.4),
    _Size(40, 160, 6, 32, 40, 4, 0.6, 0.4),
    _Size(230, 256, 8, 32, 27, 16, 0.9, 0.15),
    _Size(6000, 512, 12, 64, 10, 64, 0.9, 0.15),
)


@stores_parameters
class FrameTDNNClassifier(SequenceInputMixin, AcousticNetwork):
    """A deep time-delay network that classifies frames: the recogniser's acoustic model.

    Convolutions thin the frames to one every 30 ms, and also run along frequency if the columns
    are bands (``Sequences.bands``). Residual blocks follow, each of which looks three of those
    steps to either side. Training sees chunks of 2.4 s, each distorted afresh. Its last epochs
    judge a chunk's labels as a sequence, which is how a search will use them. The size of the
    network and the length of training follow the amount of speech.

    Parameters
    ----------
    width : int or "auto", default="auto"
        Units in each block. "auto" is 96 for five minutes of speech, 256 for four hours and 512
        for a hundred.
    n_blocks : int or "auto", default="auto"
        Residual blocks. "auto" is 4, 8 and 12 for those amounts.
    subsampling : int or "auto", default="auto"
        Frames for each output of the network. "auto" is as many as fit in 30 ms. Frames without
        a rate are taken to come 100 a second.
    augmentation : float or "auto", default="auto"
        The strength of the distortions, from 0 to 2. At 1, tempo changes by up to 15%, or 40% with
        little speech, and the labels follow; the spectrum is tilted; and some columns and frames
        are masked. Bands also move by up to 6% of their range, and a quarter of their chunks get
        the echoes of a room. "auto" is from 0.3 to 0.9.
    pause_classes : array-like, optional
        The labels that stand for a pause. Unless ``augmentation`` is 0, training adds made-up
        beeps, bursts and warbles with these labels. A recogniser sets this to its silence.
    dropout : float, default=0.1
        The share of each block's outputs that is silenced for a chunk in training.
    sequence_fraction : float, default=0.25
        The share of the epochs, at the end, that train by lattice-free maximum mutual
        information. It lowers a recogniser's errors. Use 0 if you want each frame's posterior
        for its own sake.
    weight_decay : float, default=0.08
        AdamW's decoupled weight decay.
    batch_size : int or "auto", default="auto"
        Frames in each step, as whole chunks. "auto" is from 2 to 64 chunks.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" is 80 for five minutes of speech, 27 for four hours and 10 for a hundred.
    n_jobs : int, optional
        Threads that share each batch, at most one for every eight chunks. The result does not
        depend on it.

    Attributes
    ----------
    width_, n_blocks_, subsampling_ : int
        The values in use.
    n_channels_ : int
        Filters in each convolution along frequency; 0 if the columns are not bands.
    frame_rate_ : float
        Frames a second.
    loss_curve_, validation_loss_curve_ : list of float
        The mean loss in each epoch, in nats a frame. The first drops where sequence training
        begins; the second is cross-entropy throughout, and empty without validation data.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FrameTDNNClassifier
    >>> rng = np.random.default_rng(0)
    >>> labels = [np.repeat([0, 1, 2], n) for n in (20, 30, 40)]
    >>> frames = [each[:, None] + rng.normal(0, 0.3, (len(each), 4)) for each in labels]
    >>> net = FrameTDNNClassifier(random_state=0).fit(frames, labels)
    >>> net.score(frames, labels) > 0.9
    True
    >>> net.predict_frame_log_proba(frames)[0].shape
    (60, 3)
    >>> net.predict_subsampled_log_proba(frames)[0].shape
    (20, 3)
    """

    _is_deep = True
    early_stopping, validation_fraction, n_iter_no_change, class_weight = False, 0.1, 5, None

    width: int | str = "auto"
    n_blocks: int | str = "auto"
    _: KW_ONLY
    subsampling: int | str = "auto"
    augmentation: float | str = "auto"
    pause_classes: Any = None
    dropout: float = 0.1
    sequence_fraction: float = 0.25
    weight_decay: float = 0.08
    learning_rate_init: float = 0.004
    device: str | None = None
    n_jobs: int | None = None

    @property
    def context_frames_(self) -> tuple[int, int]:
        """How many frames before and after those that it stands for an output depends on."""
        reach, step = 0, 1
        for layer in self._network.layers.values():
            if isinstance(layer, Convolution):
                reach, step = reach + step * layer.margins[0], step * layer.strides[0]
            elif isinstance(layer, ResidualBlock):
                reach += step * (layer.taps // 2)
        # A single frame's output also stands for the frames beside it.
        return reach + step // 2, reach + step // 2

    @documented(FRAMES)
    def predict_subsampled_log_proba(self, X: Utterances) -> Sequences:
        """Natural-log posteriors at the network's own rate, which is what a search needs.

        ``predict_frame_log_proba`` runs the network ``subsampling_`` times as often, centred on
        each frame in turn.

        Returns
        -------
        Sequences
            Utterances of ``ceil(n_frames / subsampling_)`` rows of classes. Row k stands for the
            ``subsampling_`` frames from ``k * subsampling_``.
        """
        check_is_fitted(self)
        rows, step = self._check_rows(X, reset=False), self.subsampling_
        network, reach = self._on_device(self._network), self.context_frames_[0]
        values, counts = run_subsampled(network, rows, step, reach, log_softmax)
        frames = rows.sequences
        assert frames is not None
        items = np.split(values, counts.cumsum()[:-1])
        return frames.with_items(items, frames.rate and frames.rate / step)

    def _shown_layers(self) -> list[str]:
        return [name for name in super()._shown_layers() if name != "mapping"]

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        return Rows.from_frames(check_frames(self, X, reset=reset))

    def _outputs(self, network: Network, rows: Rows, finish: Any = np.asarray) -> Floats:
        if rows.sequences is None:
            raise ValueError(
                "This network reads neighbouring frames, but X is a table. Wrap the frames of a "
                "single utterance in a list: [X]."
            )
        step, reach = self.subsampling_, self.context_frames_[0]
        return run_at_every_frame(self._on_device(network), rows, step, reach, finish)

    def _fit_input(self, rows: Rows) -> None:
        super()._fit_input(rows)
        assert rows.sequences is not None
        self.frame_rate_ = rows.sequences.rate or DEFAULT_FRAME_RATE
        size = self._size(int(rows.offsets[-1]))
        self.width_ = self._chosen("width", 32 * round(size.width / 32), MAX_UNITS)
        self.n_blocks_ = self._chosen("n_blocks", round(size.n_blocks), MAX_LAYERS)
        step = min(max(int(_OUTPUT * self.frame_rate_), 1), MAX_SUBSAMPLING)
        self.subsampling_ = self._chosen("subsampling", step, MAX_SUBSAMPLING)
        self.n_channels_ = 2 ** round(math.log2(size.n_channels)) if rows.sequences.bands else 0

    def _set_pause_classes(self, classes: tuple[int, ...]) -> None:
        self.pause_classes = classes

    def _shorten_schedule(self, new_share: float) -> None:
        """Only the end of the schedule is gone through again."""
        share = float(np.clip(2 * new_share, 0.1, 0.5))
        self.max_iter = max(1, round(share * self.n_iter_))
        self.learning_rate_init *= share
        self.sequence_fraction = min(1, self.sequence_fraction / share)

    def _size(self, n_frames: int) -> _Size:
        return _Size.of(n_frames / self.frame_rate_ / 60)

    def _chosen(self, name: str, automatic: int, at_most: int | None = None) -> int:
        if is_word(value := getattr(self, name), "auto"):
            return automatic
        return check_integer(f'{name}, unless "auto",', value, at_least=1, at_most=at_most)

    def _layers(self) -> dict[str, Layer]:
        width = self._chosen("width", self.width_, MAX_UNITS)
        step = self._chosen("subsampling", self.subsampling_, MAX_SUBSAMPLING)
        n_blocks = self._chosen("n_blocks", self.n_blocks_, MAX_LAYERS)
        taps = step + 2 * math.ceil(step / 3)
        layers: dict[str, Layer] = {"projection": Convolution(width, 1, (taps, 1), (step, 1))}
        if self.n_channels_:
            layers = along_frequency(self.n_features_in_, self.n_channels_, width, taps, step)
        layers |= {"input_norm": LayerNorm(), **residual_stack(n_blocks, _BLOCK_TAPS, self.dropout)}
        if "mapping.coef" in getattr(self, "weights_", ()):
            layers = {"mapping": Dense(self.n_features_in_), **layers}
        output = Dense(len(self.classes_), rounded=True)
        output.initial_gain = 0.1
        return {**layers, "output_norm": LayerNorm(), "output": output}

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        chunk = max(round(_CHUNK * self.frame_rate_), 16 * self.subsampling_)
        return Chunks(rows, **fields, subsampling=self.subsampling_, chunk_frames=chunk)

    def _settings(self, examples: Examples) -> Settings:
        assert isinstance(examples, Chunks)
        check_number("weight_decay", self.weight_decay, at_least=0)
        size, chunk = self._size(examples.n_targets), examples.chunk_frames
        batch_size = self._chosen("batch_size", round(size.chunks_per_batch) * chunk)
        enough = min(math.ceil(_LEAST_STEPS / examples.count_batches(batch_size)), _MOST_EPOCHS)
        return replace(
            super()._settings(examples),
            n_epochs=self._chosen("max_iter", max(round(size.n_epochs), enough)),
            batch_size=batch_size,
            max_gradient_norm=2.0,
            # A power of two, to share out evenly among the usual numbers of cores.
            n_shards=2 ** round(np.clip(math.log2(batch_size / chunk / _CHUNKS_PER_SHARD), 0, 4)),
        )

    def _train(self, training: Training) -> None:
        """Add what only a full training has: distortions, every frame's label, and sequences."""
        network, _, chunks, _, _, validation = training
        assert isinstance(chunks, Chunks) and isinstance(validation, Chunks | None)
        size = self._size(chunks.n_targets)
        strength = size.augmentation
        if not is_word(self.augmentation, "auto"):
            name = 'augmentation, unless "auto",'
            strength = check_number(name, self.augmentation, at_least=0, at_most=2)
        fraction = check_number("sequence_fraction", self.sequence_fraction, at_least=0, at_most=1)
        labels: Array = chunks.targets  # type: ignore[assignment]
        bigram = LabelBigram.from_labels(labels, chunks.rows.lengths, len(self.classes_))
        if not self.loss_curve_:
            network.parameters["output.intercept"].value = np.log(bigram.prior)
        tolerance = min(round(_TOLERANCE * self.frame_rate_), _MOST_TOLERATED_FRAMES)
        has_bands = self.n_channels_ > 0
        distortion = Distortion(spectrum=strength, frame_rate=self.frame_rate_, bands=has_bands)
        distortions: dict[str, Layer] = {"distortion": distortion}
        if has_bands:
            distortions = {
                "rooms": Reverberation(strength * _ROOMS, self.frame_rate_),
                **distortions,
            }
            distortion.masks = _MASKS_BESIDE_ROOMS
        pauses = np.flatnonzero(np.isin(self.classes_, self.pause_classes))
        sounds = OtherSounds(pauses, self.frame_rate_, has_bands, min(strength, 0.5))
        super()._train(
            training._replace(
                network=network.with_layers(distortions | network.layers),
                loss=LatticeFreeMMI(bigram, tolerance),
                examples=replace(
                    chunks,
                    every_label=True,
                    tempo=strength * size.tempo,
                    sequence_fraction=fraction,
                    other_sounds=sounds if strength else None,
                ),
                validation=validation and replace(validation, every_label=True),
            )
        )

    def _adapt_input(self, training: Training) -> None:
        """The map stays a layer, since a convolution along frequency cannot absorb it."""
        network = training.network
        network.layers = {"mapping": Dense.identity(self.n_features_in_), **network.layers}
        for parameter in network["mapping"].parameters.values():
            parameter.trainable = True
        train(training)
