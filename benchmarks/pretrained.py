"""PretrainedDecoder beside pyctcdecode, Flashlight, PocketSphinx and torchaudio.

All the CTC decoders are given the same scores of ``facebook/wav2vec2-base-960h``. pyctcdecode asks
for an old NumPy but runs with the new: ``pip install --no-deps pyctcdecode pygtrie``.
"""

import itertools
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from commands import pocketsphinx
from common import best_times, corpus, long_run_options, print_table, run_parts
from recognition_common import error_rate, in_memory, librispeech_language
from scipy.special import log_softmax

from skspeech import Grammar, NGramLanguageModel, PretrainedDecoder, Sequences
from skspeech.datasets import load_audio_folder, load_sphinx, load_transcribed_folder
from skspeech.io import write_arpa
from skspeech.language import normalize_text
from skspeech.metrics import word_error_rate

TOKENS = [each.lower() for each in PretrainedDecoder()._units.texts]
TOKENS[1:4] = ["<s>", "</s>", "<unk>"]


def scores(args, audio):
    """Log probabilities, with the detector's activity. The network runs once for each recording."""
    frames = PretrainedDecoder(memory=args.work, n_jobs=args.jobs)._check_frames(audio)
    return frames.with_items(
        [log_softmax(each, axis=1) for each in frames], activity=frames.activity
    )


def tasks(args):
    """Each corpus's name, language model for testing and for tuning, test set and tuning set."""

    def part(data, every=1):
        return scores(args, data.data[::every]), [*map(normalize_text, data.target[::every])]

    train, test = (load_sphinx(corpus("an4"), each, shuffle=False) for each in ("train", "test"))
    texts = [each.lower() for each in train.target]
    bigrams = (NGramLanguageModel(2).fit(each) for each in (texts, np.delete(texts, np.s_[::10])))
    yield "AN4", *bigrams, part(test), part(train, 10)
    folders = (corpus("learners") / each for each in ("train", "test"))
    train, test = (load_transcribed_folder(each, shuffle=False) for each in folders)
    yield "Learners", *[librispeech_language()["language_model"]] * 2, part(test), part(train, 5)


def ours(model, _):
    decoder = PretrainedDecoder(language_model=model, tokens=TOKENS)

    def make(weight, penalty, width):
        decoder.set_params(lm_weight=weight, word_penalty=penalty, beam=width)
        return decoder.predict

    return make


def pyctcdecode(model, arpa):
    from pyctcdecode import build_ctcdecoder

    decoder = build_ctcdecoder(TOKENS, arpa, model.vocabulary_[3:])

    def make(weight, penalty, width):
        decoder.reset_params(alpha=weight, beta=-penalty)
        return lambda X: [decoder.decode(each, beam_width=width) for each in X]

    return make


def flashlight(model, arpa):
    from flashlight.lib.text import decoder as peer
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    words, space = [*model.vocabulary_[3:], "<unk>"], TOKENS.index(" ")
    kenlm, trie = KenLM(arpa, Dictionary(words)), peer.Trie(len(TOKENS), space)
    for index, word in enumerate(words):
        if set(word) <= set(TOKENS):
            score = kenlm.score(kenlm.start(False), index)[1]
            trie.insert([*map(TOKENS.index, word), space], index, score)
    trie.smear(peer.SmearingMode.MAX)

    def make(weight, penalty, width):
        # Its language model's scores are to base 10.
        options = peer.LexiconDecoderOptions(
            width, 16, 25, weight * np.log(10), -penalty, -np.inf, 0, False, peer.CriterionType.CTC
        )
        search = peer.LexiconDecoder(options, trie, kenlm, space, 0, len(words) - 1, [], False)

        def decode(rows):
            best = search.decode(rows.ctypes.data, *rows.shape)[0]
            return " ".join(words[index] for index in best.words if index >= 0)

        return lambda X: [decode(np.ascontiguousarray(each, np.float32)) for each in X]

    return make


SEARCHES = {ours: (4, 6, 10), pyctcdecode: (5, 20, 100), flashlight: (10, 50, 500)}


def errors(args):
    """Word errors and the search's speed. Weights are chosen on training speakers."""
    for name, model, fair, (X, y), (tuning_X, tuning_y) in tasks(args):
        default = PretrainedDecoder(language_model=model, tokens=TOKENS)
        runs = {("No language model", "", ""): PretrainedDecoder(tokens=TOKENS).predict}
        runs["skspeech, defaults", "", ""] = default.predict
        tuned = PretrainedDecoder(language_model=fair, tokens=TOKENS).fit(tuning_X, tuning_y)
        runs["skspeech, after fit", (tuned.lm_weight_, tuned.word_penalty_), ""] = tuned.set_params(
            language_model=model
        ).predict
        rows = [[*key, *measure(run, X, y)] for key, run in runs.items()]
        for search, widths in SEARCHES.items():
            with tempfile.TemporaryDirectory() as folder:
                write_arpa(paths := str(Path(folder, "tuning.arpa")), fair)
                tuned = search(fair, paths)
                write_arpa(paths := str(Path(folder, "test.arpa")), model)
                make = search(model, paths)
            weights = min(
                itertools.product((0.3, 0.6, 0.9, 1.2), (-3.0, -1.0, 1.0)),
                key=lambda each: word_error_rate(tuning_y, tuned(*each, widths[1])(tuning_X)),
            )
            for width in widths:
                rows.append(
                    [search.__name__, weights, width, *measure(make(*weights, width), X, y)]
                )
        print_table([name, "Weight, penalty", "Beam", "WER, %", "Times real time"], rows)


