"""The speech detector beside silero-vad and webrtcvad, on speakers that it has not heard."""

from functools import cache, partial

import numpy as np
import soxr
import untidy
from common import best_times, corpus, print_table, run_parts
from scipy.ndimage import maximum_filter1d
from scipy.signal import fftconvolve
from untidy import RATE, an4, changed, fsdd, rms, stretch_of

from skspeech import Sequences
from skspeech._core.activity import SPEECH, stretches
from skspeech.frontends._detector import design_detector
from skspeech.io import read_audio, read_ctm

HOP = RATE // 100


def by_skspeech(samples):
    is_speech = np.zeros(len(samples) // HOP, bool)
    for start, stop in stretches(design_detector(RATE)(samples, HOP), SPEECH, 0):
        is_speech[start:stop] = True
    return is_speech


@cache
def rivals():
    """Functions from a waveform at 16 kHz to whether each 10 ms holds speech."""
    import silero_vad
    import torch
    import webrtcvad

    silero = silero_vad.load_silero_vad(onnx=True)

    def by_silero(samples):
        is_speech = np.zeros(len(samples) // HOP, bool)
        for span in silero_vad.get_speech_timestamps(
            torch.tensor(samples), silero, min_speech_duration_ms=0
        ):
            is_speech[span["start"] // HOP : span["end"] // HOP] = True
        return is_speech

    def by_webrtc(samples):
        vad, pcm = webrtcvad.Vad(3), (samples * 32768).clip(-32768, 32767).astype(np.int16)
        frames = np.pad(pcm, (0, -len(pcm) % 480)).reshape(-1, 480)
        found = [vad.is_speech(frame.tobytes(), RATE) for frame in frames]
        return np.repeat(found, 3)[: len(samples) // HOP]

    return {"skspeech": by_skspeech, "silero-vad": by_silero, "webrtcvad": by_webrtc}


def table(title, cases):
    """A case is a judgement of (found, *rest), and its examples, which are (samples, *rest)."""

    def percent(judge, examples, find):
        return f"{100 * np.mean([judge(find(np.float32(x)), *rest) for x, *rest in examples]):.1f}"

    print_table(
        [title, "Recordings", *rivals()],
        (
            [name, len(examples), *(percent(judge, examples, find) for find in rivals().values())]
            for name, (judge, examples) in cases.items()
        ),
    )


def none_found(clips, start=0.0):
    return lambda found: not found[int(100 * start) :].any(), [(x,) for x in clips]


def loud_frames(samples):
    """Those within 20 dB of the loudest."""
    powers = np.square(samples[: len(samples) // HOP * HOP]).reshape(-1, HOP).sum(axis=1)
    return powers > powers.max() / 100


def voice_cases(commands, wake_words, children, sentences, barks):
    def after(make, decibels):
        noisy = changed(commands, lambda x, rng: untidy.after_sound(x, make(rng), decibels))
        return none_found(noisy, untidy.SOUND_SECONDS)

    def is_half_lost(found, loud):
        return found[-len(loud) :][loud].mean() < 0.5

    def is_hidden(found, loud):
        return maximum_filter1d(found, 61)[loud].mean() < 0.7

    replies = [
        (np.r_[sentence / rms(sentence), reply / rms(reply) / 10**1.5] / 30, loud_frames(reply))
        for sentence, reply in zip(sentences, commands[:: len(commands) // 130], strict=False)
    ]
    return {
        "One-second commands: no speech found": none_found(commands),
        "The same after a beep at their level": after(untidy.beep, 0),
        "After a beep 10 dB louder": after(untidy.beep, 10),
        "After a bark 10 dB louder": after(partial(untidy.bark, barks), 10),
        "Wake words: no speech found": none_found(wake_words),
        "A reply to a speaker 30 dB louder: over half lost": (is_half_lost, replies),
        "Children of 7 or less: over 30% hidden": (
            is_hidden,
            [(x, loud_frames(x)) for x in children],
        ),
    }


def final_fricatives():
    """AN4's test utterances that end in /s/, with the model-labelled frames of that sound."""
    phones, audio = read_ctm(corpus("an4") / "phones.ctm.gz"), an4("test").data
    examples = []
    for samples, name in zip(audio, audio.ids, strict=True):
        spoken = [span for span in phones.get(name, []) if span.label != "SIL"]
        if spoken and spoken[-1].label == "S":
            examples.append(
                (samples, slice(int(100 * spoken[-1].start), int(100 * spoken[-1].end)))
            )
    return lambda found, frames: found[frames].mean() < 0.5, examples


def voices():
    """Kinds of voice, and speech beside louder sounds."""
    wake_words = untidy.waveforms(corpus("wake_words").glob("test/*/*.opus"))
    cases = voice_cases(
        untidy.commands("test")[0], wake_words, untidy.children(), an4("test").data, untidy.barks()
    )
    table("Speech missed, %", cases | {"A final /s/: over half lost": final_fricatives()})


def hardship_cases(digits, sentences):
    cafe = untidy.unseen_noise("cafe")
    words = Sequences([soxr.resample(x, 8000, RATE) for x in digits], RATE)
    room = read_audio(corpus("rooms") / "old_home_living_room.flac", sample_rate=RATE)[0]
    changes = {
        "FSDD's digits": lambda x, _: x,
        "Their loudest 0.15 s": lambda x, _: x[max(0, abs(x).argmax() - 999) :][:2400],
        "40 dB quieter": lambda x, _: x / 100,
        "Clipped 20 dB below their peak": lambda x, _: np.clip(10 * x / abs(x).max(), -1, 1),
        "In a living room": lambda x, _: fftconvolve(x, room / np.linalg.norm(room)),
        "In cafe noise at 5 dB": partial(in_noise, cafe, 5),
    }
    cases = {name: none_found(changed(words, change)) for name, change in changes.items()}
    noisy = changed(sentences, partial(in_noise, cafe, 0))
    return cases | {"AN4 in cafe noise at 0 dB": none_found(noisy)}


def in_noise(noise, snr, samples, rng):
    noise = stretch_of(noise, len(samples) + RATE, rng)
    return np.pad(samples, RATE // 2) + noise * rms(samples) * 10 ** (-snr / 20)


def hardships():
    """Damaged and noisy speech."""
    table("No speech found, %", hardship_cases(fsdd("test")[0], an4("test").data))


def other_sounds():
    """Recordings without speech."""
    clips = untidy.without_speech(an4("test").data)
    table("Speech found, %", {name: (np.any, [(x,) for x in each]) for name, each in clips.items()})


def frames():
    """Against the model-labelled word times of AN4's test set."""
    spans, test, cafe = untidy.an4_words(), an4("test").data, untidy.unseen_noise("cafe")
    timed = test[np.isin(test.ids, list(spans))]

    def share_wrong(found, words):
        times = np.arange(len(found)) / 100 - 0.495
        return np.mean(
            found != np.any([(times > w.start) & (times < w.end) for w in words], axis=0)
        )

    def case(snr):
        noisy = changed(timed, partial(in_noise, cafe, snr))
        return share_wrong, [(x, spans[name]) for x, name in zip(noisy, timed.ids, strict=True)]

    table("Frames wrong, %", {f"In cafe noise at {snr} dB": case(snr) for snr in (40, 5)})


def speed():
    """On a minute of speech, with one core."""
    minute = np.concatenate(list(an4("test").data))[: 60 * RATE]
    times = best_times({name: partial(run, minute) for name, run in rivals().items()})
    print_table(["", *times], [["Times real time", *(f"{60 / t:,.0f}" for t in times.values())]])


if __name__ == "__main__":
    run_parts(__doc__, voices, hardships, other_sounds, frames, speed)
