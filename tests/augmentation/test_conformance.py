import numpy as np
from sklearn.pipeline import make_pipeline

from skspeech import (
    AddNoise,
    AddReverb,
    Augmented,
    FrameGMMClassifier,
    MFCCTransformer,
    SpeedPerturbation,
    TimePooling,
)
from tests.conformance import Case, conformance_suite

HUM = np.sin(np.arange(3000) / 20)
# Only our own steps, since a stored scikit-learn model may not open under another version.
PIPELINE = make_pipeline(MFCCTransformer(), TimePooling(), FrameGMMClassifier(1))

test_conformance = conformance_suite(
    Case(AddNoise(["speech_shaped", HUM], snr=(20, 30), lead_in=0.01, random_state=0), "audio"),
    Case(AddReverb(rt60=0.2, random_state=0), "audio"),
    Case(SpeedPerturbation(random_state=0), "audio"),
    Case(Augmented(PIPELINE, SpeedPerturbation(), random_state=0), "audio", y="labels"),
)
