"""FormantTransformer beside Praat's Burg method, with the ceilings that Praat's manual advises."""

import numpy as np
import pandas as pd
import parselmouth
from common import best_times, corpus, print_table, run_parts
from scipy.signal import lfilter, resample_poly
from threadpoolctl import threadpool_limits

from skspeech import FormantTransformer
from skspeech.io import read_audio

RATE = 16000
MEN = "03", "10", "11", "12", "15"


def emodb():
    """Each recording's name, samples and ceiling."""
    paths = sorted(corpus("emodb").rglob("*.flac"))
    return [(p.stem, read_audio(p)[0], 5000 if p.parent.name in MEN else 5500) for p in paths]


def praat(samples, ceiling, rate=RATE):
    return parselmouth.Sound(samples.astype(float), rate).to_formant_burg(0.01, 5, ceiling)


def first_two(track, times):
    return [[track.get_value_at_time(number, time) for number in (1, 2)] for time in times]


def within_tenth(found, wanted):
    close = np.abs(np.divide(found, wanted) - 1) < 0.1
    return [f"{100 * share:.1f}" for share in (*close.mean(axis=0), close.all(axis=1).mean())]


def agreement():
    """The frames of Emo-DB's vowels that are within 10% of Praat, in %."""
    columns = ["name", "channel", "start", "duration", "phone"]
    phones = pd.read_csv(corpus("emodb/phones.ctm"), sep=" ", names=columns, na_filter=False)
    vowels = phones[phones.phone.str.match("[aeiouyAEIOUY689@]")]
    rows = {'"auto"': [], "Praat's": []}
    theirs = []
    for name, samples, ceiling in emodb():
        spans = vowels[vowels.name == name]
        times = (np.arange(len(samples) // 160) + 0.5) / 100
        since = times[:, None] - spans.start.to_numpy()
        inside = np.flatnonzero(((since > 0) & (since < spans.duration.to_numpy())).any(axis=1))
        theirs += first_two(praat(samples, ceiling), times[inside])
        for ours, top in zip(rows.values(), ["auto", ceiling], strict=True):
            tracker = FormantTransformer(2, max_frequency=top, sample_rate=RATE)
            ours.extend(tracker.fit_transform([samples])[0][inside])
    print_table(
        ["Our ceiling", "Frames", "F1", "F2", "Both"],
        ([name, len(ours), *within_tenth(ours, theirs)] for name, ours in rows.items()),
    )


def synthesise(f0, formants, spacing, rng, rate=48000):
    """A fifth of a second of a vowel. Its higher formants are those of a uniform tube."""
    phase = np.cumsum(f0 * np.linspace(1.04, 0.96, rate // 5)) / rate
    sound = lfilter([1], [1, -0.987], np.diff(np.floor(phase), prepend=0))
    fourth = max(3.5 * spacing, formants[2] + spacing / 2)
    for hertz in [*formants, *np.arange(fourth, rate / 2 - 100, spacing)]:
        radius = np.exp(-np.pi * (50 + 0.035 * hertz) / rate)
        poles = [1, -2 * radius * np.cos(2 * np.pi * hertz / rate), radius**2]
        sound = lfilter([sum(poles)], poles, sound)
    sound = resample_poly(sound - sound.mean(), RATE, rate)
    return 0.1 * sound / sound.std() + rng.normal(0, 0.001, len(sound))


def synthesised():
    """Vowels made from Peterson and Barney's measurements: those within 10% of the truth, in %."""
    table = pd.read_csv(corpus("vowels/peterson_barney.csv")).query("repetition == 2")
    table["spacing"] = table.groupby("speaker").f3.transform("mean") / 2.45
    rng = np.random.default_rng(0)

    def row(kind, name, ceiling):
        own = table[table.type == kind]
        truth = own[["f1", "f2", "f3"]].to_numpy()
        X = [synthesise(*each, rng) for each in zip(own.f0, truth, own.spacing, strict=True)]
        ours = [each[10] for each in FormantTransformer(2, sample_rate=RATE).fit_transform(X)]
        theirs = [first_two(praat(samples, ceiling), [0.105])[0] for samples in X]
        return name, *within_tenth(ours, truth[:, :2]), within_tenth(theirs, truth[:, :2])[2]

    # For children the manual's 8,000 Hz does far worse than this.
    rows = row("m", "Men", 5000), row("w", "Women", 5500), row("c", "Children", 6500)
    print_table(["Voices", "F1", "F2", "Both", "Praat, both"], rows)


def speed():
    """Seconds of audio for each CPU second, with a frame every 10 ms."""
    sentences = [samples for _, samples, _ in emodb()[::8]]
    inputs = {
        "Sentences, 16 kHz": (sentences, RATE),
        "One long recording": ([np.concatenate(sentences)], RATE),
        "Sentences, 48 kHz": ([resample_poly(each, 3, 1) for each in sentences[::2]], 3 * RATE),
    }

    def row(name, X, rate):
        tracker = FormantTransformer(sample_rate=rate).fit(X)
        rivals = {
            "ours": lambda: tracker.transform(X),
            "Praat": lambda: [praat(samples, 5500, rate) for samples in X],
        }
        ours, theirs = (sum(map(len, X)) / rate / each for each in best_times(rivals).values())
        return name, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}"

    rows = (row(name, *each) for name, each in inputs.items())
    print_table(["Input", "Ours", "Praat", "Ours is faster by"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(__doc__, agreement, synthesised, speed)
