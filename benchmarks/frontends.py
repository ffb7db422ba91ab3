"""Agreement, speed and memory of the front ends, beside their peers."""

import time
import tracemalloc
from functools import partial

import kaldi_native_fbank as kaldi
import numpy as np
from common import best_times, corpus, each, instruction_set, print_table, run_parts
from lyon.calc import LyonCalc

import skspeech
from skspeech import CochlearTransformer, MFCCTransformer, Sequences, TimePooling
from skspeech._core.cpu import available_instruction_sets
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.frontends._detector import design_detector
from skspeech.io import read_audio

RATE = 16000


def workloads(seconds):
    """The same stretch of AN4 as files of one second, and as one file."""
    speech = np.concatenate(list(load_sphinx(corpus("an4"), subset="test").data))
    speech = np.resize(speech, seconds * RATE)
    return {
        f"{seconds} files of 1 s": Sequences(np.split(speech, seconds), RATE),
        f"1 file of {seconds} s": Sequences([speech], RATE),
    }


def on_each_set(function):
    def run(name):
        with instruction_set(name):
            return function()

    return {name: partial(run, name) for name in reversed(available_instruction_sets())}


def lyon_frames(samples, rate, hop):
    return LyonCalc().lyon_passive_ear(samples.astype(float), rate, hop)[:, ::-1]


def kaldi_frames(kind, samples, rate):
    options = getattr(kaldi, f"{kind}Options")()
    options.frame_opts.samp_freq = rate
    options.frame_opts.dither = 0
    options.frame_opts.snip_edges = False
    options.mel_opts.num_bins = 23
    online = getattr(kaldi, f"Online{kind}")(options)
    online.accept_waveform(rate, (32768 * samples).tolist())
    online.input_finished()
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


