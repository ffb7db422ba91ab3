"""BCM projection pursuit."""

__all__: list[str] = []
