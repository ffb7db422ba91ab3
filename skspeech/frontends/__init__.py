"""Front ends: from waveforms to frames of features."""

from ._cochlear import CochlearTransformer
from ._efferent import EfferentTransformer
from ._formants import FormantTransformer
from ._lpcc import LPCCTransformer
from ._mel import FilterbankTransformer, MFCCTransformer
from ._mvdr import MVDRTransformer
from ._pitch import PitchTransformer
from ._plp import PLPTransformer
from ._pretrained import PretrainedTransformer

__all__ = [
    "CochlearTransformer",
    "EfferentTransformer",
    "FilterbankTransformer",
    "FormantTransformer",
    "LPCCTransformer",
    "MFCCTransformer",
    "MVDRTransformer",
    "PLPTransformer",
    "PitchTransformer",
    "PretrainedTransformer",
]
