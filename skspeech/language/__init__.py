"""Pronunciations, language models and the normalising of text."""

from .._core.normalization import normalize_text
from ._lexicon import Lexicon
from ._ngram_model import NGramLanguageModel
from ._pronunciation import PronunciationModel

__all__ = ["Lexicon", "NGramLanguageModel", "PronunciationModel", "normalize_text"]
