import pickle

import pandas as pd
import pytest
from sklearn.base import clone

from skspeech import Lexicon
from skspeech.io import read_lexicon

EXPECTED = {
    "a": (("AH",), ("EY",)),
    "café": (("K", "AE", "F", "EY"),),
    "read": (("R", "IY", "D"), ("R", "EH", "D")),
}
PLAIN = "a AH\na EY\ncafé K AE F EY\nread R IY D\nread R EH D\n"
TABLE = pd.DataFrame(
    [line.split(" ", 1) for line in PLAIN.splitlines()], columns=["word", "phones"]
)


def load(folder, text, **options):
    path = folder / "lexicon.txt"
    path.write_bytes(text.encode())
    return read_lexicon(path, **options)


def between_word_and_phones(separator):
    return "".join(line.replace(" ", separator, 1) for line in PLAIN.splitlines(keepends=True))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        PLAIN.replace("é", "e\u0301"),
        ";;; note\na  AH0\na(1)  EY1\na(2) AH1\ncafé K AE0 F EY1 # french\n# more\n#another note\n"
        "read R IY1 D\nread(2) r eh1 d",
        between_word_and_phones(" 1.0 "),
        between_word_and_phones(" 1 ").replace("1 EY", "5e-1 EY"),
        between_word_and_phones("\t0.99\t0.1\t1.0\t1.0\t"),
        between_word_and_phones(" [out] "),
        PLAIN.replace("a AH", "a 1 AH"),
        PLAIN.replace("a AH", "a 1 0.0 0 1 AH").replace("a EY", "a 0.5 EY"),
        between_word_and_phones("\t/").replace("\n", "/\n"),
        between_word_and_phones(' "').replace("\n", '"\n'),
        "# Pronouncing dictionary\n" + PLAIN,
        PLAIN.replace("a AH", "a AH (article)").replace("EH D", "EH D (past tense)"),
        PLAIN.replace("\n", " ; a note\n").replace("AH ;", "AH\t//"),
        PLAIN.replace("\n", "\t# a note\n"),
        between_word_and_phones(" 0.5\t"),
        between_word_and_phones(","),
        "word;pronunciation\n" + between_word_and_phones(";") + ";\n",
        "sep=,\nnote,Phones,Word\n"
        + "".join(f',"{" ".join(way)}",{word}\n' for word in EXPECTED for way in EXPECTED[word]),
        '"' + between_word_and_phones('"\t"').replace("\n", '"\n"')[:-1],
        PLAIN.replace(" ", ",").replace("\n", ",,\n"),
        TABLE.to_csv(sep="\t"),
        TABLE.assign(note="")[["note", "word", "phones"]].to_csv(sep="\t", index=False),
        TABLE.assign(count=12).to_csv(index=False),
        "\t" + between_word_and_phones("\t").replace("\n", "\n\t"),
        between_word_and_phones("\t1\t"),
        "My small lexicon\n\nword\tphones\n" + PLAIN,
    ],
)
def test_file_layouts(text, tmp_path):
    assert dict(load(tmp_path, text)) == EXPECTED


def test_words_that_look_like_syntax(tmp_path):
    words = ["#HASH", ";SEMI", ",COMMA", "(PAREN", "(1)", "1,000", "%PERCENT"]
    assert list(load(tmp_path, "".join(f"{word}  HH AE1 SH\n" for word in words))) == words


@pytest.mark.parametrize("filler", ["<laugh> LAUGHTER", "noise NOISE", "!SIL SIL", "SIL SILENCE"])
def test_a_leading_filler_is_no_title(filler, tmp_path):
    assert list(load(tmp_path, f"{filler}\n{PLAIN}")) == [filler.split()[0], *EXPECTED]


@pytest.mark.parametrize(
    "first", ["Pronouncing dictionary", "CMU PRONOUNCING DICTIONARY", "hello HH AH L OW greeting"]
)
def test_a_first_line_never_vanishes(first, tmp_path):
    with pytest.raises(ValueError, match=f"line 1: '{first}' may be a title or an entry"):
        load(tmp_path, f"{first}\n{PLAIN}")


