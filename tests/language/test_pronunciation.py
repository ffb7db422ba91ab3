import itertools
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from skspeech import Lexicon
from skspeech.language import PronunciationModel
from skspeech.language._automaton import Automaton
from skspeech.language._graphone_alignment import align_lexicon

SMALL = {"cat": "K AE T", "bit": "B IH T", "tax": "T AE K S", "kit": "K IH T", "<unk>": "SPN"}
RULES = [("sh", "S "), ("ce", "s E "), ("c", "k "), ("x", "k z "), ("h", ""), ("e", "E ")]


def made_up_lexicon(n_words):
    """A language with a digraph, a letter with two phones, a silent one and a soft c."""
    rng, lexicon = np.random.RandomState(0), {}
    while len(lexicon) < n_words:
        word = "".join(rng.choice(["sh", *"cxhstm"]) + rng.choice([*"aeo"]) for _ in range(3))
        rest, phones = word, ""
        while rest:
            letters, said = next(
                (r for r in RULES if rest.startswith(r[0])), (rest[0], rest[0] + " ")
            )
            rest, phones = rest[len(letters) :], phones + said
        lexicon[word] = phones.strip()
    return lexicon


def test_rules_of_spelling_are_learned():
    words, phones = map(list, zip(*made_up_lexicon(600).items(), strict=True))
    assert cross_val_score(PronunciationModel(), words, phones, cv=2).min() > 0.98
    assert cross_val_score(PronunciationModel(order=1), words, phones, cv=2).max() < 0.8


def test_the_alignment_finds_each_letter_s_phones():
    entries = [(word, tuple(way.split())) for word, way in made_up_lexicon(300).items()]
    aligned = align_lexicon(entries)
    graphones = set(zip(aligned.letters, aligned.phones, strict=True))
    assert {pair for pair in graphones if pair[0] in "cx"} == {
        ("c", ("k",)),
        ("c", ("s",)),
        ("x", ("k", "z")),
    }
    said = [phone for token in aligned.tokens for phone in aligned.phones[token]]
    assert said == [phone for _, way in entries for phone in way]


def test_the_search_agrees_with_brute_force():
    rng = np.random.RandomState(0)
    words = ["".join(rng.choice([*"abc"], 4)) for _ in range(40)]
    model = PronunciationModel(3).fit(words, [" ".join(rng.choice([*"XY"], 4)) for _ in words])
    automaton = Automaton(**model.automaton_)

    def score(ids):
        total, state = 0, automaton.start
        for each in reversed(ids):
            weight, state = automaton.step(state, 3 + each)
            total += weight
        return total + automaton.final_log_prob[state]

    probes = ["".join(letters) for letters in itertools.product("abc", repeat=3)]
    for word, guess in zip(probes, model.predict(probes), strict=True):
        options = [[i for i, g in enumerate(model.graphones_) if g[0] == letter] for letter in word]
        best = {}
        for ids in sorted(itertools.product(*options), key=score):
            best[" ".join(p for i in ids for p in model.graphones_[i].split()[1:])] = score(ids)
        best.pop("", None)
        assert best[guess] == pytest.approx(max(best.values()), abs=1e-4)


def test_english():
    pocketsphinx = pytest.importorskip("pocketsphinx")
    lexicon = Lexicon(Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")))
    words = np.random.RandomState(0).permutation(list(lexicon))
    model = PronunciationModel().fit(lexicon.subset(words[2000:22000]))
    assert model.score(lexicon.subset(words[:2000])) > 0.55


def test_words_that_cannot_be_pronounced_are_empty():
    model = PronunciationModel().fit({**SMALL, "b2": "B IY T UW"})
    assert model.predict(["BÀT", "b-a't"]).tolist() == ["B AE T"] * 2
    assert not any(model.predict(["", "--", "dog", "кот", "a2", "<cat>", "a" * 65]))
    assert model.predict([]).shape == (0,)
    assert PronunciationModel().fit({"<unk>": "SPN"}).predict(["a"]).tolist() == [""]


def test_syllabic_scripts():
    korean = PronunciationModel().fit({"가": "k a", "노": "n o", "나": "n a"})
    assert korean.predict(["고"]).tolist() == ["k o"]
    chinese = PronunciationModel().fit({"光": "k w a N", "马": "m a", "光大": "k w a N t a"})
    assert chinese.predict(["马光"]).tolist() == ["m a k w a N"]


def test_saved_models(tmp_path):
    model = PronunciationModel().fit(SMALL)
    joblib.dump(model, tmp_path / "model")
    for again in (
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ):
        assert again.predict(["bax"]).tolist() == ["B AE K S"]


@pytest.mark.parametrize("name", ["arc_offsets", "backoff_state", "arc_word", "arc_next", "start"])
def test_damaged_arrays_are_refused(name):
    model = PronunciationModel().fit(SMALL)
    model.automaton_[name] += 1000
    with pytest.raises(ValueError, match="damaged"):
        model.predict(["bat"])


def test_bad_input():
    with pytest.raises(NotFittedError):
        PronunciationModel().predict(["a"])
    with pytest.raises(ValueError, match="order"):
        PronunciationModel(0).fit(SMALL)
    with pytest.raises(ValueError, match="1 pronunciations for 2 words"):
        PronunciationModel().fit(["a", "b"], ["AH"])
    for X in ("cat", ["cat", None]):
        with pytest.raises(ValueError, match="list of words"):
            PronunciationModel().fit(SMALL).predict(X)
