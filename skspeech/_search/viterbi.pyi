from .._core.types import Array, Floats
from .grammar import Grammar
from .graph import Graph

class Search:
    def __init__(
        self,
        graph: Graph,
        stay: Floats,
        leave: Floats,
        grammar: Grammar | None,
        *,
        beam: float,
        max_active: int,
        lattice_beam: float,
        lm_weight: float,
        word_penalty: float,
    ) -> None: ...
    def advance(self, scores: Floats) -> None: ...
    def finish(self) -> tuple[Array, int, float, dict[int, float]]: ...
