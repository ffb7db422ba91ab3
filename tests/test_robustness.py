"""Quick forms of the rows of benchmarks/robustness.py, on real speech."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import skspeech as sk
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.io import read_audio
from skspeech.metrics import word_error_rate

RATE = 16000
NOISE = np.random.default_rng(0).normal(size=3 * RATE)


def changed(audio, change):
    return audio.with_items([change(samples) for samples in audio])


@pytest.fixture(scope="module")
def an4(corpus):
    bunch = load_sphinx(corpus("an4"), "train", load_content=False)
    return changed(bunch.data[:200], np.asarray), bunch.target[:200], bunch.lexicon


def train(X, y, lexicon):
    gmm = sk.FrameGMMClassifier(2)
    decoder = sk.HybridHMMDecoder(
        gmm, lexicon=lexicon, n_realignments=0, validation_fraction=0, random_state=0
    )
    return make_pipeline(sk.MFCCTransformer(), sk.CMVN(), sk.Deltas(), decoder).fit(X, y)


@pytest.fixture(scope="module")
def recogniser(an4):
    X, y, lexicon = an4
    return train(X[:140], y[:140], lexicon)


@pytest.fixture(scope="module")
def errors(an4):
    X, y, _ = an4
    return lambda model, change: word_error_rate(y[140:], model.predict(changed(X[140:], change)))


@pytest.fixture(scope="module")
def cafe(corpus):
    samples = read_audio(corpus("noise/cafe.flac"))[0]
    return samples[len(samples) // 2 :] / samples.std()


def test_pauses_cost_no_words(recogniser, errors):
    def padded(x):
        pause = x[:1600].mean() + x[:1600].std() / 2 * np.convolve(NOISE, np.ones(4) / 2, "same")
        return np.r_[pause, x, pause[::-1]]

    assert errors(recogniser, padded) < errors(recogniser, np.asarray) + 0.03 < 0.4


def test_pauses_in_a_cafe_cost_no_words(recogniser, errors, cafe):
    def noisy(x):
        return np.pad(x, 3 * RATE) + 0.1 * x.std() * np.resize(cafe, len(x) + 6 * RATE)

    unpadded = errors(recogniser, lambda x: noisy(x)[3 * RATE : -3 * RATE])
    assert errors(recogniser, noisy) < unpadded + 0.05 < 0.6


def test_no_speech_gives_no_words(recogniser, cafe, corpus):
    clips = [0.01 * NOISE[:6400], 1e-4 * cafe[: 3 * RATE], 0.1 * cafe[RATE : 4 * RATE]]
    clips += [0.1 * np.sin(np.arange(RATE) / period) for period in (1, 3, 9)]
    clips += [read_audio(path)[0] for path in sorted(corpus("sounds").glob("[crs]*/1-*"))[::3]]
    assert set(recogniser.predict(sk.Sequences(clips, RATE))) == {""}


def test_zeros_before_the_training_utterances_do_no_harm(an4, recogniser, errors):
    X, y, lexicon = an4
    padded = changed(X[:140], lambda x: np.pad(x, (len(x) * 7919 % (3 * RATE), 0)))
    assert (
        errors(train(padded, y[:140], lexicon), np.asarray) < errors(recogniser, np.asarray) + 0.05
    )


@pytest.fixture(scope="module")
def digits(corpus):
    train, test = (
        load_fsdd(corpus("fsdd"), subset=subset, load_content=False) for subset in ("train", "test")
    )
    X_train, X_test = changed(train.data[:400], np.asarray), changed(test.data[:150], np.asarray)
    return X_train, train.target[:400], X_test, test.target[:150]


def test_pooled_digits_are_recognised_among_pauses(digits):
    X, y, X_test, y_test = digits
    model = make_pipeline(sk.MFCCTransformer(), sk.TimePooling(), StandardScaler(), SVC()).fit(X, y)
    least = model.score(X_test, y_test) - 0.04
    assert least > 0.85
    for change in (
        lambda x: np.pad(x, 2000),
        lambda x: x * (np.abs(np.arange(len(x)) - len(x) // 2) > 200),
        lambda x: np.r_[0.01 * x.std() * NOISE[:8000], x, 0.01 * x.std() * NOISE[-8000:]],
    ):
        assert model.score(changed(X_test, change), y_test) > least


def test_digits_are_recognised_through_a_dropout(digits):
    X, y, X_test, y_test = digits
    classifier = sk.HybridHMMClassifier(sk.FrameGMMClassifier(2), random_state=0)
    model = make_pipeline(sk.MFCCTransformer(), sk.Deltas(), classifier).fit(X, y)
    holed = changed(X_test, lambda x: x * (np.abs(np.arange(len(x)) - len(x) // 2) > 200))
    assert model.score(holed, y_test) > model.score(X_test, y_test) - 0.04 > 0.85


@pytest.mark.parametrize("front_end", [sk.MFCCTransformer, sk.FilterbankTransformer])
def test_the_default_network_needs_no_guard_against_a_beep(digits, front_end):
    X, y, X_test, y_test = digits
    decoder = sk.HybridHMMDecoder(language_model="uniform", random_state=0)
    model = make_pipeline(front_end(), decoder.set_params(estimator__max_iter=20)).fit(
        X[:250], y[:250]
    )

    def accuracy(change):
        return np.mean(decoder.predict(unguarded(model, changed(X_test, change))) == y_test)

    beep = 2 * np.sin(0.8 * np.arange(2400))
    assert (
        accuracy(lambda x: np.r_[x.max() * beep + 1e-4 * NOISE[:2400], x])
        > accuracy(np.asarray) - 0.1
        > 0.7
    )


def unguarded(model, audio):
    frames = model[:-1].transform(audio)
    return sk.Sequences(list(frames), frames.rate, bands=frames.bands)


@pytest.mark.parametrize("noise", [0, 0.5])
def test_activity_costs_no_words(an4, recogniser, cafe, noise):
    X, y, _ = an4
    audio = changed(X[140:], lambda x: x + noise * x.std() * np.resize(cafe, len(x)))
    without = word_error_rate(y[140:], recogniser[-1].predict(unguarded(recogniser, audio)))
    assert word_error_rate(y[140:], recogniser.predict(audio)) <= without + 0.005
