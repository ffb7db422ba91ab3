"""Front ends: from waveforms to frames of features."""

from ._mel import FilterbankTransformer, MFCCTransformer

__all__ = ["FilterbankTransformer", "MFCCTransformer"]
