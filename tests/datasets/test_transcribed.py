"""Folders of recordings with transcripts beside them, and Common Voice's tables."""

import csv
import random
import shutil

import numpy as np
import pytest
import soundfile

from skspeech.datasets import load_common_voice, load_transcribed_folder
from skspeech.io import write_textgrid
from tests.io.test_fuzz import ROUNDS, mutate


def make(folder, files):
    """A number stands for a recording of so many seconds, whose samples count the time."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, int | float):
            soundfile.write(path, np.arange(content * 8000) / 80_000, 8000)
        elif isinstance(content, dict):
            write_textgrid(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def rows(corpus, *columns):
    return list(zip(*(corpus[column].tolist() for column in columns), strict=True))


def test_an_untidy_folder(tmp_path):
    files = {
        "README.txt": "About",
        "ann/day 1/a.1.wav": 1,
        "ann/day 1/a.1.txt": '\ufeffShe said:\r\n\r\n"Grüß  dich."\r\n',
        "ann/B.WAV": 2,
        "ann/b.LAB": "Ça va".encode("utf-16"),
        "ann/b.TextGrid": "an aligner's, and not read",
        "bo/c.flac": 1,
        "bo/c.flac.txt": "1 2 three",
        "bo/c.mp3": 1,
        "bo/._c.flac": b"a fork",
        "bo/broken.wav": b"RIFF and no more",
        "bo/broken.txt": "lost",
        "bo/blank.wav": 1,
        "bo/blank.txt": " \n",
        "bo/click.wav": 0.001,
        "bo/click.txt": "hm",
        "bo/grid.wav": 1,
        "bo/grid.TextGrid": "damaged",
        "bo/htk.wav": 1,
        "bo/htk.lab": "0 1250000 sil\n1250000 9000000 yes",
        "bo/untyped.wav": 1,
        "bo/unrecorded.txt": "hello",
    }
    with pytest.warns(UserWarning, match="8 item"):
        corpus = load_transcribed_folder(make(tmp_path, files), shuffle=False, n_jobs=2)
    assert rows(corpus, "recordings", "speakers", "target", "starts", "ends") == [
        ("ann/B.WAV", "ann", "Ça va", 0, 2),
        ("ann/day 1/a.1.wav", "ann", 'She said: "Grüß dich."', 0, 1),
        ("bo/c.flac", "bo", "1 2 three", 0, 1),
    ]
    causes = ["no text", "not audio", "in its place", "lasts only", "TextGrid", "HTK", "no audio"]
    for cause, reason in zip([*causes, "no .lab"], corpus.skipped.values(), strict=True):
        assert cause in reason


def test_tiers_are_speakers_and_intervals_utterances(tmp_path):
    talk = {
        "Ann": [("Hello.", 0.5, 1), ("Bye.", 3, 4.2), ("x", 2, 2.001)],
        "Bo": [("Hi!", 0.75, 2)],
        "notes": [("a door", 0, 1)],
        "words": [("hello", 0.5, 1)],
        "bell": [("ding", 1, 1)],
    }
    files = {
        "cy/talk.wav": 4,
        "cy/talk.TextGrid": talk,
        "cy/words.wav": 4,
        "cy/words.TextGrid": {"words": [("a", 0, 1), ("b", 1, 1.5), ("c", 3, 3.5)]},
        "di/labels.wav": 2,
        "di/labels.txt": "0,500000\t1,500000\tOne, two\n\\\t100.0\t900.0\n1.600;1.900;\n",
        "di/other.wav": 1,
        "di/other.TextGrid": {"text": [("too late", 0, 3)]},
    }
    with pytest.warns(UserWarning, match="too short"):
        corpus = load_transcribed_folder(make(tmp_path, files), shuffle=False)
    assert rows(corpus, "speakers", "target", "starts", "ends", "recording_durations") == [
        ("Ann", "Hello.", 0.5, 1, 4),
        ("Bo", "Hi!", 0.75, 2, 4),
        ("Ann", "Bye.", 3, 4, 4),
        ("cy", "a b", 0, 1.75, 4),
        ("cy", "c", 2.75, 3.75, 4),
        ("di", "One, two", 0.5, 1.5, 2),
    ]
    np.testing.assert_allclose([10 * each[0] for each in corpus.data], corpus.starts, atol=1e-3)
    assert list(corpus.skipped) == ["cy/talk.wav[2.0:2.001]", "di/other.wav"]
    with pytest.warns(UserWarning, match="no text in the tiers"):
        assert load_transcribed_folder(tmp_path / "cy", tiers="Bo").target.tolist() == ["Hi!"]


SAID = [("Der Hund.", 0, 1), ("Er schläft.", 2.5, 3.5)]
WORDS = [("der", 0, 0.5), ("hund", 0.5, 1), ("er", 2.5, 3), ("schläft", 3, 3.5)]
OTHER = [("The dog.", 0.05, 1), ("It sleeps.", 2.5, 3.45)]
BETWEEN = [("Ja.", 1.2, 2)]


def load_tiers(folder, grid, **options):
    make(folder, {"a.wav": 4, "a.TextGrid": grid})
    return load_transcribed_folder(folder, shuffle=False, **options)


@pytest.mark.parametrize(
    "others",
    [
        {"Phrase Free Translation": OTHER, "A_gloss": WORDS},
        {"words": WORDS, "phones": [("sil", 0, 4)]},
        {"notes": BETWEEN, "tags": OTHER[:1]},
    ],
)
def test_tiers_that_annotate_the_transcript_are_passed_over(others, tmp_path):
    assert load_tiers(tmp_path, others | {"text": SAID}).target.tolist() == [s[0] for s in SAID]


@pytest.mark.parametrize(
    "tiers",
    [
        {"de": SAID, "en": OTHER},
        {"de": SAID, "Anmerkung": [("laut", 0.2, 0.4)]},
        {"words": WORDS, "POS": [("N", *word[1:]) for word in WORDS]},
        {"Ann": SAID, "Phone": BETWEEN},
        {"phones": WORDS, "syllables": WORDS},
    ],
)
def test_unclear_tiers_are_listed(tiers, tmp_path):
    first, second = tiers
    with pytest.raises(ValueError, match=rf"unclear.*\['{first}', '{second}'\].*tiers="):
        load_tiers(tmp_path, tiers)
    assert load_tiers(tmp_path, tiers, tiers=first).target[0].lower().startswith("der")


def test_one_tier_may_annotate_several_speakers(tmp_path):
    words = [("der", 0, 0.2), ("hund", 0.8, 1), ("er", 2.5, 2.7), ("schläft", 3.3, 3.5)]
    tiers = {"Ann": SAID[:1], "Bo": SAID[1:], "words": words, "translation": OTHER}
    assert load_tiers(tmp_path, tiers).speakers.tolist() == ["Ann", "Bo"]


def test_a_speaker_may_have_any_name(tmp_path):
    found = load_tiers(tmp_path, {"Tone": SAID, "Mark": [("Ja.", 0.8, 2.7)]})
    assert found.speakers.tolist() == ["Tone", "Mark", "Tone"]


def test_an_aligner_s_tiers_give_back_each_speaker_s_words(tmp_path):
    tiers = {
        "ann - words": WORDS,
        "ann - phones": [("d", 0, 0.2)],
        "ann - doubts": [("speech without text", 1.2, 2)],
        "bo - words": [("ja", 0.5, 0.9)],
        "ann - words 2": [("so", 3.1, 3.3)],
        "ann - doubts 2": [("not spoken: it", 3.3, 3.4)],
    }
    expected = [("ann", "der hund"), ("bo", "ja"), ("ann", "er schläft"), ("ann", "so")]
    assert rows(load_tiers(tmp_path, tiers), "speakers", "target") == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("our_own_output", "we go"),
        ("translation", "der hund schläft"),
        ("backslash_codes", "schön"),
    ],
)
def test_reported_textgrids(name, text, corpus, tmp_path):
    shutil.copy(corpus(f"formats/reported/{name}.TextGrid"), tmp_path / "a.TextGrid")
    assert load_transcribed_folder(make(tmp_path, {"a.wav": 2})).target.tolist() == [text]


def test_a_backslash_code_that_is_no_letter(tmp_path):
    with pytest.raises(ValueError, match=r"code \\sw.*Convert to Unicode"):
        load_tiers(tmp_path, {"text": [(r"b\swt", 0, 1)]})


@pytest.mark.parametrize(
    ("gains", "bo", "tiers", "channels"),
    [
        ([[0.1, 1], [0.3, 0.03]], (1.5, 4), None, [1, 0]),
        ([[0.1, 1], [0.3, 0.03]], (1.5, 4), "Bo", [0]),
        ([[0, 1], [1, 0]], (0.5, 1), ["Ann", "Bo"], [1, 0]),
        ([[1, 0], [0, 1]], (0, 2), ["Ann", "Bo"], [0, 1]),
        ([[1, 0.8], [0.8, 1]], (1.5, 4), None, [None, None]),
        ([[1, 0], [1, 0]], (0.5, 1), ["Ann", "Bo"], [None, None]),
    ],
    ids=["own", "one tier", "never alone", "both at once", "one room", "a dead channel"],
)
def test_a_speaker_with_a_channel_is_read_from_it(gains, bo, tiers, channels, tmp_path):
    time = np.arange(4 * 32000) / 32000
    voices = np.c_[
        np.sin(1000 * time) * (time < 2), np.sin(3000 * time) * (bo[0] <= time) * (time < bo[1])
    ]
    soundfile.write(tmp_path / "a.wav", 0.3 * voices @ gains, 32000)
    make(tmp_path, {"a.TextGrid": {"Ann": [("hi", 0, 2)], "Bo": [("yes", *bo)]}})
    found = load_transcribed_folder(tmp_path, tiers=tiers, shuffle=False)
    assert [segment.channel for segment in found.filenames] == channels


@pytest.mark.parametrize(
    ("names", "pattern", "speakers"),
    [
        (["a", "b"], None, None),
        (["a", "bo/b"], None, ["a.wav", "bo"]),
        (["wav/ann/1/a", "wav/bo/b"], None, ["ann", "bo"]),
        (["ann_1", "bo_1"], "(.+)_", ["ann", "bo"]),
    ],
)
def test_speakers(names, pattern, speakers, tmp_path):
    make(tmp_path, {f"{name}.wav": 1 for name in names} | {f"{name}.lab": "a" for name in names})
    found = load_transcribed_folder(tmp_path, speaker_pattern=pattern, shuffle=False).speakers
    assert (found if found is None else found.tolist()) == speakers


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n00:00:00,500 --> 00:00:01,500\nHello\n", "has times"),
        ("WEBVTT\n\n00:00.500 --> 00:01.500\nHello\n", "has times"),
        ("0:00\nhello there\n0:02\nbye\n", "has times"),
        ("0.00 0.25 sil\n0.25 0.50 a\n", "has times"),
        ("1250000 2500000 a\n2500000 3000000 b\n", "has times"),
        ("start\tend\ttext\n0\t1\tHello\n", "'start.*has not"),
        ("Ann\t\t00:00:00.200\t00:00:00.900\tHello\n", "has times"),
        ("tmin\ttier\ttext\ttmax\n0.2\tAnn\tHello\t0.5\n0.5\tBo\tHi\t0.9\n", "has times"),
        ("0.200\t0.900\tAnn\tHello\n", "has times"),
        ("0.200,0.900,Ann,Hello\n", "has times"),
        ('"Ann","0.2","0.9","Hello"\n', "has times"),
        ("Ann;0,2;0,5;Hello\nBo;0,5;0,9;Hi\n", "has times"),
        ("start,end,text\n0,500,Hello\n500,900,Hi\n", "has times"),
        ("a 1 0.20 0.30 hello\na 1 0.50 0.40 there\n", "has times"),
        ("Ann  0:00\nHello there.\n\nBo  0:01\nHi.\n", "has times"),
        ("Ann (00:00): Hello.\nBo (00:01): Hi.\n", "has times"),
        ("{\\rtf1\\ansi Hello}", "RTF"),
    ],
)
def test_times_and_markup_are_not_taken_for_words(text, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load_transcribed_folder(make(tmp_path, {"a.wav": 1, "a.txt": text}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0\t1\tone\n1.5\t2\ttwo\n2\t3\n", [("one", 0, 1), ("two", 1.5, 2)]),
        ("At 9:30, or 9:45\nIt is 2.5, not 3.5", [("At 9:30, or 9:45 It is 2.5, not 3.5", 0, 3)]),
        ("1,000,000 came.\n2,000,000 left.", [("1,000,000 came. 2,000,000 left.", 0, 3)]),
        ("12\n7\n3.5\n2.5", [("12 7 3.5 2.5", 0, 3)]),
        ("0.500,1.000,Yes, go", [("Yes, go", 0.5, 1)]),
        ("1 2 3\n4 5 6", [("1 2 3 4 5 6", 0, 3)]),
        ("10:30 came.\nWe left.", [("10:30 came. We left.", 0, 3)]),
    ],
)
def test_numbers_that_are_times_and_numbers_that_are_said(text, expected, tmp_path):
    corpus = load_transcribed_folder(make(tmp_path, {"a.wav": 3, "a.txt": text}), shuffle=False)
    assert rows(corpus, "target", "starts", "ends") == expected


def test_a_speaker_s_accents_may_be_typed_either_way(tmp_path):
    tiers = {"Jos\xe9": [("a", 0, 1)], "Jose\u0301": [("b", 1, 2)]}
    corpus = load_transcribed_folder(make(tmp_path, {"a.wav": 2, "a.TextGrid": tiers}))
    assert corpus.speakers.tolist() == ["Jos\xe9"] * 2


@pytest.mark.parametrize(
    ("name", "text", "load"),
    [
        ("a.txt", "0.500000\t1.000000\tcafé\n\\\t9.0\t90.0\n1,5\t2\tb\n", load_transcribed_folder),
        ("train.tsv", 'client_id\tpath\tsentence\nann\ta.wav\t"Say ""é"""\n', load_common_voice),
    ],
)
@pytest.mark.filterwarnings("ignore:.*left out")
def test_damaged_text_gives_sound_utterances_or_an_error(name, text, load, tmp_path):
    make(tmp_path, {"a.wav": 2})
    rng, n_refused = random.Random(0), 0
    for _ in range(ROUNDS):
        (tmp_path / name).write_bytes(mutate(text.encode(), rng))
        try:
            corpus = load(tmp_path)
        except ValueError as error:
            assert str(tmp_path) in str(error)
            n_refused += 1
        else:
            assert all(map(len, corpus.data)) and all(map(str.strip, corpus.target))
    assert 0 < n_refused < ROUNDS


