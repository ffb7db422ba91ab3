"""Downloading a corpus once, so that its folder is either whole or absent."""

import hashlib
import os
import shutil
import time
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .._core.params import check_flag
from .._core.text import read_lines
from .._core.types import FilePath
from ._bunch import Corpus
from ._files import walk

MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 100_000

_ATTEMPTS = 3
_PAUSE = 1.0
_TIMEOUT = 30


@dataclass(frozen=True)
class Source:
    """A pinned commit of a repository.

    GitHub does not promise that an archive's bytes stay the same, so ``digest`` is of the
    corpus itself, by ``content_digest``. ``sizes`` counts the utterances of each subset.
    """

    name: str
    url: str
    members: tuple[str, ...]
    load: Callable[..., Corpus]
    sizes: Mapping[str, int]
    digest: str


def content_digest(source: Source, folder: Path) -> str:
    """The SHA-256 of ids, speakers, words, samples, lexicon and language model, in any format."""
    digest = hashlib.sha256()
    for name in ("train", "test"):
        subset = source.load(folder, name, shuffle=False)
        rows = zip(subset.ids, subset.speakers, subset.target, subset.data, strict=True)
        for key, speaker, words, samples in rows:
            digest.update(f"{key} {speaker} {subset.data.rate} {len(samples)} {words}\n".encode())
            digest.update(samples.astype("<f4").tobytes())
        for path in filter(None, (subset.get("lexicon"), subset.get("language_model"))):
            digest.update("\n".join(line for _, line in read_lines(path)).encode())
    return digest.hexdigest()


def ensure_local_copy(
    source: Source, data_home: FilePath | None, download_if_missing: bool, verbose: int
) -> Path:
    """Return the corpus's folder. One that is already there is neither checked nor touched."""
    folder = _data_home(data_home) / source.name
    may_download = check_flag("download_if_missing", download_if_missing)
    if _holds_files(folder):
        return folder
    if not may_download:
        raise FileNotFoundError(f"There is no corpus in {folder}, and download_if_missing=False.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        workspace = TemporaryDirectory(prefix=f".{source.name}-", dir=folder.parent)
    except OSError as error:
        raise OSError(
            f"There is no corpus in {folder}, and it cannot be downloaded there ({error}). Set "
            "data_home or $SKSPEECH_DATA to a writable folder."
        ) from None
    with workspace:
        unpacked = _download(source, Path(workspace.name), folder, verbose)
        with suppress(OSError):
            folder.rmdir()  # only if it is empty
        try:
            unpacked.rename(folder)
        except OSError:
            if not _holds_files(folder):  # otherwise another process finished first
                raise OSError(f"{folder} is in the way of the download. Remove it.") from None
    return folder


def _data_home(data_home: FilePath | None) -> Path:
    if not (home := data_home or os.environ.get("SKSPEECH_DATA")):
        home = "~/skspeech_data"
    return Path(home).expanduser().absolute()


def _holds_files(folder: Path) -> bool:
    try:
        return folder.is_dir() and any(walk(folder))
    except FileNotFoundError:  # it was empty, and another download is just taking its place
        return False


def _download(source: Source, workspace: Path, destination: Path, verbose: int) -> Path:
    from pooch import HTTPDownloader  # slow to import

    download = HTTPDownloader(progressbar=bool(verbose), timeout=_TIMEOUT)
    archive = workspace / "archive.zip"
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt * _PAUSE)
        unpacked = workspace / f"attempt{attempt}"
        try:
            download(source.url, archive, None)
            _unpack(archive, unpacked, source.members)
            if content_digest(source, unpacked) != source.digest:
                raise ValueError("its content differs from the pinned version's")
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            failure: Exception = error
        except ValueError as error:  # it arrived whole, and would be as wrong again
            failure = error
            break
        else:
            return unpacked
    raise OSError(
        f"Could not get {source.name} from {source.url}: {failure}. Nothing was kept. Try again, "
        f"or put the archive's contents in {destination} yourself."
    ) from failure


def _unpack(archive: Path, folder: Path, wanted: tuple[str, ...]) -> None:
    """Extract the wanted entries of the archive's one top folder."""
    with zipfile.ZipFile(archive) as zipped:
        members = zipped.infolist()
        size = sum(member.file_size for member in members)
        if size > MAX_UNPACKED_BYTES or len(members) > MAX_MEMBERS:
            raise ValueError(f"it would unpack to {size:,} bytes in {len(members):,} files")
        for member in members:
            parts = member.filename.split("/")[1:]
            if member.is_dir() or not parts or parts[0] not in wanted:
                continue
            path = folder.joinpath(*parts).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise ValueError(f"its entry {member.filename!r} points outside its folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with zipped.open(member) as packed, path.open("wb") as file:
                shutil.copyfileobj(packed, file)
