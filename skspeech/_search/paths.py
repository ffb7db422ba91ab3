"""Running the search, and reading the best path from what it records."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from .graph import NULL, Graph, make_graph
from .leaf_automaton import LeafAutomaton
from .trellis import MAX_NODES, Trellis
from .viterbi import Search

JOIN = -1  # the node of a record that keeps a losing path
RECORD = np.dtype(
    [("score", "f8"), *((name, "i4") for name in ("node", "frame", "previous", "loser")),
     ("history", "u4"), ("extra_cost", "f4")]
)  # fmt: skip
_NO_LIMIT = 2**31 - 1
# Up to this size, scoring every node takes less time than passing tokens within a usual beam.
_FEW_NODES = 1500


@dataclass(frozen=True)
class Paths:
    """What a search found.

    ``records`` are the entries into marked nodes, as trace.pxd describes them, and ``last``
    ends the best path. ``ends`` has the score at each final node reached; if it is empty, the
    best path is unfinished.
    """

    records: Array
    last: int
    score: float
    ends: dict[int, float]
    n_frames: int

    def best(self) -> Array:
        """The best path's records, in order."""
        on_path, record = [], self.last
        previous = self.records["previous"].tolist()
        while record:
            on_path.append(record)
            record = previous[record]
        records = self.records[on_path[::-1]]
        return records[records["node"] != JOIN]

    def node_per_frame(self) -> Array:
        """The best path's node at each frame, where all nodes that take frames are marked."""
        path = self.best()
        path = path[path["node"] != 0]
        return np.repeat(path["node"], np.diff(path["frame"], append=self.n_frames + 1))


def search(
    graph: Graph,
    blocks: Iterable[Floats],
    self_loops: Floats | None = None,
    automaton: LeafAutomaton | None = None,
    *,
    beam: float = np.inf,
    max_active: int | None = None,
    lattice_beam: float = 0.0,
    lm_weight: float = 1.0,
    word_penalty: float = 0.0,
) -> Paths:
    """Search ``graph`` with log scores that come in blocks of (n_frames, n_tied_states).

    ``self_loops`` is each tied state's probability of staying; without it, transitions are free.
    ``lm_weight`` scales the automaton and the arcs. Without limits the search is exact, and so it
    is in a small graph without words, where they would save no time.
    """
    n_scores = max(graph.n_tied_states, 1)
    stay = leave = np.zeros(n_scores, dtype=np.float32)
    if self_loops is not None:
        stay, leave = np.log(self_loops, dtype=np.float32), np.log1p(-self_loops, dtype=np.float32)
    if len(stay) < n_scores:
        raise ValueError(f"The graph needs transitions for {n_scores} states.")
    if graph.n_leaves and automaton is None:
        raise ValueError("A graph with words needs an automaton.")
    most_nodes = MAX_NODES if beam == np.inf and not max_active else _FEW_NODES
    run: Trellis | Search
    if automaton is None and not lattice_beam and len(graph.nodes) <= most_nodes:
        run = Trellis(graph, stay, leave, lm_weight=lm_weight, isa=instruction_set())
    else:
        run = Search(
            graph,
            stay,
            leave,
            automaton,
            beam=beam,
            max_active=min(max_active or _NO_LIMIT, _NO_LIMIT),
            lattice_beam=lattice_beam,
            lm_weight=lm_weight,
            word_penalty=word_penalty,
        )
    n_frames = 0
    for block in blocks:
        if block.shape[1] < n_scores:
            raise ValueError(f"The graph needs {n_scores} scores; got {block.shape[1]}.")
        run.advance(np.ascontiguousarray(block, dtype=np.float32))
        n_frames += len(block)
    records, last, score, ends = run.finish()
    return Paths(np.frombuffer(records, RECORD), last, score, ends, n_frames)


def left_to_right_path(
    scores: ArrayLike, self_loops: Floats | None = None, *, max_step: int = 1
) -> tuple[Array | None, float]:
    """The best way through the columns of ``scores`` (n_frames, n_states), first to last.

    Each frame moves on by 0 to ``max_step`` states. Returns the state at each frame and the
    path's score, or None and minus infinity if there are too few frames.
    """
    scores = np.asarray(scores, dtype=np.float32)
    n_states = scores.shape[1]
    steps = range(1, max_step + 1)
    sources = np.concatenate([[0], *(np.arange(1, n_states + 1 - step) for step in steps)])
    targets = np.concatenate([[1], *(np.arange(1 + step, n_states + 1) for step in steps)])
    final = np.append(np.full(n_states, -np.inf), 0)
    graph = make_graph(np.arange(NULL, n_states), sources, targets, final=final)
    paths = search(graph, [scores], self_loops)
    return (paths.node_per_frame() - 1, paths.score) if paths.ends else (None, -np.inf)