def test_nothing_usable_is_an_error_that_says_why(tmp_path):
    with pytest.raises(ValueError, match=r"(?s)no readable audio.*a\.wav: It has no \.lab"):
        load_transcribed_folder(make(tmp_path, {"a.wav": 1}))


SENTENCES = ['"Go', 'Well, "no"; never.', '"Quoted."', 'home."']
TABLE = [["client_id", "path", "sentence", "age"]] + [
    ["ann", f"{index}.mp3", text, ""] for index, text in enumerate(SENTENCES)
]


@pytest.mark.parametrize("separator", [None, "\t", ",", ";"])
def test_quotes_in_a_table_as_published_and_as_saved_again(separator, tmp_path):
    make(tmp_path, {f"clips/{index}.wav": 1 for index in range(4)})
    with (tmp_path / "train.tsv").open("w", newline="", encoding="utf-8-sig") as file:
        if separator is None:
            file.writelines("\t".join(row) + "\n" for row in TABLE)
        else:
            csv.writer(file, delimiter=separator).writerows([["Title"], *TABLE, [""] * 4, []])
    corpus = load_common_voice(tmp_path, shuffle=False)
    assert rows(corpus, "target", "speakers", "age") == [(text, "ann", "") for text in SENTENCES]


def test_bad_rows_do_not_cost_the_rest(tmp_path):
    table = "Path \tSentence\n1.mp3\tyes\n2.mp3\tcut\n3.mp3\tgone\n4.mp3\n1.mp3\tagain\n\tnone"
    files = {"dev.tsv": table, "clips/1.mp3": 1, "clips/2.mp3": b"<html>", "clips/4.mp3": 1}
    with pytest.warns(UserWarning, match="5 item"):
        corpus = load_common_voice(make(tmp_path, files), "dev")
    assert corpus.target.tolist() == ["yes"] and corpus.speakers is None
    assert {"2.mp3", "3.mp3", "4.mp3", "dev.tsv, line 6"} < set(corpus.skipped)
    with pytest.raises(FileNotFoundError, match=r"no train\.tsv.*dev\.tsv"):
        load_common_voice(tmp_path)


