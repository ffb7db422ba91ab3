"""The acoustic model that a recogniser makes for itself, sized from the data."""

import numpy as np

from ..networks import FrameMLPClassifier


def default_network(n_frames: int, n_passes: int, verbose: int) -> FrameMLPClassifier:
    """A network for ``n_frames`` that is fitted ``n_passes`` times."""
    width = int(np.clip(32 * round(n_frames**0.5 / 45), 64, 512))
    epochs = int(np.clip(round(1e7 / n_frames / n_passes), 2, 6))
    return FrameMLPClassifier((width,) * 3, context=15, max_iter=epochs, verbose=verbose)
