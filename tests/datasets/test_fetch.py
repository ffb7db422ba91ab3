"""Downloads, from a server on the loopback interface."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest

from skspeech.datasets import _download, _fetch, fetch_an4, fetch_fsdd

from .corpora import write_audio, write_sphinx, write_text


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        fault = self.server.faults.pop() if self.server.faults else None
        body = b"<html>Sign in</html>" if fault == "portal" else self.server.archive
        self.send_response(503 if fault == "busy" else 200)
        if fault != "cut, of unknown length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:200] if fault and fault.startswith("cut") else body)

    def log_message(self, *arguments):
        pass


def pack(folder, **extra):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for path in sorted(folder.rglob("*")):
            zipped.write(path, f"repository-0123/{path.relative_to(folder).as_posix()}")
        for name, content in extra.items():
            zipped.writestr(f"repository-0123/{name}", content)
    return archive.getvalue()


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serve a tiny repository in place of both corpora."""
    origin = tmp_path / "origin"
    write_audio(origin / "recordings/7_theo_0.wav", 100, 8000)
    write_audio(origin / "recordings/1_theo_9.wav", 200, 8000)
    write_text(origin / "utils/script.py", "print('unwanted')")
    write_sphinx(origin)
    write_text(origin / "etc/toy_test.fileids", "bob/b")
    write_text(origin / "etc/toy_test.transcription", "STOP (b)")
    write_text(origin / "etc/toy.dic", "GO G OW")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.origin, server.archive, server.faults, server.requests = origin, pack(origin), [], 0
        for name in ("FSDD", "AN4"):
            source = getattr(_fetch, name)
            digest = _download.content_digest(source, origin)
            sizes = {subset: len(source.load(origin, subset).data) for subset in source.sizes}
            url = f"http://127.0.0.1:{server.server_port}/archive.zip"
            monkeypatch.setattr(_fetch, name, replace(source, url=url, digest=digest, sizes=sizes))
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SKSPEECH_DATA", str(tmp_path / "home"))
    return tmp_path / "home"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_downloads_once_and_keeps_only_the_corpus(server, home, capsys):
    assert fetch_fsdd(shuffle=False, verbose=1).target.tolist() == ["one", "seven"]
    assert "100%" in capsys.readouterr().err
    assert fetch_fsdd("test").target.tolist() == ["seven"]
    assert server.requests == 1
    assert (names(home), names(home / "fsdd")) == (["fsdd"], ["recordings"])


def test_data_home_goes_before_the_environment(home, tmp_path):
    test = fetch_an4("test", data_home=tmp_path / "other")
    assert (test.target[0], test.lexicon) == ("STOP", str(tmp_path / "other/an4/etc/toy.dic"))
    assert not home.exists()


@pytest.mark.parametrize("fault", ["cut", "cut, of unknown length", "busy", "portal"])
def test_a_failed_download_leaves_nothing_and_is_tried_again(server, home, fault):
    server.faults = [fault] * 4
    with pytest.raises(OSError, match="Could not get fsdd"):
        fetch_fsdd()
    assert names(home) == []
    assert len(fetch_fsdd().data) == 2
    assert server.requests == 5


def test_ctrl_c_leaves_nothing(home, monkeypatch):
    def interrupt(source, folder):
        raise KeyboardInterrupt

    monkeypatch.setattr(_download, "content_digest", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch_fsdd()
    assert names(home) == []


@pytest.mark.parametrize(
    ("fetch", "change"),
    [
        (fetch_fsdd, lambda origin: write_audio(origin / "recordings/7_theo_0.wav", 99, 8000)),
        (fetch_fsdd, lambda origin: write_audio(origin / "recordings/7_theo_1.wav", 99, 8000)),
        (fetch_an4, lambda origin: write_text(origin / "etc/toy_test.transcription", "GO (b)")),
        (fetch_an4, lambda origin: write_text(origin / "etc/toy.dic", "GO G AO")),
    ],
)
def test_other_content_is_refused(server, home, fetch, change):
    change(server.origin)
    server.archive = pack(server.origin)
    with pytest.raises(OSError, match="content differs"):
        fetch()
    assert (names(home), server.requests) == ([], 1)


def test_the_audio_format_is_not_content(server, home):
    (server.origin / "wav/bob/b.flac").unlink()
    write_audio(server.origin / "wav/bob/b.wav", 200)
    server.archive = pack(server.origin)
    assert fetch_an4("test").filenames[0].endswith("b.wav")


def test_an_entry_cannot_leave_its_folder(server, home):
    server.archive = pack(server.origin, **{"recordings/../../../escaped": "text"})
    fetch_fsdd()
    assert list(home.parent.rglob("escaped")) == [home / "fsdd/recordings/escaped"]


def test_an_archive_that_swells_is_not_unpacked(server, home, monkeypatch):
    monkeypatch.setattr(_download, "MAX_UNPACKED_BYTES", 100_000)
    server.archive = pack(server.origin, **{"recordings/zeros": bytes(100_000)})
    with pytest.raises(OSError, match="would unpack to"):
        fetch_fsdd()


def test_an_empty_folder_may_vanish_while_it_is_looked_into(home, monkeypatch):
    (home / "fsdd").mkdir(parents=True)
    walk = _download.walk

    def walk_after_another_fetch_removed_it(folder):
        folder.rmdir()
        return walk(folder)

    monkeypatch.setattr(_download, "walk", walk_after_another_fetch_removed_it)
    assert len(fetch_fsdd().data) == 2


def test_simultaneous_fetches_all_succeed_and_fill_an_empty_folder(home):
    (home / "fsdd").mkdir(parents=True)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: len(fetch_fsdd().data), range(4))) == [2] * 4
    assert names(home) == ["fsdd"]


def test_a_copy_is_used_as_it_is(server, home):
    write_audio(home / "fsdd/recordings/3_me_0.wav")
    changed = [path.stat().st_mtime_ns for path in (home, *home.rglob("*"))]
    home.chmod(0o555)
    with pytest.warns(UserWarning, match="has 1 utterances .* the published corpus has 2"):
        assert fetch_fsdd(return_X_y=True)[1].tolist() == ["three"]
    assert changed == [path.stat().st_mtime_ns for path in (home, *home.rglob("*"))]
    assert server.requests == 0


def test_no_download_when_it_is_unwanted_or_would_be_wasted(server, home, tmp_path):
    with pytest.raises(FileNotFoundError, match="download_if_missing"):
        fetch_fsdd(download_if_missing=False)
    with pytest.raises(ValueError, match="subset"):
        fetch_an4("dev")
    with pytest.raises(OSError, match="writable folder"):
        fetch_fsdd(data_home=write_text(tmp_path / "file", "") / "below")
    assert server.requests == 0


PINNED = {"fsdd": _fetch.FSDD, "an4": _fetch.AN4}


@pytest.mark.parametrize("name", PINNED)
def test_pinned_digests_are_those_of_the_real_corpora(corpus, name):
    source, folder = PINNED[name], corpus(name)
    assert _download.content_digest(source, folder) == source.digest
    for subset, size in source.sizes.items():
        assert len(source.load(folder, subset, load_content=False).data) == size
