import io
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.sparse import csr_array

from skspeech import Deltas, MFCCTransformer, Sequences
from skspeech._core.params import check_fitted_array, check_integer, check_number
from skspeech._core.validation import check_rows, holds_utterances
from skspeech.io import read_audio

SECOND = 0.1 * np.random.RandomState(0).randn(8000)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (SECOND, "Wrap a single utterance in a list"),
        (SECOND.tolist(), "wrap a single utterance in a list"),
        ("speech.wav", "Wrap it in a list"),
        ([np.zeros((8000, 2))], r"\(8000, 2\).*mix it down"),
        ([np.zeros((2, 8000))], r"\(2, 8000\).*mix it down"),
        (np.zeros((8000, 2)), r"\(8000, 2\).*mix it down"),
        ([SECOND, SECOND * 1e30], "utterance 1.*within"),
        ([SECOND, np.r_[SECOND, -np.inf]], "infinity in utterance 1, at index 8000"),
        ([SECOND * 32767], "utterance 0 reach.*divide them by 32768"),
        ([(np.round(SECOND * 500), 8000)], "divide them by 32768"),
        ([{"array": SECOND}], "'array' and 'sampling_rate'"),
        (b"RIFF", "single file"),
        (pd.Series(["a.wav", None]), "utterance 1 is"),
        (pd.DataFrame({"clip": ["a.wav"], "word": ["yes"]}), "one column"),
    ],
)
def test_bad_audio_gets_a_remedy(X, message):
    with pytest.raises(ValueError, match=message):
        MFCCTransformer(sample_rate=8000).fit_transform(X)


@pytest.mark.parametrize("X", [None, 3, {"a": SECOND}, csr_array(np.ones((2, 800)))])
def test_what_is_no_list_of_utterances(X):
    with pytest.raises(TypeError, match="list of utterances"):
        MFCCTransformer(sample_rate=8000).fit(X)


def test_one_shot_iterators_are_refused():
    with pytest.raises(TypeError, match="list of utterances"):
        MFCCTransformer(sample_rate=8000).fit_transform(iter([SECOND]))


def test_rate_is_never_guessed(tmp_path):
    with pytest.raises(ValueError, match="sample_rate"):
        MFCCTransformer().fit([SECOND])
    with pytest.raises(ValueError, match="sample_rate"):
        MFCCTransformer().fit(Sequences([SECOND], 8000)).transform([SECOND])
    paths = [tmp_path / "slow.wav", tmp_path / "fast.wav"]
    soundfile.write(paths[0], SECOND, 8000)
    soundfile.write(paths[1], np.tile(SECOND, 2), 16000)
    with pytest.raises(ValueError, match=r"slow\.wav.* 8000 Hz.*fast\.wav.* 16000 Hz"):
        MFCCTransformer().fit(paths)
    assert MFCCTransformer(sample_rate=8000).fit_transform(paths).lengths.tolist() == [100, 100]
    with pytest.warns(UserWarning, match="upsampled"):
        MFCCTransformer(sample_rate=16000).fit_transform(paths)


def test_every_unambiguous_form_gives_the_same_features(tmp_path):
    pcm = (SECOND * 32768).astype(np.int16)
    samples, path = pcm / 32768, tmp_path / "a.flac"
    soundfile.write(path, pcm, 8000)
    expected = MFCCTransformer().fit_transform([path])[0]
    with path.open("rb") as file:
        with_rate = [
            file,
            path.read_bytes(),
            io.BytesIO(path.read_bytes()),
            read_audio(path),
            (8000, pcm),
            (np.c_[samples, -samples], 8000),
            {"array": samples, "sampling_rate": 8000, "path": "gone.wav"},
            {"bytes": path.read_bytes(), "path": "gone.wav"},
            {"bytes": None, "path": str(path)},
            SimpleNamespace(  # Hugging Face's decoder objects, which are TorchCodec's
                get_all_samples=lambda: SimpleNamespace(data=[samples] * 2, sample_rate=8000)
            ),
        ]
        found = [*MFCCTransformer().fit_transform(with_rate)]
        found += MFCCTransformer().fit_transform(pd.DataFrame({"any": with_rate}))
    for bare in ([samples[None], pcm[:, None], pcm[None]], samples[None, None], pcm[None, :, None]):
        found += MFCCTransformer(sample_rate=8000).fit_transform(bare)
        found += MFCCTransformer().fit_transform(Sequences(bare, 8000))
    assert len(found) == 30
    for frames in found:
        np.testing.assert_array_equal(frames, expected)


