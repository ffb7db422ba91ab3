"""Pronunciations, language models and the normalising of text."""

from .._core.normalization import normalize_text
from ._grammar import Grammar
from ._lexicon import Lexicon
from ._ngram_model import NGramLanguageModel
from ._pronunciation import PronunciationModel

__all__ = ["Grammar", "Lexicon", "NGramLanguageModel", "PronunciationModel", "normalize_text"]
