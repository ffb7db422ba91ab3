"""EFuNN beside scikit-learn: vowels, classes in turn, sound categories, digits and speed."""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import best_times, corpus, print_table, run_parts
from learner_tasks import TASKS, load_task, phone_frames
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from skspeech import (
    Deltas,
    EFuNN,
    EFuNNClusterer,
    MFCCTransformer,
    TDNNClassifier,
)
from skspeech.datasets import load_fsdd, load_sphinx


def papers_front_end():
    """12 cepstra and log energy with deltas and double deltas; 23.2 ms frames, half overlapping."""
    return make_pipeline(MFCCTransformer(frame_length=0.0232, frame_shift=0.0116), Deltas())


def load_vowels():
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    X, y = table[["f0", "f1", "f2", "f3"]].to_numpy(float), np.array(table.vowel, str)
    return X, y, list(GroupKFold(5).split(X, y, table.speaker))


def load_phone_frames(subset):
    speech = load_sphinx(corpus("an4"), subset)
    return phone_frames(speech, "an4/phones.ctm.gz", papers_front_end())[:2]


def standardised(model, X, y, X_test):
    """The predictions of scikit-learn's or river's model, which is told the scale beforehand."""
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X).astype(float), scaler.transform(X_test).astype(float)
    if not hasattr(model, "learn_one"):
        return clone(model).fit(X, y).predict(X_test)
    model = model.clone()
    for row, label in zip(X.tolist(), y.tolist(), strict=True):
        model.learn_one(dict(enumerate(row)), label)
    return np.array([model.predict_one(dict(enumerate(row))) for row in X_test.tolist()])


def tasks():
    """Accuracy in %, beside an SVC and the best of scikit-learn's learners that make one pass."""
    peers = {
        "SGD": SGDClassifier(
            "modified_huber", alpha=0.01, max_iter=1, average=True, random_state=0
        ),
        "logistic SGD": SGDClassifier("log_loss", alpha=0.01, max_iter=1, random_state=0),
        "MLP": MLPClassifier(batch_size=16, learning_rate_init=0.003, max_iter=1, random_state=0),
        "Bayes": GaussianNB(),
        "neighbours": KNeighborsClassifier(),
    }

    def fold(X, y, X_test, y_test):
        net = EFuNN().fit(X, y)
        votes = [{}, {"metric": "fuzzy"}, {"output": "one_of_n"}]
        predicted = [net.set_params(**each).predict(X_test) for each in votes]
        predicted += [standardised(peer, X, y, X_test) for peer in (SVC(C=10), *peers.values())]
        return 100 * np.mean(np.equal(predicted, y_test), axis=1)

    def row(name):
        X, y, folds = load_task(name)
        scores = np.mean([fold(X[a], y[a], X[b], y[b]) for a, b in folds], axis=0)
        best = f"{scores[4:].max():.1f} ({list(peers)[scores[4:].argmax()]})"
        return name, "{}, {}".format(*X.shape), *(f"{each:.1f}" for each in scores[:4]), best

    header = ["Task", "Shape", "`EFuNN()`", '`metric="fuzzy"`', '`output="one_of_n"`', "SVC"]
    print_table([*header, "Best in one pass"], map(row, TASKS))


def river():
    """Accuracy in % on each task's first fold, beside two of river's learners, which are slow."""
    from river import linear_model, tree

    def row(name):
        X, y, ((a, b), *_) = load_task(name)
        peers = linear_model.SoftmaxRegression(), tree.HoeffdingTreeClassifier(leaf_prediction="nb")
        predicted = [EFuNN().fit(X[a], y[a]).predict(X[b])]
        predicted += [standardised(peer, X[a], y[a], X[b]) for peer in peers]
        return name, *(f"{100 * np.mean(each == y[b]):.1f}" for each in predicted)

    print_table(["Task", "`EFuNN()`", "Softmax regression", "Hoeffding tree"], map(row, TASKS))