def agreement():
    cases = {
        "cochlea and lyon": (
            CochlearTransformer(smoothing="slaney", input_level=None),
            lambda samples, rate: lyon_frames(samples, rate, rate // 100),
        ),
        "MFCC and kaldi-native-fbank": (MFCCTransformer(), partial(kaldi_frames, "Mfcc")),
        "filterbank and kaldi-native-fbank": (
            skspeech.FilterbankTransformer(),
            partial(kaldi_frames, "Fbank"),
        ),
    }
    rows = []
    for name, (front_end, peer) in cases.items():
        rows.append([name])
        for rate in (8000, 16000, 44100):
            samples = read_audio(corpus("formats/audio/sox_stereo_44k.wav"), sample_rate=rate)[0]
            expected = peer(samples, rate)
            runs = on_each_set(partial(front_end.fit_transform, Sequences([samples], rate)))
            error = max(np.abs(run()[0] - expected).max() for run in runs.values())
            rows[-1].append(f"{error / np.abs(expected).max():.0e}")
    print_table(["Largest difference over the peak", "8 kHz", "16 kHz", "44.1 kHz"], rows)

    gaps = []
    for position in range(4000, 4160):
        click = Sequences([np.eye(1, 8000, position)[0]], RATE)
        ear = CochlearTransformer()
        upper = ear.fit_transform(click)[0][:, ear.center_frequencies_ > 1000]
        peak = skspeech.FilterbankTransformer().fit_transform(click)[0].sum(axis=1).argmax()
        gaps.append(np.abs(upper.argmax(axis=0) - peak).max())
    print(f"A click peaks at most {max(gaps)} frame apart in the cochlea and the filterbank.\n")


def cochlea(seconds=20):
    rows = []
    for name, audio in workloads(seconds).items():
        for hop in (160, 32):
            rivals = {"lyon": each(partial(lyon_frames, rate=RATE, hop=hop), audio)}
            for smoothing in ("centered", "slaney"):
                ours = CochlearTransformer(frame_shift=hop / RATE, smoothing=smoothing)
                for isa, run in on_each_set(partial(ours.fit_transform, audio)).items():
                    rivals[smoothing, isa] = run
            times = best_times(rivals)
            ratios = [
                f"{times['lyon'] / times['centered', isa]:.0f}, "
                f"{times['lyon'] / times['slaney', isa]:.0f}"
                for isa in on_each_set(None)
            ]
            rows.append([name, f"{hop // 16} ms", f"{seconds / times['lyon']:.0f}", *ratios])
    print_table(["Audio", "Hop", "lyon, times real time", *on_each_set(None)], rows)

    rows = []
    digits = load_fsdd(corpus("fsdd"), subset="test", sample_rate=8000).data
    padded = [np.pad(np.repeat(samples, 2), (4800, 1600), "wrap") for samples in digits[:100]]
    for name, audio in {**workloads(60), "100 padded digits": Sequences(padded, RATE)}.items():
        front_ends = {"lyon": CochlearTransformer(), "efferent": skspeech.EfferentTransformer()}
        times = best_times({k: partial(f.fit_transform, audio) for k, f in front_ends.items()}, 7)
        duration = audio.lengths.sum() / RATE
        speeds = [f"{duration / taken:,.0f}" for taken in times.values()]
        rows.append([name, *speeds, f"{times['efferent'] / times['lyon']:.2f}"])
    print_table(
        ["Times real time", "Cochlear", "Efferent", "Efferent's time over Cochlear's"], rows
    )


def threads():
    """Wall-clock time, so it needs two idle cores."""
    speech = load_sphinx(corpus("an4"), subset="train").data[:400]
    # The click sets every filter decaying towards denormal numbers.
    silence = speech.with_items([np.eye(1, length)[0] for length in speech.lengths])
    rows = []
    for front_end in (CochlearTransformer, skspeech.EfferentTransformer):
        one, two = (front_end(n_jobs=n_jobs).fit(speech).transform for n_jobs in (1, 2))
        wall = best_times({1: partial(one, speech), 2: partial(two, speech)}, 5, time.perf_counter)
        cpu = best_times({"speech": partial(one, speech), "silence": partial(one, silence)}, 2)
        ratios = wall[1] / wall[2], cpu["silence"] / cpu["speech"]
        rows.append([front_end.__name__, *(f"{ratio:.2f}" for ratio in ratios)])
    print_table(["Front end", "Speed-up on two threads", "Silence's time over speech's"], rows)


def spectra(seconds=60):
    import librosa
    from spafe.features.lpc import lpcc
    from spafe.features.rplp import plp

    settings = {"n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 23}
    peers = [
        ("MFCC", "librosa", lambda y: librosa.feature.mfcc(y=y, sr=RATE, n_mfcc=13, **settings)),
        ("PLP", "spafe", partial(plp, fs=RATE, order=13, nfilts=21, nfft=512)),
        ("LPCC", "spafe", partial(lpcc, fs=RATE, order=19)),
    ]
    rows = []
    for kind, name, peer in peers:
        for load, audio in workloads(seconds).items():
            ours = getattr(skspeech, f"{kind}Transformer")()
            times = best_times(
                {"ours": partial(ours.fit_transform, audio), "peer": each(peer, audio)}
            )
            speeds = [f"{seconds / taken:,.0f}" for taken in times.values()]
            rows.append(
                [f"{kind} and {name}", load, *speeds, f"{times['peer'] / times['ours']:.1f}"]
            )
    print_table(["Times real time", "Audio", "skspeech", "Peer", "Ratio"], rows)


def pauses():
    """What the estimate of where the sound is adds, and TimePooling's time."""
    words = load_fsdd(corpus("fsdd")).data
    rows = []
    for name, audio in {**workloads(60), "3,000 digits": words.with_items(list(words))}.items():
        frames = MFCCTransformer().fit_transform(audio)
        estimate = partial(design_detector(audio.rate), hop=audio.rate // 100)
        times = best_times(
            {
                "estimate": each(estimate, audio),
                "cochlea": partial(CochlearTransformer().fit_transform, audio),
                "mfcc": partial(MFCCTransformer().fit_transform, audio),
                "pooling": partial(TimePooling().fit_transform, frames),
            }
        )
        added = [times["estimate"] / (times[k] - times["estimate"]) for k in ("cochlea", "mfcc")]
        ratio = times["pooling"] / times["mfcc"]
        rows.append([name, *(f"{100 * share:.0f}" for share in added), f"{ratio:.2f}"])
    header = ["Audio", "Added to the cochlea, %", "Added to MFCC, %", "Pooling's time over MFCC's"]
    print_table(header, rows)


def memory():
    """Kernels allocate through Python, so that tracemalloc sees all of it."""
    audio = workloads(3600)["1 file of 3600 s"]
    rows = []
    for name in sorted(set(skspeech.frontends.__all__) - {"PretrainedTransformer"}):
        tracemalloc.start()
        start = time.process_time()
        frames = getattr(skspeech, name)().fit_transform(audio)[0]
        taken, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([name, f"{(peak - frames.nbytes) / 1e6:.1f}", f"{taken:.1f}"])
    print_table(["One hour at 16 kHz", "MB beyond input and output", "CPU seconds"], rows)


if __name__ == "__main__":
    run_parts(__doc__, agreement, cochlea, threads, spectra, pauses, memory)
