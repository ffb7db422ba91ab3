"""Front ends: from waveforms to frames of features."""

from ._cochlear import CochlearTransformer
from ._mel import FilterbankTransformer, MFCCTransformer

__all__ = ["CochlearTransformer", "FilterbankTransformer", "MFCCTransformer"]
