"""Numbers, and the signs that go with them, as words."""

import re
import sys
from typing import Any

_DECIMAL_POINT = {"am", "ar", "bn", "cy", "en", "fa", "he", "ja", "kn", "ko", "te", "th"}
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
# A longer run of digits is an account or a telephone number.
_MOST_DIGITS = 10
_NUMBER = re.compile(
    rf"(?P<minus>^[-\u2212])?(?P<before>[{_CURRENCIES}])?(?P<digits>\d+(?:[.,:\u066b\u066c]\d+)*)"
    rf"(?P<after>[{_CURRENCIES}]|[^\W\d_]+)?"
)
_GROUPED = re.compile(r"(\d+|\d{1,3}(,\d{2,3})*,\d{3})(\.\d{1,6})?")
_SPACED_GROUPS = re.compile(
    r"(?<![\w.,:])(?<!\d\s)[1-9]\d{0,2}(?:[ \xa0\u2009\u202f]\d{3})++(?!\s?\d)"
)
_LARGE_AMOUNT = re.compile(rf"([{_CURRENCIES}])(\d[\d.,]*+\s+(?:thousand|[mb]illion|trillion))\b")
# num2words 0.5.14 reads 3.05 as 3.5, or 3.005 as 3, in these languages.
_POOR_DECIMALS = ("ar", "bn", "fa", "vi")


def check_language(language: Any) -> str | None:
    """Return a code such as "en" or "pt-BR" in the form that num2words knows."""
    if language is None:
        return None
    from num2words import CONVERTER_CLASSES

    if isinstance(language, str):
        name, _, region = language.replace("-", "_").partition("_")
        for code in (f"{name.lower()}_{region.upper()}", name.lower()):
            if code in CONVERTER_CLASSES:
                return code
    raise ValueError(
        f"language must be one of {', '.join(sorted(CONVERTER_CLASSES))}; got {language!r}. For "
        "another language, leave it out and type numbers as words."
    )


def gather_numbers(text: str, language: str) -> str:
    """The text with numbers that span several tokens, as "1 500" does, put as they are read."""
    has_point = language.partition("_")[0] in _DECIMAL_POINT

    def join(groups: re.Match[str]) -> str:
        if has_point and " " in groups[0]:  # these languages group digits with commas
            return groups[0]
        return ("," if has_point else ".").join(groups[0].split())

    text = _SPACED_GROUPS.sub(join, text)
    return _LARGE_AMOUNT.sub(r"\2\1", text) if language.startswith("en") else text


def spell_numbers(token: str, language: str) -> str:
    """The token with its numbers in words. What cannot be spelled stays as it is."""
    token = re.sub(r"^(?=\.\d)", "0", token)
    token = _NUMBER.sub(lambda match: f" {_spell(match, language)} ", token)
    names = _SIGN_NAMES.get(language[:2], _SIGNS)
    return token.translate({ord(s): f" {name} " for s, name in zip(_SIGNS, names, strict=True)})


def _spell(match: re.Match[str], language: str) -> str:
    family, after = language.partition("_")[0], match["after"] or ""
    digits = re.sub(r"\d", lambda digit: str(int(digit[0])), match["digits"])
    swapped = "" if family in _DECIMAL_POINT else ".,"
    digits = digits.translate(str.maketrans("\u066b\u066c" + swapped, ".," + swapped[::-1]))
    if not _GROUPED.fullmatch(digits):  # a time, a date or a version, read part by part
        parts = re.split("[.,:]", digits.removesuffix(":00"))
        return " ".join(
            [*(_integer(part, language) for part in parts), match["before"] or "", after]
        )
    whole, _, fraction = digits.replace(",", "").partition(".")
    currency = match["before"] or (after if after in _CURRENCIES else "")
    if "," not in digits and not _is_quantity(whole):
        words = " ".join(_integer(part, language) for part in (whole, fraction) if part)
    elif len(whole + fraction) > sys.float_info.dig:
        words = _integer(whole + fraction, language)
    elif currency and len(fraction) in (0, 2):
        name = _SIGN_NAMES["en"][_SIGNS.index(currency)][:-1]
        unit = name if (family, whole) == ("en", "1") else currency
        cents = _in_words(int(fraction), language) if fraction.strip("0") else ""
        amount = _in_words(int(("-" if match["minus"] else "") + whole), language)
        return f"{amount} {unit} {cents} {after.lstrip(_CURRENCIES)}"
    elif family in _POOR_DECIMALS and (fraction.startswith("0") or len(fraction) > 2):
        words = match["digits"]
    elif fraction or match["minus"]:
        value = float(f"{whole}.{fraction}") if fraction else int(whole)
        words = _in_words(-value if match["minus"] else value, language)
    elif after.lower() in _ORDINAL_ENDINGS.get(family, ()):
        return _in_words(int(whole), language, "ordinal")
    else:
        is_year = digits == whole and int(whole) in _YEARS.get(family, ())
        words = _in_words(int(whole), language, "year" if is_year else "cardinal")
        if (family, after) == ("en", "s") and whole[-1] == "0":  # a decade
            return re.sub("y$", "ie", words) + "s"
    return f"{words} {match['before'] or ''} {after}"


def _is_quantity(digits: str) -> bool:
    return len(digits) == 1 or (digits[0] != "0" and len(digits) < _MOST_DIGITS)


def _integer(digits: str, language: str) -> str:
    parts = [digits] if _is_quantity(digits) else digits
    return " ".join(_in_words(int(part), language) for part in parts)


def _in_words(value: float, language: str, form: str = "cardinal") -> str:
    from num2words import num2words

    if language == "am" and abs(value) >= 10**6:
        return str(value)  # num2words 0.5.14 never returns from some of these
    try:
        return num2words(value, lang=language, to=form) or str(value)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
        return str(value)  # some languages have no negative numbers, decimals or large numbers
