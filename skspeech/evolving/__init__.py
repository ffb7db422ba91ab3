"""Evolving fuzzy neural networks."""

__all__: list[str] = []
