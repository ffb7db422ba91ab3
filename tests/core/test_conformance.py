from sklearn.pipeline import make_pipeline

from skspeech import CMVN, MFCCTransformer
from skspeech._core.on_disk import OnDisk
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(OnDisk(make_pipeline(MFCCTransformer(), CMVN())), "audio")
)