def test_spontaneous_speech(tmp_path):
    table = (
        "client_id\taudio_id\taudio_file\tprompt\ttranscription\tvotes\tsplit\n"
        'ann\t1\tspeech-1.mp3\tWhy?\t"Well [noise] so\t1\ttrain\n'
        "bo\t2\tspeech-2.mp3\tHow?\tLike this\t2\tDev\n"
        "cy\t3\tspeech-3.mp3\tWho?\tUnchecked\t0\t\n"
    )
    files = {"ss-corpus-en.tsv": table, "ss-reported-audios-en.tsv": "audio_file\treason"}
    make(tmp_path, files | {f"audios/speech-{number}.mp3": 1 for number in "123"})
    found = rows(load_common_voice(tmp_path), "speakers", "target", "prompt")
    assert found == [("ann", '"Well [noise] so', "Why?")]
    assert load_common_voice(tmp_path, "dev").target.tolist() == ["Like this"]
    assert len(load_common_voice(tmp_path, "all").data) == 3
    with pytest.raises(ValueError, match=r"one of \['all', 'dev', 'train'\]"):
        load_common_voice(tmp_path, "test")


def test_real_corpora(corpus):
    german = load_transcribed_folder(corpus("emodb"), shuffle=False)
    assert (len(german.data), len(set(german.speakers)), german.skipped) == (339, 10, {})
    assert german.target[0] == "Der Lappen liegt auf dem Eisschrank."
    persian = load_common_voice(corpus("persian"), "dev")
    assert (len(persian.data), len(set(persian.speakers)), persian.skipped) == (70, 3, {})
