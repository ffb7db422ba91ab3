"""What the synthesiser knows of American English phones, for an adult man's vocal tract."""

from dataclasses import dataclass

Formants = tuple[float, float, float]


@dataclass(frozen=True)
class Hiss:
    """Turbulence: a band of noise, its frequencies in Hz and its rms relative to a vowel's."""

    center: float
    width: float
    level: float


@dataclass(frozen=True)
class Phone:
    """A phone's targets. Those of a stop or a nasal are the locus that its transitions aim at.

    ``glide`` is where a diphthong ends. ``pull`` is how far the neighbouring vowel draws the
    formants away from the targets. ``damping`` widens the upper formants. A stop has a
    ``release``: the seconds from its burst to the voicing of a vowel that follows.
    """

    duration: float
    formants: Formants
    glide: Formants | None = None
    voicing: float = 1.0
    hiss: Hiss | None = None
    pull: float = 0.0
    damping: float = 1.0
    release: float = 0.0


VOWELS = {
    "IY": Phone(0.17, (290, 2250, 2950)),
    "IH": Phone(0.10, (400, 1950, 2550)),
    "EY": Phone(0.20, (490, 1850, 2520), glide=(340, 2150, 2700)),
    "EH": Phone(0.11, (540, 1800, 2480)),
    "AE": Phone(0.17, (670, 1700, 2420)),
    "AA": Phone(0.18, (730, 1120, 2450)),
    "AO": Phone(0.16, (560, 860, 2420)),
    "OW": Phone(0.19, (540, 1020, 2380), glide=(430, 850, 2330)),
    "UH": Phone(0.11, (450, 1060, 2260)),
    "UW": Phone(0.19, (340, 1200, 2250), glide=(310, 920, 2230)),
    "AH": Phone(0.10, (620, 1220, 2450)),
    "ER": Phone(0.17, (480, 1340, 1680)),
    "AY": Phone(0.22, (710, 1200, 2500), glide=(440, 1850, 2520)),
}

_LIPS, _TEETH, _RIDGE, _VELUM = (
    (260, 850, 2150),
    (300, 1400, 2600),
    (280, 1750, 2650),
    (280, 2100, 2350),
)
_LIP_BURST, _RIDGE_BURST = Hiss(900, 2200, 0.15), Hiss(3900, 2200, 0.35)
# A velar burst rings in the cavity before the tongue, so its centre follows the vowel's F2.
VELAR_BURST = Hiss(2000, 600, 0.35)

STOPS = {
    "P": Phone(0.06, _LIPS, voicing=0, hiss=_LIP_BURST, pull=0.55, release=0.045),
    "T": Phone(0.05, _RIDGE, voicing=0, hiss=_RIDGE_BURST, pull=0.3, release=0.055),
    "K": Phone(0.06, _VELUM, voicing=0, hiss=VELAR_BURST, pull=0.6, release=0.065),
    "B": Phone(0.06, _LIPS, voicing=0.08, hiss=_LIP_BURST, pull=0.55, release=0.008),
    "D": Phone(0.05, _RIDGE, voicing=0.08, hiss=_RIDGE_BURST, pull=0.3, release=0.014),
    "G": Phone(0.06, _VELUM, voicing=0.08, hiss=VELAR_BURST, pull=0.6, release=0.022),
}

PHONES = {
    **VOWELS,
    **STOPS,
    "W": Phone(0.08, (310, 660, 2200), voicing=0.5),
    "R": Phone(0.08, (380, 1120, 1480), voicing=0.65, pull=0.15),
    "N": Phone(0.08, (260, 1550, 2600), voicing=0.4, pull=0.2, damping=4.0),
    "F": Phone(0.10, _LIPS, voicing=0, hiss=Hiss(3500, 9000, 0.07), pull=0.4),
    "V": Phone(0.06, _LIPS, voicing=0.25, hiss=Hiss(3500, 9000, 0.04), pull=0.4, damping=2.5),
    "TH": Phone(0.10, _TEETH, voicing=0, hiss=Hiss(5000, 8000, 0.06), pull=0.3),
    "S": Phone(0.11, _RIDGE, voicing=0, hiss=Hiss(5200, 2000, 0.3), pull=0.3),
    "Z": Phone(0.08, _RIDGE, voicing=0.25, hiss=Hiss(5200, 2000, 0.18), pull=0.3, damping=2.5),
}

DIGIT_PRONUNCIATIONS = {
    "zero": "Z IH R OW",
    "one": "W AH N",
    "two": "T UW",
    "three": "TH R IY",
    "four": "F AO R",
    "five": "F AY V",
    "six": "S IH K S",
    "seven": "S EH V AH N",
    "eight": "EY T",
    "nine": "N AY N",
}
