"""Damaged files give a sound result or a ValueError that names the file, and nothing else.

Set SKSPEECH_FUZZ_ROUNDS for a longer run.
"""

import gzip
import os
import random

import numpy as np
import pytest

from skspeech import NGramLanguageModel
from skspeech.io import (
    read_arpa,
    read_ctm,
    read_jsgf,
    read_lexicon,
    read_textgrid,
    write_arpa,
    write_ctm,
    write_textgrid,
)

ROUNDS = int(os.environ.get("SKSPEECH_FUZZ_ROUNDS", "400"))
SPANS = [("café", 0.1, 0.3, 0.5), ("noir", 0.3, 0.75)]
JSGF = """#JSGF V1.0 UTF-8;
grammar a; /* note */
public <s> = [go] (/2/ <t>+ | /0.5/ "é b"*) {tag}; // note
<t> = x | <NULL> | y <a.t>;
"""
PIECES = [
    *(bytes([byte]) for byte in b'\0\t\n\r \x0c\xff"#(),-.09;=[\\e]{}<>|*+/'),
    *[b"nan", b"inf", b"1e999", b"9" * 30, b"<s>", b"</s>", b"<UNK>", b"\xc2\xa0", b"\xe2\x80\xa8"],
]


def mutate(data, rng):
    for _ in range(rng.randint(1, 3)):
        lines = data.splitlines(keepends=True) or [b""]
        at, line = rng.randint(0, len(data)), rng.randrange(len(lines))
        data = rng.choice(
            [
                data[:at] + rng.choice(PIECES) + data[at:],
                data[:at] + rng.choice(PIECES) + data[at + rng.randint(1, 5) :],
                data[:at] + data[at + rng.randint(1, 8) :],
                b"".join([*lines[:line], rng.choice(lines), *lines[line + rng.randint(0, 1) :]]),
                data[: max(at, len(data) - 20)],
            ]
        )
    return data


def use_arpa(path):
    model = read_arpa(path)
    automaton = model.automaton()
    assert 0 <= automaton.arc_next.min() <= automaton.arc_next.max() < len(automaton.backoff_state)
    assert np.isfinite(automaton.final_log_prob).all()


def use_jsgf(path):
    automaton = read_jsgf(path).automaton()
    states = np.repeat(np.arange(len(automaton.backoff_state)), np.diff(automaton.arc_offsets))
    onward = np.bincount(states, np.exp(automaton.arc_log_prob), len(automaton.backoff_state))
    np.testing.assert_allclose(onward + np.exp(automaton.final_log_prob), 1, rtol=1e-5)


def use_lexicon(path):
    lexicon = read_lexicon(path)
    assert all(word.split() == [word] and all(lexicon[word]) for word in lexicon)


def use_spans(read):
    def use(path):
        for spans in read(path).values():
            assert all(0 <= span.start <= span.end < np.inf for span in spans)

    return use


def write_plain(text):
    return lambda path: path.write_text(text, "utf-8")


def write_grid(path):
    write_textgrid(path, {"words": SPANS, "tones": [("H", 0.2, 0.2)]})


FORMATS = {
    "arpa": (lambda path: write_arpa(path, NGramLanguageModel(4).fit(["a b é", "b a"])), use_arpa),
    "dic": (write_plain(";;; note\nA AH0\nA(2) 0.5 EY1 # x\ncafé\tK AE F EY\n"), use_lexicon),
    "csv": (write_plain('phones,word\n"AH0","a"\nK AE F EY,café\n'), use_lexicon),
    "gram": (write_plain(JSGF), use_jsgf),
    "htk": (write_plain('\\\'EM [em] 1 ax m\n"A" 0.5 ey\ncaf\\303\\251 /k a f/\n'), use_lexicon),
    "ctm": (lambda path: write_ctm(path, {"u": SPANS, "v": SPANS}), use_spans(read_ctm)),
    "TextGrid": (write_grid, use_spans(read_textgrid)),
}


@pytest.mark.parametrize("name", [*FORMATS, "arpa.gz"])
def test_damaged_files(name, tmp_path):
    write, use = FORMATS[name.removesuffix(".gz")]
    write(path := tmp_path / f"sample.{name}")
    sound, rng, n_refused = path.read_bytes(), random.Random(0), 0
    for _ in range(ROUNDS):
        path.write_bytes(mutate(sound, rng))
        try:
            use(path)
        except ValueError as error:
            assert path.name in str(error), path.read_bytes()
            n_refused += 1
    assert 0 < n_refused < ROUNDS


@pytest.mark.parametrize("read", [read_arpa, read_ctm, read_lexicon])
@pytest.mark.parametrize(("filler", "message"), [(b"a", "line 1"), (b" " * 999 + b"\n", "expands")])
def test_a_file_that_expands_without_end_is_refused(read, filler, message, tmp_path):
    piece = gzip.compress(filler * (2**20 // len(filler)))
    (tmp_path / "large.gz").write_bytes(piece * 100)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "large.gz")
