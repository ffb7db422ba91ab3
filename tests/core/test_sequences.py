import pickle

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_union

from skspeech import Deltas, Sequences


@pytest.fixture
def frames():
    items = [np.full((length, 2), length) for length in (3, 4, 6)]
    return Sequences(items, 100, ids=["a", "b", "c"], speakers=["x", "y", "x"])


@given(
    st.slices(5) | st.lists(st.integers(-5, 4)) | st.lists(st.booleans(), min_size=5, max_size=5)
)
def test_indexing_matches_numpy(key):
    X = Sequences([np.zeros(n) for n in range(1, 6)], 8000, ids=range(1, 6), speakers=range(1, 6))
    expected = np.arange(1, 6)[key].tolist()
    for part in (X[key], X[key, ...]):
        assert part.lengths.tolist() == part.ids.tolist() == part.speakers.tolist() == expected
        assert part.rate == 8000


def test_integer_index_gives_float32(frames):
    for key in (1, -2, np.int64(1), (1, ...)):
        assert frames[key].shape == (4, 2)
        assert frames[key].dtype == np.float32
    with pytest.raises(IndexError, match="one axis"):
        frames[:, 0]


def test_is_immutable_also_after_pickling(frames):
    for X in (frames, pickle.loads(pickle.dumps(frames))):
        for array in (X[0], X.ids, X.speakers):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
        with pytest.raises(AttributeError):
            X.rate = 5


def test_callers_array_stays_writable():
    mine = np.zeros(4, np.float32)
    Sequences([mine])
    assert mine.flags.writeable


def test_refuses_to_become_an_array(frames):
    with pytest.raises(TypeError, match=r"TimePooling.*FrameWise.*FrameUnion"):
        np.asarray(frames[[0, 0]])
    assert frames[[0, 0]].to_array().shape == (2, 3, 2)
    with pytest.raises(ValueError, match="utterance 'b'"):
        frames.to_array()


