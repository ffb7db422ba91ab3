import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from skspeech.metrics import (
    character_error_rate,
    equal_error_rate,
    frame_accuracy,
    wer_scorer,
    word_error_rate,
    word_error_report,
)

words = st.lists(st.sampled_from(["a", "b", "cd"]), max_size=8)


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, one in enumerate(first, start=1):
        above, row = row, [i]
        for j, other in enumerate(second):
            row.append(min(above[j] + (one != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


@given(st.lists(st.tuples(words, words), min_size=1, max_size=5))
def test_counts_agree_with_plain_edit_distance(pairs):
    said, heard = zip(*pairs, strict=True)
    errors = [edit_distance(*pair) for pair in pairs]
    report = word_error_report(said, heard, n_resamples=5)
    assert word_error_rate(said, heard) == report.wer == sum(errors) / max(report.n_words, 1)
    assert report.utterance_errors.tolist() == errors
    assert report.n_words == sum(map(len, said))
    assert report.n_words - report.deletions + report.insertions == sum(map(len, heard))
    assert sum(count for *_, count in report.confusions) == sum(errors)


def test_forms_of_transcripts():
    for said in (
        ["go café", "no"],
        ["<s> go\tcafe\u0301 </s>\r\n", " no "],
        pd.Series([["go", "café"], ("no",)], index=[5, 2]),
        pd.DataFrame({"text": ["go café", "no"]}),
    ):
        assert word_error_rate(said, np.array(["go café", "so"])) == 1 / 3
    assert word_error_rate("go on", "go") == 0.5


def test_letter_case():
    with pytest.warns(UserWarning, match="ignore_case"):
        assert word_error_rate(["GO ON"], ["go on"]) == 1
    assert word_error_rate(["GO ON"], ["go on"], ignore_case=True) == 0


@pytest.mark.parametrize(
    ("said", "heard", "message"),
    [
        (["a", "b"], ["a"], "1 transcripts for 2"),
        ([], [], "empty"),
        (["a", np.nan], ["a", "b"], r'y_true\[1\] is nan. Write ""'),
        (["a"], [7], "HybridHMMClassifier"),
        ({"id": "a"}, ["a"], "must be a list"),
        (["a " * 200_001], ["a"], "200,000"),
    ],
)
def test_bad_transcripts(said, heard, message):
    with pytest.raises(ValueError, match=message):
        word_error_rate(said, heard)


def test_interval_matches_the_binomial_and_widens_for_groups():
    said, heard = ["a"] * 400, ["b"] * 80 + ["a"] * 320
    assert word_error_report(said, heard).interval == pytest.approx((0.161, 0.239), abs=0.005)
    assert word_error_report(said, heard, groups=np.arange(400) // 80).interval == (0, 0.6)
    alone = word_error_report("a", "b")
    assert np.isnan(alone.interval).all() and "interval" not in str(alone)


def test_scorer_prefers_fewer_errors():
    constants = {"constant": ["no no", "go on"]}
    search = GridSearchCV(DummyClassifier(strategy="constant"), constants, scoring=wer_scorer, cv=2)
    search.fit(np.zeros((6, 1)), ["go on", "go on", "no no"] * 2)
    assert (search.best_index_, search.best_score_) == (1, -1 / 3)


def test_frame_accuracy_is_pooled():
    assert frame_accuracy([[1, 1, 1], [2]], [np.ones(3), [0]]) == 0.75
    with pytest.raises(ValueError, match="Utterance 1"):
        frame_accuracy([[1], [2, 2]], [[1], [2]])
    with pytest.raises(ValueError, match="strings in both"):
        frame_accuracy([["1"]], [[1]])
    with pytest.raises(ValueError, match="accuracy_score"):
        frame_accuracy(["a"], ["a"])


def test_transcripts_in_a_table():
    table = pd.DataFrame({"text": ["a b", None], "speaker": ["ann", "bo"]}, dtype="string")
    assert word_error_rate(table[["text"]].fillna(""), ["a", ""]) == 0.5
    with pytest.raises(ValueError, match="without words"):
        word_error_rate(table[["text"]], ["a", ""])
    with pytest.raises(ValueError, match="2 columns"):
        word_error_rate(table.fillna(""), ["a", ""])


def test_the_report_states_its_level_unrounded():
    assert "99.9% interval" in str(word_error_report(["a", "b"], ["a", "c"], confidence=0.999))


@given(st.lists(st.tuples(words, words), min_size=1, max_size=5))
def test_character_errors_agree_with_plain_edit_distance(pairs):
    texts = [(" ".join(said), " ".join(heard)) for said, heard in pairs]
    expected = sum(edit_distance(*pair) for pair in texts) / max(sum(len(t) for t, _ in texts), 1)
    assert character_error_rate(*zip(*pairs, strict=True)) == expected


def test_characters_are_counted_as_they_are_seen():
    assert character_error_rate(" cafe\u0301 \t noir ", "cafe noir") == 1 / 9
    with pytest.raises(ValueError, match="200,001 characters"):
        character_error_rate("a" * 200_001, "a")


def test_ignoring_case_keeps_different_words_apart():
    assert word_error_rate("Maße Masse", "masse masse", ignore_case=True) == 0.5
    assert word_error_rate("STRASSE İYİ", "straße iyi", ignore_case=True) == 0


def test_typed_references():
    said, heard = ["Go to London, [cough] 2 times."], ["go to london two times"]
    assert word_error_rate(said, heard, normalize=True) == 0.2
    assert word_error_report(said, heard, normalize=True, language="en").wer == 0
    with pytest.warns(UserWarning, match="normalize=True"):
        assert word_error_rate("go on.", "go on") == 0.5
    with pytest.raises(ValueError, match="only with normalize"):
        word_error_rate(said, heard, language="en")
    always = DummyClassifier(strategy="constant", constant="go on").fit([[0]], ["go on"])
    assert wer_scorer(always, [[0]], ["Go on!"]) == 0


def test_equal_error_rate_of_two_gaussians_and_of_ties():
    y = np.arange(40_000) % 2
    scores = np.random.default_rng(0).normal(2 * y)
    assert equal_error_rate(y, scores) == pytest.approx(0.1587, abs=0.005)  # one deviation
    assert [equal_error_rate(y, each) for each in (y, 0 * y, -y)] == [0, 0.5, 1]
    assert equal_error_rate(["own", "other", "other"], [2, 3, 1], pos_label="own") == 0.5
    with pytest.raises(ValueError, match="both true and false"):
        equal_error_rate([1, 1], [0.2, 0.3])
