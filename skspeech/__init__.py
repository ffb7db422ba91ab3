"""Speech recognition as scikit-learn estimators."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if find_spec("skspeech._core.cpu") is None:
    raise ImportError(
        f"skspeech was imported from the source folder {__path__[0]}, where its kernels are not "
        "built. Run `pip install -e .` in the checkout to build them there, or start Python in "
        "another folder to use an installed copy."
    )

from . import augmentation, evolving, frontends, networks, preprocessing, projection
from ._core.on_disk import OnDisk
from ._core.sequences import Sequences
from ._version import __version__ as __version__
from .augmentation import *  # noqa: F403
from .evolving import *  # noqa: F403
from .frontends import *  # noqa: F403
from .language import Grammar, Lexicon, NGramLanguageModel, PronunciationModel
from .networks import *  # noqa: F403
from .preprocessing import *  # noqa: F403
from .projection import *  # noqa: F403
from .recognition import (
    Alignment,
    CombinedDecoder,
    FrameEnsemble,
    FrameGMMClassifier,
    HybridHMMClassifier,
    HybridHMMDecoder,
    Hypothesis,
    PretrainedDecoder,
)

if TYPE_CHECKING:
    from . import datasets, io, metrics, model_selection, plotting  # noqa: F401

_LOADED_LATE = ("datasets", "io", "metrics", "model_selection", "plotting")

__all__ = [
    "Alignment",
    "CombinedDecoder",
    "FrameEnsemble",
    "FrameGMMClassifier",
    "Grammar",
    "HybridHMMClassifier",
    "HybridHMMDecoder",
    "Hypothesis",
    "Lexicon",
    "NGramLanguageModel",
    "OnDisk",
    "PretrainedDecoder",
    "PronunciationModel",
    "Sequences",
]
__all__ += augmentation.__all__
__all__ += evolving.__all__
__all__ += frontends.__all__
__all__ += networks.__all__
__all__ += preprocessing.__all__
__all__ += projection.__all__
__all__.remove("to_torch")  # functions stay in their own parts

# Pickles name classes by this public path, so saved models outlive any rearrangement.
for _name in __all__:
    globals()[_name].__module__ = __name__


def __getattr__(name: str) -> Any:
    if name not in _LOADED_LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f".{name}", __name__)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LOADED_LATE})
