"""The corpora that can be downloaded."""

import warnings
from typing import Any

from .._core.docstrings import documented
from .._core.params import check_choice
from .._core.types import FilePath, Seed
from ._bunch import Corpus, corpus_parameters
from ._download import Source, ensure_local_copy
from ._folders import load_fsdd
from ._sphinx import load_sphinx

FSDD = Source(
    name="fsdd",
    url="https://github.com/Jakobovski/free-spoken-digit-dataset/archive/"
    "26eb9aaf76e81b692f806f9140c2d2777410d7a1.zip",
    members=("recordings", "README.md"),
    load=load_fsdd,
    sizes={"all": 3000, "train": 2700, "test": 300},
    digest="1bf2b06cf315dee8b507f5aa0ca97aebea92672617946a647955209285c624d8",
)
AN4 = Source(
    name="an4",
    url="https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.zip",
    members=("etc", "wav", "LICENSE"),
    load=load_sphinx,
    sizes={"train": 948, "test": 130},
    digest="2b670502dc73e2f7e422f429d000ee47ed3a95a297a435153a5e3bc84b5915ce",
)


@corpus_parameters
def fetch_fsdd(
    subset: str = "all",
    *,
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
    verbose: int = 0,
    load_content: bool = True,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load the Free Spoken Digit Dataset, downloading it the first time.

    3,000 digits by six men, 22 minutes at 8 kHz. By Zohar Jackson and contributors, under
    CC BY-SA 4.0. The download is a pinned commit of the dataset's GitHub repository, and
    its samples are checked.

    Parameters
    ----------
    subset : {"all", "train", "test"}, default="all"
        The official test set is takes 0 to 4 of every speaker.
    data_home : str or path-like, optional
        Where corpora are kept, each in its own folder: by default ``$SKSPEECH_DATA``, or else
        ``~/skspeech_data``. A copy that is already there is used as it is, and may be read-only.
    download_if_missing : bool, default=True
        If False, a missing corpus is an error.

    Returns
    -------
    Bunch
        As from :func:`load_fsdd`.

    Examples
    --------
    >>> from skspeech.datasets import fetch_fsdd
    >>> fetch_fsdd("test").data  # doctest: +SKIP
    Sequences(300 waveforms, 8000 Hz, 6 speakers)
    """
    return _fetch(FSDD, **locals())


@documented(like=fetch_fsdd)
def fetch_an4(
    subset: str = "train",
    *,
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
    verbose: int = 0,
    load_content: bool = True,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load CMU's AN4 corpus of letters, numbers and commands, downloading it the first time.

    Connected speech at 16 kHz, with a lexicon and a uniform language model. By Carnegie
    Mellon University, under the BSD-style terms in the corpus's ``LICENSE`` file. The
    download is a pinned commit of its GitHub repository, and its samples and text are checked.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        948 utterances by 74 speakers, or 130 by 10 others.

    Returns
    -------
    Bunch
        As from :func:`load_sphinx`.

    Examples
    --------
    >>> from skspeech.datasets import fetch_an4
    >>> fetch_an4("test").data  # doctest: +SKIP
    Sequences(130 waveforms, 16000 Hz, 10 speakers)
    """
    return _fetch(AN4, **locals())


def _fetch(
    source: Source,
    subset: str,
    data_home: FilePath | None,
    download_if_missing: bool,
    verbose: int,
    **options: Any,
) -> Corpus:
    expected = source.sizes[check_choice("subset", subset, source.sizes)]
    folder = ensure_local_copy(source, data_home, download_if_missing, verbose)
    corpus = source.load(folder, subset, **options)
    if (found := len(corpus[0] if options["return_X_y"] else corpus.data)) != expected:
        warnings.warn(
            f"The copy in {folder} has {found} utterances in subset {subset!r}, and the published "
            f"corpus has {expected}. To download it, move that folder away.",
            stacklevel=3,
        )
    return corpus
