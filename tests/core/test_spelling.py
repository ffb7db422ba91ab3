# ruff: noqa: RUF001
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech import Lexicon, NGramLanguageModel
from skspeech._core.migrations.recognisers import refold_words
from skspeech._core.spelling import WordIndex, fold


@pytest.mark.parametrize(
    "pair", ["Maße Masse", "KIR KİR", "kır kir", "ἡμέρᾳ ἡμέραι", "πότε ποτέ", "schon schön"]
)
def test_different_words_have_different_keys(pair):
    assert len({*map(fold, pair.split())}) == 2


@pytest.mark.parametrize(
    "spellings",
    ["Maße MAẞE maße", "İstanbul istanbul", "Işık ışık", "Οδός οδός ΟΔΌΣ", "ﬁn FIN", "Ǆep ǅep ǆep"],
)
def test_one_word_has_one_key(spellings):
    assert len({*map(fold, spellings.split())}) == 1


@given(st.text("aIiıİßẞΣςᾳé’"))
def test_a_key_is_its_own_key(word):
    assert fold(fold(word)) == fold(word)


@pytest.mark.parametrize(
    ("known", "word", "found"),
    [
        ("Maße Masse", "maße", "Maße"),
        ("Masse", "Maße", ""),
        ("STRASSE", "Straße", "STRASSE"),
        ("Straße", "STRASSE", "Straße"),
        ("kir kır", "KIR", "kır"),
        ("kir kır", "KİR", "kir"),
        ("KIR KİR", "kir", "KİR"),
        ("KIR", "kır", "KIR"),
        ("iyi", "İYİ", "iyi"),
        ("ırmak", "Irmak", "ırmak"),
        ("it Diyarbakır", "IT", "it"),
        ("οδός", "ΟΔΟΣ", "οδός"),
        ("ΟΔΟΣ", "οδός", "ΟΔΟΣ"),
        ("πότε", "ποτέ", ""),
    ],
)
def test_words_are_found_by_each_language_s_rules(known, word, found):
    assert WordIndex(known.split()).find(word) == tuple(found.split())
    lexicon = Lexicon({each: each for each in known.split()})
    assert lexicon.get(word) == (((found,),) if found else None)
    model = NGramLanguageModel.uniform(known.split())
    assert model.vocabulary_[model.word_ids([word])[0]] == (found or "<unk>")


def old_state(**state):
    model = SimpleNamespace(vocabulary_=["Masse", "Fuß"])
    return {"added_words_": [], "language_model_": model, "pronunciation_counts_": {}, **state}


def test_an_old_decoder_keeps_its_pronunciations_and_their_counts():
    lexicon = Lexicon({"fuss": ["f u s", "f U s"], "Masse": "m a s @"})
    state = old_state(
        transcripts_=["Fuß"], lexicon_=lexicon, pronunciation_counts_={"fuss": [1, 9]}
    )
    refold_words(state)
    assert state["lexicon_"]["Fuß"] == lexicon["fuss"]
    assert state["pronunciation_counts_"][fold("Fuß")] == [1, 9]


def test_old_whole_word_models_keep_their_merged_words():
    state = old_state(transcripts_=["Masse Maße Fuß"], lexicon_=None, units_=["Fuß", "Masse"])
    refold_words(state)
    assert state["transcripts_"] == ["Masse Masse Fuß"]
