"""Cross-validating feature extractors against each other."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from statistics import mode
from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from .._core.parallel import parallel_map, progress_bar
from .._core.sequences import Sequences
from .._core.types import Utterances
from ..frontends._base import analysed, front_ends_of
from ._candidate import Candidate
from ._comparison import Comparison
from ._task import Task, check_task

_TIMED_SECONDS = 30


def compare_features(
    front_ends: Mapping[Any, Any],
    X: Utterances,
    y: Any,
    *,
    groups: Any = None,
    estimator: Any = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    verbose: int = 1,
) -> Comparison:
    """Cross-validate feature extractors on unheard speakers, and say whether they differ.

    Every candidate gets the same folds and the same learner. Each file is decoded once, and each
    front end runs once. Intervals and p-values come from how the scores vary among the speakers.

    Parameters
    ----------
    front_ends : dict of str to transformer
        The candidates by name: front ends, or Pipelines and unions that take audio and give frames
        or a table. Wrap another library's function in ``FunctionTransformer``. Steps that learn
        are fitted within each fold.
    X : audio
        ``Sequences``, file paths or waveforms.
    y : array-like of length n_utterances
        Classes, numbers or transcripts. Without ``estimator``, floats count as numbers, integers
        as classes, and strings as classes unless they are sentences.
    groups : array-like of shape (n_utterances,), optional
        What is never on both sides of a fold; by default the speakers of X. If the classes are
        the speakers, give the sessions.
    estimator : estimator, optional
        The learner; frames are pooled for one that takes only tables. By default, a shrunk linear
        discriminant or ridge regression, whose pooling and shrinkage each fold chooses on its own
        training speakers. For transcripts, a recogniser of letters with Gaussian mixtures.
    cv : int, splitter or iterable of (train, test) indices, optional
        By default each of up to ten speakers is a fold. More are dealt into five folds, as are
        speakers who each have one target, so that every fold has every class.
    scoring : str or callable, optional
        One score of predictions, as in scikit-learn. By default accuracy, R², or one less the word
        error rate.
    n_jobs : int, optional
        Threads over the utterances, then over the folds.
    verbose : int, default=1
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        Print it for the table and the verdict.

    Examples
    --------
    >>> from skspeech import MFCCTransformer, PitchTransformer, PLPTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.model_selection import compare_features
    >>> X, y = make_spoken_digits(120, return_X_y=True)
    >>> candidates = {"MFCC": MFCCTransformer(), "PLP": PLPTransformer(), "F0": PitchTransformer()}
    >>> result = compare_features(candidates, X, y)
    >>> sorted(result.level)
    ['MFCC', 'PLP']
    >>> result.difference("MFCC", "F0").p_value < 0.05
    True
    >>> model = result.estimators[result.best].fit(X, y)
    """
    audio = check_task("front_ends", front_ends, X, y, groups, scoring)
    task = Task(audio, y, groups, estimator, scoring)
    candidates = [Candidate(name, each, task) for name, each in front_ends.items()]
    if audio.speakers is None and groups is not None:
        audio = Sequences(audio, speakers=groups)
    folds = task.folds(cv, audio, np.arange(len(audio)))
    if any(np.isin(task.units[test], task.units[train]).any() for train, test in folds):
        task.notes.append(f"cv trains and tests on the same {task.unit}, which flatters scores.")
    tested = np.concatenate([test for _, test in folds])
    if (n_units := len(set(task.units[tested]))) < 2:
        raise ValueError(f"At least 2 {task.unit} must be tested, or there can be no interval.")

    firsts = [each.steps[0] for each in candidates]
    with progress_bar(len(audio), "Features", verbose) as bar:
        running: dict[str, Any] = {"n_jobs": n_jobs, "verbose": verbose and bar}
        ready = analysed(audio, firsts, description="Features", **running)
        prepare = partial(Candidate.prepared, audio=ready)
        with parallel_config("threading"):  # another process would get the audio without its frames
            candidates = parallel_map(prepare, candidates, description="Pooling", **running)
        jobs = zip(*product(candidates, folds), strict=True)
        done = parallel_map(Candidate.run, *jobs, description="Folds", **running)

    order, (sample, seconds), rows = np.argsort(tested, kind="stable"), _sample(audio, firsts), []
    for index, candidate in enumerate(candidates):
        runs = done[index * len(folds) :][: len(folds)]
        responses = {
            method: np.concatenate([run.responses[method] for run in runs])[order]
            for method in set.intersection(*(set(run.responses) for run in runs))
        }
        choices = [run.setting for run in runs]
        model = clone(make_pipeline(*candidate.steps, *runs[choices.index(mode(choices))].learner))
        speed = seconds / candidate.seconds_for(sample, runs[0])
        scores = task.score(responses, tested[order])
        rows.append((candidate.name, *scores, speed, responses["predict"], model))
    names, *columns = zip(*sorted(rows, key=lambda row: -np.fmax(row[1], -np.inf)), strict=True)
    fields: list[Any] = [dict(zip(names, column, strict=True)) for column in columns]
    fields += [tested[order], task.score_name, task.unit, n_units, task.notes, task.widening]
    return Comparison(*fields)


def _sample(audio: Sequences, firsts: list[Any]) -> tuple[Sequences, float]:
    """Some of the audio, read into memory, and its length in seconds: NaN at an unknown rate."""
    stated = (each.sample_rate for first in firsts for each in front_ends_of(first))
    rate = audio._rate or next(filter(None, stated), None) or audio[:1].rate
    order, waveforms = np.random.default_rng(0).permutation(len(audio)), []
    room = wanted = int(_TIMED_SECONDS * (rate or 16000))
    for samples in Sequences(audio[order], rate):
        waveforms.append(samples[:wanted])
        if (room := room - len(waveforms[-1])) <= 0:
            break
    sample = audio[order[: len(waveforms)]].with_items(waveforms, rate)
    return sample, (wanted - room) / (rate or np.nan)
