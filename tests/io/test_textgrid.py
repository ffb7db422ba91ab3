import re

import pytest

from skspeech.io import Span, read_textgrid, write_textgrid
from skspeech.io._textgrid import _LETTERS

praatio = pytest.importorskip("praatio.textgrid")

TIERS = {
    "words": [Span('say "café"', 0.1, 0.5), Span("now", 0.75, 1.0)],
    "empty": [],
    "tones": [Span("H*", 0.3, 0.3)],
    "phones": [Span("N", 0.75, 0.8), Span("AW", 0.8, 1.0)],
}


@pytest.fixture(params=["long_textgrid", "short_textgrid"])
def path(request, tmp_path):
    path = tmp_path / "a.TextGrid"
    write_textgrid(path, TIERS)
    praatio.openTextgrid(str(path), True).save(str(path), request.param, True)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_round_trip_however_it_is_saved(path, encoding, line_end):
    path.write_bytes(path.read_text("utf-8").strip().replace("\n", line_end).encode(encoding))
    assert read_textgrid(path) == TIERS


def test_every_truncation_is_an_error(path):
    text = path.read_text("utf-8").rstrip()
    for length in range(0, len(text), 3):
        path.write_text(text[:length], "utf-8")
        with pytest.raises(ValueError, match=r"truncated|TextGrid"):
            read_textgrid(path)


def test_repeated_tier_names(path):
    path.write_text(path.read_text("utf-8").replace('"phones"', '"words"'), "utf-8")
    assert read_textgrid(path)["words_2"] == TIERS["phones"]


def test_negative_times_are_not_misread(path):
    path.write_text(path.read_text("utf-8").replace("0.1", "-0.1"), "utf-8")
    with pytest.raises(ValueError, match=r"negative|0 <= start"):
        read_textgrid(path)


def test_gaps_are_filled_up_to_the_duration(tmp_path):
    write_textgrid(tmp_path / "a", [("a", 0.1, 0.1 + 0.2), ("b", 0.3, 0.4)], duration=2)
    entries = praatio.openTextgrid(str(tmp_path / "a"), True).getTier("words").entries
    assert list(map(tuple, entries)) == [
        (0, 0.1, ""),
        (0.1, 0.3, "a"),
        (0.3, 0.4, "b"),
        (0.4, 2, ""),
    ]


@pytest.mark.parametrize(
    ("spans", "duration", "message"),
    [
        ([("a", 0, 2), ("b", 1, 3)], None, "overlap"),
        ([("a", 0, 1), ("b", 2, 2)], None, "points"),
        ([("a", 0, 2)], 1, "duration"),
        ([], None, "no span"),
    ],
)
def test_bad_spans_leave_the_file(path, spans, duration, message):
    with pytest.raises(ValueError, match=message):
        write_textgrid(path, spans, duration=duration)
    assert read_textgrid(path) == TIERS


@pytest.mark.parametrize("duration", [0.9951875, 0.9999996, 1.0000004, 0.985])
def test_a_textgrid_ends_with_its_recording(duration, tmp_path):
    tiers = {"words": [("a", 0, 0.99), ("b", 0.99, 1.0)], "tones": [("H", 1.0, 1.0)]}
    write_textgrid(tmp_path / "a", tiers, duration=duration)
    assert praatio.openTextgrid(str(tmp_path / "a"), True).maxTimestamp == duration
    (a, b), (tone,) = read_textgrid(tmp_path / "a").values()
    assert a.start < a.end == b.start < b.end == tone.end == duration


def test_praat_s_latin_1(corpus):
    tiers = read_textgrid(corpus("formats") / "everyday/latin1.TextGrid")
    assert tiers == {"mots": [Span("café", 0, 1)]}


def test_files_from_other_tools(corpus, tmp_path):
    paths = sorted((corpus("formats") / "textgrid").iterdir())
    assert len(paths) == 4
    for path in paths:
        tiers = read_textgrid(path)
        labels = [[span.label for span in spans] for spans in tiers.values()]
        data = path.read_bytes()
        quoted = re.findall(r'"(.+)"', data.decode("utf-16" if b"\0" in data else "utf-8"))
        expected = [text.strip() for text in quoted[2:] if not text.endswith("Tier")]
        found = [text for name, each in zip(tiers, labels, strict=True) for text in [name, *each]]
        assert found == list(filter(None, expected))
        write_textgrid(tmp_path / "again", tiers)
        assert list(map(len, read_textgrid(tmp_path / "again").values())) == list(map(len, labels))


@pytest.mark.parametrize(
    "label", ["item [1]", "a\n\nb", 'say "x"', "a\nxmin = -1", "1e-05", "label5"]
)
def test_labels_may_hold_any_text(label, tmp_path):
    tiers = {label: [Span(label, 0, 1), Span("next", 1, 2)], "points": [Span(label, 1, 1)]}
    write_textgrid(tmp_path / "a", tiers)
    assert read_textgrid(tmp_path / "a") == tiers


def test_backslash_codes_are_the_letters_that_praat_shows(tmp_path):
    praat = pytest.importorskip("parselmouth.praat")
    typed = " ".join(f"\\{code}" for code in _LETTERS)
    grid = praat.call("Create TextGrid", 0, 1, "text", "")
    praat.call(grid, "Set interval text", 1, 1, typed)
    praat.call(grid, "Convert to Unicode")
    write_textgrid(tmp_path / "a", [(typed, 0, 1), (r"r\ \sw", 1, 2)])
    letters, others = read_textgrid(tmp_path / "a")["words"]
    assert letters.label == praat.call(grid, "Get label of interval", 1, 1)
    assert others.label == r"r\ \sw"


def test_times_with_exponents(path, tmp_path):
    path.write_text(path.read_text("utf-8").replace("0.1", "1E-01"), "utf-8")
    assert read_textgrid(path) == TIERS
    write_textgrid(tmp_path / "a", [("a", 5e-5, 1)])
    assert read_textgrid(tmp_path / "a") == {"words": [Span("a", 5e-5, 1)]}
