import warnings

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skspeech import FrameStacker, NGramLanguageModel, Sequences
from tests.conformance.case import replaced
from tests.conformance.data import make_corpus

from .tones import LEXICON, quick_decoder

X, Y = make_corpus("frames", "transcripts")


def test_unknown_words_give_one_warning_and_cost_no_other_word():
    y = [text.replace("high", "hgih") if index < 6 else text for index, text in enumerate(Y)]
    with pytest.warns(UserWarning, match="no pronunciation: 'hgih'") as caught:
        decoder = quick_decoder().fit(X, y)
    assert len(caught) == 1
    assert decoder.score(X, Y) == 1


def test_an_unknown_word_aligns_as_garbage_that_was_never_trained():
    decoder = quick_decoder().fit(X, Y)
    index = next(index for index, text in enumerate(Y) if len(text.split()) == 3)
    first, _, last = Y[index].split()
    known = decoder.align(X[[index]], Y[[index]])[0]
    with pytest.warns(UserWarning, match="'xyz'"):
        found = decoder.align(X[[index]], [[first, "xyz", last]])[0]
    assert found.words[::2] == known.words[::2]
    assert found.words[1].start == pytest.approx(known.words[1].start, abs=0.05)


@pytest.mark.parametrize(
    ("spoil", "hint"),
    [("{}7", "numbers as words"), ("le{}", "lexicon has words such as")],
)
def test_mostly_unknown_words_stop_with_the_likely_cause(spoil, hint):
    with pytest.raises(ValueError, match=hint):
        quick_decoder().fit(X, [[spoil.format(word) for word in text.split()] for text in Y])


def test_letter_case_may_differ_between_transcripts_lexicon_and_language_model():
    titled = [text.title() for text in Y]
    model = NGramLanguageModel(2).fit([text.upper() for text in Y])
    assert list(quick_decoder(language_model=model).fit(X, titled).predict(X)) == titled


def test_a_short_utterance_is_named_and_costs_no_other():
    short = replaced(X, 4, X[4][:2])
    with pytest.warns(UserWarning, match="1 of 24 .* left out: utterance 'utt-04'"):
        decoder = quick_decoder().fit(short, Y)
    assert decoder.score(X, Y) == 1
    with pytest.warns(UserWarning, match="utt-04"):
        results = decoder.align(short, Y)
    assert [index for index, each in enumerate(results) if each.error] == [4]
    assert results[4].error.startswith("too short: it has 2 frames")


def test_unseen_phones_score_finitely_and_steal_no_words():
    lexicon = {**LEXICON, "other": "X Y"}
    decoder = quick_decoder(lexicon=lexicon, language_model=NGramLanguageModel.uniform(lexicon))
    assert decoder.fit(X, Y).score(X, Y) == 1
    assert np.isfinite(decoder.align(X[:1], ["other"])[0].score)


def test_empty_transcripts_train_silence():
    silence = Sequences([X[0][:7]], X.rate, ids=["quiet"], speakers=["speaker-0"])
    with warnings.catch_warnings(action="error"):
        decoder = quick_decoder().fit(X + silence, [*Y, ""])
    assert [phone.label for phone in decoder.align(silence, [""])[0].phones] == ["<sil>"]


def test_utterances_that_share_an_id_all_count():
    sessions = Sequences(list(X), X.rate, ids=["session"] * len(X))
    assert set(quick_decoder().fit(sessions, Y).transcripts_) == set(Y)


def test_unk_in_transcripts_is_the_garbage_model():
    decoder = quick_decoder(lexicon=None).fit(X, [Y[0].replace("low", "<unk>"), *Y[1:]])
    assert decoder.units_ == ["<sil>", "<unk>", "high", "low", "mid"]


def test_score_warns_when_the_references_were_never_trained():
    with pytest.warns(UserWarning, match="never trained"):
        quick_decoder().fit(X, Y).score(X[:2], ["up down", "left"])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, np.arange(24), "HybridHMMClassifier"),
        ({}, [""] * 24, "no words"),
        ({}, ["low " * 50] * 24, "enough frames"),
        ({}, ["low " * 50_001] * 24, "at most 50,000"),
        ({"n_corrections": 1}, Y, "needs a network"),
        ({"estimator": make_pipeline(FrameStacker(), SVC(probability=True))}, Y, "outer Pipeline"),
        ({"estimator": SVC()}, Y, "predict_proba"),
        ({"language_model": 3}, Y, "language_model must be"),
        ({"language_model": NGramLanguageModel().fit(["un deux"])}, Y, "no pronunciation"),
        ({"beam": 0}, Y, "beam"),
        ({"lm_weight": "high"}, Y, "lm_weight"),
        ({"n_states": 0}, Y, "n_states"),
        ({"min_frames": 10**6}, Y, "min_frames"),
        ({"adaptation": "lin"}, Y, "adaptation"),
        ({"adaptation": "input"}, Y, "no adapt method"),
    ],
)
def test_a_refused_fit_names_the_cause_and_keeps_the_last_model(options, y, message):
    decoder = quick_decoder().fit(X[:9], Y[:9])
    before = dict(vars(decoder))
    for name, value in options.items():
        setattr(decoder, name, value)
    with pytest.raises(ValueError, match=message):
        decoder.fit(X, y)
    assert all(getattr(decoder, name) is before[name] for name in before if name.endswith("_"))


def test_another_frame_rate_is_refused():
    with pytest.raises(ValueError, match="50 frames a second"):
        quick_decoder().fit(X, Y).predict(Sequences(list(X), 50))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 1e-6 * x,
        lambda x: 1e6 * x + 1e7,
        lambda x: x[:, [0, 1, 2, 3, 4, 5, 5]],
        lambda x: np.pad(x, [(0, 0), (0, 1)]),
    ],
)
def test_scale_and_redundant_or_constant_features_do_not_matter(change):
    frames = X.with_items(map(change, X))
    assert quick_decoder().fit(frames, Y).score(frames, Y) == 1
