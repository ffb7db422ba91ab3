"""Migrations from format 1, by the name of a class or of one of its bases."""

from collections.abc import Callable
from typing import Any

FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {}
