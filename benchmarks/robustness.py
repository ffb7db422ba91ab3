"""Default settings on untidy data: pauses, other sounds, drop-outs and slipped values."""

from functools import cache, partial

import numpy as np
import soxr
import streams
import untidy
from common import best_times, corpus, long_run_options, print_table, run_parts, stage
from recognition_common import error_rate, in_memory
from scipy.signal import fftconvolve
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tdnn_channel import level_and_tilt
from untidy import RATE, rms, stretch_of

import skspeech as sk
from skspeech._core.activity import SPEECH
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.frontends._detector import design_detector
from skspeech.io import read_audio


@cache
def an4(subset):
    bunch = load_sphinx(corpus("an4"), subset)
    bunch.data = in_memory(bunch.data)
    return bunch


@cache
def fsdd(subset):
    bunch = load_fsdd(corpus("fsdd"), subset=subset)
    return in_memory(bunch.data[:900]), bunch.target[:900]


def changed(audio, change):
    """Each waveform through ``change(samples, rng)``."""
    rng = np.random.default_rng(0)
    return audio.with_items([change(samples, rng) for samples in audio])


def recogniser(estimator=None, **options):
    decoder = sk.HybridHMMDecoder(
        estimator, lexicon=an4("train").lexicon, random_state=0, **options
    )
    return make_pipeline(sk.MFCCTransformer(), sk.CMVN(), sk.Deltas(), decoder)


def fitted_recogniser(args):
    train = an4("train")
    return stage(args.work, "default", lambda: recogniser().fit(train.data, train.target))[0]


def pauses(args):
    """A default recogniser on AN4's test set, with pauses on each side."""
    model, test, cafe = fitted_recogniser(args), an4("test"), untidy.unseen_noise("cafe")

    def in_background(seconds, x, rng):
        before, after = (untidy.like_its_background(x, seconds * RATE, rng) for _ in range(2))
        return np.r_[before, x, after]

    def in_cafe(seconds, x, rng):
        noise = 0.1 * rms(x) * stretch_of(cafe, len(x) + 6 * RATE, rng)
        mixed, unwanted = np.pad(x, 3 * RATE) + noise, (3 - seconds) * RATE
        return mixed[unwanted : len(mixed) - unwanted]

    cases = {
        "As recorded": lambda x, _: x,
        "3 s of noise like its background": partial(in_background, 3),
        "10 s of the same": partial(in_background, 10),
        "3 s of zeros": lambda x, _: np.pad(x, 3 * RATE),
        "Cafe noise at 20 dB, unpadded": partial(in_cafe, 0),
        "Cafe noise at 20 dB, 3 s": partial(in_cafe, 3),
    }
    print_table(
        ["Audio", "Word errors, %"],
        (
            [name, error_rate(test.target, model.predict(changed(test.data, change)))]
            for name, change in cases.items()
        ),
    )


def no_speech(args):
    """How many recordings without speech the same recogniser finds words in."""
    model = fitted_recogniser(args)
    print_table(
        ["Audio", "Recordings", "With words, %"],
        (
            [
                name,
                len(clips),
                f"{100 * np.mean(model.predict(sk.Sequences(clips, RATE)) != ''):.0f}",
            ]
            for name, clips in untidy.without_speech(an4("test").data).items()
        ),
    )