@pytest.mark.parametrize("dtype", ["int16", "int32", ">i2"])
def test_integers_are_scaled_as_wav_means_them(dtype):
    lowest = np.iinfo(dtype).min
    assert Sequences([np.array([lowest, 0, -lowest // 2], dtype)])[0].tolist() == [-1, 0, 0.5]


def test_uint8_is_centred():
    assert Sequences([np.array([0, 128, 192], np.uint8)])[0].tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize("item", [[1, 2, 3], np.ones(3, np.uint16), np.ones(3, bool)])
def test_other_integers_are_refused(item):
    with pytest.raises(ValueError, match=r"utterance 1.*full scale"):
        Sequences([np.zeros(3), item])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"items": "a.wav"}, "single path"),
        ({"items": [None]}, "utterance 0 is None"),
        ({"items": [np.ones(3, complex)]}, "real samples"),
        ({"items": [[[1.0], [1.0, 2.0]]]}, "differ in length"),
        ({"items": [(np.ones(3), 8)]}, "sample rate of utterance 0"),
        ({"items": [Sequences([np.ones(3)])]}, "Join them"),
        ({"items": [np.ones(3)], "rate": 0}, "rate"),
        ({"items": [np.ones(3)], "speakers": ["a", "b"]}, "speakers must hold one value"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        Sequences(**arguments)


def test_joining(frames):
    assert (frames + frames[:1]).ids.tolist() == ["a", "b", "c", "a"]
    with pytest.raises(ValueError, match="100 Hz and at 50 Hz"):
        frames + frames.with_items(frames, 50)


def test_files_are_read_late_and_give_their_rate(tmp_path):
    paths = [tmp_path / "slow.wav", tmp_path / "fast.wav"]
    X = Sequences(paths, speakers=["a", "b"])
    for path, rate in zip(paths, (8000, 16000), strict=True):
        soundfile.write(path, np.zeros(rate), rate)
    assert (X.rate, X[:1].rate, X[1:].rate) == (None, 8000, 16000)
    assert X.lengths.tolist() == [8000, 16000]
    assert Sequences(paths, 8000).lengths.tolist() == [8000, 8000]
    assert X.ids.tolist() == list(map(str, paths))


def test_a_table_gives_its_column_and_never_its_header():
    table = pd.DataFrame({"path": ["a.wav", "b.wav"], "speaker": ["ann", "bo"]})
    X = Sequences(table[["path"]], speakers=table[["speaker"]])
    assert (X.ids.tolist(), X.speakers.tolist()) == (["a.wav", "b.wav"], ["ann", "bo"])
    assert Sequences(pd.DataFrame(np.zeros((2, 5)))).lengths.tolist() == [5, 5]
    with pytest.raises(ValueError, match="one column"):
        Sequences(table.rename(columns={"path": "clip"}))


def test_a_table_of_recordings_in_one_call():
    table = pd.DataFrame({"word": ["no", "yes"], "Path": ["a.wav", "b.wav"], "speaker": [7, 8]})
    X = Sequences(table)
    assert (X.ids.tolist(), X.speakers.tolist()) == (["a.wav", "b.wav"], [7, 8])
    assert Sequences(table, speakers="word").speakers.tolist() == ["no", "yes"]
    turns = Sequences(table.assign(start=[0.5, 1], end=[1, None]))
    by_duration = Sequences(table.assign(start=[0.5, 1], duration=[0.5, None]))
    assert by_duration.ids.tolist() == turns.ids.tolist()
    assert turns.ids.tolist() == ["a.wav[0.5:1.0]", "b.wav[1.0:]"]
    with pytest.raises(ValueError, match="no column 'talker'"):
        Sequences(table, speakers="talker")


def test_durations_follow_the_frames(frames):
    assert frames.durations.tolist() == [0.03, 0.04, 0.06]
    timed = frames.with_items(frames, durations=[0.027, 0.044, 0.06])
    handed_on = pickle.loads(pickle.dumps(timed[1:] + timed.with_items(timed)[:1]))
    assert handed_on.durations.tolist() == [0.044, 0.06, 0.027]
    assert timed.with_items(item[1:] for item in timed).durations.tolist() == [0.02, 0.03, 0.05]
    assert Sequences([np.ones(3)]).durations is None


def test_feature_union_is_refused(frames):
    with pytest.raises((TypeError, ValueError), match=r"FrameUnion|expected 2 dimensions"):
        make_union(Deltas(), Deltas()).fit_transform(frames)


def test_padding(frames):
    batch, lengths = frames.to_padded(-1)
    assert batch.flags.writeable and batch.dtype == np.float32 and lengths.tolist() == [3, 4, 6]
    assert batch[..., 1].tolist() == [[3, 3, 3, -1, -1, -1], [4, 4, 4, 4, -1, -1], [6] * 6]
    assert Sequences([np.ones(1), np.ones(2)]).to_padded()[0].tolist() == [[1, 0], [1, 1]]
    with pytest.raises(ValueError, match="one number of features"):
        Sequences([np.ones((2, 2)), np.ones((2, 1))]).to_padded()


@pytest.mark.parametrize("unordered", [{"a.wav": "ann"}, {"a.wav"}])
def test_dicts_and_sets_are_refused(unordered):
    with pytest.raises(TypeError, match="list of utterances"):
        Sequences(unordered)
    with pytest.raises(ValueError, match="in their order"):
        Sequences(["a.wav"], speakers=unordered)


@pytest.mark.parametrize(
    "names",
    [["a", None], ["a", np.nan], np.array([1, np.nan]), pd.Series(["a", None], dtype="string")],
)
def test_unknown_speakers_are_not_pooled_as_one(names):
    with pytest.raises(ValueError, match=r"speakers .* but utterance 1 has"):
        Sequences(np.zeros((2, 3)), speakers=names)
