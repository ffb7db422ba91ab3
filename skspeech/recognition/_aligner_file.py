"""Aligners in a file that runs no code: JSON for the estimators' states, and their arrays."""

import json
import re
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.text import check_output_path
from .._core.types import Array, FilePath
from .._core.writing import written_whole
from ..frontends import MFCCTransformer
from ..language import Lexicon, NGramLanguageModel
from ..networks import FrameMLPClassifier
from ..preprocessing import CMVN, Deltas
from ._decoder import HybridHMMDecoder
from ._gmm import FrameGMMClassifier

ENGLISH = Path(__file__).with_name("_english.npz")
_STEPS = (MFCCTransformer, CMVN, Deltas, HybridHMMDecoder)
_PARTS = (FrameGMMClassifier, FrameMLPClassifier, Lexicon, NGramLanguageModel)
_CLASSES: dict[str, Any] = {each.__name__: each for each in _STEPS + _PARTS}
# Parameters that name this computer's files or cores. They go back to their defaults.
_LOCAL = {"memory", "lexicon", "n_jobs", "verbose"}


def save_aligner(aligner: Pipeline, path: FilePath) -> None:
    """Save an aligner in a file that is safe to share, since opening it runs no code.

    Parameters
    ----------
    aligner : Pipeline
        Fitted, from :func:`train_aligner` or :func:`make_aligner`.
    path : str or path-like
        The file to write. It is in NumPy's ``.npz`` format, whatever its name.

    Examples
    --------
    >>> from skspeech.recognition import load_aligner, save_aligner
    >>> save_aligner(load_aligner("en"), "english.npz")
    """
    check_output_path("save_aligner", path)
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        # These keys have a space, so that no word can be taken for one.
        if isinstance(value, np.ndarray) and value.dtype != object:
            arrays[name := str(len(arrays))] = value
            return {"saved array": name}
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if type(value) not in _CLASSES.values():
            raise ValueError(f"An aligner's file cannot hold {type(value).__name__}. Use joblib.")
        state = _portable(value.__getstate__())
        texts: dict[str, Any] = {"transcripts_": []} if "transcripts_" in state else {}
        return {"saved class": type(value).__name__, "state": state | texts}

    steps = list(aligner) if isinstance(aligner, Pipeline) else [aligner]
    text = json.dumps(steps, default=plain).encode()
    check_is_fitted(aligner)
    with written_whole(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, aligner=np.frombuffer(text, np.uint8), **arrays)


def load_aligner(model: FilePath, *, keep_stress: bool = False) -> Pipeline:
    """Open the built-in English aligner, or one that was saved. Nothing in the file is run.

    Parameters
    ----------
    model : "en" or path-like
        "en", or a file from :func:`save_aligner` or ``skspeech align --save-model``.
    keep_stress : bool, default=False
        Whether the English aligner's vowels have their stress digits, as in ``AH0``.

    Returns
    -------
    Pipeline
        Fitted, from audio to a :class:`HybridHMMDecoder`. Pass it to :func:`align`.

    Examples
    --------
    >>> from skspeech.recognition import load_aligner
    >>> load_aligner("en", keep_stress=True)[-1].lexicon_["speech"]
    (('S', 'P', 'IY1', 'CH'),)
    """

    def restored(saved: dict[str, Any]) -> Array | Any:
        if "saved array" in saved:
            return arrays[saved["saved array"]]
        if "saved class" not in saved:
            return saved
        value, state = object.__new__(_CLASSES[saved["saved class"]]), _portable(saved["state"])
        if model == "en" and isinstance(value, Lexicon) and not keep_stress:
            state = {"text": re.sub(r"(?<=[A-Z])\d", "", state["text"]), "keep_stress": False}
        value.__setstate__(state)
        return value

    with Path(ENGLISH if model == "en" else model).open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            aligner = make_pipeline(*json.loads(arrays["aligner"].tobytes(), object_hook=restored))
            _ = aligner[-1]._language  # which checks the model
        except (AttributeError, BadZipFile, LookupError, TypeError, ValueError, zlib.error) as why:
            raise ValueError(
                f"{model} is damaged, or was not made by save_aligner or --save-model ({why})."
            ) from None
    return aligner


def _portable(state: dict[str, Any]) -> dict[str, Any]:
    """With the parameters as they were at ``fit``."""
    state = state | state.get("_fitted_params", {}) | {"_fitted_params": {}}
    return {name: value for name, value in state.items() if name not in _LOCAL}