def test_pairs_keep_their_own_rates():
    pairs = pickle.loads(pickle.dumps(Sequences([(SECOND, 8000), (SECOND, 16000)])))
    with pytest.raises(ValueError, match="mixed sample rates"):
        MFCCTransformer().fit(pairs)
    assert MFCCTransformer(sample_rate=8000).fit_transform(pairs).lengths.tolist() == [100, 50]
    assert Sequences(pairs, 8000).lengths.tolist() == [8000, 4000]


@pytest.mark.parametrize(
    "item",
    ["word " * 9999, "a\n" * 9999, b"\x07" * 9999, dict.fromkeys(range(9999)), range(0)],
    ids=type,
)
def test_no_message_quotes_much_of_the_data(item):
    for X in ([item], item):
        with pytest.raises((ValueError, TypeError, OSError)) as error:
            MFCCTransformer().fit_transform(X)
        assert len(str(error.value)) < 500 and "\n" not in str(error.value)


def test_nan_in_a_file_names_the_file(tmp_path):
    soundfile.write(tmp_path / "nan.wav", np.r_[SECOND, np.nan], 8000, subtype="FLOAT")
    with pytest.raises(ValueError, match=r"NaN in .*nan\.wav"):
        MFCCTransformer().fit_transform([tmp_path / "nan.wav"])


@pytest.mark.parametrize("X", [[SECOND], ["a.wav"]])
def test_audio_into_a_frame_step_points_to_a_front_end(X):
    with pytest.raises(ValueError, match="front end"):
        Deltas().fit(X)


@pytest.mark.parametrize("given", ["f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("wanted", [np.float32, [np.float64, np.float32]])
def test_a_table_is_read_alike_in_fit_and_after(given, wanted):
    owner, X = Deltas(), np.arange(12).reshape(3, 4).astype(given).T
    first, later = (check_rows(owner, X, reset=each, dtype=wanted).values for each in (True, False))
    np.testing.assert_array_equal(later, first, strict=True)
    assert later.flags.c_contiguous
    for bad in (X[:0], X[:, :2], X[0], X * np.nan):
        with pytest.raises(ValueError, match=r"0 sample|2 features|2D array|NaN"):
            check_rows(owner, bad, reset=False, dtype=wanted)


def test_tables_are_told_from_utterances():
    table = np.ones((4, 3))
    for X in (table, table.tolist(), pd.DataFrame(table), table[:, :1], csr_array(table), []):
        assert not holds_utterances(X)
    for X in (table[None], [table], pd.Series([table, table]), [table[0], table[0, :2]], ["a.wav"]):
        assert holds_utterances(X)


@pytest.mark.parametrize("value", [np.nan, np.inf, True, "1", None, 0, 2.5, 10**400])
def test_senseless_numbers(value):
    with pytest.raises(ValueError, match="gain must be a finite number > 0 and <= 2"):
        check_number("gain", value, above=0, at_most=2)
    with pytest.raises(ValueError, match="count must be an integer >= 1 and <= 2"):
        check_integer("count", value, at_least=1, at_most=2)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (None, np.float32),
        (np.ones((3, 2)), np.float32),
        (np.full((2, 3), np.nan), np.float32),
        (np.full((2, 3), 1e300), np.float32),
        (np.full((2, 3), 0.5), np.int32),
        (np.full((2, 3), 5), np.int32),
        (np.full((2, 3), -1), np.int32),
    ],
)
def test_damaged_fitted_arrays(value, dtype):
    with pytest.raises(ValueError, match="damaged: weights_"):
        check_fitted_array(
            "weights_", value, (None, 3), dtype, indexes=5 if dtype == np.int32 else None
        )
