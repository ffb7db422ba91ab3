import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from skspeech import FrameGMMClassifier, Sequences
from skspeech._core.labels import check_frame_labels, check_labels, encode_classes, target_kind

FRAMES = Sequences([np.zeros((10, 2)), np.zeros((12, 2))], ids=["first", "second"])


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([3, 4], "labels"),
        (pd.Series(["yes", "no"], index=[5, 2]), "labels"),
        (np.array([["yes"], ["no"]]), "labels"),
        (["yes", "no thanks"], "labels"),
        (["yes it is so", "no thank you"], "transcripts"),
        ([["yes"], ["no", "thanks"]], "transcripts"),
        ([[], ["no"]], "transcripts"),
        ([[0] * 10, [1] * 12], "frame_labels"),
        ([["a"] * 10, ["b"] * 11], "frame_labels"),
        ([[0], [1, 2]], "frame_labels"),
    ],
)
def test_what_y_holds(y, kind):
    assert target_kind(y, FRAMES) == kind


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (["one", "two", "three"] * 10 + ["one two"], "labels"),
        (["dog", "crying baby", "sea waves", "clock tick", "rain"] * 8, "labels"),
        (["lights on", "lights off", ""] * 10, "labels"),
        ([f"{first} {second}" for first in "abc" for second in "abc"] * 4 + ["a"], "transcripts"),
        ([f"call {n}" for n in range(30)] + ["stop"] * 5, "transcripts"),
        (["the cloth lies on the fridge", "she will hand it in today"] * 15, "transcripts"),
    ],
)
def test_every_fold_reads_strings_alike(y, kind):
    for train, _ in KFold(5, shuffle=True, random_state=0).split(y):
        frames, labels = FRAMES[0 * train], np.array(y)[train]
        assert target_kind(labels, frames) == kind
        assert target_kind(labels, frames, has_lexicon=True) == "transcripts"


def test_frame_labels_of_the_wrong_length_name_the_utterance():
    with pytest.raises(ValueError, match=r"'second' have shape \(11,\), but it has 12"):
        check_frame_labels([[0] * 10, [1] * 11], FRAMES)


def test_sentences_are_no_classes_but_recurring_phrases_are():
    phrases = ["lights on", "lights off"] * 6
    assert check_labels(phrases, 12).tolist() == phrases
    with pytest.raises(ValueError, match="HybridHMMDecoder"):
        check_labels([f"go to {n}" for n in range(12)], 12)


def test_one_class_and_continuous_labels_are_refused():
    with pytest.raises(ValueError, match="one class, 'a'"):
        encode_classes(np.array(["a", "a"]))
    with pytest.raises(ValueError, match="continuous"):
        check_labels([0.5, 1.25], 2)


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_a_missing_label_is_no_class(gap):
    with pytest.raises(ValueError, match=r"y\[1\] is"):
        check_labels(["yes", gap, "no"], 3)


def test_frame_labels_of_another_type_do_not_score_zero():
    frames = [np.arange(40.0).reshape(-1, 1)]
    model = FrameGMMClassifier(1).fit(frames, [np.arange(40) // 20])
    with pytest.raises(ValueError, match="strings in both"):
        model.score(frames, [(np.arange(40) // 20).astype(str)])
