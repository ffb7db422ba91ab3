from skspeech import CochlearTransformer, FilterbankTransformer, MFCCTransformer
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(MFCCTransformer(), takes="audio"),
    Case(FilterbankTransformer(), takes="audio"),
    Case(CochlearTransformer(), takes="audio"),
)
