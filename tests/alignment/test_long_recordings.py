"""Long recordings and faulty transcripts, against the synthesiser's own times."""

import numpy as np
import pytest
from sklearn.utils import Bunch

from skspeech import Sequences
from skspeech._alignment.targets import frame_targets
from skspeech._core.validation import Rows
from skspeech.datasets import load_librispeech, make_spoken_digits
from skspeech.recognition import make_aligner

DIGITS = make_spoken_digits(30, n_speakers=1, n_words=(4, 6), random_state=0)
SENTENCES = [text.split() for text in DIGITS.target]
OFFSETS = np.append(0, np.cumsum(DIGITS.data.durations))
STARTS = [
    [at + word.start for word in words]
    for at, words in zip(OFFSETS[:-1], DIGITS.words, strict=True)
]
FRONT_END = make_aligner(sample_rate=8000, per="utterance")[:-1]
WHOLE = FRONT_END.fit_transform(Sequences([np.concatenate(list(DIGITS.data))], 8000))
PARTS = FRONT_END.transform(DIGITS.data)


def new_decoder(lexicon=DIGITS.lexicon):
    return make_aligner(lexicon=lexicon)[-1]


def flat(lists):
    return [each for items in lists for each in items]


def share_near(words, starts, seconds=0.15):
    """The synthesiser's fricatives are so weak that a word may seem to start 0.1 s late."""
    return np.mean(np.abs(np.subtract([word.start for word in words], starts)) <= seconds)


@pytest.fixture(scope="module")
def faulty():
    """Trained on one file, whose text lacks sentences 0 and 20 and has one that is not said."""
    said = [index for index in range(len(SENTENCES)) if index not in (0, 20)]
    text = [SENTENCES[index] for index in said]
    extra = ["Seven,", "seven", "six", "seven", "six", "zero", "seven!"]
    words = flat([*text[:10], extra, *text[10:]])
    decoder = new_decoder().fit(WHOLE, [words])
    return Bunch(decoder=decoder, said=said, extra=extra, found=decoder.align(WHOLE, [words])[0])


def test_faults_in_the_only_transcript_move_no_other_word(faulty):
    assert [word.label for word in faulty.found.unspoken] == faulty.extra
    assert share_near(faulty.found.words, flat(STARTS[index] for index in faulty.said)) > 0.9


def test_untranscribed_speech_is_reported_where_it_is(faulty):
    expected = [(STARTS[i][0], OFFSETS[i] + DIGITS.words[i][-1].end) for i in (0, 20)]
    np.testing.assert_allclose([gap[1:3] for gap in faulty.found.untranscribed], expected, atol=0.3)
    kinds = [doubt.label.split(":")[0] for doubt in faulty.found.doubts]
    assert kinds == ["speech without text", "not spoken", "speech without text"]
    phones = faulty.found.phones
    assert [each.start for each in phones[1:]] == [each.end for each in phones[:-1]]


def test_a_wrong_word_has_the_lowest_confidence(faulty):
    texts = [[*words[:2], "six" if words[2] != "six" else "one", *words[3:]] for words in SENTENCES]
    found = faulty.decoder.align(PARTS, texts)
    confidences = [[word.confidence for word in each.words] for each in found if not each.unspoken]
    assert len(confidences) > 20
    assert np.mean([each[2] < 0.5 for each in confidences]) > 0.9
    assert np.mean([each[0] > 0.5 for each in confidences]) > 0.9


def test_right_transcripts_get_the_forced_path_and_no_doubts(faulty):
    forced = faulty.decoder._acoustic_model().align(PARTS, SENTENCES)
    found = faulty.decoder.align(PARTS, SENTENCES)
    assert [each.score for each in found] == pytest.approx([path.score for path in forced])
    assert not any(each.doubts for each in found)


def test_whole_words_are_learned_from_one_recording():
    found = new_decoder(None).fit(WHOLE, [flat(SENTENCES)]).align(WHOLE, [flat(SENTENCES)])[0]
    assert share_near(found.words, flat(STARTS)) > 0.85


def test_frame_targets_of_a_long_recording_keep_their_places():
    targets = frame_targets(
        Rows.from_frames(WHOLE), [flat(SENTENCES)], n_states=1, lexicon=DIGITS.lexicon
    )
    middles = [
        (round(WHOLE.rate * (at + (phone.start + phone.end) / 2)), phone.label)
        for at, phones in zip(OFFSETS[:-1], DIGITS.phones, strict=True)
        for phone in phones
        if phone.label[0] in "AEIOU"
    ]
    assert np.mean([targets.classes[targets.codes[row]] == name for row, name in middles]) > 0.8


def test_real_speech_in_one_file_aligns_as_its_sentences_do(corpus, monkeypatch):
    speech = load_librispeech(corpus("librispeech"), "dev", shuffle=False)
    audio, texts = speech.data[:10], speech.target[:10]
    aligner, text = make_aligner(), " ".join(texts)
    whole = Sequences([np.concatenate(list(audio))], 16000, speakers=["reader"])
    frames = aligner[:-1].fit_transform(whole)
    together = aligner[-1].fit(frames, [text]).align(frames, [text])[0]
    apart = aligner[-1].align(aligner[:-1].transform(audio), texts)
    offsets = np.cumsum(audio.durations) - audio.durations
    starts = [at + w.start for at, each in zip(offsets, apart, strict=True) for w in each.words]
    assert share_near(together.words, starts, 0.05) > 0.85

    # A beam must find its way back into the text after hundreds of words that are not said.
    monkeypatch.setattr("skspeech._alignment.aligner.MAX_EXACT_CELLS", 30_000_000)
    preface = " ".join(speech.target[-10:])
    found = aligner[-1].align(frames, [f"{preface} {text}"])[0]
    assert len(found.unspoken) == pytest.approx(len(preface.split()), abs=3)
    assert share_near(found.words[-150:], starts[-150:], 0.05) > 0.85


def test_three_minutes_of_real_speech_suffice_to_find_a_missing_sentence(corpus):
    speech = load_librispeech(corpus("librispeech"), "dev", shuffle=False)
    audio, texts = speech.data[:16], list(speech.target[:16])
    aligner, text = make_aligner(), " ".join(texts[:5] + texts[6:])
    whole = Sequences([np.concatenate(list(audio))], 16000, speakers=["reader"])
    frames = aligner[:-1].fit_transform(whole)
    found = aligner[-1].fit(frames, [text]).align(frames, [text])[0]
    start, end = np.cumsum(audio.durations)[4:6]
    covered = sum(max(min(gap.end, end) - max(gap.start, start), 0) for gap in found.untranscribed)
    assert covered > 0.6 * (end - start)
