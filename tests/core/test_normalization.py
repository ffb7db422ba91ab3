# ruff: noqa: RUF001
import random
import re
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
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
        ("-0.5 (−3) .5 5-6 --7", "-0.5 -3 0.5 5 6 7"),
        ('צה"ל, צה״ל "שלום" וכו\' ג׳ז a"b', "צה\"ל צה״ל שלום וכו' ג׳ז a b"),
        ("Ինչո՞ւ to꞉b 公‧私 a:b", "ինչու to꞉b 公‧私 a b"),
        ("Il dit <<oui>>, << non >> <<très bien>> <rire>", "il dit oui non très bien"),
        (">>Ja<<, sagte er, >>gut<<", "ja sagte er gut"),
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
        (
            "en",
            "-0.5 2.0 (-.50)",
            "minus zero point five two point zero minus zero point five zero",
        ),
        ("en", "3.1415926", "three point one four one five nine two six"),
        ("en", "-$0.50 $-2 1,5 1.2.3", "minus zero dollars fifty minus two dollars 1,5 1.2.3"),
        ("en-IN", "1,50,000", "one lakh fifty thousand"),
        ("es-MX", "5,000 2.5 $3", "cinco mil dos punto cinco tres $"),
        ("es", "5.000 2,5 2.5", "cinco mil dos coma cinco 2.5"),
        ("de-CH", "1’500.5", "eintausendfünfhundert komma fünf"),
        ("de", "14:30 Uhr, 1.05Uhr", "vierzehn uhr dreißig ein uhr fünf"),
        ("de", "09:00 Uhr, 0:20 Uhr", "neun uhr null uhr zwanzig"),
        ("de", "3:1 am 3.10.2020", "3:1 am 3.10.2020"),
        ("ru", "1 000, -2 -3,5", "одна тысяча минус два -3,5"),
        ("pl", "-3", "minus trzy"),
        ("ja", "-3.5", "マイナス三点五"),
        ("az", "10.000 11.000", "on min 11.000"),
        ("fi", "EU:n", "eu:n"),
    ],
)
def test_a_language_spells_numbers(language, text, spoken):
    assert normalize_text(text, language) == spoken


@pytest.mark.parametrize("language", CONVERTER_CLASSES)
def test_no_number_is_lost_in_any_language(language):
    tokens = ["0", "-5", "3,05", "3.05", "999999999", "9" * 5000, "1.000.000.000.000", "$2"]
    words = Normalizer(language).spoken_words(" ".join(tokens))
    assert {word.position for word in words} == set(range(len(tokens)))


@pytest.mark.parametrize("language", [*CONVERTER_CLASSES, "es_MX", "de_CH", "en_ZA", "pt_PT"])
def test_a_number_keeps_its_value_in_every_language(language):
    """Babel writes each number. It must stay in digits, or be said sign by sign."""
    locale = {"kz": "kk", "tet": "pt"}.get(language, language)
    converter = type(CONVERTER_CLASSES.get(language) or CONVERTER_CLASSES[language[:2]])
    rng, said = random.Random(0), {}

    def bare(text):
        return normalize_text(text, language).replace(" ", "")

    for _ in range(25):
        whole = rng.choice([0, 3, rng.randrange(1000), rng.randrange(2100, 10**8)])
        fraction = rng.choice(["", "", "0", "5", "50", "05", "005", str(rng.randrange(10**9))])
        for sign in ("", "-"):
            value = Decimal(f"{whole}.{fraction}")
            pattern = f"#,##0.{'0' * len(fraction)}".rstrip(".")
            words = bare(sign + format_decimal(value, pattern, locale=locale))
            assert said.setdefault(words, (sign, whole, fraction)) == (sign, whole, fraction)
            if digits := re.sub("[^-0-9]", "", words):
                assert digits == f"{sign}{whole}{fraction}" and language[:2] not in "de en es fr"
                continue
            pieces = [bare(converter().to_cardinal(int(part))) for part in (whole, *fraction)]
            point = ".+" if fraction else ""
            assert re.fullmatch(f"{sign and '.+'}{pieces[0]}{point}{''.join(pieces[1:])}", words)
    assert sum(not re.search("[0-9]", words) for words in said) > 5


@given(typed, st.sampled_from([None, "en", "de", "fa"]))
def test_normalising_twice_changes_nothing(text, language):
    once = normalize_text(text, language)
    assert normalize_text(once, language) == once


@given(typed)
def test_each_word_points_to_its_token(text):
    words = Normalizer("en").spoken_words(text)
    assert all(text.split()[word.position] in word.typed.split() for word in words)
    assert [word.word for word in words] == Normalizer("en").words(text)


def test_words_keep_their_case_and_their_tokens():
    assert Normalizer("en").spoken_words("Go, [a long pause] 21 -- London.") == [
        ("Go", "Go,", 0),
        ("twenty", "21 --", 4),
        ("one", "21 --", 4),
        ("London", "London.", 6),
    ]


@pytest.mark.parametrize(
    "tokens",
    [
        ["Quoi ?", "Rien !"],
        ["Il", "dit :", "« Non ! »", "et", "part."],
        ["- Hello.", "- Hi -", "you."],
        ["¿ Qué ?", "5", "% ."],
        ["( a", "b ) ("],
    ],
)
def test_punctuation_that_stands_alone_joins_its_neighbour(tokens):
    assert [word.typed for word in Normalizer().spoken_words(" ".join(tokens))] == tokens


def test_a_note_s_punctuation_goes_with_the_note():
    assert Normalizer().spoken_words("Go [ ... ] !") == [("Go", "Go !", 0)]
    assert Normalizer().spoken_words("... !") == []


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