def measure(run, X, y):
    found = run(X)
    seconds = best_times({"run": lambda: run(X)}, repeats=2)["run"]
    return error_rate(y, found), f"{X.durations.sum() / seconds:.0f}"


def wake_words(args):
    """Three wake words in the grammar and the other three as other words, both ways round."""
    dev, test = (
        load_audio_folder(corpus("wake_words") / each, shuffle=False)
        for each in ("dev", args.subset)
    )
    words = sorted(set(test.target))
    groups, X = (words[::2], words[1::2]), scores(args, test.data)

    def rates(said, heard):
        is_wanted = np.array([np.isin(said, group) for group in groups])
        heard = np.array(heard)
        return 100 * (heard == said)[is_wanted].mean(), 100 * (heard != "")[~is_wanted].mean()

    def spotted(data, exponent):
        """PocketSphinx's grammars take any sound for a command, so its keyword search stands in."""
        audio = in_memory(data.data)
        for group in groups:
            with tempfile.TemporaryDirectory() as folder:
                phrases = [each.replace("snowboy", "snow boy") for each in group]
                lines = (f"{each} /1e{exponent}/\n" for each in phrases)
                Path(folder, "keywords").write_text("".join(lines))
                peer = pocketsphinx(kws=str(Path(folder, "keywords")))
            best = (
                max(peer(each), key=lambda hit: hit.confidence, default=[""])[0] for each in audio
            )
            yield [each.replace("snow boy", "snowboy") for each in best]

    decoders = [PretrainedDecoder(language_model=Grammar(each), tokens=TOKENS) for each in groups]
    dev.data, dev.target = dev.data[::4], dev.target[::4]
    exponent = max(
        (-20, -30, -40, -50), key=lambda e: np.subtract(*rates(dev.target, [*spotted(dev, e)]))
    )
    found = {
        "skspeech": [each.predict(X) for each in decoders],
        f"PocketSphinx, threshold 1e{exponent}": [*spotted(test, exponent)],
    }
    rows = ([name, *np.round(rates(test.target, heard), 1)] for name, heard in found.items())
    print_table(["Recogniser", "Right, %", "Other words accepted, %"], rows)


def alignment(args):
    """The scores of the learners' test sentences, joined and repeated to make one recording."""
    import torch
    from torchaudio.functional import forced_align

    data = load_transcribed_folder(corpus("learners") / "test", shuffle=False)
    X, decoder = scores(args, data.data), PretrainedDecoder(tokens=TOKENS)

    order, recordings = np.arange(10**4) % len(X), {}
    for minutes in (15, 30, 60):
        chosen = order[X.durations[order].cumsum() <= 60 * minutes]
        text = normalize_text(" ".join(data.target[chosen]))
        recordings[minutes] = np.concatenate(list(X[chosen])), text

    def skspeech(whole, text):
        return [word.start for word in decoder.align(Sequences([whole], 50), [text])[0].words]

    def torchaudio(whole, text):
        labels = torch.tensor([[*map(TOKENS.index, text)]], dtype=torch.int32)
        path = forced_align(torch.from_numpy(whole)[None], labels)[0][0].numpy()
        spikes = np.flatnonzero((path > 0) & (np.diff(path, prepend=0) != 0))
        return spikes[np.append(0, np.flatnonzero(path[spikes] == TOKENS.index(" ")) + 1)] / 50

    def rows():
        """The peak is that of the whole process, so smaller jobs go first."""
        before, starts = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, {}
        for aligner, minutes in itertools.product((skspeech, torchaudio), recordings):
            whole, text = recordings[minutes]
            # Past this many frames times states, torchaudio 2.11 crashes the interpreter.
            if aligner is torchaudio and len(whole) * 2 * len(text) >= 2**31:
                continue
            start = time.process_time()
            found = aligner(whole, text)
            seconds = time.process_time() - start
            grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
            gaps = np.subtract(found, starts.setdefault(minutes, found))
            near = f"{100 * np.mean(np.abs(gaps) < 0.15):.1f}"
            yield aligner.__name__, minutes, f"{seconds:.1f}", grown // 1024, near

    print_table(["Aligner", "Minutes", "CPU s", "More MB", "Starts within 0.15 s, %"], rows())


if __name__ == "__main__":
    options = long_run_options("pretrained")
    options.add_argument("--subset", default="test", help="of the wake words: test, or dev to tune")
    run_parts(__doc__, errors, wake_words, alignment, options=options)
