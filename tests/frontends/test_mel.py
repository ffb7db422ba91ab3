import numpy as np
import pytest

from skspeech import FilterbankTransformer, MFCCTransformer


def kaldi(kind, samples, rate, frame=(), mel=(), **settings):
    peer = pytest.importorskip("kaldi_native_fbank")
    options = getattr(peer, f"{kind}Options")()
    frame = {"samp_freq": rate, "dither": 0, "snip_edges": False, **dict(frame)}
    mel = {"num_bins": 23, **dict(mel)}
    for part, values in ((options.frame_opts, frame), (options.mel_opts, mel), (options, settings)):
        for name, value in values.items():
            setattr(part, name, value)
    online = getattr(peer, f"Online{kind}")(options)
    online.accept_waveform(rate, (samples * 32768).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


def assert_close(ours, theirs, tolerance=1e-3):
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100])
@pytest.mark.parametrize(
    ("kind", "front_end"), [("Mfcc", MFCCTransformer), ("Fbank", FilterbankTransformer)]
)
def test_defaults_match_kaldi(speech, kind, front_end, rate):
    samples = speech(rate)[:rate]
    ours = front_end(sample_rate=rate).fit_transform([samples])[0]
    assert_close(ours, kaldi(kind, samples, rate))
