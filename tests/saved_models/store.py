"""Store a small fitted model of each conformance case, with an input and its output.

``python -m tests.saved_models.store`` adds the cases that have none. A stored file stands for
users' saved models, so it is never made again: a change that breaks one needs a migration.
"""

from pathlib import Path

import joblib

from tests.conformance.case import outputs
from tests.conformance.registry import all_cases

FOLDER = Path(__file__).parent / "files"

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for case in all_cases():
        path = FOLDER / f"{case.name}.joblib"
        if not path.exists():
            X = case.data[0][:1]
            joblib.dump((case.fitted, X, outputs(case.fitted, X)), path, compress=("xz", 6))