@pytest.mark.parametrize("separator", [*"\t,;", " \t\t"])
@pytest.mark.parametrize("n_phrases", [1, 3])
def test_a_separator_ends_a_headword_of_several_words(separator, n_phrases, tmp_path):
    phrases = [("il y a", "i l j a"), ("à la", "a l a"), ("Le Mans", "l @ m A~")][:n_phrases]
    rows = [*phrases, ("il", "i l"), ("la", "l a")]
    lexicon = load(tmp_path, "\n".join(map(separator.join, rows)))
    assert lexicon == Lexicon({word.replace(" ", "_"): phones for word, phones in rows})


def test_reported_files(corpus):
    folder = corpus("formats/reported")
    assert read_lexicon(folder / "spaces_in_headwords.tsv")["xe"] == (("s", "ɛ"),)
    assert read_lexicon(folder / "note_on_first_line.dict")["hello"] == (("HH", "AH", "L", "OW"),)


def test_other_phone_sets_keep_digits_and_case(tmp_path):
    assert load(tmp_path, "ma m a1\nmao m ao2\nmai m ai3\n")["mao"] == (("m", "ao2"),)
    assert load(tmp_path, "sash s { S\nyk 1 k\n").phones == ("1", "S", "k", "s", "{")
    assert load(tmp_path, "a AH0\na AH1", keep_stress=True).phones == ("AH0", "AH1")


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("row", ["read|R IY D|R EH D", "read|R IY D|120", "7|read|R IY D"])
def test_a_further_column_is_not_read_as_phones(row, separator, tmp_path):
    with pytest.raises(ValueError, match=r"line 6: the columns .* header"):
        load(tmp_path, between_word_and_phones(separator) + row.replace("|", separator))


def test_damaged_files(tmp_path):
    with pytest.raises(ValueError, match="line 3: the word 'café' has no phones"):
        load(tmp_path, PLAIN.replace("K AE F EY", ""))
    with pytest.raises(ValueError, match="line 6: 'red cafe' may be one headword"):
        load(tmp_path, f"{PLAIN}red cafe\tR EH D")
    with pytest.raises(ValueError, match="line 6: the phones of 'use' hold brackets"):
        load(tmp_path, f"{PLAIN}use (v) Y UW Z")
    with pytest.raises(ValueError, match="line 6: the phones of 'the' are punctuated"):
        load(tmp_path, f"{PLAIN}the DH AH, DH IY")
    with pytest.raises(ValueError, match="line 1: the phones seem to come first"):
        load(tmp_path, "t a l o\ttalo\nk a l a\tkala\n")
    with pytest.raises(ValueError, match="empty"):
        load(tmp_path, ";;; nothing\n")


@pytest.mark.parametrize(
    "entries",
    [
        EXPECTED,
        {"a": [["AH"], ["EY"]], "café": "K AE F EY", "read": ["R IY1 D", "R EH1 D"]},
        {"a": "AH", "a(2)": "EY", "café": ["K", "AE", "F", "EY"], "read": EXPECTED["read"]},
        [line.split(" ", 1) for line in PLAIN.splitlines()],
        TABLE,
        Lexicon(EXPECTED),
    ],
)
def test_python_forms(entries):
    assert dict(Lexicon(entries)) == EXPECTED


def test_a_list_of_single_phones_follows_the_notation_of_the_rest():
    others = {"be": ["B IY"], "do": ["D UW"], "go": ["G OW"]}
    assert Lexicon({"a": ["AH", "EY"], **others})["a"] == EXPECTED["a"]
    with pytest.raises(ValueError, match="ambiguous"):
        Lexicon({"a": ["AH", "EY"], "be": ["B IY"]})


@pytest.mark.parametrize(
    "entries", [{}, 3, ["no"], {"a": ""}, {"a": []}, {"a": None}, {"a": [1]}, {"a b": "AH"}]
)
def test_bad_entries(entries):
    with pytest.raises(ValueError, match=r"lexicon|pronunciation of 'a'"):
        Lexicon(entries)


def test_exact_spelling_wins_over_another_case():
    lexicon = Lexicon({"US": "Y UW EH S", "us": "AH S"})
    assert lexicon["us"] == (("AH", "S"),)
    assert len(lexicon["Us"]) == 2
    assert "don\u2019t" in Lexicon({"DON'T": "D OW N T"})
    assert "uS" in lexicon and "them" not in lexicon and 3 not in lexicon


