"""Each stage of the flat start, where leaving it out or spoiling it shows."""

import numpy as np
import pytest

from skspeech import Sequences
from skspeech._alignment.cutting import cut_recordings
from skspeech._alignment.flat_start import GaussianTrainer
from skspeech._alignment.pauses import choose_speech_threshold, mark_speech, without_long_pauses
from skspeech._alignment.projection import discriminant_projection, first_projection
from skspeech._alignment.vocabulary import read_training_text
from skspeech._core.validation import Rows
from skspeech.datasets import load_librispeech
from skspeech.io import read_ctm
from skspeech.recognition import make_aligner

SOUNDS = {"ab": "AB", "ba": "BA", "ca": "CA", "cb": "CB"}
LEXICON = {word: " ".join(phones) for word, phones in SOUNDS.items()}


def spoken(sounds, n_sentences, n_words=3, seed=0):
    """Synthesised frames, ten for each sound, and their words."""
    rng, means = np.random.default_rng(seed), 3 * np.eye(27)[:, 1:14]
    texts = [rng.choice(list(sounds), n_words).tolist() for _ in range(n_sentences)]
    heard = [
        np.repeat([ord(each) - 64 for each in f"@{'@'.join(map(sounds.get, words))}@"], 10)
        for words in texts
    ]
    frames = [means[each] + 0.5 * rng.normal(size=(len(each), 13)) for each in heard]
    return Sequences(frames, 100, ids=range(n_sentences), activity=[e > 0 for e in heard]), texts


def trained(frames, texts, lexicon):
    transcripts, vocabulary = read_training_text(texts, len(texts), lexicon)
    trainer = GaussianTrainer(frames, transcripts, vocabulary.units)
    trainer.train_monophones()
    return trainer


def test_word_starts_lie_near_peoples_labels_and_are_not_late(corpus):
    truth = {k: v for k, v in read_ctm(corpus("emodb") / "words.ctm").items() if k[:2] == "03"}
    audio = Sequences([corpus("emodb") / "03" / f"{name}.flac" for name in truth])
    frames = make_aligner()[:-1].fit_transform(Sequences(audio, speakers=["03"] * len(truth)))
    trainer = trained(frames, [[w.label for w in words] for words in truth.values()], "letters")
    trainer.train_triphones()
    starts = [path.edges()[path.word_visits()[1]] for path in trainer.paths]
    errors = 10 * np.concatenate(starts) - [1000 * w.start for ws in truth.values() for w in ws]
    assert np.abs(errors).mean() < 23
    assert abs(errors.mean()) < 7
    assert np.abs(trainer.projection.weights[0]).max() > 0  # LDA has taken in the neighbours


def test_a_longer_word_gets_more_states():
    sounds = {"short": "AB", "long": "CDEFGH"}
    trainer = trained(*spoken(sounds, 30), None)
    sizes = dict(zip(trainer.units.names, trainer.tying.n_states, strict=True))
    assert (sizes["short"], sizes["long"]) == pytest.approx((20 / 4, 60 / 4), abs=1)


def test_copies_of_the_speech_earn_no_more_tied_states():
    frames, texts = spoken({"ax": "AC", "bx": "BD"}, 6)
    lexicon, counts = {"ax": "A X", "bx": "B X"}, []
    apart = Sequences(frames + frames + frames + frames + frames + frames, ids=range(36))
    for each in (frames[[*range(6)] * 6], apart):
        trainer = trained(each, texts * 6, lexicon)
        trainer.train_triphones(100)
        counts.append(trainer.tying.n_tied)
    assert counts[0] == trainer.tying.n_states.sum() < counts[1]


