"""Docstring entries that the three nets share."""

from textwrap import indent
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_ENTRIES = {
    "sensitivity": """\
sensitivity : float, default=0.9
    The activation at which a node accepts an example. Higher values give more nodes.
n_membership_functions : int, default=3
    Triangular terms for each feature, spread evenly over the range seen so far.""",
    "voting": """\
output : {"many_of_n", "one_of_n"}, default="many_of_n"
    Whether all nodes vote, each by ``count * exp(sharpness * activation)`` with the features
    weighed by ``feature_importances_``, or only the most active one.
sharpness : float or "auto", default="auto"
    How fast a vote fades with distance. "auto" sets it from the nodes themselves.""",
    "adaptation": """\
learning_rate : float, default=0
    The least step of a node toward an example. A node is the running mean of its examples
    until ``1 / count`` falls to this; raise it to follow drift.
max_radius : float, optional
    Let a node's radius, at first ``1 - sensitivity``, grow to this as the node moves.
memory : float, default=0
    Short-term memory: a node's activation rises by this times the share of occasions on which
    it followed the previous frame's winner. It resets between utterances. About 0.005 suits
    cepstra; ten times that locks the net onto its last winner.
prune_age : int, optional
    After every so many examples, drop the idle nodes that are at least this old. The last node
    of a class stays. By default nothing is pruned.
prune_rate : float, default=0.001
    A node is idle if it has won less than this share of the examples in its lifetime.""",
    "attributes": """\
n_nodes_ : int
    The number of rule nodes, and of columns in ``transform``.
node_degrees_ : ndarray of shape (n_nodes, n_features, n_membership_functions)
    Each node's fuzzy conditions; all zero for a feature that it lacks.
node_centers_ : ndarray of shape (n_nodes, n_features)
    The same in the features' own units; NaN for a feature that a node lacks.
node_counts_, node_radii_, node_births_ : ndarray of shape (n_nodes,)
    How many examples each node stands for, the distance within which it accepts one, and how
    many the net had seen when it was created.
node_links_ : ndarray of shape (n_nodes, n_nodes)
    How strongly each winner (row) was followed by each other; empty without ``memory``.
node_merge_state_ : ndarray of shape (n_nodes, 3)
    What aggregation carries from one call of ``partial_fit`` to the next.
feature_ranges_ : ndarray of shape (n_features, 2)
    Where the outermost terms peak: the least and greatest values learned, wild outliers aside.
feature_births_ : ndarray of shape (n_features,)
    How many examples the net had seen when each feature was added.
n_samples_seen_ : int
    The number of rows or frames learned from, and of rules inserted.
n_features_in_ : int
    The number of features.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if X had them.""",
    "voting_attributes": """\
feature_importances_ : ndarray of shape (n_features,)
    Each feature's weight in the vote: the more it tells about the output, the higher.
auto_sharpness_ : float
    The sharpness that "auto" stands for.
label_unit_ : str
    "utterance" if y had one entry for each utterance, else "frame".""",
}


def with_shared_entries(cls: Class) -> Class:
    """Replace each line "{name}" of the class's docstring, whatever its indentation."""
    lines = (cls.__doc__ or "").splitlines()
    for index, line in enumerate(lines):
        if line.strip().startswith("{"):
            lines[index] = indent(_ENTRIES[line.strip(" {}")], line[: line.index("{")])
    cls.__doc__ = "\n".join(lines)
    return cls
