import gzip
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skspeech import NGramLanguageModel
from skspeech.io import read_arpa, write_arpa

from .plain_ngrams import arpa_text, backed_off, sentence_score

SMALL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.6\t</s>
-0.4\tcafé\t-0.25
-0.7\tnoir

\\2-grams:
-0.1\t<s> café
-0.2\tcafé noir

\\end\\
"""
PROBES = ["café noir", "noir café", ""]
LOG10_SCORES = [-0.1 - 0.2 - 0.6, -0.5 - 0.7 - 0.4 - 0.25 - 0.6, -0.5 - 0.6]

logs = st.integers(-30, 0).map(lambda tenths: tenths / 10)
values = st.tuples(logs, logs)
ngrams = st.tuples(
    st.sampled_from(["<s>", "a", "b"]),
    st.lists(st.sampled_from("ab"), max_size=3),
    st.sampled_from(["a", "b", "</s>"]),
).map(lambda parts: (parts[0], *parts[1], parts[2]))
unigrams = st.fixed_dictionaries({(word,): values for word in ["a", "<s>", "b", "</s>"]})


def load(folder, text):
    path = folder / "model.arpa"
    path.write_bytes(text.encode())
    return read_arpa(path)


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        SMALL.replace("\t", "  ").replace("\n\n", "\n").replace("=", " = ").rstrip(),
        "A model\nBeginning of data mark: \\data\\\nngram 1=nr\n" + SMALL + "made by me\n",
        SMALL.replace("2=2", "2=2\nngram 3=0"),
        SMALL.replace("2=2", "2=2\nngram 3=0").replace("\\end", "\\3-grams:\n\n\\end"),
        SMALL.replace("2=2", "2=3").replace("\\end", "-0.2 café noir\n\\end"),
        SMALL.upper(),
        SMALL.replace("é", "e\u0301"),
        SMALL.replace("-99", "-inf").replace("-0.1", "-1e-1"),
    ],
)
def test_scores_worked_by_hand(text, tmp_path):
    model = load(tmp_path, text)
    assert model.order == 2
    np.testing.assert_allclose(model.score_samples(PROBES) / math.log(10), LOG10_SCORES, rtol=1e-6)


@settings(max_examples=60)
@given(unigrams, st.dictionaries(ngrams, values, max_size=14), st.text("ab", max_size=8))
def test_model_and_automaton_score_any_pruned_file(tmp_path_factory, unigrams, longer, letters):
    table = unigrams | longer
    order = max(map(len, table))
    table = {key: (p, b if len(key) < order else 0) for key, (p, b) in table.items()}
    model = load(tmp_path_factory.getbasetemp(), arpa_text(table))
    automaton = model.automaton()
    assert (automaton.backoff_state < np.arange(len(automaton.backoff_state))).all()
    for words in [letters, *([w for w in key if w in "ab"] for key in longer)]:
        expected = sentence_score(partial(backed_off, table), " ".join(words))
        assert model.score_samples([list(words)])[0] == pytest.approx(expected, abs=1e-4)
        total, state = 0, automaton.start
        for word in model.word_ids(list(words)):
            score, state = automaton.step(state, word)
            total += score
        assert total + automaton.final_log_prob[state] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA"),
        ("ngram 2=2", "ngram 3=2", "line 3"),
        ("1=4", "1=0", "line 2: the model has no words"),
        ("2=2", "2=" + "9" * 17, "line 15: 2 2-grams"),
        ("2=2", "2=2" + "".join(f"\nngram {n}=1" for n in range(3, 12)), "above 10"),
        ("-0.7\tnoir", "-0,7\tnoir", "line 9"),
        ("-0.7\tnoir", "0.7\tnoir", "line 9: 0.7 is not"),
        ("-0.25", "nan", "line 8: nan"),
        ("café noir", "café", "line 13"),
        ("café noir", "café au", "line 13: 'au'"),
        ("café noir", "<s> café", "line 13: .* line 12"),
        ("\\2-grams", "\\3-grams", "line 11"),
        ("\\end\\", "", "line 13: .* truncated"),
    ],
)
def test_damage_is_reported_with_its_line(old, new, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, SMALL.replace(old, new))


@pytest.mark.parametrize("name", ["model.arpa", "model.gz", "model.xz"])
def test_round_trip(name, tmp_path):
    model = NGramLanguageModel(4).fit(["1 2 \\end\\ #", "# café 2", "1 2 1.5 2"])
    write_arpa(tmp_path / name, model)
    again = read_arpa(tmp_path / name)
    assert again.vocabulary_ == model.vocabulary_
    for part in ("contexts_", "words_", "log_probs_", "backoffs_"):
        np.testing.assert_allclose(getattr(again, part), getattr(model, part), rtol=1e-6)


def test_failed_write_leaves_the_file(tmp_path):
    (path := tmp_path / "model.arpa").write_text(SMALL, "utf-8")
    with pytest.raises(ValueError, match="not fitted"):
        write_arpa(path, NGramLanguageModel())
    assert path.read_text("utf-8") == SMALL


def pocketsphinx_scores(path, sentences):
    pocketsphinx = pytest.importorskip("pocketsphinx")
    logmath = pocketsphinx.LogMath()
    peer = pocketsphinx.NGramModel(pocketsphinx.Config(), logmath, str(path))

    def score(word, history):
        return logmath.log_to_ln(peer.prob([word, *history[::-1][:2]]))

    return [sentence_score(score, sentence) for sentence in sentences]


def test_pocketsphinx_agrees_on_a_written_model(corpus, tmp_path):
    lines = (corpus("an4") / "etc/an4_train.transcription").read_text().splitlines()
    text = [" ".join(line.split()[1:-2]) for line in lines]
    model = NGramLanguageModel(min_count=(1, 1, 2)).fit(text)
    write_arpa(tmp_path / "model.arpa", model)
    probes = text[::20] + [" ".join(sentence.split()[::-1]) for sentence in text[::20]]
    expected = pocketsphinx_scores(tmp_path / "model.arpa", probes)
    np.testing.assert_allclose(model.score_samples(probes), expected, rtol=1e-3)


@pytest.mark.parametrize("name", ["turtle.lm", "100.lm.gz", "0.1k_3gram_unpruned.arpa"])
def test_pocketsphinx_agrees_on_files_from_other_tools(name, corpus, tmp_path):
    path = corpus("formats") / "arpa" / name
    model = read_arpa(path)
    text = (gzip.decompress if name.endswith(".gz") else bytes)(path.read_bytes()).decode()
    (tmp_path / "plain.arpa").write_text(text)
    trigrams = [line.split()[1:] for line in text.split("\\3-grams:")[-1].splitlines()[1:-2:5]]
    probes = [" ".join(word for word in words if word[0] != "<") for words in trigrams]
    expected = pocketsphinx_scores(tmp_path / "plain.arpa", probes)
    np.testing.assert_allclose(model.score_samples(probes), expected, rtol=1e-3)


def test_an4_model_is_uniform(corpus):
    model = read_arpa(corpus("an4") / "etc/an4.lm")
    assert model.perplexity(["ENTER SIX", "yes"]) == pytest.approx(106, rel=1e-3)


@given(
    st.lists(st.floats(-99, 0), min_size=2, max_size=2), st.sampled_from(["", ".7g", "e", ".30f"])
)
def test_numbers_are_read_as_python_reads_them(tmp_path_factory, numbers, style):
    first, second = (format(number, style) for number in numbers)
    text = SMALL.replace("-0.1\t", f"{first}\t").replace("-0.2\t", f" {second} ")
    model = load(tmp_path_factory.getbasetemp(), text)
    expected = [float(first) * math.log(10), float(second) * math.log(10)]
    np.testing.assert_allclose(model.log_probs_[-2:], expected, rtol=2e-7, atol=1e-37)


def test_line_numbers_hold_across_a_large_file(tmp_path):
    rng = np.random.RandomState(0)
    model = NGramLanguageModel().fit(rng.randint(900, size=(1500, 10)).astype(str))
    write_arpa(tmp_path / "model.arpa", model)
    lines = (tmp_path / "model.arpa").read_text().splitlines()
    np.testing.assert_allclose(load(tmp_path, "\n\n".join(lines)).backoffs_, model.backoffs_, 1e-6)
    for number in (5000, 20_000, len(lines) - 2):
        for bad in ("-1 0 0 0 0 0 0", "5 " + lines[number - 1].split("\t")[1]):
            with pytest.raises(ValueError, match=f"line {number}:"):
                load(tmp_path, "\n".join([*lines[: number - 1], bad, *lines[number:]]))


def test_a_word_may_hold_a_no_break_space(tmp_path):
    model = load(tmp_path, SMALL.replace("noir", "au\u00a0lait"))
    assert model.vocabulary_[-1] == "au\u00a0lait" and model.n_ngrams_[1] == 2


@pytest.mark.parametrize("heading", ["iARPA", "qARPA 2 256 256"])
def test_irstlm_s_own_formats_are_refused(heading, tmp_path):
    path = tmp_path / "model.lm"
    write_arpa(path, NGramLanguageModel(2).fit(["a b"]))
    path.write_text(f"{heading}\n\n{path.read_text()}")
    with pytest.raises(ValueError, match=r"line 1: .*IRSTLM.*compile-lm"):
        read_arpa(path)
