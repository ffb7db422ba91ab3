"""Pronunciation lexicons and n-gram language models."""

from ._lexicon import Lexicon
from ._ngram_model import NGramLanguageModel

__all__ = ["Lexicon", "NGramLanguageModel"]
