from .._core.types import Array

class RuleLayer:
    previous: int
    previous_activation: float
    def __init__(
        self,
        isa: int,
        columns: Array,
        low: Array,
        terms_per_unit: Array,
        importance: Array,
        output_scale: Array,
        degrees: Array,
        codes: Array,
        values: Array,
        statistics: Array,
        links: Array,
        capacity: int,
        memory: float,
        max_radius: float,
    ) -> None: ...
    def export(self) -> tuple[Array, Array, Array, Array, Array]: ...
    def activate(self, rows: Array, starts: Array, out: Array) -> None: ...
    def learn(
        self,
        rows: Array,
        starts: Array,
        codes: Array,
        values: Array,
        clock: float,
        radius: float,
        error_threshold: float,
        learning_rate: float,
    ) -> None: ...
    def update_merge_costs(self, first: int, stop: int) -> None: ...
    def merge(self, n_merges: int) -> None: ...
    def distances(self, chosen: Array, out: Array) -> None: ...

def tally(
    isa: int,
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
