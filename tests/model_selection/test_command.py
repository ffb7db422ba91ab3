"""``skspeech compare`` on folders as people keep them."""

import pytest
import soundfile

from skspeech import MFCCTransformer
from skspeech._cli import compare, main
from skspeech._core.audio import resample
from skspeech.datasets import make_spoken_digits

DIGITS = make_spoken_digits(24, n_classes=2)


def write(folder, layout):
    names = []
    for take, (samples, word, who) in enumerate(
        zip(DIGITS.data, DIGITS.target, DIGITS.speakers, strict=True)
    ):
        names.append(
            layout.format(word=word, who=f"v{sorted(set(DIGITS.speakers)).index(who)}", take=take)
        )
        (folder / names[-1]).parent.mkdir(parents=True, exist_ok=True)
        rate = 16000 if take == 3 else 8000
        soundfile.write(folder / names[-1], resample(samples, DIGITS.data.rate, rate), rate)
    return names


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run(*arguments, every=False):
        if not every:
            only = {"MFCC": MFCCTransformer(sample_rate=8000)}
            monkeypatch.setattr(compare, "candidates", lambda *_: only)
        status = main(["compare", str(tmp_path), "-j1", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def test_an_untidy_folder_of_classes(tmp_path, run):
    names = write(tmp_path, "{word}/{who}_{take}.wav")
    (tmp_path / names[0]).with_name("v0_cut.wav").write_bytes(b"RIFF")
    (tmp_path / "loose.wav").write_bytes((tmp_path / names[0]).read_bytes())
    status, out, err = run("--speaker", "(.+?)_", "--figure", tmp_path / "a.svg", every=True)
    assert status == 1 and "v0_cut.wav: left out" in err and "loose.wav: left out" in err
    assert "Cochlea" in out and "6 held-out speakers" in out and "Transformer(" in out
    assert (tmp_path / "a.svg").stat().st_size


@pytest.mark.parametrize(
    ("layout", "arguments", "tested"),
    [
        ("{word}/{who}/{take}.flac", [], "6 held-out speakers"),
        ("{word}/{take}.wav", [], "24 held-out recordings"),
        ("{word}_{who}_{take}.wav", ["--target", "(.+?)_", "--speaker", "_(.+)_"], "6 held-out"),
    ],
)
def test_layouts(tmp_path, run, layout, arguments, tested):
    write(tmp_path, layout)
    status, out, err = run(*arguments)
    assert status == 0 and tested in out and "Targets: 2," in err


def test_typed_transcripts(tmp_path, run):
    for take, name in enumerate(write(tmp_path, "{who}/{take}.wav")):
        word = DIGITS.target[take]
        (tmp_path / name).with_suffix(".txt").write_text(word if take % 3 else f"{word.title()}.")
    status, out, err = run()
    assert status == 0 and "Targets: 2," in err and "6 held-out speakers" in out


def test_a_table_as_a_spreadsheet_saves_it(tmp_path, run):
    names = write(tmp_path, "{who}/{take}.wav")
    rows = [
        f"{name.replace('/', chr(92))}; {name[:2]} ;{take % 5}" for take, name in enumerate(names)
    ]
    rows = ["Path;Speaker;Größe", *rows[:-1], f"{names[-1]};v1", "gone.wav;v1;2", ";;"]
    (table := tmp_path / "list.csv").write_text("\r\n".join(rows), "utf-8-sig")
    status, out, err = run("--table", table, "--target", "größe", "--numbers")
    assert status == 1 and "R²" in out and "23 recordings" in err and err.count("left out") == 2
    table.write_text("\n".join(rows).replace(" v1 ", "V1", 1), "utf-8")
    assert "'V1' and 'v1' count as two" in run("--table", table, "--target", "größe")[2]
    assert "It has ['Path', 'Speaker', 'Größe']" in run("--table", table)[2]
    table.write_text("\n".join([*rows, rows[1]]), "utf-8")
    assert "two rows" in run("--table", table, "--target", "größe")[2]


def test_a_folder_without_targets_gives_the_remedy(tmp_path, run):
    write(tmp_path, "{take}.wav")
    assert "Put each class in a subfolder" in run()[2]
    assert "one group" in run("--target", "emotion")[2]
