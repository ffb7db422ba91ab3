import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skspeech import AddNoise, Augmented, MFCCTransformer, SpeedPerturbation, TimePooling
from tests.conformance import Case, conformance_suite

HUM = np.sin(np.arange(3000) / 20)
PIPELINE = make_pipeline(MFCCTransformer(), TimePooling(), StandardScaler(), LogisticRegression())

test_conformance = conformance_suite(
    Case(AddNoise(["speech_shaped", HUM], snr=(20, 30), lead_in=0.01, random_state=0), "audio"),
    Case(SpeedPerturbation(random_state=0), "audio"),
    Case(Augmented(PIPELINE, SpeedPerturbation(), random_state=0), "audio", y="labels"),
)
