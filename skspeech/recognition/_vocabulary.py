"""The transcript reader, under the names that the recognisers import."""

from .._alignment.vocabulary import Vocabulary, letter_lexicon, read_transcripts, words_of

__all__ = ["Vocabulary", "letter_lexicon", "read_transcripts", "words_of"]
