"""What users saved opens, and gives what it gave."""

import subprocess
import sys
from importlib.util import find_spec

import joblib
import pytest
import skops.io

from skspeech import FrameGMMClassifier, HybridHMMDecoder, NGramLanguageModel
from skspeech.io import write_arpa
from tests.conformance.case import assert_same, outputs
from tests.conformance.data import make_corpus
from tests.conformance.registry import all_cases

from .store import FOLDER

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

OPEN_ELSEWHERE = """
import sys
from pathlib import Path

import joblib
import skops.io

import skspeech
from tests.conformance.case import assert_same, outputs

trusted = [f"skspeech.{name}" for name in skspeech.__all__]
for path in Path(sys.argv[1]).glob("*.joblib"):
    model, X, expected = joblib.load(path, mmap_mode="r")
    for each in (model, skops.io.load(path.with_suffix(".skops"), trusted=trusted)):
        assert_same(outputs(each, X, expected), expected)
    print(path.stem)
"""


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.joblib")), ids=lambda path: path.stem)
def test_stored_model_gives_its_stored_output(path):
    model, X, expected = joblib.load(path)
    assert_same(outputs(model, X, expected), expected)


def test_every_case_has_a_stored_model():
    assert {case.name for case in all_cases()} <= {path.stem for path in FOLDER.iterdir()}


def test_fresh_process_needs_neither_lexicon_nor_language_model_file(tmp_path):
    X, y = make_corpus("frames", "transcripts")
    lexicon, arpa = tmp_path / "words.dic", tmp_path / "words.arpa"
    lexicon.write_text("low L OW\nmid M IH\nhigh HH AY\n")
    write_arpa(arpa, NGramLanguageModel(2).fit(y))
    decoder = HybridHMMDecoder(
        FrameGMMClassifier(1), lexicon=str(lexicon), language_model=str(arpa)
    )
    saved = {"from-files": (decoder.fit(X, y), X, outputs(decoder, X))}
    lexicon.unlink()
    arpa.unlink()

    saved |= {path.stem: joblib.load(path) for path in FOLDER.glob("*.joblib")}
    if not find_spec("transformers"):
        del saved["PretrainedTransformer"]
    for name, (model, X, expected) in saved.items():
        joblib.dump((model, X, expected), tmp_path / f"{name}.joblib")
        skops.io.dump(model, tmp_path / f"{name}.skops")
    opened = subprocess.check_output(
        [sys.executable, "-c", OPEN_ELSEWHERE, tmp_path], cwd=FOLDER.parents[2], text=True
    )
    assert sorted(opened.split()) == sorted(saved)
