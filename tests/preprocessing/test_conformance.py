from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from skspeech import CMVN, Cepstra, Deltas, FrameStacker, FrameUnion, FrameWise, TimePooling
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(Cepstra(5), takes="frames"),
    Case(CMVN(), takes="frames"),
    Case(Deltas(), takes="frames"),
    Case(FrameStacker(), takes="frames"),
    Case(TimePooling(), takes="frames"),
    Case(FrameWise(PCA(5)), takes="frames"),
    Case(FrameWise(LinearDiscriminantAnalysis()), takes="frames", y="labels"),
    Case(FrameWise(LinearDiscriminantAnalysis()), takes="frames", y="frame_labels"),
    Case(FrameUnion([("raw", "passthrough"), ("deltas", Deltas())]), takes="frames"),
)
