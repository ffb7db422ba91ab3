import numpy as np
import pytest
from scipy.fft import dct
from sklearn.pipeline import make_pipeline

from skspeech import Cepstra, CochlearTransformer, FilterbankTransformer, MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits

ENERGIES = np.random.RandomState(0).exponential(size=(30, 20))


@pytest.mark.parametrize(
    ("compression", "function"), [("power", np.cbrt), ("log", np.log), (None, np.positive)]
)
def test_against_scipy(compression, function):
    result = Cepstra(7, compression=compression).fit_transform([ENERGIES])[0]
    np.testing.assert_allclose(result, dct(function(ENERGIES), norm="ortho")[:, :7], atol=1e-5)


def test_cepstra_of_the_log_filterbank_are_mfccs():
    audio = make_spoken_digits(5).data
    result = make_pipeline(FilterbankTransformer(), Cepstra(lifter=22)).fit_transform(audio)
    expected = MFCCTransformer(use_energy=False).fit_transform(audio)
    np.testing.assert_allclose(result[0], expected[0], atol=1e-3)


@pytest.mark.parametrize(
    ("front_end", "expected"),
    [
        (FilterbankTransformer(), None),
        (FilterbankTransformer(compression="power"), None),
        (FilterbankTransformer(compression=None), "power"),
        (CochlearTransformer(), "power"),
        (CochlearTransformer(compression="power"), None),
    ],
)
def test_auto_compresses_once_on_real_and_on_noisy_speech(front_end, expected, corpus):
    audio = load_fsdd(corpus("fsdd"), subset="test", load_content=False).data[:20]
    for speech in (audio, make_spoken_digits(10, snr=-5).data):
        assert Cepstra().fit(front_end.fit_transform(speech)).compression_ == expected


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match=r"utterance 1.*compression=None"):
        Cepstra().fit([ENERGIES]).transform([ENERGIES, ENERGIES - 1])
    with pytest.raises(ValueError, match="n_cepstra must be at most the number of bands, 20"):
        Cepstra(21).fit([ENERGIES])