def vowels():
    hertz, y, folds = load_vowels()
    models = {
        "`EFuNN()`": EFuNN(),
        '`EFuNN(output="one_of_n")`': EFuNN(output="one_of_n"),
        "`EFuNN(max_nodes=100)`": EFuNN(max_nodes=100),
        "5 nearest neighbours": KNeighborsClassifier(),
        "5 nearest neighbours, standardised": make_pipeline(
            StandardScaler(), KNeighborsClassifier()
        ),
        "`DecisionTreeClassifier`, 5 rows a leaf": DecisionTreeClassifier(
            min_samples_leaf=5, random_state=0
        ),
        "`MLPClassifier`, standardised": make_pipeline(
            StandardScaler(), MLPClassifier(max_iter=500, random_state=0)
        ),
    }

    def row(name, model):
        runs = [
            cross_validate(model, X, y, cv=folds, return_estimator=True)
            for X in (np.log(hertz), hertz)
        ]
        nodes = np.mean([getattr(each, "n_nodes_", 0) for each in runs[0]["estimator"]])
        scores = [f"{100 * run['test_score'].mean():.1f}" for run in runs]
        return name, *scores, f"{nodes:.0f}" if nodes else ""

    print(f"{np.mean([len(train) for train, _ in folds]):.0f} training rows in each fold\n")
    print_table(["Model", "Log hertz, %", "Hertz, %", "Nodes"], map(row, models, models.values()))


def incremental():
    hertz, y, folds = load_vowels()
    X = np.log(hertz)
    frames, phones = load_phone_frames("train")
    tasks = [
        ([(X[train], y[train], X[test], y[test]) for train, test in folds], 100),
        ([(frames, phones, *load_phone_frames("test"))], 2),
    ]
    models = {
        "`EFuNN`": EFuNN(),
        "`MLPClassifier`": MLPClassifier(learning_rate_init=0.003, random_state=0),
        "`SGDClassifier`": SGDClassifier(loss="log_loss", random_state=0),
    }

    def accuracy(model, split, passes, in_turn):
        X, y, X_test, y_test = split
        order = np.random.RandomState(0).permutation(len(y))
        batches = [order[y[order] == label] for label in np.unique(y)] if in_turn else [order]
        model, options = clone(model), {}
        if isinstance(model, EFuNN):
            passes = 1
        else:  # the peers are told all classes and the whole data's scale beforehand
            scaler, options = StandardScaler().fit(X), {"classes": np.unique(y)}
            X, X_test = scaler.transform(X), scaler.transform(X_test)
        for batch in batches:
            for _ in range(passes):
                model.partial_fit(X[batch], y[batch], **options)
        return 100 * model.score(X_test, y_test)

    def row(name, model):
        return name, *(
            f"{np.mean([accuracy(model, split, passes, in_turn) for split in splits]):.1f}"
            for splits, passes in tasks
            for in_turn in (False, True)
        )

    header = ["Model", "Vowels, shuffled", "Vowels, in turn", "Phones, shuffled", "Phones, in turn"]
    print_table(header, map(row, models, models.values()))


def categories():
    (X, _), (X_test, phones) = load_phone_frames("train"), load_phone_frames("test")
    speech = phones != "SIL"
    k_means = MiniBatchKMeans(100, n_init=3, random_state=0)
    models = {
        "`EFuNNClusterer(100, sensitivity=0.85)`, the paper's": EFuNNClusterer(sensitivity=0.85),
        "`EFuNNClusterer(100)`": EFuNNClusterer(),
        "`MiniBatchKMeans(100)`": k_means,
        "`MiniBatchKMeans(100)`, standardised": make_pipeline(StandardScaler(), k_means),
    }

    def row(name, model):
        winners = clone(model).fit(X).predict(X_test)
        bits = [
            mutual_info_score(phones[chosen], winners[chosen]) / np.log(2)
            for chosen in (slice(None), speech)
        ]
        largest = np.bincount(winners[speech]).max() / speech.sum()
        return name, len(set(winners)), *(f"{each:.3f}" for each in bits), f"{100 * largest:.1f}"

    print(f"{len(X)} training frames, {len(X_test)} test frames\n")
    header = ["Model", "Clusters used", "Bits, all frames", "Bits, speech", "Largest, % of speech"]
    print_table(header, map(row, models, models.values()))


