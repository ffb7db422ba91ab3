"""Calibrating confidences on right answers, and on wrong ones that the same speech supplies.

Each spoken word is scored as itself, and as the best of a few other words. For the second, its own
states are taken out of the filler, as if the model had never heard that word.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._alignment.aligner import StatePath
from .._alignment.units import Transcripts
from .._core.sequences import Sequences
from .._core.spelling import fold
from .._core.types import Array, Floats
from ._acoustic_model import TRAINING_BEAM, AcousticModel
from ._confidence import ConfidenceModel
from ._frame_models import is_generative
from ._recipe import AlignedCorpus, Recipe, train
from ._scorer import Scores

_N_WORDS, _N_RIVALS = 200, 5
# Cross-validation has so many folds, and one of them is enough for a corpus of so many frames.
_N_FOLDS, _MANY_FRAMES = 4, 200_000
# Training data fits better than new speech, whose deficit is at least this share of a wrong word's,
# as for further takes by the same speaker of FSDD or of Arabic commands.
_NEW_RIGHT_SHARE = 0.28


class _Token(NamedTuple):
    """A spoken word: the states that it visits, and the scores of all states meanwhile."""

    key: str
    states: Array
    scores: Floats
    model: AcousticModel


def calibrate(
    confidence: ConfidenceModel, sets: Sequence[tuple[AcousticModel, Sequences, Transcripts]]
) -> ConfidenceModel:
    """Measure the deficits of right and wrong words, best in speech that was not trained on."""
    tokens = [token for each in sets for token in _tokens(*each, -(-_N_WORDS // len(sets)))]
    if len({token.key for token in tokens}) == 1:  # a lone word's halves are each other's rivals
        tokens = [half for token in tokens for half in _halves(token)]
    chosen = np.random.RandomState(0).permutation(len(tokens))[:_N_WORDS]
    rivals = {tokens[index].key: tokens[index].states for index in chosen}
    deficits = np.reshape([_deficits(tokens[index], rivals) for index in chosen], (-1, 2))
    if not len(logs := np.log(deficits[np.isfinite(deficits).all(axis=1)].clip(1e-3))):
        return confidence
    # A word's two deficits rise and fall together, so their ratio is known better than either.
    wrong, share = np.exp([np.median(logs[:, 1]), np.mean(logs[:, 0] - logs[:, 1])]).tolist()
    return ConfidenceModel.measured(share * wrong, wrong)


def calibrate_on_training_data(
    corpus: AlignedCorpus, recipe: Recipe, model: AcousticModel
) -> ConfidenceModel:
    """Where nothing was held out. Gaussians learn a few words by heart, but are quick to train
    again without some."""
    corpus = corpus.without_copies()
    frames, speakers = corpus.frames, corpus.frames.speakers
    if len(frames) == 1 or not is_generative(recipe.estimator):
        seen = calibrate(ConfidenceModel(), [(model, frames, corpus.transcripts)])
        return ConfidenceModel.measured(max(seen.right, _NEW_RIGHT_SHARE * seen.wrong), seen.wrong)
    is_grouped = speakers is not None and len(set(speakers)) >= _N_FOLDS
    groups = np.asarray(speakers, str) if is_grouped else np.arange(len(frames))
    folds, sets = np.unique(groups, return_inverse=True)[1] % _N_FOLDS, []
    for each in range(folds.max() + 1 if frames.lengths.sum() < _MANY_FRAMES else 1):
        new, others = corpus[np.flatnonzero(folds == each)], corpus[np.flatnonzero(folds != each)]
        sets.append((train(others, recipe), new.frames, new.transcripts))
    return calibrate(ConfidenceModel(), sets)


def _tokens(
    model: AcousticModel, frames: Sequences, transcripts: Transcripts, n_words: int
) -> Iterator[_Token]:
    """The words of a sample of the utterances, at the frame rate of a search."""
    order = np.random.RandomState(0).permutation(len(frames))
    sample = order[np.cumsum([0, *(len(transcripts[i]) for i in order[:-1])]) < n_words]
    frames, transcripts = frames[sample], [transcripts[index] for index in sample]
    coarse, paths = model.subsampled(), model.align(frames, transcripts, TRAINING_BEAM)
    step = coarse.scorer.subsampling

    def cut(scores: Scores, path: StatePath | None, words: Sequence[str]) -> list[_Token]:
        if path is None:
            return []
        states = model.topology.columns(path.phones, path.states)
        rows = (path.edges() + step // 2) // step
        visits = [*zip(*path.word_visits(), strict=True)][:n_words]
        blocks = iter(scores.blocks)
        table = next(blocks)
        while visits and len(table) < rows[visits[-1][2]]:
            table = np.vstack([table, next(blocks)])
        return [
            _Token(fold(words[word]), states[first:end], table[rows[first] : rows[end]], coarse)
            for word, first, end in visits
            if model.is_trained(states[first:end])
        ]

    return chain(*coarse.scorer.map(cut, frames, paths, transcripts, description="Calibrating"))


def _halves(token: _Token) -> list[_Token]:
    parts = zip("12", np.array_split(token.states, 2), np.array_split(token.scores, 2), strict=True)
    return [_Token(*part, token.model) for part in parts if len(part[1])]


def _deficits(token: _Token, rivals: dict[str, Array]) -> tuple[float, float]:
    """The token's deficit a frame as itself, and as the best of the words nearest in length."""
    model, rows = token.model, token.scores
    others = [each for key, each in rivals.items() if key != token.key]
    others = sorted(others, key=lambda each: abs(len(each) - len(token.states)))[:_N_RIVALS]
    if not (others and len(rows)):
        return np.inf, np.inf
    own = np.setdiff1d(token.states, np.concatenate(others))
    right = model.scorer.filler(rows).sum() - model.best_score(token.states, rows)
    wrong = model.scorer.filler(rows, own).sum() - max(model.best_score(s, rows) for s in others)
    n_frames = model.size(token.key, len(rows) * model.scorer.subsampling)
    return right / n_frames, wrong / n_frames