def test_derived_lexicons_leave_the_original_alone():
    lexicon = Lexicon(EXPECTED)
    larger = lexicon.with_words({"READ": "r ey1 d", "be": "B IY1"})
    assert dict(lexicon) == EXPECTED
    assert list(larger) == [*EXPECTED, "be"]
    assert larger["read"] == (*EXPECTED["read"], ("R", "EY", "D"))
    assert dict(lexicon.subset(["A", "missing"])) == {"A": EXPECTED["a"]}


def test_clone_and_pickle():
    lexicon = Lexicon({"a": "AH0", "a(2)": "EY1"}, keep_stress=True)
    assert clone(lexicon) is lexicon
    again = pickle.loads(pickle.dumps(lexicon))
    assert again == lexicon
    assert again.with_words({"i": "AY1"}).phones == ("AH0", "AY1", "EY1")


def test_an4(corpus):
    lexicon = read_lexicon(corpus("an4") / "etc/an4.dic")
    assert {*lexicon.phones, "SIL"} == set((corpus("an4") / "etc/an4.phone").read_text().split())
    assert sum(map(len, lexicon.values())) == 130


@pytest.mark.parametrize(
    "first", ["装 zhuang", "zhuangjia zhuang jia", "Zhuang zhuang", "COUGH NOISE", "um filler"]
)
def test_a_first_entry_with_a_long_phone_is_no_title(first, tmp_path):
    assert len(load(tmp_path, f"{first}\n妈 m a\n马 m a\n大 d a\n")) == 4


def test_one_as_a_probability_and_as_a_phone(tmp_path):
    assert load(tmp_path, "yk 1 1 k\nsy 0.5 s 1\nys 0.5 1 s\n") == Lexicon(
        {"yk": "1 k", "sy": "s 1", "ys": "1 s"}
    )
    with pytest.raises(ValueError, match="line 1: 1 may be a probability or a phone"):
        load(tmp_path, "yk 1 k\nsy 0.5 s 1\nka k a\n")


def test_a_line_break_in_a_spreadsheet_s_cell(tmp_path):
    with pytest.raises(ValueError, match="line 3: a quoted cell has a line break"):
        load(tmp_path, 'word,phones\nread,"R EH D\nR IY D"\ngo,G OW\n')


def test_htk_s_quoting(tmp_path):
    spelled = [r"\'EM", '"\'TIS"', "'\"QUOTE'", r"\042END", r"caf\303\251", r"na\357ve", "'A'"]
    lexicon = load(tmp_path, "".join(f"{word} [x] ax m\n" for word in spelled))
    assert list(lexicon) == ["'EM", "'TIS", '"QUOTE', '"END', "café", "naïve", "A"]
    assert list(load(tmp_path, '"NEW YORK" n uw y ao k\n')) == ["NEW_YORK"]


def test_cmudict_s_quotes_and_latin_1(tmp_path):
    words = ['"CLOSE-QUOTE', "'EM", "'N'", "DÉJÀ"]
    (tmp_path / "a").write_text("".join(f"{word}  D EY2 JH AA1\n" for word in words), "latin-1")
    assert list(read_lexicon(tmp_path / "a")) == words
    (tmp_path / "a").write_text("дом d o m", "koi8-r")
    assert list(read_lexicon(tmp_path / "a", encoding="koi8-r")) == ["дом"]


@pytest.mark.parametrize("form", ["/{}/", "[{}]", "\u02c8{}"])
def test_ipa_needs_spaces(form, tmp_path):
    with pytest.raises(ValueError, match="spaces between"):
        load(tmp_path, "".join(f"{word}\t{form.format(word)}\n" for word in ("talo", "kala")))


def test_whole_words_and_syllables_may_be_units():
    assert len(Lexicon({"one": "one", "þræll": "þræll", "two": "TWO"}).phones) == 3
    assert len(Lexicon({"装": "ʈʂwaŋ", "妈": "ma"}).phones) == 2


def test_everyday_files(corpus):
    folder = corpus("formats") / "everyday"
    assert read_lexicon(folder / "some_probabilities.dict")["дом"] == (("d", "o", "m"),)
    assert len(read_lexicon(folder / "long_first_phone.dict")) == 4
    with pytest.raises(ValueError, match="spaces between"):
        read_lexicon(folder / "unspaced_ipa.txt")
