"""Frame steps: from frames to other frames, or to a table."""

__all__: list[str] = []
