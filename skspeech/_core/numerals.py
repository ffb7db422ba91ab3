"""Numbers, and the signs that go with them, as words.

num2words spells whole numbers and CLDR says how a region separates digits. A number that may
stand for several values, or that cannot be spelled, stays in digits.
"""

import re
from functools import cache
from typing import Any

_ORDINAL_ENDINGS = {
    "en": ("st", "nd", "rd", "th"),
    "es": ("º",),
    "fr": ("er", "e", "ème"),
    "it": ("º",),
    "nl": ("e", "de", "ste"),
    "pt": ("º",),
}
# In these languages, a bare number in this range is far more often a year than a count.
_YEARS = {"de": range(1400, 2000), "en": range(1400, 2100)}
_CURRENCIES = "$€£"
_SIGNS = "%&+" + _CURRENCIES
_SIGN_NAMES = {
    "de": ("Prozent", "und", "plus", "Dollar", "Euro", "Pfund"),
    "en": ("percent", "and", "plus", "dollars", "euros", "pounds"),
    "es": ("por ciento", "y", "más", "dólares", "euros", "libras"),
    "fr": ("pour cent", "et", "plus", "dollars", "euros", "livres"),
}
# The words for the minus sign and the decimal mark, where num2words 0.5.14 names none.
_MINUS = {"ar": "سالب", "cy": "meinws", "fa": "منفی", "id": "min", "it": "meno", "vi": "âm"}
_POINT = {"bn": "দশমিক", "cy": "pwynt", "id": "koma", "it": "virgola", "ja": "点", "vi": "phẩy"}
_COMMA = {"ca": "coma", "es": "coma"}
# From here on, num2words 0.5.14 hangs or drops a word.
_TOO_LARGE = {"am": 10**6, "ro": 10**12}
_MOST_SPELLED_DIGITS = 15
# A longer run of digits is an account or a telephone number.
_MOST_DIGITS = 10
_NUMBER = re.compile(
    rf"(?P<minus>(?<!\S)-)?(?P<before>[{_CURRENCIES}])?"
    rf"(?P<digits>\d+(?:[.,:\u066b\u066c]\d+|'\d{{3}}(?!\d))*)(?P<after>[{_CURRENCIES}]|[^\W\d_]+)?"
)
# With "_" between groups and "|" before a fraction.
_DECIMAL = re.compile(r"(\d+|[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3})(?:\|(\d+))?")
_SPACED_GROUPS = re.compile(
    r"(?<![\w.,:])(?<!\d\s)[1-9]\d{0,2}(?:[ \xa0\u2009\u202f]\d{3})++(?!\s?\d)"
)
_LARGE_AMOUNT = re.compile(rf"([{_CURRENCIES}])(\d[\d.,]*+\s+(?:thousand|[mb]illion|trillion))\b")
_GERMAN_CLOCK = re.compile(r"(?<![\w.,:])0?(\d\d?)(?:[:.](?:00|0?(\d\d?))(?<=[:.]\d\d))?\s*(Uhr)\b")


def numerals_of(language: Any) -> "Numerals":
    """The rules for a code such as "en" or "pt-BR"."""
    from num2words import CONVERTER_CLASSES

    if isinstance(language, str):
        name, *rest = re.split("[-_.]", language)
        if name.lower() in CONVERTER_CLASSES:
            region = next((part for part in rest if re.fullmatch(r"[A-Za-z]{2}|\d{3}", part)), "")
            return _numerals(name.lower(), region.upper())
    raise ValueError(
        f"language must be one of {', '.join(sorted(CONVERTER_CLASSES))}; got {language!r}. For "
        "another language, leave it out and type numbers as words."
    )


