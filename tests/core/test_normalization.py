# ruff: noqa: RUF001
import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import CONVERTER_CLASSES

from skspeech import Lexicon
from skspeech._core.normalization import Normalizer, has_punctuation
from skspeech.language import normalize_text

typed = st.text("aÉß İ'’.,-:[]()<>{}$%_019\u200c\u200b\u0301कि۳", max_size=20)


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("“Hello,” she said—twice… 'Don’t!'", "hello she said twice don't"),
        ("well-known and/or U.S.A. new_york", "well known and or u s a new_york"),
        ("so [door slams] on{cough}<b>and</b> (laughs), <UNK>", "so on and <unk>"),
        ("he (the king) left (NASA) word(s) [open", "he the king left nasa word s open"),
        ("Maße, STRASSE; cafe\u0301 co\u00adop \ufeffﬁn", "maße strasse café coop fin"),
        ("¿Qué? l'homme « là » col·legi", "qué l'homme là col·legi"),
        ("ΟΔΟΣ. Привет!", "οδος привет"),
        ("İstanbul'da Işık", "istanbul'da ışık"),
        ("می\u200cخواهم، بـــروم؟", "میخواهم بروم"),
        ("नमस्ते, दुनिया। क्\u200dष", "नमस्ते दुनिया क्ष"),
        ("你好，世界。ＯＫ สวัสดี\u200bครับ", "你好 世界 ok สวัสดี ครับ"),
        ("In 1984, 3.5% of 1,000 mp3. 😀", "in 1984 3.5 % of 1,000 mp3"),
        ("... -- !", ""),
    ],
)
def test_any_script(text, spoken):
    assert normalize_text(text) == spoken


@pytest.mark.parametrize(
    ("language", "text", "spoken"),
    [
        ("en", "21, 22nd. 1,200", "twenty one twenty second one thousand two hundred"),
        ("en-GB", "In 1984 (the 1990s)", "in nineteen eighty four the nineteen nineties"),
        ("EN", "-3.5 or 5-6, 50% R&D", "minus three point five or five six fifty percent r and d"),
        ("en", "$1, $5.50 and 3€", "one dollar five dollars fifty and three euros"),
        ("en", "007 mp3 10:30 9:00", "zero zero seven mp three ten thirty nine"),
        ("de", "1.000 und 3,5", "eintausend und drei komma fünf"),
        ("fr", "le 1er, 80 %", "le premier quatre vingts pour cent"),
        ("fa", "۲۱ كتابِ", "بیست و یک کتاب"),
        (
            "fr",
            "1 500 €, 06 123 456",
            "mille cinq cents euros zéro six cent vingt trois quatre cent cinquante six",
        ),
        ("de", "1 500", "eintausendfünfhundert"),
        ("en", "10\xa0000, 1 100", "ten thousand one one hundred"),
        ("en", "$1.5 million, .5", "one point five million dollars zero point five"),
        ("tr", "KIR KİR 2", "kır kir iki"),
    ],
)
def test_a_language_spells_numbers(language, text, spoken):
    assert normalize_text(text, language) == spoken


@pytest.mark.parametrize("language", CONVERTER_CLASSES)
def test_no_number_is_lost_in_any_language(language):
    tokens = ["0", "-5", "3,05", "3.05", "999999999", "9" * 5000, "1.000.000.000.000", "$2"]
    words = Normalizer(language).spoken_words(" ".join(tokens))
    assert {word.position for word in words} == set(range(len(tokens)))


@pytest.mark.parametrize("language", CONVERTER_CLASSES)
def test_different_decimals_give_different_words(language):
    for mark in ".,":
        numbers = ["3", *(f"3{mark}{digits}" for digits in ("5", "05", "005", "25", "025"))]
        assert len({normalize_text(number, language) for number in numbers}) == len(numbers)


@given(typed, st.sampled_from([None, "en", "de", "fa"]))
def test_normalising_twice_changes_nothing(text, language):
    once = normalize_text(text, language)
    assert normalize_text(once, language) == once


@given(typed)
def test_each_word_points_to_its_token(text):
    words = Normalizer("en").spoken_words(text)
    assert all(text.split()[word.position] == word.typed for word in words)
    assert [word.word for word in words] == Normalizer("en").words(text)


def test_words_keep_their_case_and_their_tokens():
    assert Normalizer("en").spoken_words("Go, [a long pause] 21 -- London.") == [
        ("Go", "Go,", 0),
        ("twenty", "21", 4),
        ("one", "21", 4),
        ("London", "London.", 6),
    ]


def test_a_lexicon_s_words_stay_as_typed():
    words = ["a.m.", "[noise]", "c++", "'em", "well-known", "b52", "(um)", "++GARBAGE++"]
    normalizer = Normalizer("en", Lexicon(dict.fromkeys(words, "X")))
    assert normalizer.words(" ".join(words)) == words
    assert normalizer.words(" ".join(f'"{word},"' for word in words)) == words
    assert normalizer.words("A.M. [cough] ill-known") == ["A.M.", "ill", "known"]


def test_typed_text_is_told_from_abbreviations():
    assert all(map(has_punctuation, ["Go on.", "yes, go", "برو؟", "नमस्ते।", "好。"]))
    assert not any(map(has_punctuation, ["dr. who at 9 a.m.", "b. c.", "'em c++ [noise] 1,000"]))


def test_bad_input():
    with pytest.raises(ValueError, match="language must be one of"):
        normalize_text("a", "english")
    with pytest.raises(TypeError, match="one string"):
        normalize_text(["a"])
