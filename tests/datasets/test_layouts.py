"""Kaldi's, Sphinx's, LibriSpeech's and TIMIT's layouts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from skspeech.datasets import load_kaldi, load_librispeech, load_sphinx, load_timit
from skspeech.io import Span

from .corpora import (
    LAYOUTS,
    contents,
    write_audio,
    write_kaldi,
    write_librispeech,
    write_sphinx,
    write_text,
    write_timit,
)


def test_kaldi_channels_and_a_small_overshoot(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.full((8000, 2), [0.25, 0.5]), 8000)
    (tmp_path / "wav.scp").write_text("call call.wav")
    (tmp_path / "segments").write_text("a call 0 1.3 0\nb call 0 1 1\nc call 0 1 B\nd call 0 1")
    calls = load_kaldi(tmp_path, shuffle=False).data
    assert [samples[7999] for samples in calls] == [0.25, 0.5, 0.5, 0.375]


def test_kaldi_segments(tmp_path):
    write_kaldi(tmp_path)
    corpus = load_kaldi(tmp_path, shuffle=False)
    assert contents(corpus) == {
        "ids": ["a", "b", "c"],
        "target": ["un café", "", "oui"],
        "speakers": ["zoé", "bob", "zoé"],
        "lengths": [4000, 12000, 1600],
    }
    assert [samples[0] * 2**15 for samples in corpus.data] == [0, 4000, 1600]


def test_kaldi_needs_only_wav_scp_and_finds_a_recipes_audio(tmp_path, monkeypatch):
    write_audio(tmp_path / "recipe/audio/a.wav", 10)
    write_audio(tmp_path / "elsewhere/audio/a.wav", 20)
    folder = write_text(tmp_path / "recipe/data/test/wav.scp", "a audio/a.wav").parent
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert contents(load_kaldi(folder)) == {"ids": ["a"], "lengths": [10]}
    assert contents(load_kaldi(folder, audio_root=".")) == {"ids": ["a"], "lengths": [20]}


def test_kaldi_commands_are_never_run(tmp_path):
    write_text(tmp_path / "wav.scp", f"a touch {tmp_path / 'ran'} |")
    with pytest.raises(ValueError, match=r"wav\.scp, line 1: .* never run"):
        load_kaldi(tmp_path, load_content=True)
    assert not (tmp_path / "ran").exists()


def test_kaldi_directory_from_lhotse_is_refused(corpus):
    with pytest.raises(ValueError, match=r"sox.*shell command"):
        load_kaldi(corpus("formats/kaldi"))


def test_sphinx_drops_marks_and_fillers(tmp_path):
    write_sphinx(tmp_path)
    corpus = load_sphinx(tmp_path, shuffle=False)
    assert contents(corpus) == {
        "ids": ["a", "b"],
        "target": ["GO ON", "CAFÉ"],
        "speakers": ["ann", "bob"],
        "lengths": [100, 200],
    }
    assert corpus.lexicon is None and corpus.language_model is None


@pytest.mark.parametrize("lines", ["ONE (a)\nTWO (a)", "TWO (bob/a)\nONE (ann\\a)"])
def test_sphinx_speakers_may_share_file_names(tmp_path, lines):
    write_sphinx(tmp_path)
    write_audio(tmp_path / "wav/bob/a.wav")
    write_text(tmp_path / "etc/toy_train.fileids", "ann\\a\nbob/a")
    write_text(tmp_path / "etc/toy_train.transcription", lines)
    corpus = load_sphinx(tmp_path, shuffle=False)
    assert (corpus.ids.tolist(), corpus.target.tolist()) == (["ann/a", "bob/a"], ["ONE", "TWO"])


def test_an4(corpus):
    train = load_sphinx(corpus("an4"), "train", load_content=False)
    test = load_sphinx(corpus("an4"), "test", shuffle=False)
    assert (len(train.data), len(set(train.speakers))) == (948, 74)
    assert (len(test.data), len(set(test.speakers)), test.data.rate) == (130, 10, 16000)
    assert len(" ".join(test.target).split()) == 773
    assert train.target[train.ids == "an255-fash-b"].tolist() == ["U M N Y H SIX"]
    assert (Path(test.lexicon).name, Path(test.language_model).name) == ("an4.dic", "an4.lm")
    with pytest.raises(ValueError, match=r"an4_test\.fileids"):
        load_sphinx(corpus("an4"), "dev")


def test_librispeech(corpus):
    whole = load_librispeech(corpus("librispeech"))
    dev = load_librispeech(corpus("librispeech"), "dev")
    assert (len(whole.data), len(set(whole.speakers)), len(set(dev.speakers))) == (1519, 28, 4)
    row = dev.ids.tolist().index("7312-92432-0000")
    assert (dev.target[row], dev.speakers[row]) == ("MAY TEN EIGHTEEN FIFTY ONE MADAME", "7312")
    assert dev.filenames[row].endswith("7312-92432-0000.opus")
    with pytest.raises(ValueError, match=r"\['dev', 'test', 'train'\]"):
        load_librispeech(corpus("librispeech"), "dev-clean")


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit_in_either_letter_case(tmp_path, case):
    for name in ("train/dr1/faaa0/sx1", "train/dr1/faaa0/sa1", "test/dr2/mbbb0/si2"):
        write_timit(tmp_path / "test" / "timit", name, case)
    root = tmp_path / "test" / "timit"  # a folder above the corpus is no subset
    assert len(load_timit(root).data) == 3
    assert load_timit(root, "TEST").ids.tolist() == ["mbbb0_si2"]
    assert contents(load_timit(root, "train", include_sa=False)) == {
        "ids": ["faaa0_sx1"],
        "target": ["no"],
        "speakers": ["faaa0"],
        "phones": [[Span("h#", 0, 0.025), Span("n", 0.025, 0.05), Span("ow", 0.05, 0.1)]],
        "words": [[Span("no", 0.025, 0.1)]],
        "lengths": [1600],
    }


def test_timit_sample(corpus):
    sample = load_timit(corpus("formats/timit"))
    assert sample.target[0] == "she had your dark suit in greasy wash water all year"
    assert sample.phones[0][1] == Span("sh", 3050 / 16000, 4559 / 16000)
    assert len(sample.data[0]) == 46797


@pytest.mark.parametrize(
    ("layout", "name", "text", "message"),
    [
        ("kaldi", "wav.scp", "r1 audio/gone.wav", r"line 1: there is no audio file .*gone"),
        ("kaldi", "wav.scp", "r1 wav.ark:17", "place in an archive"),
        ("kaldi", "wav.scp", "r1", "an id and a path"),
        ("kaldi", "segments", "a r1 0,5 1", "segments, line 1: .*0,5"),
        ("kaldi", "segments", "a r1 1 0.5", "later end"),
        ("kaldi", "segments", "a r1 0 1\nb r1 0 1500", "line 2: the segment reaches 1500 s"),
        ("kaldi", "segments", "a r1 0 1 left", "expected an id"),
        ("kaldi", "segments", "a r9 0 1", "no recording 'r9'"),
        ("kaldi", "text", "a x\nb y", "lacks 1 .* 'c'"),
        ("kaldi", "text", "a x\nb y\nc z\n\na w", "line 5: the id 'a' is already on line 1"),
        ("kaldi", "text", "a x\nb y\nc z\nd w", "line 4: segments has no utterance 'd'"),
        ("kaldi", "utt2spk", "a x\nb\nc z", "line 2: expected an id and a speaker"),
        ("sphinx", "etc/toy_train.transcription", "GO (a)\nON", "line 2: expected WORDS"),
        ("sphinx", "etc/toy_train.transcription", "GO (a)", r"no line that ends in \(b\)"),
        ("sphinx", "etc/toy_train.transcription", "A (a)\nB (a)\nC (b)", r"more lines for \(a\)"),
        ("sphinx", "etc/toy_train.transcription", "A (a)\nB (b)\nC (c)", r"line 3: .* \(c\)"),
        ("sphinx", "etc/toy_train.fileids", "ann/b", "line 1: there is no audio file"),
        ("sphinx", "etc/toy_train.fileids", "\n", "is empty"),
        ("librispeech", "dev/7/9/7-9.trans.txt", "7-9-5 HM", "line 1: no audio .* '7-9-5'"),
        ("timit", "TRAIN/DR1/FAAA0/SX1.PHN", "0.0 0.5 ow", "SX1.PHN, line 1: .*first sample"),
        ("timit", "TRAIN/DR1/FAAA0/SX1.WRD", "", "SX1.WRD is empty"),
    ],
)
def test_damage_is_named(tmp_path, layout, name, text, message):
    write, load = LAYOUTS[layout]
    write(tmp_path)
    write_text(tmp_path / name, text)
    with pytest.raises(ValueError, match=message):
        load(tmp_path)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_empty_folder_is_an_error(tmp_path, layout):
    with pytest.raises((ValueError, FileNotFoundError), match=tmp_path.name):
        LAYOUTS[layout][1](tmp_path)


@pytest.mark.parametrize(
    ("write", "load"), [(write_librispeech, load_librispeech), (write_timit, load_timit)]
)
def test_a_second_copy_is_refused_since_it_would_leak_across_folds(tmp_path, write, load):
    write(tmp_path / "first")
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    with pytest.raises(ValueError, match=r"first.*one"):
        load(tmp_path)


@pytest.mark.parametrize("layout", ["librispeech", "timit"])
def test_audio_without_labels_is_reported(tmp_path, layout):
    write, load = LAYOUTS[layout]
    write(tmp_path)
    expected = contents(load(tmp_path))
    write_audio(tmp_path / "other/unlabelled.wav")
    with pytest.warns(UserWarning, match=r"1 audio file.*unlabelled\.wav"):
        assert contents(load(tmp_path)) == expected


@pytest.mark.filterwarnings("error")
def test_timit_says_nothing_of_converted_copies_or_other_subsets(tmp_path):
    write_timit(tmp_path)
    write_timit(tmp_path, "TRAIN/DR1/FAAA0/SA1")
    write_audio(tmp_path / "TRAIN/DR1/FAAA0/SX1.WAV.wav")
    write_audio(tmp_path / "TEST/unlabelled.wav")
    assert load_timit(tmp_path, "train", include_sa=False).ids.tolist() == ["faaa0_sx1"]
