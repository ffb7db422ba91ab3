"""HybridHMMClassifier on FSDD, leaving one speaker out."""

import argparse

from common import corpus, print_table
from sklearn.model_selection import LeaveOneGroupOut, cross_validate
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_fsdd


def systems():
    for name, options in {
        "defaults": {},
        "FrameGMMClassifier": {"estimator": sk.FrameGMMClassifier(2)},
    }.items():
        classifier = sk.HybridHMMClassifier(random_state=0, **options)
        yield name, make_pipeline(sk.MFCCTransformer(), sk.Deltas(), classifier)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, help="folds at once")
    jobs, digits = parser.parse_args().jobs, load_fsdd(corpus("fsdd"))

    def row(name, model):
        scores = (
            100
            * cross_validate(
                model,
                digits.data,
                digits.target,
                groups=digits.speakers,
                cv=LeaveOneGroupOut(),
                n_jobs=jobs,
            )["test_score"]
        )
        return [name, f"{scores.mean():.1f}", f"{scores.min():.1f} to {scores.max():.1f}"]

    print_table(["System", "Accuracy", "Over the six speakers"], (row(*each) for each in systems()))


if __name__ == "__main__":
    main()
