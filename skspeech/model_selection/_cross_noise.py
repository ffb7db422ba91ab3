"""Training in one noise and testing in another."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, cycle, product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Bunch

from .._core.containers import take
from .._core.holdout import hold_out
from .._core.items import is_path
from .._core.parallel import parallel_map
from .._core.params import draw_seed
from .._core.sequences import Sequences
from .._core.types import Array, Seed, Utterances
from ..augmentation import AddNoise
from ..augmentation._base import as_choices
from ..augmentation._noise_sources import is_several, name_of
from ..frontends._base import analysed
from ._task import check_task, folds_of

Noises = Sequence[Any] | Mapping[str, Any]

_CLEAN = "clean"
_TEST_FRACTION = 0.25


def cross_noise_validate(
    estimator: Any,
    X: Utterances,
    y: Any,
    *,
    noises: Noises = ("white", "pink", "speech_shaped", "babble"),
    snrs: Sequence[float] = (5, 10, 15, 20),
    train_noises: Noises | None = None,
    train_snrs: Sequence[float] | None = None,
    lead_in: float = 0.0,
    lead_out: float = 0.0,
    noise_level: float | None = None,
    cv: Any = None,
    groups: Any = None,
    scoring: Any = None,
    sample_rate: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Any:
    """Train in each noise, and test in each noise at each signal-to-noise ratio.

    Training hears the first half of a recorded noise and testing the second. Speech-shaped
    noise and babble are made from the training utterances. A front end runs once on each
    noisy version of the audio, however many models use it.

    Parameters
    ----------
    estimator : estimator, or dict of str to estimator
        A classifier or recogniser that takes audio. Those in a dict hear the same audio.
    X : audio
        Clean speech: ``Sequences``, file paths or waveforms.
    y : array-like of length n_utterances
        Labels or transcripts.
    noises : list or dict, default=("white", "pink", "speech_shaped", "babble")
        The test noises, each as :class:`~skspeech.AddNoise` takes it, or ``"clean"``. A dict
        names them; otherwise a file is named by its stem.
    snrs : sequence of float, default=(5, 10, 15, 20)
        The test ratios, in dB.
    train_noises : list or dict, optional
        The training noises; by default ``noises``. One that is a list trains on a mixture.
    train_snrs : sequence of float, optional
        Each training utterance draws one of these ratios; by default ``snrs``.
    lead_in, lead_out : float, default=0.0
        Seconds of noise alone before and after each utterance; silence if ``"clean"``.
    noise_level : float, optional
        Fix the noise at this many dB relative to full scale and scale the speech instead.
    cv : int, splitter or iterable of (train, test) indices, optional
        As in scikit-learn. By default one split that tests on a quarter of the utterances:
        whole groups if they are given, else whole speakers where three or more are known.
    groups : array-like of shape (n_utterances,), optional
        For the splitter.
    scoring : str or callable, optional
        One score, as in scikit-learn; by default the estimator's own.
    sample_rate : int, optional
        The rate to work at, in Hz; by default the audio's own. Bare arrays need it.
    random_state : int, RandomState or None, default=0
        Seeds the noise and the default split.
    n_jobs : int, optional
        Threads over the training noises, then over the test conditions.
    verbose : int, default=0
        Whether to show progress.

    Returns
    -------
    Bunch, or dict of str to Bunch
        For each estimator:

        scores : ndarray of shape (n_train_noises, n_test_noises, n_snrs)
            The mean over splits.
        split_scores : ndarray of shape (n_splits, n_train_noises, n_test_noises, n_snrs)
            Each split's scores.
        train_noises, test_noises : list of str
            The names along the first two axes of ``scores``.
        snrs : ndarray of shape (n_snrs,)
            The ratios along the last, in dB.
        matched : ndarray of shape (n_train_noises, n_test_noises)
            Whether the two noises have the same name, or are the same.
        matched_mean, mismatched_mean, mismatched_std : float
            Over those cells of ``scores``; NaN if there is none.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> from skspeech import MFCCTransformer, TimePooling
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.model_selection import cross_noise_validate
    >>> X, y = make_spoken_digits(100, return_X_y=True)
    >>> pipe = make_pipeline(MFCCTransformer(), TimePooling(), SVC())
    >>> result = cross_noise_validate(pipe, X, y, noises=["white", "babble"], snrs=[0, 5, 10])
    >>> result.scores.shape
    (2, 2, 3)
    >>> result.test_noises, result.matched.tolist()
    (['white', 'babble'], [[True, False], [False, True]])
    """
    estimators = dict(estimator) if isinstance(estimator, Mapping) else {None: estimator}
    audio = check_task("estimator", estimators, X, y, groups, scoring)
    scorers = [check_scoring(each, scoring) for each in estimators.values()]
    tested = _named("noises", noises)
    trained = tested if train_noises is None else _named("train_noises", train_noises)
    snrs = as_choices("snrs", snrs)
    train_snrs = snrs if train_snrs is None else as_choices("train_snrs", train_snrs)
    seed = draw_seed(random_state)
    mixing = {"noise_level": noise_level, "lead_in": lead_in, "lead_out": lead_out}
    make_noise = partial(_make_noise, mixing | {"sample_rate": sample_rate, "random_state": seed})
    run = partial(parallel_map, n_jobs=n_jobs, verbose=verbose)
    stratify = all(map(is_classifier, estimators.values()))

    per_split = []
    for train, test in _splits(cv, audio, y, groups, stratify, seed):
        # All noises are read first, so that a bad one is reported before any training.
        known = audio[train]
        train_mixers = [make_noise(n, known, train_snrs, (0, 0.5)) for n in trained.values()]
        test_mixers = [make_noise(n, known, snrs, (0.5, 1)) for n in tested.values()]
        for mixer in test_mixers:
            mixer.seed_ += 1  # the same babble, but never the noise that training drew
        fit = partial(_train, list(estimators.values()), known, take(y, train))
        fitted = run(fit, train_mixers, description="Training")
        score = partial(_test, fitted, scorers, audio[test], take(y, test))
        conditions = zip(*product(test_mixers, snrs), strict=True)
        per_split.append(run(score, *conditions, description="Testing"))
    # The axes are the estimator, the split, the training noise, the test noise and the ratio.
    shape = len(per_split), len(tested), len(snrs), len(trained), len(estimators)
    table = np.reshape(per_split, shape).transpose(4, 0, 3, 1, 2)
    summaries = (_summarise(each.copy(), trained, tested, snrs) for each in table)
    results = dict(zip(estimators, summaries, strict=True))
    return results if isinstance(estimator, Mapping) else results[None]


def _named(parameter: str, noises: Any) -> dict[str, Any]:
    if isinstance(noises, Mapping):
        pairs = [(str(name), noise) for name, noise in noises.items()]
    else:
        pairs = [
            (Path(str(noise)).stem if is_path(noise) else f"{parameter}[{index}]", noise)
            for index, noise in enumerate(noises if is_several(noises) else [noises])
        ]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise ValueError(
            f"{parameter} must hold at least one noise, each with its own name; got "
            f"{[name for name, _ in pairs]}. A dict gives them names."
        )
    return dict(pairs)


def _splits(
    cv: Any, audio: Sequences, y: Any, groups: Any, stratify: bool, seed: int
) -> Iterable[tuple[Array, Array]]:
    if cv is not None:
        return folds_of(cv, audio, y, groups, stratify)
    if groups is not None:
        # As ids too, so that they stay whole where they are too few to count as speakers.
        audio = Sequences(audio, ids=groups, speakers=groups)
    held_out = hold_out(audio, _TEST_FRACTION, seed)
    if not held_out.any():
        raise ValueError(
            f"X must hold at least 2 {'utterances' if groups is None else 'groups'}: one to "
            "train on and one to test."
        )
    return [(np.flatnonzero(~held_out), np.flatnonzero(held_out))]


def _make_noise(
    params: dict[str, Any], noise: Any, speech: Sequences, snrs: Any, portion: tuple[float, float]
) -> AddNoise:
    if isinstance(noise, str) and noise == _CLEAN:
        noise, snrs = "white", math.inf
    return AddNoise(noise, snr=snrs, portion=portion, **params).fit(speech)


def _train(estimators: list[Any], audio: Sequences, y: Any, mixer: AddNoise) -> list[Any]:
    fresh = clone(estimators)
    noisy = analysed(mixer.transform(audio), fresh)
    return [each.fit(noisy, y) for each in fresh]


def _test(
    fitted: list[Any], scorers: list[Any], audio: Sequences, y: Any, mixer: AddNoise, snr: float
) -> list[float]:
    """The score of each estimator that each training noise gave, in this noise at this ratio."""
    models = list(chain(*fitted))
    if mixer.snr != math.inf:  # "clean" stays so
        mixer = copy.copy(mixer).set_params(snr=snr)
    noisy = analysed(mixer.transform(audio), models)
    return [float(scorer(model, noisy, y)) for scorer, model in zip(cycle(scorers), models)]


def _is_same(one: Any, other: Any) -> bool:
    if not (is_path(one) and is_path(other)):
        return one is other
    first, second = (_CLEAN if each == _CLEAN else name_of(each) for each in (one, other))
    return (first or str(one)) == (second or str(other))


def _summarise(
    split_scores: Array, trained: dict[str, Any], tested: dict[str, Any], snrs: Sequence[float]
) -> Bunch:
    scores = split_scores.mean(axis=0)
    are_same = [a == b or _is_same(trained[a], tested[b]) for a, b in product(trained, tested)]
    matched = np.reshape(are_same, scores.shape[:2])
    same, other = (scores[mask] if mask.any() else np.nan for mask in (matched, ~matched))
    return Bunch(
        scores=scores,
        split_scores=split_scores,
        train_noises=list(trained),
        test_noises=list(tested),
        snrs=np.array(snrs, dtype=float),
        matched=matched,
        matched_mean=float(np.mean(same)),
        mismatched_mean=float(np.mean(other)),
        mismatched_std=float(np.std(other)),
    )
