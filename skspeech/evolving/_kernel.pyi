from .._core.types import Array
from ._nodes import Nodes, Settings

class RuleLayer:
    previous: int
    previous_activation: float
    def __init__(
        self, nodes: Nodes, settings: Settings, capacity: int, importance: Array | None = None
    ) -> None: ...
    def export(self) -> dict[str, Array]: ...
    def activate(self, rows: Array) -> Array: ...
    def learn(
        self,
        rows: Array,
        starts: Array,
        codes: Array,
        values: Array,
        clock: int,
        settings: Settings,
    ) -> None: ...
    def update_merge_costs(self, first: int, stop: int) -> None: ...
    def merge(self, n_merges: int) -> None: ...
    def distances(self, chosen: Array) -> Array: ...

def tally(
    apart: Array,
    chosen_groups: Array,
    groups: Array,
    counts: Array,
    nearest: Array,
    sharpnesses: Array,
) -> Array: ...
def nearest_in_group(
    apart: Array, chosen_groups: Array, groups: Array, above: float, at_most: float
) -> Array: ...
