"""The built-in English aligner against people's labels, and aligners in files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import soxr

from skspeech import AddNoise, AddReverb, PretrainedDecoder, Sequences
from skspeech._cli import main
from skspeech.datasets import make_spoken_digits
from skspeech.io import Span, read_audio, read_ctm, read_textgrid
from skspeech.recognition import (
    Alignment,
    align,
    load_aligner,
    make_aligner,
    save_aligner,
    train_aligner,
)
from skspeech.recognition._aligner_file import ENGLISH

TEXT = "She had your dark suit in greasy wash water all year."
DIGITS = make_spoken_digits(20, n_classes=3, n_words=3)


@pytest.fixture(scope="module")
def timit(corpus):
    return corpus("formats") / "timit" / "LDC93S1.wav"


@pytest.fixture(scope="module")
def english():
    return load_aligner("en")


def error_in_ms(words, timit):
    labelled = np.loadtxt(timit.with_suffix(".wrd"), usecols=(0, 1)) / 16000
    return 1000 * np.abs([word[1:3] for word in words] - labelled).mean()


# The last word ends in a breath, which the aligner counts in and the labels do not.
CONDITIONS = {
    "clean": (lambda x: x, 25),
    "quiet": (lambda x: [x[0] / 50], 25),
    "telephone": (lambda x: Sequences([soxr.resample(x[0], 16000, 8000)], 8000), 25),
    "noise": (AddNoise("pink", snr=10, random_state=0).fit_transform, 25),
    "room": (AddReverb(rt60=0.5, drr=0, random_state=0).fit_transform, 30),
}


@pytest.mark.parametrize(("change", "most"), CONDITIONS.values(), ids=CONDITIONS)
def test_one_sentence_lies_near_peoples_labels(english, timit, change, most):
    [found] = align(english, change(Sequences([timit])), [TEXT])
    assert error_in_ms(found.words, timit) < most
    assert not found.doubts


def test_one_word_is_found_in_silence_and_another_sentence_is_doubted(english, timit):
    word = np.pad(read_audio(timit)[0][22560:28064], 8000)
    found, wrong = align(
        english, [word, timit], ["Greasy!", "Bring me the blue book from the shelf"]
    )
    assert found.words[0][1:3] == pytest.approx((0.5, 0.844), abs=0.04)
    assert [each.label for each in found.phones[1:4]] == ["G", "R", "IY"]
    assert wrong.doubts


def test_the_file_is_small():
    assert ENGLISH.stat().st_size < 3_000_000


def test_a_users_words_replace_the_dictionarys_and_stress_is_kept(timit):
    lexicon = {"greasy": "G R IY1 Z IY0", "<unk>": "spn"}
    aligner = train_aligner([timit], [TEXT], language="en-GB", lexicon=lexicon, keep_stress=True)
    [found] = align(aligner, [timit], [TEXT])
    assert "G R IY1 Z IY0 W AA1 SH" in " ".join(each.label for each in found.phones)
    assert error_in_ms(found.words, timit) < 25


def test_other_phones_are_learned_from_the_english_aligners_times(timit):
    with pytest.warns(UserWarning, match="little to learn"):
        aligner = train_aligner([timit], [TEXT], language="en", lexicon="letters")
    [found] = align(aligner, [timit], [TEXT])
    assert "g r e a s y" in " ".join(each.label for each in found.phones)
    assert error_in_ms(found.words, timit) < 40  # without them it is over 100


def test_a_checkpoints_rough_times_are_sharpened_if_there_is_enough_speech(corpus):
    truth = read_ctm(corpus("emodb") / "words.ctm")
    names = [name for name in truth if name[:2] == "03"][:28:2]
    paths = [corpus("emodb") / "03" / f"{name}.flac" for name in names]
    audio = Sequences(paths, ids=names, speakers=["03"] * len(names))
    texts = [[word.label for word in truth[name]] for name in names]

    class Rough(PretrainedDecoder):
        """People's labels, to the nearest 0.12 s, which is 30 ms off on average."""

        def align(self, X, y):
            times = [np.round([np.divide(w[1:3], 0.12) for w in truth[i]]) * 0.12 for i in X.ids]
            words = [[*map(Span, text.split(), *at.T)] for text, at in zip(y, times, strict=True)]
            return [Alignment(each, [], [], 0.0) for each in words]

    assert isinstance(train_aligner(audio[:2], texts[:2], model=Rough()), Rough)
    found = align(train_aligner(audio, texts, model=Rough()), audio, texts)
    pairs = [zip(each.words, truth[each.id], strict=True) for each in found]
    assert np.mean([abs(a.start - b.start) for each in pairs for a, b in each]) < 0.026


def test_the_command_takes_one_recording_and_reuses_its_aligner(timit, tmp_path, capsys):
    (text := tmp_path / "said.txt").write_text(TEXT)
    files, saved = ["align", str(timit), str(text)], str(tmp_path / "mine.npz")
    assert (
        main([*files, str(tmp_path / "a.TextGrid"), "--language", "en", "--save-model", saved]) == 0
    )
    words = read_textgrid(tmp_path / "a.TextGrid")["words"]
    assert error_in_ms(words, timit) < 25
    assert main([*files, "--model", saved]) == 0
    lines = [f"{start:.2f}\t{end:.2f}\t{label}" for label, start, end, _ in words]
    assert capsys.readouterr().out.splitlines() == lines
    for again in ([str(tmp_path / "a.TextGrid")], ["--save-model", saved], [str(text)]):
        assert main([*files, *again, "--language", "en"]) == 2
    assert capsys.readouterr().err.count("is already there") == 3
    assert main([*files[:2], "--model", str(tmp_path / "none.npz"), files[2]]) == 2
    assert "No such file" in capsys.readouterr().err


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    aligner = make_aligner(sample_rate=8000).set_params(mfcctransformer__memory=folder / "cache")
    save_aligner(aligner.fit(DIGITS.data, DIGITS.target), folder / "digits")
    return aligner, folder / "digits"


def test_a_saved_aligner_gives_the_same_times_and_keeps_no_text_or_path(saved):
    aligner, path = saved
    assert align(load_aligner(path), DIGITS.data, DIGITS.target) == align(
        aligner, DIGITS.data, DIGITS.target
    )
    text = np.load(path)["aligner"].tobytes().decode()
    assert DIGITS.target[0] not in text
    assert "cache" not in text


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_file_runs_no_code_and_writes_nothing(saved, tmp_path):
    arrays, proof = dict(np.load(saved[1])), tmp_path / "proof"
    steps = json.loads(arrays["aligner"].tobytes())

    def rewritten(name, **changes):
        text = np.frombuffer(json.dumps(steps).encode(), np.uint8)
        np.savez(tmp_path / name, **arrays | {"aligner": text} | changes)
        return tmp_path / f"{name}.npz"

    steps[0]["state"]["memory"] = str(proof)
    align(load_aligner(rewritten("memory")), DIGITS.data[:1], DIGITS.target[:1])
    (tmp_path / "pickle").write_bytes(pickle.dumps(Touches(proof)))
    (tmp_path / "half").write_bytes(saved[1].read_bytes()[:3000])
    bad = [tmp_path / "pickle", tmp_path / "half", rewritten("array", **{"0": [Touches(proof)]})]
    steps[0]["saved class"] = "Popen"
    for path in (*bad, rewritten("class")):
        with pytest.raises(ValueError, match="damaged, or was not made by"):
            load_aligner(path)
    assert not proof.exists()
