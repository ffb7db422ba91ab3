from .._core.types import Floats
from .graph import Graph
from .leaf_automaton import LeafAutomaton

class Search:
    def __init__(
        self,
        graph: Graph,
        log_self_loops: Floats,
        log_exits: Floats,
        automaton: LeafAutomaton | None,
        *,
        beam: float,
        max_active: int,
        lattice_beam: float,
        lm_weight: float,
        word_penalty: float,
    ) -> None: ...
    def advance(self, scores: Floats) -> None: ...
    def finish(self) -> tuple[bytes, int, float, dict[int, float]]: ...
