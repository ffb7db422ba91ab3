import joblib
import numpy as np
import pytest
from sklearn.base import clone

from skspeech import FrameGMMClassifier, HybridHMMDecoder, Sequences


@pytest.fixture(scope="module")
def odd_speaker(digits):
    """A speaker whose cepstra are mixed and shifted."""
    rng = np.random.default_rng(0)
    mixing, shift = np.eye(13) + 0.15 * rng.normal(size=(13, 13)), 0.3 * rng.normal(size=13)
    mixing, shift = np.kron(np.eye(3), mixing), np.pad(shift, (0, 26))
    return digits.X.with_items(values @ mixing + shift for values in digits.X)


@pytest.fixture(scope="module")
def normalised(digits):
    decoder = HybridHMMDecoder(FrameGMMClassifier(2), lexicon=digits.lexicon, adaptation="fmllr")
    return decoder.set_params(n_realignments=0, validation_fraction=0).fit(*digits.train)


def fit_of(decoder, X, y):
    return sum(each.score for each in decoder.align(X, y))


@pytest.mark.parametrize("method", ["fmllr", "input", "output", "all"])
@pytest.mark.parametrize("supervised", [True, False])
def test_adapting_fits_other_utterances_of_the_speaker_better(
    trained, normalised, digits, odd_speaker, method, supervised
):
    decoder = trained
    if method == "fmllr":
        decoder = clone(normalised).set_params(adaptation=None)
        vars(decoder).update({k: v for k, v in vars(normalised).items() if k.endswith("_")})
    before = joblib.hash(decoder)
    adapted = decoder.adapt(odd_speaker[:14], digits.y[:14] if supervised else None, method=method)
    assert joblib.hash(decoder) == before
    rest = odd_speaker[14:], digits.y[14:]
    assert fit_of(adapted, *rest) > fit_of(decoder, *rest)


def test_the_option_adapts_to_each_speaker_apart(normalised, digits, odd_speaker):
    n = len(digits.X)
    mixed = Sequences(odd_speaker + digits.X, speakers=["odd"] * n + ["plain"] * n)
    order = np.random.default_rng(0).permutation(2 * n)
    together = np.array([each.score for each in normalised.decode(mixed[order])])[np.argsort(order)]
    alone = [each.score for each in normalised.adapt(odd_speaker).decode(odd_speaker)]
    np.testing.assert_allclose(together[:n], alone, rtol=1e-3, atol=0.5)
    assert normalised.score(odd_speaker, digits.y) > 0.9
    assert normalised.score(list(digits.X[:4]), digits.y[:4]) > 0.8


def test_fmllr_needs_speakers_in_training(trained, normalised, digits):
    with pytest.raises(ValueError, match="no speakers"):
        clone(normalised).fit(list(digits.X), digits.y)
    with pytest.raises(ValueError, match='fitted with adaptation="fmllr"'):
        trained.adapt(digits.X, method="fmllr")
