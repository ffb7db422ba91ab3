"""TIMIT's layout."""

import re
from pathlib import Path

from .._core.audio import file_sample_rate, is_audio_name
from .._core.params import check_choice, check_flag
from .._core.spans import Span
from .._core.text import line_error, read_lines
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import audio_by_stem, check_folder, walk, warn_left_out

_LABEL_LINE = re.compile(r"([0-9]{1,10})\s+([0-9]{1,10})\s+(\S+)")
_DIALECT_SENTENCES = ("sa1", "sa2")


@corpus_parameters
def load_timit(
    folder: FilePath,
    subset: str = "all",
    *,
    include_sa: bool = True,
    load_content: bool = False,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load your copy of TIMIT, with its phone and word times.

    Each utterance is a WAV or uncompressed SPHERE file with a ``.phn`` and a ``.wrd`` file
    beside it, in a folder named after its speaker. Names may be in either letter case.

    Parameters
    ----------
    folder : str or path-like
        The corpus, or any part of it.
    subset : {"all", "train", "test"}, default="all"
        Keep only what lies in a folder of this name.
    include_sa : bool, default=True
        Whether to keep SA1 and SA2. Every speaker reads these two sentences, so published
        phone error rates leave them out.

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio) and arrays of shape (n_utterances,): ``target`` (the words
        of the ``.wrd`` file), ``speakers`` and ``ids`` (lower case: "fcjf0", "fcjf0_sa1"),
        ``filenames``, and ``phones`` and ``words`` (lists of :class:`~skspeech.io.Span`, in
        seconds). A stop's closure is a phone of its own, so the stop starts at its burst.

    Examples
    --------
    >>> import numpy as np, pathlib, soundfile
    >>> from skspeech.datasets import load_timit
    >>> speaker = pathlib.Path("TIMIT/TRAIN/DR1/FAAA0")
    >>> speaker.mkdir(parents=True)
    >>> soundfile.write(speaker / "SX1.WAV", np.zeros(8000), 16000, format="NIST")
    >>> _ = (speaker / "SX1.PHN").write_text("0 8000 ow")
    >>> _ = (speaker / "SX1.WRD").write_text("0 8000 oh")
    >>> train = load_timit("TIMIT", "train")
    >>> print(train.ids[0], train.target[0], train.phones[0][0].end)
    faaa0_sx1 oh 0.5
    """
    subset = check_choice("subset", str(subset).lower(), ("all", "train", "test"))
    left_out = () if check_flag("include_sa", include_sa) else _DIALECT_SENTENCES
    root = check_folder(folder)
    files = {
        name: path
        for path in walk(root)
        if (name := Path(str(path).lower())).stem not in left_out
        and subset in ("all", *name.parts[len(root.parts) - 1 : -1])
    }
    audio = audio_by_stem(files)
    utterances: dict[str, Utterance] = {}
    for name, path in files.items():
        if name.suffix != ".phn":
            continue
        recording, word_file = audio.get(name.with_suffix("")), name.with_suffix(".wrd")
        if recording is None or word_file not in files:
            missing = "audio" if recording is None else ".wrd"
            raise FileNotFoundError(f"{path} has no {missing} file beside it. Restore that file.")
        key = f"{name.parent.name}_{name.stem}"
        if key in utterances:
            other = utterances[key].audio.parent
            raise ValueError(f"{key} is in both {other} and {path.parent}. Pass one copy's folder.")
        rate = file_sample_rate(files[recording])
        words = _read_spans(files[word_file], rate)
        text = " ".join(word.label for word in words)
        details = {"phones": _read_spans(path, rate), "words": words}
        utterances[key] = Utterance(key, files[recording], text, name.parent.name, details)
    if not utterances:
        raise ValueError(
            f"Found no .phn file below {root} for subset={subset!r} and include_sa={include_sa}. "
            "Check the folder."
        )
    rows = utterances.values()
    # Some copies of the corpus have SX1.WAV.wav, converted from the SX1.WAV beside it.
    originals = {files[name] for stem, name in audio.items() if not is_audio_name(stem)}
    warn_left_out(originals - {row.audio for row in rows}, "they have no .phn file")
    return load_corpus(rows, load_content, sample_rate, shuffle, random_state, return_X_y)


def _read_spans(path: Path, rate: int) -> list[Span]:
    spans = []
    for number, line in read_lines(path):
        fields = _LABEL_LINE.fullmatch(line)
        if fields is None or int(fields[2]) < int(fields[1]):
            expected = "expected a first sample, a later last sample and a label, as '0 3050 h#'"
            raise line_error(path, number, f"{expected}; got {line[:80]!r}.")
        spans.append(Span(fields[3], int(fields[1]) / rate, int(fields[2]) / rate))
    if not spans:
        raise ValueError(f"{path} is empty. Restore it from the corpus.")
    return sorted(spans, key=lambda span: span.start)
