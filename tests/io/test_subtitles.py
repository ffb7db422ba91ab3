"""Subtitles, read back by FFmpeg."""

import re
import unicodedata
from itertools import pairwise

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech.io import Span, write_subtitles
from skspeech.recognition import Alignment, Hypothesis

formats = pytest.mark.parametrize("suffix", [".srt", ".vtt"])


def shown(path):
    """Each cue as a player shows it. FFmpeg decodes to ASS, where braces hide what they hold."""
    cues = []
    with av.open(str(path), format={".srt": "srt", ".vtt": "webvtt"}[path.suffix.lower()]) as file:
        for packet in file.demux():
            for cue in packet.decode() if packet.size else ():
                text = cue.ass.decode().split(",", 8)[8]
                text = re.sub(r"(?<!\\)\{[^}]*\}", "", text)
                text = re.sub(r"\\([{}])", r"\1", re.sub(r"\\[Nnh]", "\n", text))
                times = packet.pts / 1000, (packet.pts + packet.duration) / 1000
                cues.append(Span(text.replace("\u2060", "").replace("\uff5b", "{"), *times))
    return cues


def spoken(text, seconds=0.3, start=0.0):
    """Words at an even pace. A bar is a pause as long as a word."""
    words = enumerate(text.split())
    return [Span(w, start + i * seconds, start + (i + 1) * seconds) for i, w in words if w != "|"]


@pytest.fixture
def cues(tmp_path):
    def round_trip(words, suffix=".srt", **options):
        write_subtitles(tmp_path / f"a{suffix}", words, **options)
        return shown(tmp_path / f"a{suffix}")

    return round_trip


@formats
def test_cues_and_lines_end_with_sentences_and_clauses(cues, suffix):
    text = (
        'It was late when Mrs. Hale came home. "Where have you been all evening?" Nobody '
        "answered her, so she went up the stairs to bed, and the house was quiet again until the "
        "milk came in the morning."
    )
    assert [cue.label for cue in cues(Alignment(spoken(text), [], [], 0.0), suffix)] == [
        "It was late when Mrs. Hale came home.",
        '"Where have you been all evening?"',
        "Nobody answered her,\nso she went up the stairs to bed,",
        "and the house was quiet again\nuntil the milk came in the morning.",
    ]


def test_without_punctuation_cues_end_at_pauses(cues):
    first, second = "we walked along the river for most of the day", "and then we took the last bus"
    found = cues(Hypothesis(spoken(f"{first} | {second} back into town | | | | good night")))
    texts = [cue.label.replace("\n", " ") for cue in found]
    assert texts == [first, f"{second} back into town", "good night"]


@formats
def test_times(cues, suffix):
    words = [("Yes.", 0.25, 0.5), ("Hmm", 10, 30), ("No.", 36000.5, 36000.75)]
    assert cues(Hypothesis([Span(*each) for each in words], duration=36001), suffix) == [
        Span("Yes.", 0.25, 1.25),
        Span("Hmm", 10, 17),
        Span("No.", 36000.5, 36001),
    ]


def test_short_sentences_share_a_cue_rather_than_flash_by(cues):
    assert min(cue.duration for cue in cues(spoken("Stop! Wait! Why? Because. " * 5))) > 0.85


@formats
@pytest.mark.parametrize(
    "text",
    [
        "<i>so</i> <font color=red> <br> <unk> <v Ann> a<b",
        "00:00:01,000 --> 00:00:02,000",
        "R&D &amp; &lt; &#65; &nbsp;",
        r"{\an8} {y:i} {laughs} C:\New\home\n",
        "NOTE this",
        "21",
    ],
)
def test_text_stays_text(cues, suffix, text):
    found = cues([Span(text, 0, 2), Span(text, 5, 7)], suffix, line_length=60)
    assert found == [Span(text, 0, 2), Span(text, 5, 7)]


@formats
def test_line_breaks_in_a_label_end_no_cue(cues, suffix):
    words = [("a\n\n2\r\n\r\nb\x00c\u2028d", 0, 1), ("", 1, 1), (" \n", 1, 1), ("e", 1, 2)]
    assert cues(words, suffix) == [Span("a 2 b c d e", 0, 2)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("今天 天气 很好。 | 我们 用 Python 吧", "今天天气很好。\n我们用 Python 吧"),
        ("コーヒー を ください | お願い します", "コーヒーをください\nお願いします"),
        ("วันนี้ อากาศ ดี | ไป กัน", "วันนี้อากาศดี ไปกัน"),
        ("오늘 날씨 좋다", "오늘 날씨 좋다"),
    ],
)
def test_scripts_without_spaces_get_none_but_at_pauses(cues, text, expected):
    assert "\n".join(cue.label for cue in cues(spoken(text), line_length=20)) == expected


def test_a_paragraph_typed_without_spaces_is_divided(cues):
    sentence = "今天早上我们沿着河边走了很久\uff0c然后在2024年建成的车站坐上了回城的汽车。"
    found = cues([Span(3 * sentence, 0, 18)])
    assert [cue.label for cue in found] == 3 * [sentence.replace("\uff0c", "\uff0c\n")]
    assert [cue.start for cue in found] == [0, 6, 12]


@formats
@given(
    st.lists(
        st.tuples(
            st.text("aZ1.,<>&-{}\\é語。「", min_size=1, max_size=60),
            st.floats(0, 40),
            st.sampled_from([0, 0.2, 0.5, 9]),
        ),
        min_size=1,
        max_size=30,
    )
)
def test_any_words_give_readable_cues_and_lose_nothing(tmp_path_factory, suffix, drawn):
    words = sorted((Span(text, t, t + length) for text, t, length in drawn), key=lambda w: w.start)
    path = tmp_path_factory.getbasetemp() / f"drawn{suffix}"
    write_subtitles(path, words)
    found = shown(path)
    assert "".join("".join(cue.label.split()) for cue in found) == "".join(w.label for w in words)
    assert all(cue.end <= after.start for cue, after in pairwise(found))
    for cue in found:
        assert 0 < cue.duration < 7.002
        assert cue.label.count("\n") <= 1
        for line in cue.label.split("\n"):
            assert sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) <= 42


def test_a_mark_after_a_space_stays_with_its_word(tmp_path):
    labels = ["« Vraiment ? »", "Comment ?", "Pourquoi ?", "Ah !"] * 4
    words = [Span(label, 0.5 * at, 0.5 * at + 0.5) for at, label in enumerate(labels)]
    write_subtitles(tmp_path / "a.srt", words, line_length=20)
    assert not re.search(r"^[?!»]|«$", (tmp_path / "a.srt").read_text("utf-8"), re.MULTILINE)


def test_no_words_give_no_cues(tmp_path):
    for name, expected in {"a.srt": "", "a.VTT": "WEBVTT\n\n"}.items():
        write_subtitles(tmp_path / name, Hypothesis([]))
        assert (tmp_path / name).read_text() == expected


@pytest.mark.parametrize(
    ("name", "words", "message"),
    [
        ("a.txt", [], r"\.srt or \.vtt"),
        ("a.srt", [Hypothesis([])] * 2, "one result"),
        ("a.srt", "some text", "Span"),
        ("a.srt", [("a", 2, 1)], "start <= end"),
    ],
)
def test_bad_input_leaves_the_file(tmp_path, name, words, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        write_subtitles(tmp_path / name, words)
    assert (tmp_path / name).read_text() == "old"
