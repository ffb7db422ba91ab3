import itertools
import math
import pickle
from collections import Counter

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from skspeech import NGramLanguageModel
from skspeech.io import read_jsgf
from skspeech.language import Grammar, _determinize, _expansions
from skspeech.language._automaton import LanguageModel

LONGEST = 4
SENTENCES = [" ".join(s) for n in range(LONGEST + 1) for s in itertools.product("abc", repeat=n)]
HEADER = "#JSGF V1.0;\ngrammar test;\n"


def load(folder, rules, header=HEADER, **options):
    (folder / "test.gram").write_bytes((header + rules).encode())
    return read_jsgf(folder / "test.gram", **options)


def allowed(grammar, sentences=SENTENCES):
    scores = grammar.score_samples(sentences)
    return {
        s: math.exp(score) for s, score in zip(sentences, scores, strict=True) if score > -np.inf
    }


# Each builder gives an expansion's text, and by brute force its short sentences' probabilities.
def then(first, second):
    both = Counter()
    for (one, p), (other, q) in itertools.product(first[1].items(), second[1].items()):
        if len(one + other) <= LONGEST:
            both[one + other] += p * q
    return f"({first[0]} {second[0]})", both


def either(first, second, weight):
    both = Counter({s: p * weight / (weight + 1) for s, p in first[1].items()})
    both.update({s: p / (weight + 1) for s, p in second[1].items()})
    return f"(/{weight}/ {first[0]} | /1/ {second[0]})", both


def maybe(item):
    return f"[{item[0]}]", either(item, ("", {(): 1}), 1)[1]


def repeated(item):
    result = item
    for _ in range(LONGEST + 1):
        result = then(item, maybe(result))
    return f"({item[0]})+", result[1]


def expansions(repeat):
    return st.recursive(
        st.sampled_from("abc").map(lambda word: (word, {(word,): 1})),
        lambda inner: st.one_of(
            st.builds(then, inner, inner),
            st.builds(either, inner, inner, st.integers(1, 4)),
            st.builds(maybe, inner),
            st.builds(repeat, inner),
        ),
        max_leaves=7,
    )


def never_empty(item):
    return repeated(then(item, ("c", {("c",): 1})) if () in item[1] else item)


@given(expansions(never_empty))
def test_probabilities_agree_with_enumeration(tmp_path_factory, expansion):
    grammar = load(tmp_path_factory.getbasetemp(), f"public <s> = {expansion[0]};")
    expected = {" ".join(words): p for words, p in expansion[1].items()}
    assert allowed(grammar) == pytest.approx(expected, rel=0.02)


@given(expansions(repeated))
def test_loops_that_may_be_empty_allow_the_same_sentences(tmp_path_factory, expansion):
    grammar = load(tmp_path_factory.getbasetemp(), f"public <s> = {expansion[0]};")
    assert set(allowed(grammar)) == set(map(" ".join, expansion[1]))


@pytest.mark.parametrize(
    "rules",
    [
        "public <s> = a [b | c] a*;",
        "public <s> = (a b)+ | /* note */ c {tag} c; // more",
        "public <s> = <t> <t> c; <t> = /2/ a | /0.5/ b [b];",
        "public <s> = a <s> | b;",
        "public <s> = a <t> | c; <t> = b <s>;",
        "public <s> = a (<NULL> | b) <test.t>; <t> = c+;",
    ],
)
def test_pocketsphinx_allows_the_same_sentences(rules, tmp_path):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    ours = allowed(load(tmp_path, rules), SENTENCES[1:])
    theirs = pocketsphinx.Jsgf(str(tmp_path / "test.gram"))
    fsg = theirs.build_fsg(theirs.get_rule("test.s"), pocketsphinx.LogMath(), 1.0)
    assert set(ours) == set(filter(fsg.accept, SENTENCES[1:])) != set()


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("public <s> = a; public <t> = b | c; <u> = c c;", {"a": 0.5, "b": 0.25, "c": 0.25}),
        ('public <s> = "a b" {x \\} y;} | "\\c";', {"a b": 0.5, "c": 0.5}),
        ("public <s> = /0/ a | /1e1/ b | /30f/ c | /5/ a <VOID>;", {"b": 0.25, "c": 0.75}),
        ("public <s> = a | b <t>; <t> = c <t>;", {"a": 1}),
        ("public <s> = a a a [<s>] <NULL> {end};", {"a a a": 0.5}),
        (
            "public <s> = a (/3/ <x> | /1/ <y>) | b (<x> | <y>); <x> = c a; <y> = c b;",
            {"a c a": 0.375, "a c b": 0.125, "b c a": 0.25, "b c b": 0.25},
        ),
        ("/** doc\n*/ public\n<s>=A|a\n;", {"a": 1}),
    ],
)
def test_syntax(rules, expected, tmp_path):
    assert allowed(load(tmp_path, rules)) == pytest.approx(expected)


def test_odds_that_drift_for_ever_keep_the_language(tmp_path):
    grammar = load(tmp_path, "public <s> = a* b | (a | b b)* c;")
    assert "a " * 200 + "b" in grammar and "a " * 200 + "c" in grammar
    assert "a " * 200 not in grammar


