"""Downloading a corpus once, so that its folder is either whole or absent."""

import hashlib
import os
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

_RETRIES = 2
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
    home = data_home or os.environ.get("SKSPEECH_DATA") or "~/skspeech_data"
    folder = Path(home).expanduser().absolute() / source.name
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


def _holds_files(folder: Path) -> bool:
    try:
        return folder.is_dir() and any(walk(folder))
    except FileNotFoundError:  # it was empty, and another download is just taking its place
        return False


def _download(source: Source, workspace: Path, destination: Path, verbose: int) -> Path:
    import pooch  # slow to import

    def download(url: str, archive: str, _: object) -> None:
        pooch.HTTPDownloader(progressbar=bool(verbose), timeout=_TIMEOUT)(url, archive, None)
        _check_archive(archive)  # here, so that pooch tries again

    registry = pooch.create(
        workspace, "", registry={"zip": None}, urls={"zip": source.url}, retry_if_failed=_RETRIES
    )
    try:
        registry.fetch("zip", processor=pooch.Unzip(extract_dir="unpacked"), downloader=download)
        (repository,) = (workspace / "unpacked").iterdir()
        if content_digest(source, repository) != source.digest:
            raise ValueError("its content differs from the pinned version's")
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise OSError(
            f"Could not get {source.name} from {source.url}: {error}. Nothing was kept. Try "
            f"again, or put the archive's contents in {destination} yourself."
        ) from error
    (corpus := workspace / source.name).mkdir()
    for member in repository.iterdir():
        if member.name in source.members:
            member.rename(corpus / member.name)
    return corpus


def _check_archive(path: str) -> None:
    if not zipfile.is_zipfile(path):
        raise ValueError("what arrived is not a whole zip archive")
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it would unpack to {size:,} bytes")
