"""BCM on planted clusters, and Intrator and Tajchman's table on real p, t and k."""

import warnings
from functools import partial

import numpy as np
from common import corpus, print_table, run_parts
from scipy.stats import ortho_group
from sklearn.base import clone
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skspeech import BCMClassifier, BCMProjectionPursuit, CochlearTransformer
from skspeech.datasets import cut_tokens, load_librispeech
from skspeech.io import read_ctm

STOPS = ["P", "T", "K"]
TRAINED_VOWELS = ["AA", "AO", "ER", "IY"]
NEW_VOWELS = ["UH", "IH", "EH", "AE", "AH", "UW", "OW"]
TOKENS_PER_SYLLABLE = 25
N_SPLITS = 10


def planted():
    mixtures = {
        "50:50": [0.5, 0.5],
        "75:25": [0.75, 0.25],
        "90:10": [0.9, 0.1],
        "Three equal": [1 / 3] * 3,
    }
    models = {
        "`BCMProjectionPursuit(2)`": BCMProjectionPursuit(2),
        'the same, `activation="linear"`': BCMProjectionPursuit(2, activation="linear"),
        'the same, `index="skewness"`': BCMProjectionPursuit(2, index="skewness"),
        'the same, `index="kurtosis"`': BCMProjectionPursuit(2, index="kurtosis"),
        "`PCA(2)`": PCA(2),
        "`FastICA(2)`": FastICA(2),
        "`FastICA(20)`, any of its 20": FastICA(20),
    }

    def finds(model, shares, seed):
        rng = np.random.RandomState(seed)
        X = rng.randn(1000, 20) * rng.uniform(3, 10, 20)
        X[:, 0] = signal = rng.choice(len(shares), 1000, p=shares) + 0.15 * rng.randn(1000)
        X = X @ ortho_group.rvs(20, random_state=rng)
        features = clone(model).set_params(random_state=seed).fit_transform(X)
        return np.abs(np.corrcoef(signal, features.T)[0, 1:]).max() > 0.9

    def row(name, model):
        return name, *(
            sum(finds(model, shares, seed) for seed in range(100, 120))
            for shares in mixtures.values()
        )

    print_table(["Found in 20 trials", *mixtures], map(row, models, models.values()))


def speaker_split(tokens, seed, tested=None):
    """Training tokens from the other speakers, and those ``tested`` (a third) by kind of vowel."""
    rng = np.random.RandomState(seed)
    speakers = rng.permutation(np.unique(tokens.speakers))
    unseen = np.isin(tokens.speakers, speakers[: len(speakers) // 3] if tested is None else tested)
    order = rng.permutation(np.flatnonzero(~unseen))
    train = [
        order[(tokens.target[order] == stop) & (tokens.following[order] == vowel)]
        for stop in STOPS
        for vowel in TRAINED_VOWELS
    ]
    same = np.isin(tokens.following, TRAINED_VOWELS)
    return (
        np.concatenate([each[:TOKENS_PER_SYLLABLE] for each in train]),
        unseen & same,
        unseen & ~same,
    )


def stops():
    tokens = cut_tokens(
        load_librispeech(corpus("librispeech")).data,
        read_ctm(corpus("librispeech/phones.ctm.gz")),
        STOPS,
        followed_by=TRAINED_VOWELS + NEW_VOWELS,
        anchor="burst",
        window=(0, 0.056),
        front_end=CochlearTransformer(frame_shift=0.002, compression="power", exponent=0.5),
        n_jobs=2,
    )
    X, y = tokens.data.to_array().reshape(len(tokens.target), -1), tokens.target
    untouched = np.unique(load_librispeech(corpus("librispeech"), "test").speakers)
    for tested in (None, untouched):
        compare(X, y, [speaker_split(tokens, seed, tested) for seed in range(N_SPLITS)])


def compare(X, y, splits):
    print(f"{X.shape} tokens; {np.mean([len(split[0]) for split in splits]):.0f} for training\n")

    shared = {"class_weight": "balanced", "max_iter": 40, "learning_rate_init": 0.004}
    narrow = partial(BCMClassifier, 8, dropout=0, weight_decay=1, **shared)
    wide = partial(BCMClassifier, 64, weight_decay=5, **shared)
    plain = wide(penalty=0).set_params(weight_decay=1, learning_rate_init=0.01)
    models = {
        "BCM, 8 units, then a classifier": make_pipeline(BCMProjectionPursuit(8), plain),
        "PCA, 8 components, then a classifier": make_pipeline(StandardScaler(), PCA(8), plain),
        "Back-propagation, 8 units": narrow(penalty=0),
        "Hybrid, 8 units": narrow(),
        "Back-propagation, 64 units": wide(penalty=0),
        "Hybrid, 64 units": wide(),
    }
    scores = {}

    def accuracies(model, seed):
        seeds = [name for name in model.get_params() if name.endswith("random_state")]
        train = splits[seed][0]
        model = clone(model).set_params(**dict.fromkeys(seeds, seed)).fit(X[train], y[train])
        return [100 * balanced_accuracy_score(y[k], model.predict(X[k])) for k in splits[seed]]

    def row(name, model):
        scores[name] = np.array([accuracies(model, seed) for seed in range(N_SPLITS)])
        return name, *(f"{each.mean():.1f} ({each.std(ddof=1):.1f})" for each in scores[name].T)

    def gain(size):
        paired = (scores[f"Hybrid, {size}"] - scores[f"Back-propagation, {size}"]).T[1:]
        return size, *(
            f"{each.mean():+.1f} ({each.std(ddof=1):.1f}), ahead in {np.sum(each > 0)}"
            for each in paired
        )

    print_table(
        ["System", "Training", "Same vowels", "New vowels"], map(row, models, models.values())
    )
    print_table(
        ["The hybrid's gain", "Same vowels", "New vowels"], map(gain, ["8 units", "64 units"])
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        run_parts(__doc__, planted, stops)
