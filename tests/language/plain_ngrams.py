"""Slow, plain oracles: Kneser-Ney from its definition, and back-off scoring of ARPA text."""

import math
from collections import Counter


def kneser_ney(sentences, order, min_counts=None):
    """Return the vocabulary and a function P(word, history)."""
    padded = [("<s>", *sentence.split(), "</s>") for sentence in sentences]
    raw = Counter(
        words[start : start + n]
        for words in padded
        for n in range(1, order + 1)
        for start in range(len(words) - n + 1)
    )
    preceders = Counter(ngram[1:] for ngram in raw)
    counts = {
        ngram: count if len(ngram) == order or ngram[0] == "<s>" else preceders[ngram]
        for ngram, count in raw.items()
        if ngram != ("<s>",)
    }
    vocabulary = {ngram[0] for ngram in counts if len(ngram) == 1} | {"<unk>"}

    discounts = {}
    for n in range(1, order + 1):
        seen = Counter(count for ngram, count in counts.items() if len(ngram) == n)
        discounts[n] = [0.5, 1.0, 1.5]
        if all(seen[k] for k in (1, 2, 3, 4)):
            y = seen[1] / (seen[1] + 2 * seen[2])
            estimated = [k - (k + 1) * y * seen[k + 1] / seen[k] for k in (1, 2, 3)]
            if min(estimated) > 0.05:
                discounts[n] = estimated

    def probability(word, history):
        history = history[max(len(history) - order + 1, 0) :]
        lower = probability(word, history[1:]) if history else 1 / len(vocabulary)
        after = {ngram: count for ngram, count in counts.items() if ngram[:-1] == history}
        if not after:
            return lower
        own = {
            ngram[-1]: count - discounts[len(ngram)][min(count, 3) - 1]
            for ngram, count in after.items()
            if not min_counts or raw[ngram] >= min_counts[len(history)]
        }
        total = sum(after.values())
        return own.get(word, 0) / total + (1 - sum(own.values()) / total) * lower

    return vocabulary, probability


def backed_off(table, word, history):
    """ln P from a dict of n-gram -> (log10 probability, log10 back-off weight)."""
    if (*history, word) in table:
        return table[*history, word][0] * math.log(10)
    weight = table.get(history, (0, 0))[1] * math.log(10)
    return weight + backed_off(table, word, history[1:])


def sentence_score(log_probability, sentence):
    words = ("<s>", *sentence.split(), "</s>")
    return sum(log_probability(words[end], words[:end]) for end in range(1, len(words)))


def arpa_text(table):
    orders = range(1, max(map(len, table)) + 1)
    lines = ["\\data\\", *(f"ngram {n}={sum(len(key) == n for key in table)}" for n in orders)]
    for n in orders:
        lines += ["", f"\\{n}-grams:"]
        for ngram, (log_prob, backoff) in table.items():
            if len(ngram) == n:
                lines.append(f"{log_prob}\t{' '.join(ngram)}" + (f"\t{backoff}" if backoff else ""))
    return "\n".join([*lines, "", "\\end\\", ""])
