"""Displays of fitted networks."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from skspeech import (
    Augmented,
    BCMProjectionPursuit,
    EFuNNClusterer,
    FilterbankTransformer,
    FrameMLPClassifier,
    FrameStacker,
    FrameWise,
    TimePooling,
)
from skspeech.plotting import (
    LayerActivationDisplay,
    RuleActivationDisplay,
    TrainingCurveDisplay,
    WeightsDisplay,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def network(**options):
    settings = {"hidden_layer_sizes": (6, 4), "context": 5, "max_iter": 3, "random_state": 0}
    return make_pipeline(FilterbankTransformer(), FrameMLPClassifier(**settings, **options))


@pytest.fixture(scope="module")
def model(digits):
    return network(early_stopping=True).fit(digits.data, digits.target)


def test_curves_are_the_networks_own(model):
    other = MLPClassifier(max_iter=5, random_state=0).fit([[0], [1]], [0, 1])
    lines = TrainingCurveDisplay.from_estimator({"ours": model, "theirs": other}).lines_
    assert {name: list(line.get_ydata()) for name, line in lines.items()} == {
        "ours, training": model[-1].loss_curve_,
        "ours, validation": model[-1].validation_loss_curve_,
        "theirs, training": other.loss_curve_,
    }
    assert list(lines["theirs, training"].get_xdata()) == [1, 2, 3, 4, 5]


def test_a_network_is_found_inside_a_search_and_a_wrapper(digits):
    search = GridSearchCV(Augmented(network()), {}, cv=2).fit(digits.data, digits.target)
    inner = search.best_estimator_.estimator_[-1]
    assert TrainingCurveDisplay.from_estimator(search).curves == {
        "FrameMLPClassifier": inner.loss_curve_
    }
    for wrapped in (search, FrozenEstimator(search.best_estimator_.estimator_)):
        assert (
            len(LayerActivationDisplay.from_estimator(wrapped, digits.data[[0]]).activations) == 2
        )


def test_unfitted_and_unsuitable_models_are_told_apart(digits):
    with pytest.raises(NotFittedError):
        TrainingCurveDisplay.from_estimator(network())
    with pytest.raises(NotFittedError):
        LayerActivationDisplay.from_estimator(network(), digits.data[[0]])
    with pytest.raises(TypeError, match=r"coefs_ .* only FilterbankTransformer"):
        WeightsDisplay.from_estimator(FilterbankTransformer().fit(digits.data))


def test_weights_run_over_time_and_frequency(model):
    display = WeightsDisplay.from_estimator(model, max_units=2)
    weights = model[-1].coefs_[0]
    strongest = np.sort(np.argsort(np.linalg.norm(weights, axis=(0, 1)))[-2:])
    assert [ax.get_title() for ax in display.axes_.flat] == [f"Unit {unit}" for unit in strongest]
    ratios = display.images_[0].get_array() / weights[:, :, strongest[0]].T
    assert ratios.shape == (23, 5) and 0 < ratios.min() == pytest.approx(ratios.max(), rel=1e-5)
    assert display.images_[0].get_clim() == (-1, 1)
    assert display.axes_[0, 0].get_ylabel() == "Frequency (Hz)"


@pytest.mark.parametrize(
    "steps",
    [
        [TimePooling(3), PCA(2)],
        [TimePooling(3), BCMProjectionPursuit(2, random_state=0)],
        [FrameStacker(3), FrameWise(PCA(2))],
    ],
)
def test_flat_weights_are_unfolded(digits, steps):
    model = make_pipeline(FilterbankTransformer(), *steps).fit(digits.data)
    display = WeightsDisplay.from_estimator(model)
    assert display.weights.shape == (2, 3, 23)
    np.testing.assert_array_equal(display.frequencies, model[0].center_frequencies_)


def test_a_planted_direction_appears_in_its_frame_and_channel():
    tokens = np.random.default_rng(0).normal(size=(50, 4, 6))
    tokens[:, 3, 1] *= 30
    model = make_pipeline(TimePooling(None), PCA(1)).fit(tokens)
    image = WeightsDisplay.from_estimator(model).images_[0].get_array()
    assert np.unravel_index(np.abs(image).argmax(), image.shape) == (1, 3)
    with pytest.raises(ValueError, match="n_frames must divide the input's 24"):
        WeightsDisplay.from_estimator(model[-1], n_frames=5)


def test_layers_are_stacked_from_the_input_up(model, digits):
    frames = model[0].transform(digits.data[[0]])
    display = LayerActivationDisplay.from_estimator(model, digits.data[0], rate=8000)
    layers = [frames, *model[-1].layer_activations(frames), model[-1].predict_frame_proba(frames)]
    for image, layer in zip(display.images_[::-1], layers, strict=True):
        np.testing.assert_allclose(image.get_array().T, layer[0], rtol=1e-6)
    assert [text.get_text() for text in display.axes_[0].get_yticklabels()] == list(model.classes_)
    assert {ax.get_xlim() for ax in display.axes_} == {(0, len(frames[0]) / 100)}
    alone = LayerActivationDisplay.from_estimator(model[-1], frames)
    np.testing.assert_array_equal(alone.activations[1], display.activations[1])


def test_ringed_winners_are_the_clusterers_predictions(digits):
    model = make_pipeline(FilterbankTransformer(), EFuNNClusterer()).fit(digits.data)
    one = digits.data[[0]]
    display = RuleActivationDisplay.from_estimator(model, one)
    seconds, winners = display.winners_.get_data()
    np.testing.assert_array_equal(winners, np.ravel(model.predict(one)[0]))
    np.testing.assert_allclose(seconds, model[0].frame_times(len(winners)))
    np.testing.assert_array_equal(display.axes_[1].lines[0].get_ydata(), one[0])
    assert len(RuleActivationDisplay.from_estimator(model[-1], model[0].transform(one)).axes_) == 2
