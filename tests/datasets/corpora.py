"""Tiny corpora in each layout, written for the tests."""

import numpy as np
import soundfile

from skspeech.datasets import load_kaldi, load_librispeech, load_sphinx, load_timit


def write_audio(path, n_samples=1600, rate=16000, **options):
    """Write a ramp, so that a sample's value tells where in the file it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.arange(n_samples, dtype=np.int16), rate, **options)
    return path


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def write_kaldi(folder):
    write_audio(folder / "audio/first call.wav", 16000)
    write_audio(folder / "audio/second.flac", 8000)
    return [
        write_text(folder / "wav.scp", "r1 audio/first call.wav\nr2 audio/second.flac\n"),
        write_text(folder / "segments", "a r1 0 0.25\nb r1 0.25 -1\nc r2 0.1 0.2\n"),
        write_text(folder / "text", "a un café\nb\nc oui\n"),
        write_text(folder / "utt2spk", "a zoé\nb bob\nc zoé\n"),
    ]


def write_sphinx(folder):
    write_audio(folder / "wav/ann/a.wav", 100)
    write_audio(folder / "wav/bob/b.flac", 200)
    transcripts = "<s> GO(2) ++UM++ <sil> ON </s> (a)\nCAFÉ (b)\n"
    return [
        write_text(folder / "etc/toy_train.fileids", "ann/a\nbob/b\n"),
        write_text(folder / "etc/toy_train.transcription", transcripts),
        write_text(folder / "etc/toy.filler", "++UM++ +UM+\n<sil> SIL\n"),
    ]


def write_librispeech(folder):
    write_audio(folder / "dev/7/9/7-9-0.flac", 100)
    write_audio(folder / "dev/7/9/7-9-1.flac", 200)
    return [write_text(folder / "dev/7/9/7-9.trans.txt", "7-9-0 GOOD DAY\n7-9-1 IT'S LATE\n")]


def write_timit(folder, name="TRAIN/DR1/FAAA0/SX1", case=str.upper):
    write_audio(folder / case(f"{name}.wav"), format="NIST")
    return [
        write_text(folder / case(f"{name}.phn"), "0 400 h#\n400 800 n\n800 1600 ow\n"),
        write_text(folder / case(f"{name}.wrd"), "400 1600 no\n"),
    ]


LAYOUTS = {
    "kaldi": (write_kaldi, load_kaldi),
    "sphinx": (write_sphinx, load_sphinx),
    "librispeech": (write_librispeech, load_librispeech),
    "timit": (write_timit, load_timit),
}


def contents(corpus):
    """Everything in a Bunch but its paths, as builtins."""
    columns = [key for key in ("ids", "target", "speakers", "phones", "words") if key in corpus]
    found = {key: corpus[key].tolist() for key in columns if corpus[key] is not None}
    return found | {"lengths": corpus.data.lengths.tolist()}