def test_options_of_the_reader(tmp_path):
    rules = "public <s> = go <n>; <n> = 2 | 21;"
    assert "go twenty one" in load(tmp_path, rules, header="\ufeff", language="en")
    assert load(tmp_path, rules, rule="<n>").vocabulary_[3:] == ["2", "21"]
    for encoding in ("koi8-r", "utf-8", "utf-16"):
        (tmp_path / "a").write_text("#JSGF V1.0 KOI8-R ru;\r\npublic <s> = да;", encoding)
        assert "да" in read_jsgf(tmp_path / "a")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n<t> = b;", "line 4: expected ';'.*rule before"),
        ("public <s> = a\n\n", "line 3: .*end of the file"),
        ("public <s> = (a\n| b];", r"line 4: expected '\)'"),
        ("public <s> = a |\n| b;", "line 4: expected a word"),
        ("public <s> = a\n<t>;", "line 4: the rule <t> is not defined"),
        ("public <s> = a;\n<s> = b;", "line 4: .*already defined"),
        ("public <s> = /1/ a\n| b;", "line 4: give every"),
        ("public <s> = /-1/ a | /1/ b;", "line 3: /-1/ is no weight"),
        ("public <s> = a;\n/* b", r"line 4: this /\* has no partner"),
        ('public <s> = "<unk>";', "line 3: .*not a word"),
        ("import <other.*>;", "line 3: import"),
        ("public <s> = <s> a | b;", "line 3: .*left-recursive"),
        ("public <s> = <t>;\n<t> = a <s> b | c;", "line 4: .*embedded"),
        ("public <s> = (a <s>)*;", "line 3: .*embedded"),
        ("public <s> = " + "(" * 5000, "line 3: .*nested"),
        ("public <s> = a <s>;", "allows no sentence"),
        ("public <s> = <NULL>;", "no word"),
        ("<s> = a;", "no public rule"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_grammar_gives_its_line(rules, message, tmp_path):
    with pytest.raises(ValueError, match=f"test.gram.*{message}"):
        load(tmp_path, rules)


@pytest.mark.parametrize(
    "rules",
    [
        "public <40> = <39>; <0> = a;" + "".join(f"<{n + 1}> = <{n}> <{n}>;" for n in range(39)),
        "public <s> = (a | b)* a" + " (a | b)" * 40 + ";",
    ],
    ids=["expanding", "determinizing"],
)
def test_a_grammar_that_explodes_is_refused(rules, tmp_path, monkeypatch):
    monkeypatch.setattr(_expansions, "MAX_NODES", 10_000)
    monkeypatch.setattr(_determinize, "MAX_STEPS", 10_000)
    with pytest.raises(ValueError, match="too large"):
        load(tmp_path, rules)


def test_a_long_chain_of_rules(tmp_path):
    rules = "".join(f"<{n}> = a <{n + 1}>;" for n in range(2000))
    assert "a " * 2000 + "b" in load(tmp_path, f"public {rules} <2000> = b;")


@given(st.dictionaries(st.sampled_from(SENTENCES[1:]), st.integers(1, 9), min_size=1))
def test_phrases_have_their_weights(weights):
    total = sum(weights.values())
    expected = {phrase: weight / total for phrase, weight in weights.items()}
    assert allowed(Grammar(weights)) == pytest.approx(expected, rel=1e-5)
    assert allowed(Grammar(list(weights))) == pytest.approx(
        dict.fromkeys(weights, 1 / len(weights))
    )


def test_typed_phrases():
    grammar = Grammar(["turn left", "Turn right, please!", ["at", "nine", "a.m."], "c++"])
    assert grammar.vocabulary_[3:] == [
        "a.m.",
        "at",
        "c++",
        "left",
        "nine",
        "please",
        "right",
        "turn",
    ]
    assert "TURN RIGHT PLEASE" in grammar and "At nine a.m.!" in grammar
    assert "turn" not in grammar and "turn back" not in grammar


@pytest.mark.parametrize(
    ("phrases", "message"),
    [
        ("commands.gram", "read_jsgf"),
        (["go (left | right)"], "read_jsgf"),
        ([], "empty"),
        (["!?"], "no word"),
        (["a", None], r"phrases\[1\]"),
        ({"a": -1}, "weight"),
        ({"a": 0}, "no sentence"),
    ],
)
def test_bad_phrases(phrases, message):
    with pytest.raises(ValueError, match=message):
        Grammar(phrases)


def test_it_is_a_language_model_without_back_off():
    grammar = Grammar(["a b"])
    assert isinstance(grammar, LanguageModel)
    assert isinstance(NGramLanguageModel.uniform(["a"]), LanguageModel)
    automaton = grammar.automaton()
    assert automaton.backoff_state.tolist() == [-1, -1, -1]
    assert automaton.final_log_prob.tolist() == [-np.inf, -np.inf, 0]
    assert automaton.step(automaton.start, grammar.vocabulary_.index("b")) == (-np.inf, -1)


def test_clone_and_save(tmp_path):
    grammar = Grammar({"a b": 3, "c": 1})
    joblib.dump(grammar, tmp_path / "grammar")
    mapped = joblib.load(tmp_path / "grammar", mmap_mode="r")
    for again in (clone(grammar), pickle.loads(pickle.dumps(grammar)), mapped):
        assert allowed(again) == pytest.approx({"a b": 0.75, "c": 0.25})
    grammar.automaton().arc_next[0] = 99
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(grammar))
