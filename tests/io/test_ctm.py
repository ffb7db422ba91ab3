import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech.io import Span, read_ctm, write_arpa, write_ctm, write_textgrid

PLAIN = "u1 1 0.10 0.20 café 0.5\nu1 1 0.30 0.10 noir\nu2 1 0 1 yes\n"
EXPECTED = {
    "u1": [Span("café", 0.1, 0.3, 0.5), Span("noir", 0.3, 0.4)],
    "u2": [Span("yes", 0, 1)],
}
times = st.integers(0, 10**8).map(lambda ticks: ticks / 1000)
labels = st.text("aé#\"'<1", min_size=1)
spans = st.builds(
    lambda label, a, b, sure: Span(label, min(a, b), max(a, b), sure),
    labels,
    times,
    times,
    st.sampled_from([None, 0, 0.125, 1]),
)


def load(folder, text):
    (folder / "words.ctm").write_bytes(text.encode())
    return read_ctm(folder / "words.ctm")


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff;; title\r\n" + PLAIN.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "\n".join(PLAIN.splitlines()[::-1]),
        PLAIN.replace("noir", "noir NA lex speaker").replace("yes", "yes ;; sure"),
    ],
)
def test_layouts(text, tmp_path):
    assert load(tmp_path, text) == EXPECTED


def test_channels_stay_apart(tmp_path):
    text = "call A 0 1 hello\ncall B 0 1 hi\nmemo A 0 1 note\n"
    assert list(load(tmp_path, text)) == ["call-A", "call-B", "memo"]
    with pytest.raises(ValueError, match="call-A"):
        load(tmp_path, text.replace("memo", "call-A"))


@pytest.mark.parametrize("bad", ["0,30 0,10 a", "0.3 0.1", "0.3 -1 a", "nan 1 a", "0 1 two words"])
def test_damage_is_reported_with_its_line(bad, tmp_path):
    with pytest.raises(ValueError, match="line 2"):
        load(tmp_path, PLAIN.replace("0.30 0.10 noir", bad))


@given(st.dictionaries(st.text("abé/.", min_size=1), st.lists(spans, min_size=1), max_size=3))
def test_round_trip(tmp_path_factory, recordings):
    path = tmp_path_factory.getbasetemp() / "words.ctm.gz"
    write_ctm(path, recordings)
    in_order = {key: sorted(each, key=lambda s: s.start) for key, each in recordings.items()}
    assert read_ctm(path) == in_order


@pytest.mark.parametrize(
    ("results", "ids", "message"),
    [
        ({"my file": []}, None, "cannot hold the id"),
        ({"u": [("a\nu 1 0 1 b", 0, 1)]}, None, "cannot hold the label"),
        ({"u": [("a", 1, 0)]}, None, "start <= end"),
        ({"u": [("a", 0, 1, math.nan)]}, None, "finite"),
        (["one two"], None, "Span"),
        ([[], []], ["u", "u"], "distinct"),
        ([[], []], ["u"], "1 names for 2"),
    ],
)
def test_bad_results_leave_the_file(results, ids, message, tmp_path):
    load(tmp_path, PLAIN)
    with pytest.raises(ValueError, match=message):
        write_ctm(tmp_path / "words.ctm", results, ids=ids)
    assert read_ctm(tmp_path / "words.ctm") == EXPECTED


def test_an4(corpus):
    words = read_ctm(corpus("an4") / "words.ctm.gz")
    assert words["an251-fash-b"][1] == Span("YES", 0.31, 0.71)


def test_an_empty_label_is_not_replaced_by_the_confidence(tmp_path):
    assert load(tmp_path, "u\t1\t0\t1\t\tyes") == {"u": [Span("yes", 0, 1)]}
    with pytest.raises(ValueError, match="line 1: the label is empty"):
        load(tmp_path, "u\t1\t0\t1\t\t0.9")


def test_the_spans_of_one_utterance(tmp_path):
    write_ctm(tmp_path / "words.ctm", EXPECTED["u1"], ids="u1")
    assert read_ctm(tmp_path / "words.ctm") == {"u1": EXPECTED["u1"]}


@pytest.mark.parametrize("write", [write_arpa, write_ctm, write_textgrid])
def test_writers_name_the_order_of_their_arguments(write):
    with pytest.raises(TypeError, match="takes a path, then"):
        write(EXPECTED, "words.txt")


def test_lines_are_sorted_by_id_channel_and_time(tmp_path):
    results = [[("b", 10, 11), ("a", 9, 10)], [("c", 0, 1)], [("d", 0, 1)]]
    write_ctm(tmp_path / "a.ctm", results, ids=["u2", "u2", "u10"], channel=["B", "A", "A"])
    lines = (tmp_path / "a.ctm").read_text().splitlines()
    assert lines == ["u10 A 0 1 d", "u2 A 0 1 c", "u2 B 9 1 a", "u2 B 10 1 b"]


def test_channels_survive_a_round_trip(tmp_path):
    text = "call A 0 1 hello\ncall B 0 1 hi\nmemo A 0 1 note\n"
    write_ctm(tmp_path / "again.ctm", pickle.loads(pickle.dumps(load(tmp_path, text))))
    assert (tmp_path / "again.ctm").read_text() == text


def test_the_first_alternative_is_read(tmp_path):
    def ctm(labels):
        return "".join(f"u A {'* *' if w[0] == '<' else '0 1'} {w}\n" for w in labels.split())

    inner = "<ALT_BEGIN> @ <ALT> uh <ALT_END>"
    text = ctm(f"so <ALT_BEGIN> it {inner} is <ALT> {inner} its <ALT> tis <ALT_END> on")
    assert [span.label for span in load(tmp_path, text)["u"]] == ["so", "it", "is", "on"]
    with pytest.raises(ValueError, match="line 2: this <ALT_BEGIN> has no"):
        load(tmp_path, ctm("so <ALT_BEGIN> it <ALT> its"))