class Numerals:
    """How one language, in one region, writes and says its numbers."""

    def __init__(self, language: str, region: str) -> None:
        from babel import Locale, localedata
        from num2words import CONVERTER_CLASSES

        self.language = language
        codes = f"{language}_{region}", language
        self._code = next(filter(CONVERTER_CLASSES.__contains__, codes))
        # num2words calls Kazakh "kz". CLDR lacks Tetum, which is written as Portuguese is.
        locale = next(filter(localedata.exists, codes), "kk" if language == "kz" else "pt")
        symbols = Locale.parse(locale).number_symbols["latn"]
        self._decimal: str = symbols["decimal"]
        self._group: str = symbols["group"] if symbols["group"] in ".," else "'"
        self._marks = str.maketrans(f"{self._decimal}\u066b{self._group}\u066c'", "||___")
        self._groups_by_space = self._decimal == "," or symbols["group"].isspace()
        converter = CONVERTER_CLASSES[self._code]
        self._minus = _word(_MINUS.get(language) or getattr(converter, "negword", ""))
        points = _POINT | (_COMMA if self._decimal == "," else {})
        self._point = _word(points.get(language) or getattr(converter, "pointword", ""))
        self._space = "" if language in ("ja", "th") else " "
        names = dict(zip(_SIGNS, _SIGN_NAMES.get(language, _SIGNS), strict=True))
        if language == "es" and region not in ("", "ES", "US"):
            names["$"] = "$"  # it may be pesos
        self._signs = {ord(sign): f" {name} " for sign, name in names.items()}

    def gather(self, text: str) -> str:
        """The text with numbers that span several tokens, as "1 500" does, put as they are read."""

        def join(groups: re.Match[str]) -> str:
            is_one = self._groups_by_space or " " not in groups[0]
            return self._group.join(groups[0].split()) if is_one else groups[0]

        def clock(time: re.Match[str]) -> str:
            return f"{'ein' if time[1] == '1' else time[1]} {time[3]} {time[2] or ''}".rstrip()

        text = _SPACED_GROUPS.sub(join, text)
        if self.language == "de":
            return _GERMAN_CLOCK.sub(clock, text)
        return _LARGE_AMOUNT.sub(r"\2\1", text) if self.language == "en" else text

    def spell(self, token: str) -> str:
        """The token with its numbers in words. What cannot be spelled stays as it is."""
        return _NUMBER.sub(self._spell, token).translate(self._signs)

    def _spell(self, match: re.Match[str]) -> str:
        minus, before, typed, after = match.groups("")
        if after in _CURRENCIES and not before:
            before, after = after, ""
        digits = re.sub(r"\d", lambda digit: str(int(digit[0])), typed).translate(self._marks)
        try:
            words = self._unsigned(digits, before, after, is_count=bool(minus or before))
            return f" {_known(self._minus) + self._space if minus else ''}{words} "
        except _Unsure:
            return f" {minus}{typed} {before} {after} "

    def _unsigned(self, digits: str, currency: str, after: str, *, is_count: bool) -> str:
        if self.language == "en" and re.fullmatch(r"\d+(:\d+)+", digits):  # a time or a score
            parts = map(self._run, digits.removesuffix(":00").split(":"))
            return " ".join([*parts, currency, after])
        whole, fraction = _known(_DECIMAL.fullmatch(digits)).groups("")
        words = self._whole(whole) if "_" in whole else self._run(whole)
        if currency and len(fraction) in (0, 2):
            name = _SIGN_NAMES["en"][_SIGNS.index(currency)][:-1]
            unit = name if (self.language, whole) == ("en", "1") else currency
            return f"{words} {unit} {self._whole(fraction) if fraction.strip('0') else ''} {after}"
        if fraction:
            words = self._space.join([words, _known(self._point), *map(self._whole, fraction)])
        elif after.lower() in _ORDINAL_ENDINGS.get(self.language, ()):
            return self._whole(whole, "ordinal")
        elif not is_count and len(whole) == 4 and int(whole) in _YEARS.get(self.language, ()):
            words = self._whole(whole, "year")
        if (self.language, after, whole[-1], fraction) == ("en", "s", "0", ""):  # a decade
            return re.sub("y$", "ie", words) + "s"
        return f"{words} {currency} {after}"

    def _run(self, digits: str) -> str:
        is_quantity = len(digits) == 1 or (digits[0] != "0" and len(digits) < _MOST_DIGITS)
        return " ".join(map(self._whole, [digits] if is_quantity else digits))

    def _whole(self, digits: str, form: str = "cardinal") -> str:
        from num2words import CONVERTER_CLASSES, num2words

        _known(len(digits.replace("_", "")) <= _MOST_SPELLED_DIGITS)
        _known((value := int(digits)) < _TOO_LARGE.get(self.language, value + 1))
        if self.language == "tet":  # its converter would say what the numbers before led it to
            CONVERTER_CLASSES["tet"].count = 0
        try:
            words = _known(num2words(value, lang=self._code, to=form))
            if self.language in ("az", "tr") and value > 1000:  # 0.5.14 reads 11,000 as 10,000
                _known(words != num2words(value - 1000, lang=self._code))
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
            raise _Unsure from None
        return words


class _Unsure(Exception):
    """There is no sure way to say a number."""


_numerals = cache(Numerals)


def _known(value: Any) -> Any:
    if not value:
        raise _Unsure
    return value


def _word(name: Any) -> str:
    """A sign's name, unless it is a placeholder such as "(-)", or is inflected."""
    return name.strip() if isinstance(name, str) and "(" not in name else ""
