import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skspeech import FrameStacker, Sequences
from skspeech._core.validation import Rows
from skspeech._engine.arrays import Buffer
from skspeech._engine.batches import Examples, forward_passes, run_network
from skspeech._engine.scaling import Scaling, blocks, standardisation
from skspeech._engine.time_layers import TimeDelay

from .gradients import make_network

LENGTHS = st.lists(st.integers(1, 30), min_size=1, max_size=5)


def make_examples(lengths, width=2, **options):
    rng = np.random.default_rng(0)
    rows = Rows.from_frames(Sequences([rng.normal(3, 2, (n, width)) for n in lengths]))
    return Examples(rows, **options)


@given(LENGTHS, st.integers(1, 6), st.integers(1, 3), st.integers(1, 20))
def test_context_equals_stacked_standardised_frames(lengths, taps, dilation, run_length):
    examples = make_examples(lengths, run_length=run_length)
    scaling = Scaling(*standardisation(blocks(examples.rows)))
    network = make_network([TimeDelay(3, "identity", taps, dilation)], 2, scaling)
    standard = [(each - scaling.mean) / scaling.scale for each in examples.rows.sequences]
    stacked = np.vstack(list(FrameStacker(taps, dilation=dilation).fit_transform(standard)))
    coef, intercept = (each.value for each in network.parameters.values())
    expected = stacked @ coef.reshape(-1, 3) + intercept
    found = [outputs.values.copy() for outputs, _ in forward_passes(network, examples)]
    np.testing.assert_allclose(np.vstack(found), expected, atol=1e-4)


@given(LENGTHS, st.integers(2, 8), st.integers(1, 4), st.integers(1, 40))
def test_an_epoch_gives_each_frame_its_own_output_once(lengths, run_length, stride, batch_size):
    network = make_network([TimeDelay(3, "tanh", 4), TimeDelay(2, "tanh", 2, stride)], 2)
    expected = run_network(network, make_examples(lengths).rows)
    examples = make_examples(lengths, run_length=run_length, stride=stride, targets=expected)
    seen = []
    for runs in examples.shuffled(batch_size, np.random.default_rng(0)):
        batch = examples.read(network, runs, Buffer(), None)
        outputs = network.forward(batch.inputs, None).values
        np.testing.assert_allclose(outputs, batch.targets, atol=1e-5)
        seen.extend(batch.index)
    assert sorted(seen) == list(range(sum(lengths)))


def test_the_cube_root_matches_numpy_over_the_whole_range(instruction_set):
    values = np.outer(np.logspace(-30, 18, 500), [1, -1, 0]).astype(np.float32)
    rows = Rows(values, np.arange(501), None)
    network = make_network([], 3, Scaling(*np.float32([[0] * 3, [1] * 3]), cube_root=True))
    np.testing.assert_allclose(run_network(network, rows), np.cbrt(values), rtol=1e-6)


def test_standardisation_is_exact_far_from_zero_and_spares_constants():
    values = np.random.default_rng(0).normal([1e4, 0, 7], [1, 1e-9, 0], (100_000, 3))
    mean, scale = standardisation(np.array_split(values.astype(np.float32), [3, 50_000]))
    np.testing.assert_allclose(mean, values.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(scale, [*values.std(axis=0)[:2], 1], rtol=1e-5)
