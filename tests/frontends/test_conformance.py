import skspeech
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(skspeech.MFCCTransformer(), takes="audio"),
    Case(skspeech.FilterbankTransformer(), takes="audio"),
    Case(skspeech.CochlearTransformer(), takes="audio"),
    Case(skspeech.EfferentTransformer(), takes="audio"),
    Case(skspeech.PLPTransformer(rasta=True), takes="audio"),
    Case(skspeech.LPCCTransformer(), takes="audio"),
    Case(skspeech.MVDRTransformer(), takes="audio"),
    Case(skspeech.FormantTransformer(), takes="audio"),
    Case(skspeech.PitchTransformer(), takes="audio"),
    Case(skspeech.PretrainedTransformer("openai/whisper-tiny", layer=0), takes="audio"),
)
