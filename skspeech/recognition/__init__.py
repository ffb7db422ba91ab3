"""Recognisers, and functions that reach one inside a Pipeline."""

__all__: list[str] = []
