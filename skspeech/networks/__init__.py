"""Neural networks on tables, frames and utterances."""

__all__: list[str] = []
