"""What training needs where the targets are classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._core.holdout import hold_out_samples
from .._core.params import check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._core.validation import Rows
from .architecture import is_word
from .network import Network


def find_labels(labels: Array, classes: Array) -> Array:
    """Each label's index among the classes, or -1."""
    places = {label: index for index, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()], dtype=np.int64)


def class_indices(labels: Array, classes: Array) -> Array:
    """Each label's index among the classes, to which it must belong."""
    distinct, inverse = np.unique(labels, return_inverse=True)
    places = find_labels(distinct, classes)
    if unknown := distinct[places < 0].tolist():
        raise ValueError(
            f"Found labels that the network was not trained on, such as {unknown[:5]}. "
            "Leave those samples out, or train on them too."
        )
    return places[inverse]


def class_weights(class_weight: Any, classes: Array, counts: Array) -> Floats:
    """A weight for each class, with a mean of 1 over data that has these counts."""
    if isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, at_least=0)
    if is_word(class_weight, "balanced"):
        weights = 1 / np.where(counts > 0, counts, 1)
    else:
        weights = compute_class_weight(class_weight, classes=classes, y=classes)
    if (mean := np.average(weights, weights=counts)) == 0:
        raise ValueError("class_weight gives every class the weight 0.")
    return (weights / mean).astype(np.float32)


def hold_out_but_keep_classes(rows: Rows, targets: Array, fraction: float, seed: int) -> Array:
    """``hold_out_samples``, less the samples without which a class would go untrained."""
    sizes = rows.lengths if len(targets) > rows.n_samples else np.ones_like(rows.lengths)

    def untrained(held: Array) -> Array:
        trained = np.bincount(targets[~held.repeat(sizes)], minlength=targets.max() + 1)
        return np.logical_or.reduceat((trained == 0)[targets], sizes.cumsum() - sizes)

    held, frames = hold_out_samples(rows, fraction, seed), rows.sequences
    if frames is not None and untrained(held).sum() > held.sum() / 2:
        # The classes go with the speakers, as in speaker recognition.
        unnamed = Rows.from_frames(Sequences(list(frames), ids=frames.ids))
        held = hold_out_samples(unnamed, fraction, seed)
    needed = untrained(held)
    if frames is not None and frames.ids is not None:
        needed = np.isin(frames.ids, frames.ids[needed])
    if held.any() and (held == needed).all():
        raise ValueError(
            "early_stopping found nothing to hold out, since the classes have too few "
            "samples. Pass X_val and y_val, or set early_stopping=False."
        )
    return held & ~needed


def carry_classes_over(
    weights: Mapping[str, Floats],
    network: Network,
    class_axes: Mapping[str, int],
    old_classes: Array,
    classes: Array,
) -> dict[str, Floats]:
    """Weights for a warm start: classes that stay keep theirs, and new ones start at zero.

    ``class_axes`` names the parameters that have one entry or more for each class, and on which
    axis.
    """
    weights, parameters = dict(weights), network.parameters
    places = find_labels(classes, old_classes)
    for name in class_axes.keys() & weights.keys() & parameters.keys():
        old = np.moveaxis(weights[name], class_axes[name], 0)
        width = parameters[name].shape[class_axes[name]] // len(classes)
        new = np.zeros((len(classes), width, *old.shape[1:]), dtype=np.float32)
        if len(old) == width * len(old_classes):
            new[places >= 0] = old.reshape(-1, *new.shape[1:])[places[places >= 0]]
        weights[name] = np.moveaxis(new.reshape(-1, *old.shape[1:]), 0, class_axes[name])
    return weights
