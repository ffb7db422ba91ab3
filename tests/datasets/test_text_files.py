"""Every layout's text files, as people save them and as accidents leave them."""

import random

import pytest

from .corpora import LAYOUTS, contents

HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n"),
    "padding": lambda text: "  " + text.replace("\n", " \n\t"),
    "no last line end": str.rstrip,
    "tabs": lambda text: text.replace(" ", "\t ").replace("first\t call", "first call"),
    "another order": lambda text: "\n".join(text.splitlines()[::-1]),
}
DEBRIS = [
    *(b"", b" ", b"\n", b"\0", b"\xff", b"(", b")", b"/", b"..", b"|", b"-", b"nan", b"1e999"),
    *(b"9" * 5000, "\u0663".encode(), b"\\", b"~", b"*"),
]


@pytest.fixture(params=LAYOUTS)
def layout(request, tmp_path):
    write, load = LAYOUTS[request.param]
    return write(tmp_path), lambda: contents(load(tmp_path))


@pytest.mark.parametrize("habit", HABITS)
def test_habits_of_saving_change_nothing(layout, habit):
    files, load = layout
    expected = load()
    for path in files:
        path.write_bytes(HABITS[habit](path.read_text("utf-8")).encode())
        assert load() == expected


def test_utf16_changes_nothing(layout):
    files, load = layout
    expected = load()
    files[0].write_bytes(files[0].read_text("utf-8").encode("utf-16"))
    assert load() == expected


@pytest.mark.filterwarnings("ignore:.*are left out")
def test_damage_loads_or_is_an_error_that_names_a_file(layout, tmp_path):
    files, load = layout
    rng = random.Random(0)
    refusals = 0
    for _ in range(400):
        path = rng.choice(files)
        original = path.read_bytes()
        damaged = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(damaged) + 1)
            damaged[start : start + rng.choice([0, 1, 4, 30])] = rng.choice([*DEBRIS, original])
        path.write_bytes(damaged)
        try:
            found = load()
        except ValueError as error:
            assert str(tmp_path) in str(error), bytes(damaged)
            refusals += 1
        else:
            assert len(set(found["ids"])) == len(found["target"]) == len(found["lengths"])
        path.write_bytes(original)
    assert 100 < refusals < 400
