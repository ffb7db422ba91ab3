"""Type aliases."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
FilePath: TypeAlias = str | os.PathLike[str]
Seed: TypeAlias = int | np.random.RandomState | None

# Sequences, or any container that the input checks turn into it.
Utterances: TypeAlias = Any
# A saved estimator's attributes, and what changes them for each format and class name.
State: TypeAlias = dict[str, Any]
Migrations: TypeAlias = dict[tuple[int, str], Callable[[State], None]]
