"""The conformance suite's language of tones, with a phone for each tone."""

LEXICON = {"low": "A B", "mid": "C D", "high": "E F"}
