"""Reading and writing ARPA files."""

from collections.abc import Iterator

import numpy as np

from .._core.text import check_output_path, line_error, write_text
from .._core.types import Array, FilePath
from ._arpa_sections import Section, read_sections
from ._ngram_model import NGramLanguageModel
from ._trie import ABSENT, LN_10, ROOT, Trie

_LINES_PER_WRITE = 2**16


def read_arpa(path: FilePath, *, encoding: str | None = None) -> NGramLanguageModel:
    r"""Read a back-off language model of order 1 to 10 from an ARPA file.

    Text before ``\data\`` is passed over. A model that lacks ``<unk>`` gives unknown words a
    log10 probability of -100; one that lacks ``</s>`` ends sentences at no cost.

    Parameters
    ----------
    path : str or path-like
        A text file, which may be compressed as ``.gz`` or ``.xz``.
    encoding : str, optional
        Such as ``"cp1251"``. By default UTF-8; below 8 MB, also UTF-16 or Latin-1.

    Returns
    -------
    NGramLanguageModel
        A fitted model. Its scores are natural logs, not the file's log10.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import read_arpa
    >>> lines = ["\\data\\", "ngram 1=3", "\\1-grams:", "-99 <s>", "-0.301 </s>", "-0.301 yes"]
    >>> _ = Path("yes.arpa").write_text("\n".join([*lines, "\\end\\"]))
    >>> round(read_arpa("yes.arpa").perplexity(["yes yes"]), 2)
    2.0
    """
    vocabulary, sections = read_sections(path, encoding)
    trie = _assemble(path, sections)
    return NGramLanguageModel(order=trie.order)._store(vocabulary, trie)


def write_arpa(path: FilePath, model: NGramLanguageModel) -> None:
    """Write a language model as an ARPA file, for KenLM, Kaldi, PocketSphinx and others.

    Parameters
    ----------
    path : str or path-like
        The file to write. It is compressed if the name ends in ``.gz`` or ``.xz``.
    model : NGramLanguageModel
        A fitted model.

    Examples
    --------
    >>> from skspeech import NGramLanguageModel
    >>> from skspeech.io import read_arpa, write_arpa
    >>> write_arpa("turns.arpa.gz", NGramLanguageModel().fit(["turn left", "turn right"]))
    >>> read_arpa("turns.arpa.gz").n_ngrams_
    array([6, 5, 4])
    """
    check_output_path("write_arpa", path)
    if not isinstance(model, NGramLanguageModel):
        raise TypeError(f"model must be an NGramLanguageModel; got {type(model).__name__}.")
    trie = model._trie()
    write_text(path, _format(trie, np.array(model.vocabulary_, dtype=object)))


def _assemble(path: FilePath, sections: list[Section]) -> Trie:
    blocks: list[tuple[Array, Array, Array, Array]] = []
    while len(blocks) < len(sections):
        section = sections[len(blocks)]
        contexts = np.full(len(section.words), ROOT)
        if blocks:
            below = Trie.from_blocks(blocks)
            contexts = 1 + section.words[:, 0]
            for words in section.words.T[1:-1]:
                contexts = below.find(contexts, words)
            if (contexts == ABSENT).any():
                # Pruning can drop an n-gram and keep those that extend it. Put it back.
                missing = np.unique(section.words[contexts == ABSENT, :-1], axis=0)
                blocks.pop()
                sections[len(blocks)] = _extend(sections[len(blocks)], missing, below)
                continue
        rows = _sort(path, section, contexts)
        words = section.words[rows, -1]
        blocks.append((contexts[rows], words, section.log_probs[rows], section.backoffs[rows]))
    blocks[-1][3][:] = 0
    return Trie.from_blocks(blocks)


def _extend(section: Section, ngrams: Array, trie: Trie) -> Section:
    """Add n-grams with the probability that backing off gives them."""
    count, order = ngrams.shape
    log_probs = trie.score(ngrams.ravel(), np.arange(ngrams.size) % order == 0)[order - 1 :: order]
    added = ngrams, log_probs, np.zeros(count), np.zeros(count, dtype=np.int64)
    return Section(*map(np.concatenate, zip(section, added, strict=True)))


def _sort(path: FilePath, section: Section, contexts: Array) -> Array:
    """The rows in the order of a trie, each n-gram once."""
    keys = contexts.astype(np.int64) << 32 | section.words[:, -1]
    rows = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(np.diff(keys[rows]) == 0)
    firsts, seconds = rows[repeats], rows[repeats + 1]
    differs = section.log_probs[firsts] != section.log_probs[seconds]
    differs |= section.backoffs[firsts] != section.backoffs[seconds]
    if differs.any():
        first, second = (section.line_numbers[each[differs][0]] for each in (firsts, seconds))
        raise line_error(path, second, f"this n-gram has other values on line {first}.")
    return np.delete(rows, repeats)


def _format(trie: Trie, vocabulary: Array) -> Iterator[str]:
    yield "\\data\\\n"
    yield from (f"ngram {order}={size}\n" for order, size in enumerate(trie.sizes, start=1))
    for order, block in enumerate(trie.blocks(), start=1):
        yield f"\n\\{order}-grams:\n"
        for start in range(block.start, block.stop, _LINES_PER_WRITE):
            rows = shorter = np.arange(start, min(start + _LINES_PER_WRITE, block.stop))
            columns: list[list[str]] = []
            for _ in range(order):
                columns.insert(0, vocabulary[trie.words[shorter]].tolist())
                shorter = trie.contexts[shorter]
            log_probs, backoffs = (each[rows] / LN_10 for each in (trie.log_probs, trie.backoffs))
            ngrams = map(" ".join, zip(*columns, strict=True))
            yield "".join(map(_line, log_probs.tolist(), ngrams, backoffs.tolist()))
    yield "\n\\end\\\n"


def _line(log_prob: float, ngram: str, backoff: float) -> str:
    return f"{log_prob:.7g}\t{ngram}\t{backoff:.7g}\n" if backoff else f"{log_prob:.7g}\t{ngram}\n"
