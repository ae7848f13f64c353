"""The priors' kernels against brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes
from scipy import ndimage, special

from rimline.mixture.chain import Chain
from rimline.mixture.field import Field, Parameters
from rimline.mixture.neighbours import REACHES, neighbour_taps
from rimline.mixture.scan import hilbert_scan


@pytest.mark.parametrize("shape", [(16, 16), (32, 32), (8, 8, 8)])
def test_the_scan_moves_one_step_at_a_time_and_fills_block_after_block(shape):
    points = np.transpose(np.unravel_index(hilbert_scan(shape), shape))
    assert (np.abs(np.diff(points, axis=0)).sum(axis=1) == 1).all()
    assert (np.ptp(points.reshape(-1, 4 ** len(shape), len(shape)), axis=1) == 3).all()


@given(array_shapes(max_dims=3, max_side=19))
def test_the_scan_visits_every_pixel_once(shape):
    assert np.array_equal(np.sort(hilbert_scan(shape)), np.arange(np.prod(shape)))


def test_the_chain_agrees_with_a_sum_over_all_labellings():
    random = np.random.default_rng(0)
    evidence, pairs = random.normal(0, 1.5, (3, 6)).astype(np.float32), random.dirichlet(np.ones(9)).reshape(3, 3)
    start = pairs.sum(axis=1)
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    weights = start[paths[:, 0]] * (pairs / start[:, None])[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= np.exp(evidence[paths, np.arange(6)].sum(axis=1))
    chain, marginals = Chain(np.ones(6, bool)), np.zeros_like(evidence)

    updated, nats = chain.step(evidence, pairs, marginals)

    assert 6 * nats == pytest.approx(-np.log(weights.sum()), abs=1e-4)
    weights /= weights.sum()
    assert marginals == pytest.approx(np.array([weights @ (paths == k) for k in range(3)]), abs=1e-5)
    counts = np.full((3, 3), 0.5)
    np.add.at(counts, (paths[:, :-1], paths[:, 1:]), weights[:, None])
    assert updated == pytest.approx(counts / counts.sum(), abs=1e-5)
    assert np.array_equal(chain.mode(evidence, pairs, np.zeros(6, np.int8), False, int), paths[weights.argmax()])


@pytest.mark.parametrize("reach", REACHES[2])
def test_neighbour_weights_have_no_second_moment(reach):
    taps, _ = neighbour_taps(reach, (1.0, 1.4, 5.0))
    assert taps @ np.arange(1, taps.shape[1] + 1) ** 2 == pytest.approx(0, abs=1e-4)
    assert taps[0, 0] > taps[1, 0] > taps[2, 0] > 0


def votes(fields, reach, spacing):
    """The neighbours' weighted mean of each class, by SciPy's dense correlation."""
    taps = neighbour_taps(reach, spacing)[0][[0, 1, 2] if len(spacing) == 3 else [0, 2]]
    weights = np.ones(())
    for side in taps:
        weights = np.multiply.outer(weights, [*side[::-1], 1, *side])
    weights.flat[weights.size // 2] = 0
    return np.array(
        [ndimage.correlate(field.astype(float), weights / weights.sum(), mode="constant") for field in fields]
    )


@pytest.fixture(params=[((11, 14), (1.0, 1.0), 2), ((9, 5), (2.0, 1.0), 6), ((5, 6, 7), (1.0, 1.0, 3.0), 3)])
def small_field(request):
    shape, spacing, reach = request.param
    random = np.random.default_rng(0)
    valid, evidence = random.random(shape) < 0.9, random.normal(0, 1.5, (3, *shape)).astype(np.float32)
    field = Field(valid, spacing, random)

    def restored(vector):
        out = np.zeros(shape, vector.dtype)
        field.restore(vector, out)
        return out

    return field, valid, evidence, np.array([field.arrange(e) for e in evidence]), restored, reach, spacing


def test_marginals_solve_the_mean_field_equations(small_field):
    field, valid, evidence, arranged, restored, reach, spacing = small_field
    marginals = np.zeros_like(arranged)
    for _ in range(5):
        field.posterior(arranged, Parameters(2.0, reach, np.full(3, 1 / 3)), marginals, int)
    marginals = np.array([restored(marginal) for marginal in marginals])
    expected = special.softmax(evidence + 2 * votes(marginals, reach, spacing), axis=0) * valid
    assert marginals == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("anneal", [False, True])
def test_no_single_change_improves_the_mode(small_field, anneal):
    field, valid, evidence, arranged, restored, reach, spacing = small_field
    start = np.zeros(arranged.shape[1], np.int8)
    labels = restored(field.mode(arranged, Parameters(5.0, reach, np.full(3, 1 / 3)), start, anneal, int))
    scores = evidence + 5 * votes([(labels == k) & valid for k in range(3)], reach, spacing)
    assert np.array_equal(scores.argmax(axis=0)[valid], labels[valid])