def digits():
    train, test = (load_fsdd(corpus("fsdd"), subset=subset) for subset in ("train", "test"))
    front_end = papers_front_end().fit(train.data)
    X, X_test = front_end.transform(train.data), front_end.transform(test.data)
    nodes = EFuNNClusterer(sensitivity=0.85)
    models = {
        "Node activations into `TDNNClassifier`": make_pipeline(
            nodes, TDNNClassifier(random_state=0)
        ),
        "`EFuNN()` alone, in one pass": EFuNN(),
    }

    def row(name, model):
        start = time.process_time()
        model = clone(model).fit(X, train.target)
        seconds = time.process_time() - start
        return name, f"{100 * model.score(X_test, test.target):.1f}", f"{seconds:.1f}"

    print_table(["System", "Accuracy, %", "Training, s"], map(row, models, models.values()))


def numpy_pass(X, n_nodes=100, sensitivity=0.85):
    """EFuNN as a loop over samples, vectorised over nodes. Once full it only adapts the winner."""
    position = 2 * (X - X.min(axis=0)) / np.ptp(X, axis=0)
    fuzzy = np.maximum(0, 1 - np.abs(position[:, None] - np.float32([[0], [1], [2]])))
    fuzzy = fuzzy.reshape(len(X), -1)
    weights, counts, n = np.zeros((n_nodes, fuzzy.shape[1]), np.float32), [0] * n_nodes, 0
    scratch, mean = np.empty_like(weights), np.full(fuzzy.shape[1], 1 / X.shape[1], np.float32)
    for example in fuzzy:
        activation = np.minimum(weights, example, out=scratch) @ mean
        node = activation.argmax()
        if n < n_nodes and activation[node] < sensitivity:
            node, n = n, n + 1
        counts[node] += 1
        weights[node] += (example - weights[node]) / counts[node]
    return weights


def speed():
    frames, _ = load_phone_frames("train")
    rng = np.random.default_rng(0)
    million = np.resize(frames, (1_000_000, 39))
    million += 0.05 * frames.std(axis=0) * rng.standard_normal(million.shape, np.float32)
    X = million[:100_000]
    net = EFuNNClusterer(sensitivity=0.85, compute_labels=False)
    rivals = {
        "NumPy loop": (len(X), lambda: numpy_pass(X)),
        "`EFuNNClusterer.fit`": (len(X), lambda: net.fit(X)),
        "the same, ten times the frames": (len(million), lambda: net.fit(million)),
        "the same with `labels_`": (len(X), lambda: EFuNNClusterer(sensitivity=0.85).fit(X)),
    }
    seconds = best_times({name: run for name, (_, run) in rivals.items()}, repeats=5)
    each = {name: 1e6 * seconds[name] / count for name, (count, _) in rivals.items()}
    print(f"{net.fit(X).n_nodes_} nodes\n")
    print_table(
        ["Pass", "Frames", "Seconds", "µs a frame", "Times the loop's speed"],
        [
            (
                name,
                count,
                f"{seconds[name]:.3f}",
                f"{each[name]:.2f}",
                f"{each['NumPy loop'] / each[name]:.1f}",
            )
            for name, (count, _) in rivals.items()
        ],
    )


def single_rows():
    hertz, y, _ = load_vowels()
    frames, phones = load_phone_frames("test")
    tasks = {"Ten vowels": (hertz, y), "Two classes": (hertz, y == "i"), "Phones": (frames, phones)}

    def row(name, task):
        order = np.random.RandomState(0).permutation(len(task[1]))[:5000]
        X, y = task[0][order], task[1][order]
        cells = []
        for predicts in (False, True):
            models = [EFuNN().fit(X, y), SGDClassifier().partial_fit(X, y, np.unique(y))]

            def stream(model, predicts=predicts):
                for index in range(50):
                    if predicts:
                        model.predict(X[[index]])
                    model.partial_fit(X[[index]], y[[index]])

            seconds = best_times({model: partial(stream, model) for model in models})
            cells += [f"{1000 * each / 50:.2f}" for each in seconds.values()]
        return name, *cells

    header = ["ms a row", "`EFuNN`", "`SGDClassifier`", "`EFuNN`, predicting", "SGD, predicting"]
    print_table(header, map(row, tasks, tasks.values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        run_parts(
            __doc__, tasks, river, vowels, incremental, categories, digits, speed, single_rows
        )
