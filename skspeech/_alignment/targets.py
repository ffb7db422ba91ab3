"""The one way from y to a class for each frame, for supervised transformers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.frame_classifier import row_labels
from .._core.labels import encode_classes, target_kind
from .._core.params import check_integer
from .._core.sequences import Sequences
from .._core.types import Array
from .._core.validation import Rows
from .._search.phones import GARBAGE, SILENCE
from .aligner import join_paths, per_frame
from .cutting import cut_recordings, take_pieces
from .flat_start import GaussianTrainer, warn_unaligned
from .pauses import choose_speech_threshold, mark_speech, training_frames, without_long_pauses
from .units import SPECIAL_UNITS
from .vocabulary import read_training_text

MAX_STATES = 1000


@dataclass(frozen=True)
class FrameTargets:
    """A code for each row: state ``s`` of ``classes[c]`` is ``c * n_states + s``."""

    codes: Array
    classes: Array
    n_states: int
    label_unit: str = "frame"  # a frame classifier's ``label_unit_``


def frame_targets(rows: Rows, y: Any, *, n_states: int, lexicon: Any = None) -> FrameTargets:
    """Keep row labels; cut a labelled utterance into ``n_states`` parts; align a transcript."""
    n_states = check_integer("n_states", n_states, at_least=1, at_most=MAX_STATES)
    frames, has_lexicon = rows.sequences, lexicon is not None
    if frames is not None and target_kind(y, frames, has_lexicon=has_lexicon) == "transcripts":
        return _aligned_targets(frames, y, n_states, lexicon)
    labels, unit = row_labels(rows, y)
    classes, codes = encode_classes(labels)
    if unit == "frame":
        return FrameTargets(codes, classes, 1)
    states = [np.arange(length) * n_states // length for length in rows.lengths]
    return FrameTargets(codes * n_states + np.concatenate(states), classes, n_states, unit)


def _aligned_targets(frames: Sequences, y: Any, n_states: int, lexicon: Any) -> FrameTargets:
    """The classes are silence and those of a decoder's units that occur."""
    transcripts, vocabulary = read_training_text(y, len(frames), lexicon)
    units = vocabulary.units
    marked = mark_speech(frames, choose_speech_threshold(frames, transcripts), transcripts)
    dense = without_long_pauses(marked)
    pieces = cut_recordings(dense, transcripts, units)
    trainer = GaussianTrainer(*take_pieces(dense, transcripts, pieces), units)
    trainer.train_monophones()
    trainer.train_triphones()
    warn_unaligned(trainer.frames, trainer.paths, f"have the target {SPECIAL_UNITS[GARBAGE]}")
    joined = join_paths(trainer.paths)
    unit = joined.phones["unit"]
    per_visit = unit * n_states + joined.states * n_states // trainer.tying.n_states[unit]
    codes = np.full(frames.lengths.sum(), SILENCE * n_states)
    all_rows = np.split(np.arange(len(codes)), np.cumsum(frames.lengths)[:-1])
    dense_rows = [rows[training_frames(marked, index)] for index, rows in enumerate(all_rows)]
    trained = np.concatenate([dense_rows[piece.recording][piece.frames] for piece in pieces])
    codes[np.concatenate(dense_rows)] = -1
    codes[trained] = per_frame(per_visit, trainer.paths, trainer.frames.lengths)
    codes[codes < 0] = GARBAGE * n_states
    classes, index = encode_classes(np.array(units.names)[codes // n_states])
    return FrameTargets(index * n_states + codes % n_states, classes, n_states)
