import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skspeech import BottleneckMLP, EFuNN, FrameGMMClassifier, FrameWise, HybridHMMDecoder
from skspeech._alignment.targets import frame_targets
from skspeech._core.validation import Rows
from tests.conformance.data import make_corpus
from tests.recognition.tones import LEXICON

X, Y = make_corpus("frames", "transcripts")
TYPED = [
    ["“{}!”", "{}.", "{}?"][index % 3].format(", ".join(text.split()).capitalize())
    for index, text in enumerate(Y)
]
# The tone in each frame, from the features themselves: 0 is silence.
TONES = np.concatenate([np.where(x.max(axis=1) > 1.5, x.argmax(axis=1) + 1, 0) for x in X])


@pytest.mark.parametrize(
    ("lexicon", "names"),
    [
        (LEXICON, ["<sil>", *"ABCDEF"]),
        (None, ["<sil>", "low", "low", "mid", "mid", "high", "high"]),
    ],
)
def test_transcripts_become_the_units_that_are_spoken(lexicon, names):
    targets = frame_targets(Rows.from_frames(X), Y, n_states=2, lexicon=lexicon)
    assert targets.label_unit == "frame"
    assert set(targets.codes) == set(range(len(targets.classes) * targets.n_states))
    assert np.mean(targets.classes[targets.codes // 2] == np.array(names)[TONES]) > 0.85


@pytest.mark.parametrize("lexicon", [None, "letters", LEXICON], ids=["words", "letters", "phones"])
def test_typed_text_gives_the_targets_of_clean_text(lexicon):
    typed, clean = (
        frame_targets(Rows.from_frames(X), y, n_states=2, lexicon=lexicon) for y in (TYPED, Y)
    )
    assert sorted(np.char.lower(typed.classes)) == sorted(np.char.lower(clean.classes))
    found, expected = (np.char.lower(each.classes[each.codes // 2]) for each in (typed, clean))
    np.testing.assert_array_equal(found, expected)


def test_every_learner_takes_letters_as_the_decoder_does():
    decoder = HybridHMMDecoder(FrameGMMClassifier(1), lexicon="letters", validation_fraction=0)
    phones = decoder.fit(X, TYPED).align(X[:3], TYPED[:3])
    letters = {phone.label for each in phones for phone in each.phones}
    assert letters == {"<sil>", *"lowmidhigh"}
    for learner in (BottleneckMLP(2, hidden_layer_sizes=(4,), max_iter=1), EFuNN(max_nodes=30)):
        assert set(learner.set_params(lexicon="letters").fit(X, TYPED).classes_) == letters
    lda = FrameWise(LinearDiscriminantAnalysis(), n_states=1, lexicon="letters").fit(X, TYPED)
    assert len(lda.estimator_.classes_) == len(letters)
