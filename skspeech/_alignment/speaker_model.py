"""What speaker-adaptive training leaves, so that a new speaker can be normalised too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._core.params import check_fitted_array
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .mixtures import Mixtures
from .projection import Projection
from .speaker_transforms import TransformEstimator, apply_transform


@dataclass(frozen=True)
class SpeakerModel:
    """LDA and MLLT, Gaussians of normalised speech, and the present speaker's fMLLR transform."""

    projection: Projection
    mixtures: Mixtures
    transform: Floats

    @classmethod
    def checked(cls, arrays: Mapping[str, Array], n_features: int, n_tied: int) -> "SpeakerModel":
        projection = Projection.checked(arrays["centre"], arrays["projection"], n_features)
        width = projection.weights.shape[2]
        gaussians = arrays["weights"], arrays["means"], arrays["variances"]
        transform = check_fitted_array("transform", arrays["transform"], (width, width + 1))
        return cls(projection, Mixtures.checked(*gaussians, n_tied, width), transform)

    def arrays(self) -> dict[str, Array]:
        return {
            "centre": self.projection.centre,
            "projection": self.projection.weights,
            "transform": self.transform,
            "weights": self.mixtures.weights,
            "means": self.mixtures.means,
            "variances": self.mixtures.variances,
        }

    def normalise(self, values: Floats) -> Floats:
        return apply_transform(self.transform, self.projection(values))

    def adapted(self, frames: Sequences, tied_states: Array, occupancy: Array) -> "SpeakerModel":
        """With a transform for these frames. States of no ``occupancy`` are left out."""
        used = occupancy[tied_states] > 0
        if not used.any():
            return self
        values = np.concatenate([self.projection(each) for each in frames])[used]
        estimator, transform = TransformEstimator(self.mixtures, occupancy), self.transform
        for _ in range(3):
            normalised = apply_transform(transform, values)
            components = self.mixtures.best_components(normalised, tied_states[used])
            transform = estimator.estimate(values, tied_states[used], components, transform)
        return replace(self, transform=transform)
