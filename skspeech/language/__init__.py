"""Pronunciations and language models."""

__all__: list[str] = []
