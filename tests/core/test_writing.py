"""Every writer leaves a whole file or none."""

import os
import re
import signal
from contextlib import contextmanager

import pytest

from skspeech import NGramLanguageModel
from skspeech._core.writing import written_whole
from skspeech.io import Span, write_arpa, write_csv, write_ctm, write_subtitles, write_textgrid

resource = pytest.importorskip("resource")
WORDS = [Span(f"word{index}", index, index + 1) for index in range(300)]
WRITERS = {
    "a.csv": lambda path: write_csv(path, {"word": [word.label for word in WORDS]}),
    "a.ctm": lambda path: write_ctm(path, {"a": WORDS}),
    "a.srt": lambda path: write_subtitles(path, WORDS),
    "a.TextGrid": lambda path: write_textgrid(path, {"words": WORDS}),
    "a.arpa.gz": lambda path: write_arpa(path, NGramLanguageModel().fit([w.label for w in WORDS])),
}


@contextmanager
def room_for(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("before", [[], [b"corrected by hand"]])
def test_a_full_disk_names_the_file_and_changes_nothing(name, before, tmp_path):
    for content in before:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(OSError, match=re.escape(str(tmp_path / name))), room_for(500):
        WRITERS[name](tmp_path / name)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == before


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    with written_whole(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "file").read_text() == "new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with written_whole(tmp_path / "pipe") as draft:
        assert draft == tmp_path / "pipe"


def test_a_missing_folder_is_reported_by_the_path_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none/a\.csv"):
        write_csv(tmp_path / "none" / "a.csv", {})
