"""Typed transcripts, letters in place of phones, and guessed pronunciations."""

import itertools
import pickle

import pytest

from skspeech import NGramLanguageModel

from .test_recipe import sentences_of, speak
from .tones import LEXICON, quick_decoder

SOUNDS = {"low": [(1, 8), (2, 8)], "mid": [(3, 8), (4, 8)], "high": [(5, 8), (6, 8)]}
Y = sentences_of(SOUNDS)
X = speak(Y, SOUNDS)


def spelled_corpus(alphabet, words, count=150):
    """Speech in a language where each letter has a sound of its own."""
    sounds = {word: [(1 + alphabet.index(each), 8) for each in word] for word in words}
    y = sentences_of(words, count)
    return speak(y, sounds), y


def words_over(alphabet, length=3):
    return ["".join(each) for each in itertools.permutations(alphabet, length)]


@pytest.mark.parametrize("lexicon", [LEXICON, None])
def test_typed_transcripts_train_align_and_score_as_clean_ones(lexicon):
    typed = ['"{}-{}, [cough] \u200d{}."'.format(*text.split()).title() for text in Y]
    decoder = quick_decoder(lexicon=lexicon).fit(X, typed)
    assert [text.lower() for text in decoder.predict(X)] == Y
    assert decoder.score(X, typed) == 1
    found, clean = (decoder.align(X[:1], y[:1])[0].words for y in (typed, Y))
    assert [word.label for word in found] == typed[0].replace("[Cough] ", "").split()
    assert [word[1:3] for word in found] == [(clean[0].start, clean[1].end), clean[2][1:3]]


def test_numbers_are_spelled_in_the_given_language():
    names = {"low": "1", "mid": "2", "high": "3"}
    typed = [" ".join(names[word] for word in text.split()) for text in Y]
    lexicon = {"eins": "A B", "zwei": "C D", "drei": "E F"}
    decoder = quick_decoder(lexicon=lexicon, language="de").fit(X, typed)
    assert decoder.predict(speak(["high low"], SOUNDS))[0] == "drei eins"
    assert [word.label for word in decoder.align(X[:1], typed[:1])[0].words] == typed[0].split()


@pytest.mark.parametrize("alphabet", ["abcd", "жщюя", "بسمک", "ab1é"])
def test_letters_spell_words_that_were_never_heard(alphabet):
    words = words_over(alphabet)
    known, new = [word for word in words if word not in words[3::7]], words[3::7]
    decoder = quick_decoder(lexicon="letters", language_model="letters", max_tied_states=1)
    decoder = pickle.loads(pickle.dumps(decoder.fit(*spelled_corpus(alphabet, known))))
    frames, y = spelled_corpus(alphabet, new, 5)
    assert list(decoder.predict(frames)) == y
    for found, aligned in zip(decoder.decode(frames), decoder.align(frames, y), strict=True):
        assert [word[:3] for word in found.words] == [word[:3] for word in aligned.words]
    assert set(decoder.set_params(language_model="bigram").predict(frames)[0].split()) < set(known)


def test_many_words_with_few_examples_go_by_their_letters():
    frames, y = spelled_corpus("abcdefg", words_over("abcdefg", 4), 120)
    decoder = quick_decoder(lexicon=None, max_tied_states=1).fit(frames, y)
    assert decoder.units_[2:] == list("abcdefg")
    assert decoder.score(frames[:20], y[:20]) == 1


def test_a_letter_language_model_needs_letters():
    with pytest.raises(ValueError, match='lexicon="letters"'):
        quick_decoder(language_model="letters").fit(X, Y)


def test_words_that_a_large_lexicon_lacks_are_guessed():
    words = words_over("abcdefgh", 4)
    spoken, unheard, typed_later = words[::97], "hgfe", "hfda"
    left_out = {spoken[0], unheard, typed_later}
    lexicon = {word: " ".join(word.upper()) for word in words if word not in left_out}
    model = NGramLanguageModel.uniform([*spoken, unheard])
    frames, y = spelled_corpus("abcdefgh", spoken, 100)
    decoder = quick_decoder(lexicon=lexicon, language_model=model, max_tied_states=1).fit(frames, y)
    assert decoder.guessed_words_ == {spoken[0]: "A B C D", unheard: "H G F E"}

    decoder = pickle.loads(pickle.dumps(decoder))
    frames, y = spelled_corpus("abcdefgh", [unheard, typed_later], 3)
    phones = [phone.label for each in decoder.align(frames, y) for phone in each.phones]
    assert "".join(phones).replace("<sil>", "") == "".join(y).replace(" ", "").upper()
    assert typed_later not in decoder.lexicon_
    assert list(decoder.add_words([typed_later]).predict(frames)) == y

    with pytest.warns(UserWarning, match=f"no pronunciation: '{spoken[0]}'"):
        decoder.set_params(guess_pronunciations=False).fit(*spelled_corpus("abcdefgh", spoken, 40))
    assert decoder.guessed_words_ == {}
