import gzip
import lzma

import pytest

from skspeech._core.text import MAX_LINE_LENGTH, SMALL_FILE_BYTES, read_lines, read_text, write_text

CYRILLIC = "дом d o m\nкот k o t\nмолоко m a l a k o\n"  # noqa: RUF001


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize(
    ("name", "pack"), [("a.txt", bytes), ("a.GZ", gzip.compress), ("a.xz", lzma.compress)]
)
def test_files_as_people_save_them(name, pack, encoding, line_end, tmp_path):
    (tmp_path / name).write_bytes(pack(line_end.join(["café ", "", "\ttwo"]).encode(encoding)))
    assert list(read_lines(tmp_path / name)) == [(1, "café"), (3, "two")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", lambda: CYRILLIC.encode("cp1251"), "Save it as UTF-8"),
        ("a.txt", lambda: b"a" * SMALL_FILE_BYTES + b"caf\xe9", "Save it as UTF-8"),
        ("a.txt", lambda: "no mark".encode("utf-16-le"), "null characters"),
        ("a.txt", lambda: b"PK\x03\x04\x14\0\0\0", "null characters"),
        ("a.gz", lambda: gzip.compress(b"one\ntwo\n")[:-9], "damaged"),
        ("a.xz", lambda: b"plain text, though named xz", "damaged"),
        ("a.gz", lambda: gzip.compress(b"a" * (MAX_LINE_LENGTH + 1), 1), "line 1: it has over"),
        ("a.gz", lambda: gzip.compress((b"a" * 2**20 + b"\n") * 32), "expands"),
    ],
)
def test_bad_files_are_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content())
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        list(read_lines(tmp_path / name))


@pytest.mark.parametrize("name", ["a.txt", "a.gz", "a.XZ"])
def test_a_long_file_keeps_its_lines_and_their_numbers(name, tmp_path):
    lines = [f"{number} {'é' * (number % 50)}." for number in range(1, 30_000)]
    write_text(tmp_path / name, (f"{line}\r\n" for line in lines))
    assert list(read_lines(tmp_path / name)) == list(enumerate(lines, start=1))


@pytest.mark.parametrize("text", ["très élève à ça", "mañana", "blåbær", "don\u2019t œuf", "DÉJÀ"])
def test_western_text_is_not_taken_for_another_language(text, tmp_path):
    (tmp_path / "a").write_text(text := "A  EY1\n" * 50 + text + "\n", "cp1252")
    assert read_text(tmp_path / "a") == text


@pytest.mark.parametrize("text", ["ɐ \u02c8ɐ̃\u02d0 \u0294\n\u01c3xóõ \u01c3͡χ\n#$% ^&*\n", "é\n"])
def test_utf8_is_never_second_guessed(text, tmp_path):
    (tmp_path / "a").write_text(text, "utf-8")
    assert read_text(tmp_path / "a") == text


def test_joined_files_lose_every_byte_order_mark(tmp_path):
    (tmp_path / "a").write_bytes("one\n".encode("utf-8-sig") * 2)
    assert read_text(tmp_path / "a") == "one\none\n"


@pytest.mark.parametrize("encoding", ["nope", "hex"])
def test_an_unknown_encoding(encoding, tmp_path):
    (tmp_path / "a").write_text("a")
    with pytest.raises(ValueError, match="no encoding"):
        read_text(tmp_path / "a", encoding)


def test_a_named_encoding(tmp_path):
    (tmp_path / "a").write_text(CYRILLIC, "cp1251")
    assert read_text(tmp_path / "a", "cp1251") == CYRILLIC
