"""Stream: its words beside those of utterances decoded apart, its delay, and its idle cost."""

import time
import tracemalloc

import numpy as np
import soxr
import untidy
from commands import an4_model, model_options
from common import print_table, run_parts
from untidy import RATE, an4, rms, stretch_of

from skspeech.metrics import word_error_rate
from skspeech.recognition import Stream


def one_stream(utterances):
    """The utterances at one level, 1 to 3 s apart, in city noise at 20 dB; and where each lies."""
    rng, parts, places = np.random.default_rng(0), [], []
    for samples in utterances:
        parts += [np.zeros(rng.integers(RATE, 3 * RATE)), 0.03 * samples / rms(samples)]
        end = sum(map(len, parts))
        places.append(slice(end - len(samples), end))
    audio = np.concatenate([*parts, np.zeros(2 * RATE)])
    noise = stretch_of(untidy.unseen_noise("city"), len(audio), rng)
    return (audio + 0.003 * noise).astype(np.float32), places


def listen(stream, audio, size):
    """Yield each result, and its delay: the audio after its last word, and the time taken."""
    for start in range(0, len(audio), size):
        began = time.process_time()
        for heard in stream.accept(audio[start : start + size]):
            waited = (start + size) / RATE - heard.words[-1].end
            yield heard, waited + time.process_time() - began


def accuracy(args):
    """A default recogniser on AN4's test set as one stream."""
    model, test = an4_model(args), an4("test")
    audio, places = one_stream(test.data)
    apart = model.predict(test.data.with_items([audio[place] for place in places]))
    reference = [" ".join(test.target)]
    rows = [
        ["Utterances apart", f"{100 * word_error_rate(test.target, apart):.1f}", len(apart), ""]
    ]
    runs = {size: list(listen(Stream(model, RATE), audio, size)) for size in (160, 3333, 5 * RATE)}
    for size, run in runs.items():
        results = [heard for heard, _ in run]
        errors = word_error_rate(reference, [" ".join(heard.text for heard in results)])
        same = results == [heard for heard, _ in runs[160]]
        rows.append([f"Chunks of {size / RATE:.2f} s", f"{100 * errors:.1f}", len(results), same])
    print_table(["Audio", "Word errors, %", "Stretches", "Same as with 10 ms"], rows)
    delays = np.quantile([delay for _, delay in runs[160]], [0.5, 0.9, 0.99])
    print_table(["Delay, s", "Median", "90%", "99%"], [["Chunks of 10 ms", *delays.round(2)]])


def idle(args):
    """A stream of city noise."""
    model, rows = an4_model(args), []
    for rate in (16000, 48000):
        noise = np.resize(0.01 * soxr.resample(untidy.unseen_noise("city"), RATE, rate), 60 * rate)
        stream, began = Stream(model, rate), time.process_time()
        for chunk in noise.reshape(-1, rate // 100):
            stream.accept(chunk)
        rows.append([f"{rate} Hz", f"{100 * (time.process_time() - began) / 60:.2f}"])
    print_table(["Chunks of 10 ms", "Share of a core, %"], rows)


def memory(args):
    """Ten hours of city noise, with an utterance every five minutes."""
    model, spoken = an4_model(args), one_stream(an4("test").data[:1])[0]
    pause = np.resize(spoken[-2 * RATE :], 60 * RATE)
    minutes = [np.r_[spoken, pause[len(spoken) :]], *[pause] * 4] * 12
    stream, rows, n_results = Stream(model, RATE), [], 0
    tracemalloc.start()
    for hour in range(1, 11):
        n_results += sum(len(stream.accept(minute)) for minute in minutes)
        rows.append([hour, n_results, f"{tracemalloc.get_traced_memory()[0] / 1e6:.2f}"])
    print_table(["Hours", "Results", "MB held"], [rows[0], rows[4], rows[9]])


if __name__ == "__main__":
    run_parts(__doc__, accuracy, idle, memory, options=model_options("an4"))
