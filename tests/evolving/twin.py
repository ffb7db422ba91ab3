"""The rule layer in plain NumPy, straight from the equations."""

from itertools import combinations

import numpy as np


def fuzzify(X, n_terms, like=None):
    like = X if like is None else like
    position = np.clip((X - like.min(axis=0)) / np.ptp(like, axis=0), 0, 1) * (n_terms - 1)
    return np.maximum(0, 1 - np.abs(position[:, :, None] - np.arange(n_terms))).reshape(len(X), -1)


def distance(a, b):
    return np.abs(a - b).sum(axis=-1) / (a + b).sum(axis=-1)


def discriminant(centres, counts, classes):
    """The matrix of the squared distance, up to a factor, by inverting the covariances."""
    groups = [classes == each for each in np.unique(classes)]
    means = np.array([np.average(centres[own], axis=0, weights=counts[own]) for own in groups])
    sizes, n_free = np.array([counts[own].sum() for own in groups]), len(centres) - len(groups)
    within = np.cov((centres - means[classes]).T, aweights=counts, ddof=0)
    between = np.cov(means.T, aweights=sizes / (sizes + 5), ddof=0)
    total, belief = np.diag(within + between), n_free / (n_free + 5)
    within = belief * (0.65 * within + 0.35 * np.diag(np.diag(within)))
    within += np.diag((1 - belief) * total.mean() + 0.01 * total)
    return 1.2 * np.linalg.inv(within) - np.linalg.inv(within + between)


def activate(example, weights, links, previous, memory):
    activation = 1 - distance(example, weights)
    if previous is not None and links[previous].any():
        followers = links[previous, : len(weights)]
        activation = np.minimum(1, activation + memory * followers / followers.sum())
    return activation


def learn(examples, targets, starts, *, sensitivity, tolerance=0, rate=0, max_radius=0, memory=0):
    """One pass without a node limit. Returns weights, targets, counts, radii and links."""
    size = len(examples)
    weights, values = np.zeros_like(examples), np.zeros(size)
    counts, radii, links = np.zeros(size), np.zeros(size), np.zeros((size, size))
    n, previous, previous_activation = 0, None, 0
    for row, (example, target) in enumerate(zip(examples, targets, strict=True)):
        previous = None if row in starts else previous
        activation = activate(example, weights[:n], links, previous, memory)
        in_reach = np.flatnonzero(activation >= 1 - radii[:n])
        node = in_reach[activation[in_reach].argmax()] if len(in_reach) else None
        if node is None or abs(values[node] - target) > tolerance:
            node, n, won = n, n + 1, 1
            weights[node], values[node] = example, target
            counts[node], radii[node] = 1, 1 - sensitivity
        else:
            counts[node] += 1
            step, won = max(1 / counts[node], rate), activation[node]
            weights[node] += step * (example - weights[node])
            values[node] += step * (target - values[node])
            radii[node] = max(radii[node], min(radii[node] + step * (1 - won), max_radius))
        if previous is not None:
            links[previous, node] += previous_activation * won
        previous, previous_activation = node, won
    return weights[:n], values[:n], counts[:n], radii[:n], links[:n, :n]


def aggregate(weights, counts, classes, n_nodes):
    """Merge by searching every pair each time."""
    weights, counts, classes = list(weights), list(counts), list(classes)

    def cost(pair):
        i, k = pair
        size = counts[i] * counts[k] / (counts[i] + counts[k])
        return distance(weights[i], weights[k]) ** 2 * size if classes[i] == classes[k] else np.inf

    while len(weights) > n_nodes:
        i, k = min(combinations(range(len(weights)), 2), key=cost)
        weights[i] = np.average([weights[i], weights[k]], axis=0, weights=[counts[i], counts[k]])
        counts[i] += counts[k]
        del weights[k], counts[k], classes[k]
    return np.array(weights), np.array(counts)