def training(args):
    """A GMM decoder's word errors on AN4, after training on untidy recordings."""
    train, test = an4("train"), an4("test")

    def as_in_the_field(x, rng):
        click = rng.normal(size=160) * np.abs(x).max() * np.geomspace(0.3, 0.003, 160)
        room = untidy.like_its_background(x, rng.integers(800, 3.5 * RATE), rng)
        return np.r_[np.zeros(RATE // 25), click, room, x]

    cases = {
        "As recorded": lambda x, _: x,
        "After up to 3 s of zeros": lambda x, rng: np.pad(x, (rng.integers(3 * RATE), 0)),
        "After 40 ms of zeros, a click and up to 3.5 s of room noise": as_in_the_field,
    }

    def errors(change):
        model = recogniser(sk.FrameGMMClassifier(), n_realignments=0, validation_fraction=0)
        model.fit(changed(train.data, change), train.target)
        return error_rate(test.target, model.predict(test.data))

    print_table(
        ["Training audio", "Word errors, %"],
        (
            [name, stage(args.work, f"GMM {index}", partial(errors, change))[0]]
            for index, (name, change) in enumerate(cases.items())
        ),
    )


def old_pipeline(args):
    """A GMM decoder trained with every pause in CMVN's statistics, as those of 0.1.0 were."""
    train, test = an4("train"), an4("test")
    model = recogniser(sk.FrameGMMClassifier(), n_realignments=0, validation_fraction=0)
    model.set_params(cmvn__margin=None)
    model = stage(args.work, "old", partial(model.fit, train.data, train.target))[0]
    padded = changed(
        test.data, lambda x, rng: np.r_[x, untidy.like_its_background(x, 6 * RATE, rng)]
    )
    rows = []
    for margin in (None, 0.5):
        model["cmvn"].margin_ = margin
        errors = [error_rate(test.target, model.predict(X)) for X in (test.data, padded)]
        rows.append([f"margin_={margin}", *errors])
    print_table(["Word errors, %", "As recorded", "With 6 s of its background"], rows)


def digits(args):
    """Accuracy on FSDD's test takes, after training on 900 of its trimmed recordings."""

    def in_faint_noise(x, rng):
        before, after = rng.normal(scale=0.01 * rms(x), size=(2, 8000))
        return np.r_[before, x, after]

    cases = {
        "As recorded": lambda x, _: x,
        "0.25 s of zeros on each side": lambda x, _: np.pad(x, 2000),
        "1 s of noise 40 dB down on each side": in_faint_noise,
        "50 ms of zeros in the middle": lambda x, _: untidy.with_dropout(x, 8000),
    }
    steps = {
        "TimePooling, SVC": [sk.TimePooling(), StandardScaler(), SVC()],
        "With margin=None": [sk.TimePooling(margin=None), StandardScaler(), SVC()],
        "Deltas, HybridHMMClassifier": [sk.Deltas(), sk.HybridHMMClassifier(random_state=0)],
    }
    models = [
        stage(
            args.work, name, partial(make_pipeline(sk.MFCCTransformer(), *each).fit, *fsdd("train"))
        )[0]
        for name, each in steps.items()
    ]
    X, y = fsdd("test")
    print_table(
        ["MFCC; accuracy, %", *steps],
        (
            [name, *(f"{100 * model.score(changed(X, change), y):.1f}" for model in models)]
            for name, change in cases.items()
        ),
    )


def sounds(_):
    """Accuracy on two-second pieces of 58 ESC-10 clips, each clip on one side of a split."""
    pieces = [
        (piece, path.parent.name, path.name)
        for path in sorted(corpus("sounds").glob("*/*.ogg"))
        for samples in [read_audio(path, sample_rate=RATE)[0]]
        for start in range(4)
        if (piece := samples[start * RATE : (start + 2) * RATE]).any()
    ]
    X, y, clips = zip(*pieces, strict=True)
    frames = sk.MFCCTransformer().fit_transform(sk.Sequences(X, RATE))
    rows = []
    for margin in ("auto", None, 0.02):
        pooling = sk.TimePooling(1, statistics=["mean", "std"], margin=margin)
        model = make_pipeline(pooling, StandardScaler(), SVC())
        scores = cross_val_score(model, frames, y, groups=clips, cv=GroupKFold(10))
        rows.append([f"margin={margin!r}", f"{100 * scores.mean():.1f}"])
    print_table(["TimePooling", "Accuracy, %"], rows)


def rival_detectors():
    """Functions from a waveform at 16 kHz to whether each 10 ms holds speech."""
    import silero_vad
    import torch
    import webrtcvad

    silero = silero_vad.load_silero_vad(onnx=True)

    def by_silero(samples):
        is_speech = np.zeros(len(samples) // 160, bool)
        for span in silero_vad.get_speech_timestamps(
            torch.tensor(samples), silero, min_speech_duration_ms=0
        ):
            is_speech[span["start"] // 160 : span["end"] // 160] = True
        return is_speech

    def by_webrtc(mode, samples):
        vad, pcm = webrtcvad.Vad(mode), (samples * 32768).clip(-32768, 32767).astype(np.int16)
        frames = pcm[: len(pcm) // 480 * 480].reshape(-1, 480)
        return np.repeat([vad.is_speech(frame.tobytes(), RATE) for frame in frames], 3)

    return {
        "skspeech": lambda samples: design_detector(RATE)(samples, 160) >= SPEECH,
        "silero-vad": by_silero,
        "webrtcvad, mode 1": partial(by_webrtc, 1),
        "webrtcvad, mode 3": partial(by_webrtc, 3),
    }


def detectors(_):
    """The estimate beside two voice activity detectors."""
    rivals, cafe, test = rival_detectors(), untidy.unseen_noise("cafe"), an4("test").data
    words = sk.Sequences([soxr.resample(x, 8000, RATE) for x in fsdd("test")[0]], RATE)
    room = read_audio(corpus("rooms") / "old_home_living_room.flac", sample_rate=RATE)[0]

    def in_noise(snr, x, rng):
        noise = stretch_of(cafe, len(x) + RATE, rng)
        return np.pad(x, RATE // 2) + noise * rms(x) * 10 ** (-snr / 20)

    with_speech = {
        "FSDD digits": words,
        "Their loudest 0.15 s": changed(
            words, lambda x, _: x[max(0, abs(x).argmax() - 999) :][:2400]
        ),
        "Digits 40 dB quieter": changed(words, lambda x, _: x / 100),
        "Digits clipped 20 dB below their peak": changed(
            words, lambda x, _: np.clip(10 * x / abs(x).max(), -1, 1)
        ),
        "Digits in a living room": changed(
            words, lambda x, _: fftconvolve(x, room / np.linalg.norm(room))
        ),
        "Digits in cafe noise at 5 dB": changed(words, partial(in_noise, 5)),
        "AN4 in cafe noise at 0 dB": changed(test, partial(in_noise, 0)),
    }
    for title, sets, is_wrong in [
        ("Recordings with no speech found, %", with_speech, False),
        ("Recordings with speech found, %", untidy.without_speech(test), True),
    ]:
        rows = []
        for name, clips in sets.items():
            found = [[run(np.float32(x)).any() for x in clips] for run in rivals.values()]
            rows.append([name, *(f"{100 * np.mean(np.equal(f, is_wrong)):.1f}" for f in found)])
        print_table([title, *rivals], rows)

    spans, rows = untidy.an4_words(), []
    timed = test[np.isin(test.ids, list(spans))]
    for snr in (40, 5):
        wrong = {name: [] for name in rivals}
        for samples, name in zip(changed(timed, partial(in_noise, snr)), timed.ids, strict=True):
            times = np.arange(len(samples) // 480 * 3) / 100 - 0.495
            truth = np.any([(times > w.start) & (times < w.end) for w in spans[name]], axis=0)
            for rival, run in rivals.items():
                wrong[rival].extend(run(samples)[: len(truth)] != truth)
        rows.append(
            [f"Cafe noise at {snr} dB", *(f"{100 * np.mean(w):.1f}" for w in wrong.values())]
        )
    print_table(["AN4 frames wrong, %", *rivals], rows)

    minute = np.concatenate(list(test))[: 60 * RATE]
    times = best_times({name: partial(run, minute) for name, run in rivals.items()})
    print_table(["", *rivals], [["Times real time", *(f"{60 / t:,.0f}" for t in times.values())]])


def learners(_):
    """Learners on untidy training data."""
    for part in (level_and_tilt, streams.slipped_value, streams.tiny_first_batch):
        print(part.__doc__, end="\n\n")
        part()


if __name__ == "__main__":
    parts = pauses, no_speech, training, old_pipeline, digits, sounds, detectors, learners
    run_parts(__doc__, *parts, options=long_run_options("robustness"))
