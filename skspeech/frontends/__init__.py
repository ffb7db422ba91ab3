"""Front ends: from waveforms to frames of features."""

__all__: list[str] = []
