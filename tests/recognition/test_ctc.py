"""PretrainedDecoder on made-up scores, against brute force and plain NumPy."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from sklearn.model_selection import GridSearchCV

from skspeech import Grammar, NGramLanguageModel, PretrainedDecoder, Sequences
from skspeech.io import read_ctm, write_ctm, write_subtitles

LETTERS = ["<pad>", "<unk>", "|", *"ABCDEFGHIJKLMNOPQRSTUVWXYZ'"]
SUBWORDS = ["<blank>", "\u2581", "\u2581a", "\u2581ab", "\u2581b", "a", "b", "ab"]
TEXT = ["the cat sat on the mat", "the dog sat on the cat", "a dog ate the hat", "see the cat"] * 3


def spikes(text, margin=12.0, tokens=LETTERS, seed=0):
    """Scores that spell a text: 60 ms for each character, and a second of blanks for "_"."""
    path = [0] * 10
    for each in text.upper().replace(" ", "|"):
        path += [0] * 50 if each == "_" else [tokens.index(each), 0, 0]
    noise = np.random.default_rng(seed).normal(0, 0.3, (len(path) + 10, len(tokens)))
    return (margin * np.eye(len(tokens))[path + [0] * 10] + noise).astype(np.float32)


def unsure(text, other):
    """Scores that lean a little towards the first of two texts of one length."""
    return 0.52 * spikes(text, 24) + 0.48 * spikes(other, 24)


def decoder(language_model=None, **parameters):
    return PretrainedDecoder(language_model=language_model, **{"tokens": LETTERS} | parameters)


def collapsed(path, tokens):
    return "".join(tokens[each] for each, _ in itertools.groupby(path) if each)


def viterbi(log_probs, labels):
    """The score of the best CTC path that spells these columns."""
    states = np.zeros(2 * len(labels) + 1, int)
    states[1::2] = labels
    may_skip = np.append([False, False], states[2:] != states[:-2])[: len(states)]
    scores = np.where(np.arange(len(states)) < 2, log_probs[0, states], -np.inf)
    for row in log_probs[1:]:
        one, two = np.append(-np.inf, scores[:-1]), np.append([-np.inf] * 2, scores[:-2])
        scores = np.max([scores, one, np.where(may_skip, two, -np.inf)], axis=0) + row[states]
    return scores[-2:].max()


@pytest.mark.parametrize("tokens", [["<pad>", "|", "a", "b", "A", ","], SUBWORDS])
@given(seed=st.integers(0, 10**6), spread=st.sampled_from([1, 5, 20]))
def test_without_a_language_model_the_words_are_the_best_path(tokens, seed, spread):
    rng = np.random.default_rng(seed)
    scores = spread * rng.normal(size=(12, len(tokens))).repeat(rng.integers(1, 4, 12), axis=0)
    scores[0, 2] += 10 * spread
    # Each word costs 0.001, which would decide a near tie.
    scores += 0.01 * (scores == scores.max(axis=1, keepdims=True))
    expected = collapsed(scores.argmax(axis=1), tokens).replace("|", " ").replace("\u2581", " ")
    for given_as in (scores, log_softmax(scores, axis=1), softmax(scores, axis=1)):
        assert decoder(tokens=tokens).predict([given_as])[0].split() == expected.split()
    assert decoder(tokens=tokens).decode([scores])[0].text.split() == expected.split()


@given(seed=st.integers(0, 10**6), weight=st.sampled_from([0.0, 0.7, 2.0]))
def test_the_search_finds_the_sentence_that_brute_force_does(seed, weight):
    tokens, words = ["<pad>", "|", "a", "b"], ["a", "aa", "ab", "b"]
    model = NGramLanguageModel(2).fit(["a aa", "ab b b", "aa ab a", "b"])
    log_probs = log_softmax(np.random.default_rng(seed).uniform(0, 3, (6, 4)), axis=1)
    best = {}
    for path in itertools.product(range(4), repeat=6):
        said = collapsed(path, tokens).replace("|", " ").split()
        if set(said) <= set(words):
            score = log_probs[range(6), path].sum()
            best[" ".join(said)] = max(score, best.get(" ".join(said), -np.inf))
    automaton, totals = model.automaton(), {}
    for text, score in best.items():
        state, total = automaton.start, 0.0
        for word in model.word_ids(text.split()):
            log_prob, state = automaton.step(state, word)
            total += log_prob
        totals[text] = (
            score + weight * (total + automaton.final_log_prob[state]) - len(text.split())
        )
    search = {"lm_weight": weight, "word_penalty": 1, "beam": 1e3, "open_vocabulary": False}
    [found] = decoder(model, tokens=tokens, **search).decode([log_probs])
    if log_probs.argmax(axis=1).max() > 1:
        assert found.score == pytest.approx(max(totals.values()), abs=1e-3)
        assert totals[found.text] == pytest.approx(found.score, abs=1e-3)
        assert found.acoustic_score == pytest.approx(best[found.text], abs=1e-3)


@pytest.mark.parametrize("word", ["BOOK", "A", "MISSISSIPPI"])
def test_an_alignment_scores_as_plain_viterbi_does(word):
    scores = spikes(word, 4) + np.random.default_rng(1).normal(size=spikes(word).shape)
    scores[:, 1:3] = -30
    expected = viterbi(log_softmax(scores, axis=1), [*map(LETTERS.index, word)])
    [found] = decoder().align([scores], [word])
    assert found.score == pytest.approx(expected, abs=1e-2)
    assert "".join(each.label for each in found.phones if each.label != "<sil>") == word


def test_a_language_model_mends_a_doubtful_letter_and_spells_a_new_word():
    X, model = [unsure("the cot sat", "the cat sat"), spikes("the zebra sat")], "bigram"
    with pytest.raises(ValueError, match="Pass them to fit"):
        decoder(model).predict(X)
    model = NGramLanguageModel(2).fit(TEXT)
    assert list(decoder().predict(X)) == ["THE COT SAT", "THE ZEBRA SAT"]
    assert list(decoder(model).predict(X)) == ["the cat sat", "the zebra sat"]
    assert set(decoder(model, open_vocabulary=False).predict(X)[1].split()) <= {*model.vocabulary_}
    assert "the cat sat" not in [
        each.text for each in decoder(model).decode(X, n_best=3)[0].alternatives
    ]


def test_boost_favours_a_word_with_and_without_a_language_model():
    X = [unsure("see anya", "see anja")]
    for model in (None, NGramLanguageModel(2).fit(TEXT)):
        asr = decoder(model)
        assert asr.predict(X)[0].lower() == "see anya"
        assert asr.set_params(boost={"Anja": 20}).predict(X)[0].split()[1] == "Anja"
        assert asr.predict([spikes("see the cat")])[0].lower() == "see the cat"


def test_a_grammar_takes_its_phrases_however_they_are_spaced_and_rejects_others():
    asr = decoder(Grammar(["Lights on", "snowboy", "café"]))
    said = [
        "lights on",
        "lightson",
        "snow boy",
        "cafe",
        "lights",
        "the cat",
        "_",
        "lights on the cat",
    ]
    heard = ["Lights on", "Lights on", "snowboy", "café", "", "", "", ""]
    assert list(asr.predict([*map(spikes, said)])) == heard
    assert asr.set_params(rejection=0).predict([spikes("light of")])[0] == "Lights on"
    with pytest.raises(ValueError, match=r"\['да'\].*only the characters"):
        decoder(Grammar(["yes", "да"])).predict([spikes("yes")])


def test_the_characters_that_the_network_lacks_are_named():
    lacks = r"The network lacks 'ø', 'ж', and has only the characters"
    with pytest.raises(ValueError, match=lacks):
        decoder(Grammar(["café", "Øl", "aж"])).predict([spikes("yes")])
    with pytest.raises(ValueError, match=lacks):
        decoder().spot([spikes("yes")], ["øl", "aж"])
    with pytest.warns(UserWarning, match=lacks):
        decoder().align([spikes("go _on")], ["go øl aж"])


def test_punctuation_that_stands_alone_reaches_the_subtitles(tmp_path):
    [aligned] = decoder().align([spikes("go _on")], ["« Go , on ! »"])
    assert [word.label for word in aligned.words] == ["« Go ,", "on ! »"]
    write_subtitles(tmp_path / "a.srt", aligned)
    assert "« Go , on ! »" in (tmp_path / "a.srt").read_text("utf-8")
    write_ctm(tmp_path / "a.ctm", [aligned])
    assert [word.label for word in read_ctm(tmp_path / "a.ctm")["0"]] == ["Go", "on"]


def test_times_surround_the_spikes_and_follow_the_rate():
    scores = spikes("go _on")
    [heard], [aligned] = decoder().decode([scores]), decoder().align([scores], ["Go on!"])
    assert [word[1:3] for word in heard.words] == [word[1:3] for word in aligned.words]
    assert [word.label for word in aligned.words] == ["Go", "on!"]
    spiking = np.array([[0.2, 0.28], [1.38, 1.46]])
    np.testing.assert_allclose([w[1:3] for w in heard.words], np.add(spiking, [-0.12, 0.16]))
    assert [each.start for each in aligned.phones[1:]] == [each.end for each in aligned.phones[:-1]]
    assert (aligned.phones[0].start, aligned.phones[-1].end) == (0, len(scores) / 50)
    slow = decoder().decode(Sequences([scores], 25))[0]
    assert slow.words[1].start == pytest.approx(2.76 - 0.12)


def test_a_long_alignment_passes_over_missing_and_extra_sentences():
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    lines = [" ".join("".join(rng.choice(letters, 5)) for _ in range(10)) for _ in range(60)]
    scores = spikes("_ ".join(lines[:40] + lines[43:]))
    [found] = decoder().align([scores], [" ".join(lines[:20] + lines[22:])])
    assert [word.label for word in found.unspoken] == " ".join(lines[40:43]).split()
    [extra] = found.untranscribed
    assert (extra.start, extra.end) == pytest.approx((20 * 4.6, 22 * 4.6), abs=1.5)
    assert min(word.confidence for word in found.words) > 0.9


def test_a_transcript_may_hold_what_the_tokens_cannot_spell():
    X = [spikes("the naive cat has twenty one hats")]
    with pytest.warns(UserWarning, match="'21'"):
        [found] = decoder().align(X, ["The naïve cat has 21 hats."])
    [spelled] = decoder(language="en").align(X, ["The naïve cat has 21 hats."])
    assert found.words[4].label == "21" and found.words[1].confidence > 0.9
    assert found.words[4][1:3] == pytest.approx(spelled.words[4][1:3], abs=0.1)
    assert decoder().align(X, ["we all live in a yellow submarine"])[0].doubts


def test_a_word_that_the_network_did_not_hear_still_has_a_length():
    scores = spikes("see cat", margin=5)
    [found] = decoder().align([scores], ["see a cat"])
    assert [word.label for word in found.words] == ["see", "a", "cat"]
    assert all(word.duration > 0 for word in found.words)


def test_spot_finds_whole_words():
    X = [spikes("the cat and a catalogue or a cat"), spikes("a dog")]
    hits, none = decoder().spot(X, ["Cat"])
    assert [hit.label for hit in hits] == ["Cat", "Cat"] and none == []
    assert hits[0].start == pytest.approx(0.44, abs=0.07)


@pytest.mark.parametrize(
    ("tokens", "blank", "path"),
    [
        (["-", "|", "g", "o"], 0, [2, 3, 1, 2, 0, 3]),
        ([" ", "g", "o"], 3, [1, 2, 0, 1, 3, 2]),
        ({"o": 1, "g": 0, "[PAD]": 3, "<space>": 2}, None, [0, 1, 2, 0, 3, 1]),
        (["_", "\u2581go", "\u2581g", "o"], "_", [1, 0, 2, 3]),
        (["<pad>", "go", "g", "##o"], None, [1, 0, 2, 3]),
        (["<pad>", "\u2581", "G", "g", "o", ","], None, [2, 4, 5, 1, 3, 4]),
    ],
)
def test_kinds_of_tokens(tokens, blank, path):
    scores = 15 * np.eye(len(tokens) + (blank == len(tokens)))[path]
    asr = decoder(Grammar(["go go", "go", "goo"]), tokens=tokens, blank=blank)
    assert asr.predict([scores])[0] == "go go"
    assert [word.confidence > 0.9 for word in asr.align([scores], ["go go"])[0].words] == [True] * 2


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"tokens": ["a", "b"]}, "is the blank"),
        ({"tokens": ["<pad>", "<blank>", "b"]}, "is the blank"),
        ({"tokens": "vocab.json"}, "tokens must list"),
        ({"tokens": [1, 2]}, "tokens must list"),
        ({"tokens": {"<pad>": 0, "a": 5}}, "tokens must list"),
        ({"tokens": ["<pad>", "|"]}, "spell nothing"),
        ({"tokens": LETTERS[:-1]}, r"\(n_frames, 29\).*has 30 columns"),
        ({"blank": 99}, "blank"),
        ({"beam": 0}, "beam"),
        ({"boost": {"42": 20}}, "no pronunciation"),
        ({"language_model": "nowhere.arpa"}, "no such file"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        decoder(**parameters).predict([spikes("a")])


def test_fit_tunes_the_weight_and_a_search_can_hold_it():
    wrong = [text.replace("at", "ot") for text in TEXT]
    X = [0.58 * spikes(a, 24) + 0.42 * spikes(b, 24) for a, b in zip(wrong, TEXT, strict=True)] * 2
    y, model = (
        TEXT * 2,
        NGramLanguageModel(2).fit([*TEXT[:1], "cot sot mot hot ote a dog see ate hat"]),
    )
    untuned, tuned = decoder(model), decoder(model).fit(X, y)
    assert tuned.lm_weight_ > 1 and tuned.score(X, y) > untuned.score(X, y)
    assert pickle.loads(pickle.dumps(tuned)).score(X, y) == tuned.score(X, y)
    assert decoder(NGramLanguageModel(2).fit(y)).fit(X, y).lm_weight_ == 0.9
    assert decoder("bigram").fit(X[:1], y[:1]).predict([spikes(y[0])])[0] == y[0]
    search = GridSearchCV(decoder(), {"language_model": [None, "bigram"]}, cv=2).fit(X, y)
    assert search.best_params_ == {"language_model": "bigram"} and search.best_score_ == 1


def test_a_pause_that_the_detector_is_sure_of_holds_no_words():
    scores = spikes("cat__dog")
    activity = np.where(np.arange(len(scores)) < 30, 0.99, 0)
    assert decoder().predict(Sequences([scores], 50, activity=[activity]))[0] == "CAT"
    assert decoder().predict(Sequences([scores], 50, activity=[activity + 0.009]))[0] == "CAT"
    doubted = Sequences([spikes("cat _dog")], 50, activity=[np.full(91, 0.3)])
    assert decoder().predict(doubted)[0] == "CAT DOG"


def test_a_probability_may_be_zero():
    scores = np.where(spikes("cat") > 5, 0, -np.inf)
    assert decoder().predict([scores])[0] == decoder().predict([np.exp(scores)])[0] == "CAT"


def test_padding_is_silence_and_spoils_no_other_utterance():
    model = NGramLanguageModel(2).fit(TEXT)
    X = [softmax(spikes(text), axis=1) for text in ("the dog sat", "a hat")]
    padded = [np.pad(X[0], [(0, 9), (0, 0)]), spikes("a hat"), X[1]]
    assert list(decoder(model).predict(padded)) == ["the dog sat", "a hat", "a hat"]
    assert decoder(tokens=["a", "<pad>"]).predict([[[0, 9.0], [0, 0]]])[0] == ""


@pytest.mark.parametrize(("path", "word"), [([2, 3, 3, 0], "to"), ([2, 3, 0, 3], "too")])
def test_a_double_letter_needs_a_blank_inside(path, word):
    asr = decoder(Grammar({"to": 1, "too": 3}), tokens=["<pad>", "|", "t", "o"])
    assert asr.predict([5 * np.eye(4)[path]])[0] == word


def test_a_keyword_may_be_one_token():
    [[hit]] = decoder().spot([spikes("the a there", 25)], ["a"])
    assert hit.confidence > 0.9


def test_a_word_may_be_cut_as_byte_pairs_are_joined():
    tokens = ["<pad>", "\u2581", *"lamp", "am", "\u2581l", "\u2581la", "mp", "lam", "lamp"]
    scores = 25 * np.eye(len(tokens))[[*map(tokens.index, ["\u2581l", "am", "p"])]]
    assert decoder(Grammar(["lamp"]), tokens=tokens).predict([scores])[0] == "lamp"


@pytest.mark.parametrize("space", ["|", "\u2581the"])
def test_a_script_without_spaces(space):
    tokens = ["<pad>", space, *"你好北京天"]
    X, asr = [spikes("你好北京天_天好", tokens=tokens)], decoder(tokens=tokens)
    assert asr.predict(X)[0] == "你好北京天 天好"
    assert [hit.label for hit in asr.spot(X, ["北京", "好天"])[0]] == ["北京"]
    assert not asr.align(X, ["你好 北京天天好"])[0].doubts


@pytest.mark.parametrize("boost", [{"NASA": 20}, {"Nguyen": 20}])
def test_a_spelled_word_takes_the_case_of_most_words(boost):
    model = NGramLanguageModel(2).fit([*TEXT, "I see"])
    assert decoder(model, boost=boost).predict([spikes("the zork sat", 25)])[0] == "the zork sat"


def test_language_spells_the_numbers_of_a_grammar_file(tmp_path):
    (tmp_path / "c.gram").write_text("#JSGF V1.0; grammar c; public <c> = channel 5;")
    asr = decoder(tmp_path / "c.gram", language="en")
    assert asr.predict([spikes("channel five")])[0] == "channel five"


def test_own_scores_need_no_pytorch():
    code = """
import sys, numpy as np, skspeech
assert skspeech.PretrainedDecoder(tokens=["", "a"]).predict([9 * np.eye(2)])[0] == "a"
assert "torch" not in sys.modules
sys.modules["torch"] = None
from skspeech._cli import main
sys.exit(main(["transcribe", sys.executable]))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 2 and "pip install 'skspeech[pretrained]'" in done.stderr
