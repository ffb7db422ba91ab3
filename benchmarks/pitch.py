"""PitchTransformer beside Praat and librosa's pYIN."""

import numpy as np
import parselmouth
from common import best_times, corpus, print_table, run_parts
from scipy.signal import butter, sosfiltfilt
from threadpoolctl import threadpool_limits

from skspeech import PitchTransformer
from skspeech.io import read_audio

RATE = 16000
CORPORA = "emodb", "an4/wav/an4test_clstk"


def load(name):
    return [read_audio(path)[0] for path in sorted(corpus(name).rglob("*.flac"))]


def praat(samples):
    return parselmouth.Sound(samples.astype(float), RATE).to_pitch(time_step=0.01)


def agreement():
    """Against Praat's autocorrelation method with its defaults, in %."""

    def row(name):
        X = load(name)
        ours, theirs = [], []
        for frames, track in zip(
            PitchTransformer(sample_rate=RATE).fit_transform(X), map(praat, X), strict=True
        ):
            ours.append((frames[:, 0] * (frames[:, 1] > 0.5))[(100 * track.xs()).astype(int)])
            theirs.append(track.selected_array["frequency"])
        jumps = [sum(map(count_jumps, tracks)) for tracks in (ours, theirs)]
        ours, theirs = np.concatenate(ours), np.concatenate(theirs)
        both = ours * theirs > 0
        errors = np.abs(ours[both] / theirs[both] - 1)
        shares = errors < 0.2, errors < 0.05, (ours > 0) == (theirs > 0)
        return name, both.sum(), *(f"{100 * each.mean():.1f}" for each in shares), *jumps

    header = ["Corpus", "Frames voiced in both", "Within 20%", "Within 5%", "Same voicing"]
    print_table([*header, "Our jumps", "Praat's jumps"], map(row, CORPORA))


def telephone():
    """Each tracker on the band from 300 to 3,400 Hz, against itself on the whole band, in %."""
    line = butter(4, [300, 3400], "bandpass", fs=RATE, output="sos")

    def ours(samples):
        f0, voicing = PitchTransformer(sample_rate=RATE).fit_transform([samples])[0].T
        return f0 * (voicing > 0.5)

    def row(name):
        X, cells = load(name), [name]
        for tracker in (ours, lambda samples: praat(samples).selected_array["frequency"]):
            whole = np.concatenate([tracker(x) for x in X])
            narrow = np.concatenate([tracker(sosfiltfilt(line, x)) for x in X])
            both = whole * narrow > 0
            wrong = np.abs(narrow[both] / whole[both] - 1) > 0.2
            cells += f"{100 * wrong.mean():.1f}", f"{100 * both[whole > 0].mean():.0f}"
        return cells

    header = ["Corpus", "Ours off by 20%", "Still voiced", "Praat off by 20%", "Still voiced"]
    print_table(header, map(row, CORPORA))


def count_jumps(f0):
    """Changes of over three quarters of an octave between neighbouring voiced frames."""
    octaves = np.log2(np.where(f0 > 0, f0, np.nan))
    return np.sum(np.abs(np.diff(octaves)) > 0.75)


def speed():
    """Seconds of audio for each CPU second, at 16 kHz with a frame every 10 ms."""
    import librosa

    X = load("emodb")[::4]
    rivals = {
        "`PitchTransformer`": (X, PitchTransformer(sample_rate=RATE).fit(X).transform),
        "Praat": (X, lambda X: list(map(praat, X))),
        "librosa's pYIN": (
            X[:3],
            lambda X: [
                librosa.pyin(x, fmin=60, fmax=600, sr=RATE, frame_length=1024, hop_length=160)
                for x in X
            ],
        ),
    }
    seconds = best_times(
        {name: lambda each=each: each[1](each[0]) for name, each in rivals.items()}
    )
    speeds = {name: sum(map(len, rivals[name][0])) / RATE / seconds[name] for name in rivals}
    print_table(
        ["Tracker", "Times real time", "Ours is faster by"],
        (
            (name, f"{each:,.0f}", f"{max(speeds.values()) / each:.1f}")
            for name, each in speeds.items()
        ),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(__doc__, agreement, telephone, speed)