def test_the_projection_leaves_each_class_nearly_uncorrelated():
    rng = np.random.default_rng(0)
    codes = np.repeat(rng.integers(8, size=1000), 10)
    hidden = rng.normal(0, 2, (8, 3))[codes]
    hidden += rng.choice([0.2, 2], (8, 3))[codes] * rng.normal(size=(10_000, 3))
    rows = Rows.from_frames(Sequences(np.split(hidden @ rng.normal(size=(3, 3)), 4)))
    values = discriminant_projection(rows, codes, 8).of_rows(rows)[:, :3]
    worst = [np.abs(np.corrcoef(values[codes == code].T) - np.eye(3)).max() for code in range(8)]
    assert np.mean(worst) < 0.15


def test_correlated_bands_are_turned_into_uncorrelated_features():
    bands = np.cumsum(np.random.default_rng(0).normal(size=(2000, 23)), axis=1).astype("f4")
    values = first_projection(bands)(bands)[:, :16]
    assert np.abs(np.corrcoef(values.T) - np.eye(16)).max() < 0.01


@pytest.mark.parametrize(("activity", "threshold"), [(0.9, 0.5), (0.1, 1e-6), (0.0, 0.0)])
def test_words_that_are_not_speech_lower_the_threshold(activity, threshold):
    frames, texts = spoken(SOUNDS, 3)
    heard = Sequences(frames, activity=[activity * each for each in frames.activity])
    assert choose_speech_threshold(heard, texts) == threshold


def test_a_long_pause_is_not_trained_on_but_a_missed_word_is():
    values = np.random.default_rng(0).normal(size=(500, 2))
    sound = (np.arange(500) < 50) | (np.arange(500) >= 450)
    frames = Sequences([values] * 2, 100, activity=[0.9 * sound, 0.1 * sound])
    kept = without_long_pauses(mark_speech(frames, 0.5, [["go"], ["go"]]))
    assert kept.lengths.tolist() == [2 * (50 + 30), 500]


def test_a_long_recording_is_cut_into_short_pieces_without_its_untranscribed_speech():
    sounds = {
        letter: letter.upper() + other for letter, other in zip("abcdef", "GHIJKL", strict=True)
    }
    frames, [words] = spoken(sounds, 1, n_words=200)
    said = np.delete(np.arange(200), range(100, 110))
    lexicon = {word: " ".join(phones) for word, phones in sounds.items()}
    transcripts, vocabulary = read_training_text([[words[i] for i in said]], 1, lexicon)
    pieces = cut_recordings(frames, transcripts, vocabulary.units)
    assert sum(len(said[each.words]) for each in pieces) > 180
    for _, part, own in pieces:
        assert part.stop - part.start <= 800
        assert (part.start, part.stop) == pytest.approx(
            (5 + 30 * said[own][0], 35 + 30 * said[own][-1]), abs=6
        )
        assert np.ptp(said[own]) == len(said[own]) - 1


@pytest.mark.parametrize(
    ("subset", "reader", "missing"),
    [("dev", "2136", [0, 1]), ("train", "1898", [5])],
    ids=["a preface", "a slow reader's sentence"],
)
def test_the_text_is_found_though_it_lacks_some_speech(corpus, subset, reader, missing):
    speech = load_librispeech(corpus("librispeech"), subset, shuffle=False, load_content=False)
    own, kept = np.flatnonzero(speech.speakers == reader)[:16], np.delete(range(16), missing)
    audio, texts = speech.data[own], speech.target[own[kept]]
    whole = Sequences([np.concatenate(list(audio))], 16000, speakers=["reader"])
    transcripts, vocabulary = read_training_text([" ".join(texts)], 1, "letters")
    frames = make_aligner()[:-1].fit_transform(whole)
    pieces = cut_recordings(frames, transcripts, vocabulary.units)
    sentence_of = np.repeat(kept, [len(text.split()) for text in texts])
    ends = 100 * np.cumsum(audio.durations)
    heard_in = [np.searchsorted(ends, (part.start + part.stop) / 2) for _, part, _ in pieces]
    right = [
        each.words
        for each, at in zip(pieces, heard_in, strict=True)
        if at in sentence_of[each.words]
    ]
    assert sum(each.stop - each.start for each in right) > 0.6 * len(sentence_of)
