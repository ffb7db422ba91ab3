from .._core.types import Floats
from .graph import Graph

MAX_NODES: int

class Trellis:
    def __init__(
        self,
        graph: Graph,
        log_self_loops: Floats,
        log_exits: Floats,
        *,
        lm_weight: float,
        isa: int,
        max_cells: int = ...,
    ) -> None: ...
    def advance(self, scores: Floats) -> None: ...
    def finish(self) -> tuple[bytes, int, float, dict[int, float]]: ...
