from sklearn.pipeline import make_pipeline

from skspeech import CMVN, MFCCTransformer, OnDisk
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(OnDisk(make_pipeline(MFCCTransformer(), CMVN())), "audio")
)
