"""A pretrained speech encoder as a front end."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np

from .._core.base import stores_parameters, unchanged_on_error
from .._core.devices import check_device
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences
from ._analysis import Plan
from ._base import FrontEnd, numbered
from ._checkpoints import Checkpoint, import_transformers
from ._encoder import Encoder

# The last layers specialise in the model's own training task, the earlier so without a decoder.
_WHISPER_DEPTH, _OTHER_DEPTH = 5 / 6, 2 / 3


@stores_parameters
class PretrainedTransformer(FrontEnd):
    """The hidden states of a pretrained speech encoder, such as Whisper's or wav2vec2.

    These networks have learned from hundreds to thousands of hours of speech, so their features
    need far fewer labelled examples than spectra do, at many times the cost. The weights stay
    fixed. This needs the extra ``skspeech[pretrained]``, and downloads the model on first use.

    Audio is resampled to 16 kHz, and each utterance is encoded by itself. Whisper gets one second
    of silence after it, in place of the usual padding to 30 s. A recording that is longer than
    that is encoded in overlapping windows.

    The weights are loaded once for each process and shared by all clones. A saved transformer
    holds only the model's name and revision, and no code from the hub is ever run.

    Most x86 processors multiply in 16 bits, for speed, so the features differ between machines
    by a few parts in a thousand. The environment variable ``SKSPEECH_ISA=portable`` keeps float32.

    Parameters
    ----------
    model : str or path, default="openai/whisper-base"
        A name on the Hugging Face hub, or a folder written by ``save_pretrained``. The model may
        be Whisper, wav2vec2 (with XLS-R, MMS and the conformer), HuBERT, WavLM, data2vec or
        UniSpeech.
    layer : int or list of int, optional
        Take the output of this many transformer layers: 0 is the input to the first, and -1 is
        the encoder's final output. Later layers are not computed. The default is five sixths of
        the way up for Whisper and two thirds for the others, which suits words and emotions;
        earlier layers tell more about the speaker. Several layers are joined side by side.
    revision : str, optional
        A branch, tag or commit on the hub; by default the latest at ``fit``.
    device : str, default="cpu"
        Where PyTorch runs the encoder, such as "cuda" or "mps".
    input_level : float or None, default=0.07
        Scale each utterance so that its loud stretches have this rms (full scale is 1.0).
        None leaves the level alone.
    frame_shift : float, default=0.02
        Seconds between frames. The encoders give one every 0.02 s, and any other shift is
        interpolated from those.
    memory : str, path or joblib.Memory, optional
        A folder that keeps each utterance's frames, so that they are computed once. If
        ``layer`` is given it keeps those of every layer, so that a search over it encodes once.

    Attributes
    ----------
    revision_ : str
        The model's commit on the hub, or the digest of a folder's files. ``transform`` uses this
        version only, so a saved pipeline keeps its features when the model is updated.
    layer_ : int or list of int
        The layer in use, from 0 to ``n_layers_``.
    n_layers_ : int
        The number of transformer layers in the encoder.

    References
    ----------
    A. Radford and others, "Robust speech recognition via large-scale weak supervision", ICML 2023.
    A. Baevski and others, "wav2vec 2.0: a framework for self-supervised learning of speech
    representations", NeurIPS 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import PretrainedTransformer
    >>> second = np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)
    >>> whisper = PretrainedTransformer("openai/whisper-tiny", sample_rate=8000)
    >>> whisper.fit_transform([second])[0].shape
    (50, 384)
    >>> whisper.layer_, whisper.n_layers_
    (3, 4)
    """

    model: str | os.PathLike[str] = "openai/whisper-base"
    _: KW_ONLY
    layer: int | Sequence[int] | None = None
    revision: str | None = None
    device: str = "cpu"
    input_level: float | None = 0.07
    frame_shift: float = 0.02

    def _fit(self, audio: Sequences) -> Self:
        with unchanged_on_error(self):
            self.revision_ = Checkpoint.find(self.model, self.revision).revision
            return super()._fit(audio)

    def _design(self, rate: int) -> Encoder:
        checkpoint = Checkpoint.find(self.model, self.revision_)
        n_layers = checkpoint.config.num_hidden_layers
        if self.layer is None:
            is_whisper = checkpoint.config.model_type == "whisper"
            given = [round(n_layers * (_WHISPER_DEPTH if is_whisper else _OTHER_DEPTH))]
        else:
            given = np.ravel(np.array(self.layer, object)).tolist() or [self.layer]
        limits = {"at_least": -n_layers - 1, "at_most": n_layers}
        layers = dict.fromkeys(check_integer("layer", i, **limits) % (n_layers + 1) for i in given)
        bounds = {"at_least": 1e-9, "at_most": 1e3}
        level = check_number("input_level (rms)", self.input_level, if_none=None, **bounds)
        device, hop = check_device(self.device, '"cpu"'), self._hop(rate)
        return Encoder(checkpoint, tuple(layers), device, level, rate, hop, self.verbose)

    def _settings(self, **changes: Any) -> str:
        import torch

        versions = torch.__version__, import_transformers().__version__
        return super()._settings(model=None, revision=(self.revision_, versions), **changes)

    def _shelf(self, **changes: Any) -> str:
        # With a layer given, each shelf is one layer's, and any tells the audio's rate.
        return super()._shelf(**({} if self.layer is None else {"layer": 0}) | changes)

    def _plan(self, rate: int) -> Plan:
        if self.layer is None or self._folder() is None:
            return super()._plan(rate)
        encoder, every = self._design(rate), tuple(range(self.n_layers_ + 1))
        shelves = [self._shelf(layer=layer) for layer in every]
        return Plan(replace(encoder, layers=every), encoder.hop, shelves, encoder.layers)

    def _describe(self, rate: int) -> dict[str, Any]:
        encoder = self._design(rate)
        layer = list(encoder.layers) if np.iterable(self.layer) else encoder.layers[0]
        return {"layer_": layer, "n_layers_": encoder.checkpoint.config.num_hidden_layers}

    def _feature_names(self) -> list[str]:
        width = Checkpoint.find(self.model, self.revision_).config.hidden_size
        if not isinstance(self.layer_, list):
            return numbered("encoder", width)
        return [name for layer in self.layer_ for name in numbered(f"layer{layer}_", width)]
