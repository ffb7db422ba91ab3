"""``skspeech align`` on an untidy folder of synthesised speech, and the tables that it writes."""

import csv
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from sklearn.utils import Bunch

from skspeech._cli import main
from skspeech.datasets import load_librispeech, make_spoken_digits
from skspeech.io import (
    Span,
    doubt_table,
    phone_table,
    read_textgrid,
    write_csv,
    write_textgrid,
    write_textgrids,
)
from skspeech.recognition import Alignment

DIGITS = make_spoken_digits(60, n_speakers=2, n_classes=5, n_words=(3, 5), random_state=0)
CYRILLIC = {"zero": "зиро", "one": "уан", "two": "ту", "three": "фри", "four": "фор"}


def typed(index):
    return " ".join(CYRILLIC[word] for word in DIGITS.target[index].split()).capitalize() + "."


def name(index):
    return f"{DIGITS.speakers[index]}/take {index}"


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def save(folder, indices):
    for index in indices:
        stem, audio = folder / name(index), DIGITS.data[index]
        stem.parent.mkdir(parents=True, exist_ok=True)
        if index % 2:
            stereo = np.column_stack([soxr.resample(audio, 8000, 22050)] * 2)
            soundfile.write(f"{stem}.flac", stereo, 22050)
        else:
            soundfile.write(f"{stem}.wav", audio, 8000)
        stem.with_suffix(".txt").write_text(typed(index), "utf-16" if index % 3 else "utf-8-sig")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, output = tmp_path_factory.mktemp("input"), tmp_path_factory.mktemp("output")
    save(folder, range(58))
    (folder / f"{name(0)}.wav").write_bytes(b"RIFF broken")
    (folder / f"{name(1)}.txt").unlink()
    (folder / f"{name(2)}.txt").write_text("фри " * 14, "utf-8")
    first, second = DIGITS.data.durations[58:]
    soundfile.write(folder / "talk.wav", np.concatenate(list(DIGITS.data[58:])), 8000)
    turns = {"=ann": [(typed(58), 0, first)], "bob": [(typed(59), first, first + second)]}
    write_textgrid(folder / "talk.TextGrid", turns)
    before = contents(folder)
    status = main(["align", str(folder), str(output), "--jobs", "1", "--format", "vtt"])
    assert contents(folder) == before
    return Bunch(folder=folder, output=output, status=status)


def test_textgrids_hold_the_typed_words_at_their_times(run):
    errors = []
    for index in range(3, 58):
        tiers = read_textgrid(run.output / f"{name(index)}.TextGrid")
        assert [word.label for word in tiers["words"]] == typed(index).split()
        assert [each.label for each in tiers["phones"]] == [
            *filter(str.isalpha, typed(index).lower())
        ]
        errors += [
            a.start - b.start for a, b in zip(tiers["words"], DIGITS.words[index], strict=True)
        ]
    # The synthesiser's fricatives are so weak that a word may seem to start 0.1 s late.
    assert np.mean(np.abs(errors) <= 0.15) > 0.9


def test_bad_files_are_listed_and_set_the_status(run):
    listed = {row["recording"] for row in rows(run.output / "doubtful.csv")}
    assert listed == {f"{name(0)}.wav", f"{name(1)}.flac", f"{name(2)}.wav"}
    assert run.status == 1


def test_turns_keep_their_speakers_and_their_places_in_the_recording(run):
    words = read_textgrid(run.output / "talk.TextGrid")["bob - words"]
    expected = [DIGITS.data.durations[58] + word.start for word in DIGITS.words[59]]
    np.testing.assert_allclose([word.start for word in words], expected, atol=0.15)
    table = [row for row in rows(run.output / "phones.csv") if row["recording"] == "talk.wav"]
    assert {row["speaker"] for row in table} == {"'=ann", "bob"}
    assert (table[-1]["word"], float(table[-1]["end"])) == (words[-1].label, words[-1].end)


