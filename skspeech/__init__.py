"""Speech recognition as scikit-learn estimators."""

from importlib.util import find_spec

if find_spec("skspeech._core.cpu") is None:
    raise ImportError(
        f"skspeech was imported from the source folder {__path__[0]}, where its kernels are not "
        "built. Run `pip install -e .` in the checkout to build them there, or start Python in "
        "another folder to use an installed copy."
    )

from . import (
    augmentation,
    evolving,
    frontends,
    language,
    networks,
    preprocessing,
    projection,
    recognition,
)
from ._core.sequences import Sequences
from ._version import __version__ as __version__

__all__ = ["Sequences"]
for _part in (
    augmentation,
    evolving,
    frontends,
    language,
    networks,
    preprocessing,
    projection,
    recognition,
):
    for _name in _part.__all__:
        if isinstance(getattr(_part, _name), type):
            globals()[_name] = getattr(_part, _name)
            __all__ += [_name]

# Pickles name classes by this public path, so saved models outlive any rearrangement.
for _name in __all__:
    globals()[_name].__module__ = __name__
