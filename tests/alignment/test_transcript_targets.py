import numpy as np
import pytest

from skspeech._alignment.targets import frame_targets
from skspeech._core.validation import Rows
from tests.conformance.data import make_corpus
from tests.recognition.tones import LEXICON

X, Y = make_corpus("frames", "transcripts")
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
    assert (targets.kind, targets.label_unit) == ("transcripts", "frame")
    assert set(targets.codes) == set(range(len(targets.classes) * targets.n_states))
    assert np.mean(targets.classes[targets.codes // 2] == np.array(names)[TONES]) > 0.85