def test_subtitles_hold_the_turns_at_their_places_in_the_recording(run):
    text = (run.output / "talk.vtt").read_text("utf-8")
    assert " ".join(line for line in text.splitlines() if line.endswith(".")) == " ".join(
        map(typed, (58, 59))
    )
    last = read_textgrid(run.output / "talk.TextGrid")["bob - words"][-1]
    assert float(text.split("--> 00:00:")[-1].split()[0]) == pytest.approx(last.end, abs=0.5)


def test_nothing_is_ever_replaced(run, capsys):
    before = contents(run.folder), contents(run.output)
    for output in (run.folder, run.folder / "new", run.folder.parent, run.output):
        assert main(["align", str(run.folder), str(output)]) == 2
    assert (contents(run.folder), contents(run.output)) == before
    assert capsys.readouterr().err.count("skspeech align: ") == 4


def test_five_files_with_a_lexicon_go_well_but_with_a_warning(tmp_path, capsys):
    save(tmp_path / "in", range(5))
    entries = [f"{CYRILLIC[word]} {DIGITS.lexicon[word]}\n" for word in CYRILLIC]
    (tmp_path / "words.dict").write_text("".join(entries), "utf-8")
    paths = [str(tmp_path / each) for each in ("in", "out", "words.dict")]
    assert main(["align", *paths[:2], "--lexicon", paths[2], "--quiet"]) == 0
    assert "little to learn from" in capsys.readouterr().err
    assert "IY" in {row["phone"] for row in rows(tmp_path / "out" / "phones.csv")}


@pytest.mark.parametrize(("first", "status"), [(5, 0), (75, 1)])
def test_half_a_minute_with_another_books_text_fails(corpus, tmp_path, first, status):
    speech = load_librispeech(corpus("librispeech"), "dev", shuffle=False)
    n_words = len(" ".join(speech.target[5:8]).split())
    (tmp_path / "in").mkdir()
    soundfile.write(tmp_path / "in" / "a.wav", np.concatenate(list(speech.data[5:8])), 16000)
    text = " ".join(" ".join(speech.target[first:]).split()[:n_words])
    (tmp_path / "in" / "a.txt").write_text(text)
    assert main(["align", str(tmp_path / "in"), str(tmp_path / "out"), "--jobs", "1"]) == status
    sure = [float(row["confidence"]) for row in rows(tmp_path / "out" / "phones.csv")]
    assert (np.median(sure) < 0.5) == status


def test_the_module_runs_and_explains_a_missing_folder(tmp_path):
    command = [sys.executable, "-m", "skspeech", "align", tmp_path / "none", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert not (tmp_path / "out").exists()


GO = Alignment([Span("go", 0, 1, 1.0)], [Span("G", 0, 1), Span("<unk>", 1, 2)], [], 0, duration=2)


def test_overlapping_utterances_of_a_speaker_get_further_tiers(tmp_path):
    corpus = {"recordings": ["a.wav"] * 3, "starts": [0, 1, 2]}
    write_textgrids(tmp_path, [GO] * 3, corpus)
    tiers = read_textgrid(tmp_path / "a.TextGrid")
    assert [[word.start for word in tiers[key]] for key in ("words", "words 2")] == [[0, 2], [1]]
    assert phone_table([GO] * 3, corpus)["phone"].tolist() == ["G"] * 3
    with pytest.raises(FileExistsError):
        write_textgrids(tmp_path, [GO] * 3, corpus)
    with pytest.raises(ValueError, match="below a folder"):
        write_textgrids(tmp_path / "out", [GO], {"recordings": ["../b.wav"]})


def test_alignments_of_another_corpus_are_refused():
    with pytest.raises(ValueError, match="not in its order"):
        doubt_table([Alignment([], [], [], 0, id="a")], {"ids": ["b"]})


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    words = ["=1+1", " +A1", "@SUM(A1)", "-x", "@", 'a,"b"\nc', "ʃ"]
    write_csv(tmp_path / "t.csv", {"word": words, "time": np.full(7, -0.5)})
    found = rows(tmp_path / "t.csv")
    assert [row["word"] for row in found] == [f"'{word}" for word in words[:4]] + words[4:]
    assert found[0]["time"] == "-0.5"
