"""What holds for every display."""

import io
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

from skspeech import plotting
from skspeech.io import Span
from skspeech.model_selection import Comparison

# As mathematics this would not parse, and a legend would drop it for its underscore.
NAME = r"_$\oops$ \$5"
FRAMES = np.arange(12.0).reshape(4, 3)
COCHLEAGRAM = plotting.CochleagramDisplay(FRAMES, frame_rate=100, frequencies=[100, 900, 3000])
COMPARISON = Comparison(
    {NAME: 2}, {NAME: FRAMES[0]}, {NAME: 9}, {}, {}, [], NAME, "speakers", 3, []
)

# Each with the options that bring NAME into the figure.
DISPLAYS = [
    (plotting.AlignmentDisplay(np.ones(800), {NAME: [Span(NAME, 0, 0.1)]}, sample_rate=8000), {}),
    (plotting.ClassAverageDisplay({NAME: FRAMES, "b": FRAMES}, frame_rate=100), {}),
    (COCHLEAGRAM, {"name": NAME}),
    (plotting.ComparisonDisplay(COMPARISON), {}),
    (plotting.CrossNoiseDisplay([[0.5]], [NAME], [NAME]), {"name": NAME, "score_name": NAME}),
    (plotting.FrequencyResponseDisplay([100, 900, 3000], {NAME: FRAMES}), {"name": NAME}),
    (plotting.GainDisplay([100, 900, 3000], {NAME: FRAMES[0]}), {}),
    (plotting.InputOutputDisplay([0, 10, 20], {NAME: FRAMES[0]}, unit=NAME), {}),
    (
        plotting.LayerActivationDisplay(
            FRAMES, [FRAMES], frame_rate=100, posteriors=np.eye(4, 2), classes=[NAME, 7]
        ),
        {},
    ),
    (plotting.NoiseComparisonDisplay({NAME: {NAME: COCHLEAGRAM, "b": COCHLEAGRAM}}), {}),
    (plotting.RuleActivationDisplay(FRAMES, FRAMES, frame_rate=100), None),
    (plotting.SNRCurveDisplay({NAME: ([0, 5], [0.5, 0.7])}), {"score_name": NAME}),
    (plotting.SpottingDisplay([1, 0], [1, 0.5], [0, 3]), {"name": NAME}),
    (plotting.TrainingCurveDisplay({NAME: [2, 1]}), {}),
    (plotting.TrajectoryDisplay([FRAMES], [NAME], axis_names=[NAME] * 3), {}),
    (plotting.WeightsDisplay(np.stack([FRAMES, 0 * FRAMES])), None),
]


def test_every_display_is_listed():
    assert [type(display).__name__ for display, _ in DISPLAYS] == plotting.__all__


@pytest.mark.parametrize(("display", "options"), DISPLAYS, ids=plotting.__all__)
def test_draws_in_the_place_given_and_keeps_text_as_text(display, options):
    figure = plt.figure(figsize=(6, 3), dpi=50)
    is_3d = isinstance(display, plotting.TrajectoryDisplay)
    ax = figure.add_subplot(1, 2, 2, projection="3d" if is_3d else None)
    assert display.plot(ax, **options or {}) is display
    assert display.figure_ is figure and plt.get_fignums() == [figure.number]
    figure.savefig(io.BytesIO(), format="raw")
    assert min(each.get_position().x0 for each in figure.axes) >= 0.5
    assert any(each.get_xlabel() for each in figure.axes)
    names = [text for text in figure.findobj(Text) if NAME in text.get_text()]
    assert bool(names) == (options is not None)


@pytest.mark.parametrize(("display", "options"), DISPLAYS, ids=plotting.__all__)
def test_users_text_never_goes_to_tex(display, options):
    with plt.rc_context({"text.usetex": True}):
        texts = display.plot(**options or {}).figure_.findobj(Text)
    assert any(text.get_usetex() for text in texts)
    assert not any(text.get_usetex() for text in texts if NAME in text.get_text())


def test_panels_can_be_given_one_by_one():
    display = plotting.RuleActivationDisplay(FRAMES, FRAMES, frame_rate=100)
    _, axes = plt.subplots(3)
    assert list(display.plot(axes[:2]).axes_) == list(axes[:2])
    with pytest.raises(ValueError, match="2 axes; got 3"):
        display.plot(axes)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        COCHLEAGRAM.plot(axes)


def test_matplotlib_is_needed_only_to_draw():
    code = (
        "import sys; sys.modules['matplotlib'] = None; from skspeech.plotting import *;"
        "CrossNoiseDisplay([[1]], ['a'], ['a']).plot()"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stderr.strip().endswith("pip install matplotlib")
