"""All that a decoder knows of words: how they are said, and which may follow which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from reprlib import repr as short_repr
from typing import Any, Self

import numpy as np

from .._alignment.units import Transcripts, Units, spellings
from .._alignment.vocabulary import Vocabulary, is_letters
from .._core.params import check_number
from .._core.spelling import fold
from ..language import Lexicon, NGramLanguageModel
from ..language._automaton import LanguageModel, is_closed
from ..language._trie import MARKS
from ._acoustic_model import AcousticModel
from ._decoding_graph import DecodingGraph, Unknown, WordCounts
from ._keywords import FILLER, keyword_boosts
from ._language_models import check_vocabulary, make_language_model, source_of


@dataclass(frozen=True)
class Language:
    """A vocabulary and a language model, with the transcripts that another can be made from."""

    vocabulary: Vocabulary
    transcripts: list[str]
    model: LanguageModel
    source: str | None  # the name or path that the model was made from
    added_words: list[str] = field(default_factory=list)
    counts: WordCounts = field(default_factory=WordCounts)
    boost: Mapping[str, float] = field(default_factory=dict)  # factors on words' probabilities
    unknown: Unknown | None = None  # if words outside the vocabulary may be heard
    _made: dict[str, Any] = field(default_factory=dict, init=False)  # what takes time to make

    @classmethod
    def make(
        cls, vocabulary: Vocabulary, transcripts: list[str], given: Any, language: str | None = None
    ) -> Self:
        """From the decoder's ``language_model``, whose words join the vocabulary if they can."""
        model, source = make_language_model(given, transcripts, (), language), source_of(given)
        if not is_letters(source):
            vocabulary = vocabulary.knowing(model.vocabulary_)
            check_vocabulary(model, vocabulary, transcripts)
        elif not vocabulary.uses_letters:
            raise ValueError('language_model="letters" needs a fit with lexicon="letters".')
        return cls(vocabulary, transcripts, model, source)

    @classmethod
    def from_attributes(
        cls, fitted: Mapping[str, Any], units: Units, may_guess: bool
    ) -> "Language":
        pauses = check_number("pause_probability_", fitted["pause_probability_"], above=0, below=1)
        return cls(
            Vocabulary(units, fitted["uses_letters_"], may_guess, fitted["guessed_words_"]),
            fitted["transcripts_"],
            fitted["language_model_"],
            fitted["language_model_source_"],
            fitted["added_words_"],
            WordCounts(fitted["pronunciation_counts_"], pauses),
        )

    def attributes(self) -> dict[str, Any]:
        """This language as a decoder's fitted attributes, which is how it is saved."""
        return {
            "lexicon_": self.vocabulary.units.lexicon,
            "uses_letters_": self.vocabulary.uses_letters,
            "guessed_words_": self.vocabulary.guesses,
            "transcripts_": self.transcripts,
            "language_model_": self.model,
            "language_model_source_": self.source,
            "added_words_": self.added_words,
            "pronunciation_counts_": self.counts.pronunciations,
            "pause_probability_": self.counts.pause_probability,
        }

    @property
    def spells(self) -> bool:
        """Whether the model is of letters rather than words."""
        return is_letters(self.source)

    @property
    def is_closed(self) -> bool:
        return is_closed(self.model)

    @property
    def takes_words(self) -> bool:
        """Whether words can be added to the model."""
        return hasattr(self.model, "with_words") and not self.spells

    def with_model(self, language_model: Any) -> "Language":
        made = Language.make(self.vocabulary, self.transcripts, language_model)
        return replace(made, added_words=self.added_words, counts=self.counts)

    def with_words(self, pronunciations: Any) -> "Language":
        """With more words: a lexicon, or a list of words to look up or guess."""
        vocabulary = self.vocabulary
        is_listed = isinstance(pronunciations, list | tuple | set | np.ndarray)
        if is_listed and all(isinstance(each, str) for each in pronunciations):
            words = [str(word) for word in pronunciations]
            vocabulary = vocabulary.requiring(words)
        else:
            vocabulary, words = vocabulary.with_words(pronunciations), list(Lexicon(pronunciations))
        # A new way to say a known word must not count as one that is never used.
        keys, counted = {*map(fold, words)}, self.counts.pronunciations
        kept = {key: counted[key] for key in counted if key not in keys}
        return replace(
            self,
            vocabulary=vocabulary,
            added_words=list(dict.fromkeys([*self.added_words, *words])),
            counts=replace(self.counts, pronunciations=kept),
        )

    def with_boost(self, boost: Any) -> Self:
        """With a factor on some words, if this language can favour them all."""
        boost = {} if boost is None else boost
        is_dict = isinstance(boost, Mapping)
        if not (is_dict and all(isinstance(w, str) and w.split() == [w] for w in boost)):
            raise ValueError(
                f'boost must be a dict of words, as in {{"zed": 20}}; got {short_repr(boost)}.'
            )
        if not self.takes_words:
            known = {*map(fold, self.model.vocabulary_)} if not self.spells else set()
            if outside := [word for word in boost if fold(word) not in known]:
                raise ValueError(
                    f"boost names {outside[:5]}, but a grammar has only its own words, and a "
                    f"model of letters has none."
                )
        self.vocabulary.requiring(list(boost))
        name = "A factor in boost"
        return replace(self, boost={w: check_number(name, boost[w], above=0) for w in boost})

    def graph(self, acoustics: AcousticModel) -> DecodingGraph:
        """The graph to decode with. Adapting a model leaves its graph alone, so there is one."""
        if "graph" not in self._made:
            units = self.vocabulary.requiring(list(self.boost)).units
            self._made["graph"] = DecodingGraph.compile(replace(acoustics, units=units), self)
        return self._made["graph"]

    def spotting(self, keywords: Transcripts) -> "Language":
        """The language in which to find keywords. The last one is kept."""
        words = list(dict.fromkeys(chain.from_iterable(keywords)))
        if (last := self._made.get("spotting")) is None or last[0] != words:
            last = self._made["spotting"] = words, self._with_filler(words)
        return last[1]

    def _with_filler(self, words: Sequence[str]) -> "Language":
        """The other words matter too: they keep "to day" and "momentary" from passing for these."""
        model: Any = self.model
        if not self.takes_words:
            known = [] if self.spells else model.vocabulary_[len(MARKS) :]
            model = NGramLanguageModel.uniform(spellings([words, known]).values())
        model = model.with_words(words)
        boost = keyword_boosts(model, words)
        return Language(
            self.vocabulary.requiring(words), [], model, None, [], self.counts, boost, FILLER
        )
