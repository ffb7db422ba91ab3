"""Reading the JSpeech Grammar Format (W3C note of 5 June 2000)."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .._core.normalization import Normalizer
from .._core.text import line_error, read_text
from .._core.types import FilePath
from ._expansions import (
    MAX_NODES,
    Alternatives,
    Concatenation,
    Expansion,
    GrammarError,
    Reference,
    Repeat,
    optional,
    too_large,
)
from ._grammar import MAX_WEIGHT, Grammar
from ._vocabulary import is_mark

_MAX_NESTING = 50
_TOKEN = re.compile(
    r"""(?P<ignored>\s+|//.*|/\*(?s:.*?)\*/|\{(?:\\.|[^\\}])*+\})
    |(?P<rule><[^\s<>]+>)
    |(?P<quoted>"(?:\\.|[^\\"\n])*+")
    |(?P<weight>/(?!\*)[^/\n]*/)
    |(?P<sign>[;=|*+()\[\]])
    |(?P<word>[^\s;=|*+()\[\]<>{}/"]+)
    |(?P<unclosed>/\*|.)""",
    re.VERBOSE,
)
_DECLARED_ENCODING = re.compile(r"\s*#JSGF[ \t]+\S+[ \t]+([\w-]+)")
_CLOSING = {"(": ")", "[": "]"}
_SPECIAL_RULES: dict[str, Expansion] = {"NULL": Concatenation([]), "VOID": Alternatives([], [])}


def read_jsgf(
    path: FilePath,
    *,
    rule: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
) -> Grammar:
    """Read a grammar in the JSpeech Grammar Format, as Sphinx and others use it.

    It may have alternatives with weights, ``[options]``, repeats with ``*`` and ``+``, groups,
    quoted words, comments, ``<NULL>``, ``<VOID>``, and rules that use other rules or end in
    themselves. Tags in braces are passed over. ``import`` is not supported.

    Parameters
    ----------
    path : str or path-like
        A text file, which may be compressed as ``.gz`` or ``.xz``.
    rule : str, optional
        The name of the rule that may be said. By default any public rule, with equal weights.
    language : str, optional
        A code such as "en". Numbers are then spelled out and punctuation is dropped, as by
        :func:`~skspeech.language.normalize_text`. By default words stay as they are typed.
    encoding : str, optional
        By default UTF-8, or else the one that the file's header names.

    Returns
    -------
    Grammar
        The language model. An option, and each further repeat, has a probability of one half.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import read_jsgf
    >>> _ = Path("robot.gram").write_text('''#JSGF V1.0;
    ... grammar robot;
    ... public <command> = [please] (go | turn) <way>+ | stop;
    ... <way> = /3/ left | /1/ right;''')
    >>> grammar = read_jsgf("robot.gram")
    >>> "please turn left left" in grammar, "please stop" in grammar
    (True, False)
    """
    normalizer = None if language is None else Normalizer(language)
    try:
        rules, public = _Parser(_read(path, encoding), normalizer).parse()
        names = public if rule is None else [str(rule).strip("<>")]
        if not names or names[0] not in rules:
            missing = "public rule" if rule is None else f"rule {rule!r}"
            raise GrammarError(
                f"There is no {missing} among {list(rules)[:10]}. Put 'public' before the rule "
                "that may be said, or pass its name as rule."
            )
        root = Alternatives([Reference(name, 0) for name in names], [1.0] * len(names))
        return object.__new__(Grammar)._compile(root, rules, language)
    except GrammarError as error:
        if error.line is None:
            raise ValueError(f"{path}: {error}") from None
        raise line_error(path, error.line, str(error)) from None


def _read(path: FilePath, encoding: str | None) -> str:
    try:
        # Editors save UTF-8 whatever the header says.
        return read_text(path, encoding or "UTF-8")
    except ValueError:
        if encoding is not None:
            raise
    try:
        declared = _DECLARED_ENCODING.match(read_text(path, "latin-1"))
        encoding = declared and codecs.lookup(declared[1]).name
    except (LookupError, ValueError):  # an unknown name, or UTF-16
        encoding = None
    return read_text(path, encoding)


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def _tokens(text: str) -> Iterator[_Token]:
    line = last = 1
    for count, match in enumerate(_TOKEN.finditer(text)):
        if count > 4 * MAX_NODES:
            raise too_large(f"it has over {MAX_NODES:,} words and signs")
        if match.lastgroup == "unclosed":
            raise GrammarError(
                f"this {match[0]} has no partner. Close it, or quote the word.", line
            )
        if match.lastgroup == "ignored":
            line += match[0].count("\n")
        else:
            last = line
            yield _Token(match.lastgroup or "", match[0], line)
    yield _Token("end", "", last)


class _Parser:
    """Recursive descent. ``_next`` is the token that has not been taken yet."""

    def __init__(self, text: str, normalizer: Normalizer | None) -> None:
        self._tokens = _tokens(text)
        self._next = next(self._tokens)
        self._normalizer = normalizer
        self._grammar_name = ""

    def parse(self) -> tuple[dict[str, Expansion], list[str]]:
        """The rules by name, and the names of the public ones."""
        if self._next.text.upper() == "#JSGF":
            line = self._next.line
            while self._next.kind == "word" and self._next.line == line:
                self._take()
            self._expect(";")
        if self._accept("grammar"):
            if self._next.kind != "word":
                raise self._unexpected("the grammar's name")
            self._grammar_name = self._take().text
            self._expect(";")
        rules: dict[str, Expansion] = {}
        public = []
        while self._next.kind != "end":
            if self._next.text == "import":
                problem = "import is not supported. Copy the rules into this file."
                raise GrammarError(problem, self._next.line)
            is_public = self._accept("public")
            if self._next.kind != "rule":
                raise self._unexpected("a rule such as 'public <command> = go | stop;'")
            name = self._rule_name(token := self._take())
            if name in rules or name in _SPECIAL_RULES:
                raise GrammarError(f"the rule <{name[:80]}> is already defined.", token.line)
            self._expect("=")
            rules[name] = self._alternatives(0)
            self._expect(";")
            public += [name] * is_public
        return rules, public

    def _alternatives(self, depth: int) -> Expansion:
        if depth > _MAX_NESTING:
            raise GrammarError(f"brackets are nested over {_MAX_NESTING} deep.", self._next.line)
        is_weighted = self._next.kind == "weight"
        items: list[Expansion] = []
        weights = []
        while not items or self._accept("|"):
            if is_weighted != (self._next.kind == "weight"):
                problem = "give every one of these alternatives a weight, or none."
                raise GrammarError(problem, self._next.line)
            weights.append(self._weight() if is_weighted else 1.0)
            items.append(self._concatenation(depth))
        return items[0] if weights == [1] else Alternatives(items, weights)

    def _weight(self) -> float:
        token = self._take()
        with suppress(ValueError):
            if 0 <= (weight := float(token.text.strip("/ \t").rstrip("fF"))) <= MAX_WEIGHT:
                return weight
        advice = "is no weight, such as /2/ or /0.5/. Quote a word with a slash."
        raise GrammarError(f"{token.text[:80]} {advice}", token.line)

    def _concatenation(self, depth: int) -> Expansion:
        items: list[Expansion] = []
        while (
            not items
            or self._next.kind in ("word", "quoted", "rule")
            or self._next.text in _CLOSING
        ):
            item, signs = self._item(depth), set()
            while self._next.text in ("*", "+"):
                signs.add(self._take().text)
            items.append(
                optional(Repeat(item)) if "*" in signs else Repeat(item) if signs else item
            )
        # A trailing <NULL>, which may carry a tag, must not hide that a reference comes last.
        items = [item for item in items if item is not _SPECIAL_RULES["NULL"]]
        return items[0] if len(items) == 1 else Concatenation(items)

    def _item(self, depth: int) -> Expansion:
        if self._next.text in _CLOSING:
            opening = self._take().text
            inner = self._alternatives(depth + 1)
            self._expect(_CLOSING[opening])
            return optional(inner) if opening == "[" else inner
        if self._next.kind not in ("word", "quoted", "rule"):
            raise self._unexpected("a word, a <rule> or a bracket")
        token = self._take()
        if token.kind == "rule":
            name = self._rule_name(token)
            return _SPECIAL_RULES.get(name, Reference(name, token.line))
        text = re.sub(r"\\(.)", r"\1", token.text[1:-1]) if token.kind == "quoted" else token.text
        words = text.split() if self._normalizer is None else self._normalizer.words(text)
        if any(map(is_mark, words)):
            raise GrammarError(f"{token.text[:80]} is not a word that can be said.", token.line)
        return words[0] if len(words) == 1 else Concatenation([*words])

    def _rule_name(self, token: _Token) -> str:
        """A name may be qualified by that of its own grammar."""
        grammar, _, name = token.text[1:-1].rpartition(".")
        is_own = grammar in (self._grammar_name, self._grammar_name.rpartition(".")[2])
        return name if is_own else token.text[1:-1]

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._tokens)
        return token

    def _accept(self, text: str) -> bool:
        return self._next.text == text and bool(self._take())

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._unexpected(repr(text))

    def _unexpected(self, wanted: str) -> GrammarError:
        found = repr(self._next.text[:80]) if self._next.text else "the end of the file"
        hint = " Does the rule before this one end in ';'?" if self._next.text == "=" else ""
        return GrammarError(f"expected {wanted}, but found {found}.{hint}", self._next.line)
