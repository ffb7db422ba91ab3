"""Altered copies of training audio."""

__all__: list[str] = []
