"""The three solvers against SciPy, against each other and against analytic flows."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.integrate import solve_ivp

import rimline as rl
from rimline.levelset.published import NarrowBand
from rimline.levelset.seeds import ranges_of
from rimline.levelset.sparse import SparseField
from rimline.levelset.speed import Speed
from rimline.levelset.states import grade_pixels
from rimline.levelset.terrain import smooth
from rimline.phantoms import fronts
from rimline.scene import as_scene

GIVEN = {"threshold": 15.0, "sigma": 1.0}


def whole(image, ndim, sigma, spacing=None):
    return smooth(as_scene(image, ndim, spacing=spacing), tuple(slice(0, n) for n in image.shape[:ndim]), sigma)


@pytest.mark.parametrize(("shape", "spacing"), [((37, 61), (1, 1)), ((37, 61), (2, 0.5)), ((9, 20, 31), (1.5, 1, 0.7))])
def test_smoothing_matches_scipy(shape, spacing):
    image = np.random.default_rng(0).normal(size=shape)
    terrain = whole(image, len(shape), 1.7, spacing)
    expected = ndimage.gaussian_filter(image, 1.7 / np.array(spacing))
    assert np.ptp(terrain.inner(terrain.values[0]) * terrain.scale - expected) < 0.01


@given(seed=st.integers(0, 999), shape=st.sampled_from([(33, 70), (50, 9), (12, 15, 19)]), share=st.floats(0.3, 0.9))
def test_flood_and_sparse_field_end_on_the_connected_quiet_pixels(seed, shape, share):
    image = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    slopes = np.linalg.norm(np.gradient(np.pad(image, 1, "edge")), axis=0)[(slice(1, -1),) * len(shape)]
    ordered = np.sort(slopes.ravel())[int(share * image.size) :][:20]
    threshold = ordered[np.diff(ordered).argmax() :][:2].mean()  # in a gap, where rounding decides nothing
    click = np.unravel_index(slopes.argmin(), shape)
    labels = ndimage.label(slopes < threshold)[0]
    expected = labels == labels[click]
    start = np.zeros(shape, bool)
    start[click] = True
    options = {"start": start, "threshold": threshold, "sigma": 0, "snap": False}
    assert np.array_equal(rl.evolve(image, method="sparse", **options).mask, expected)
    flooded = rl.evolve(image, method="flood", **options).mask
    extra = ndimage.sum_labels(~expected, ndimage.label(~expected)[0], ndimage.label(~expected)[0][flooded & ~expected])
    assert flooded[expected].all() and (extra == 1).all()  # it also fills single pixels


@pytest.mark.parametrize("direction", ["grow", "shrink"])
@pytest.mark.parametrize("method", ["sparse", "published"])
@pytest.mark.parametrize(
    ("phantom", "options"), [(fronts.annulus(96), {"threshold": 25, "sigma": 2}), (fronts.two_blobs(80), GIVEN)]
)
def test_solvers_agree_through_splits_and_merges(phantom, options, method, direction):
    flood = rl.evolve(phantom.image, phantom.clicks, direction=direction, **options)
    other = rl.evolve(phantom.image, phantom.clicks, direction=direction, method=method, snap=True, **options)
    assert other.status == "ok" and other.steps > 0
    assert [c.is_hole for c in other.contours] == [c.is_hole for c in flood.contours]
    assert np.count_nonzero(other.mask != flood.mask) <= 1


@pytest.mark.parametrize(("l_max", "q"), [(1, 1), (5, 2), (9, 3)])
def test_published_front_halts_on_the_near_side_of_the_edge(l_max, q):
    disc = fronts.ramp_disc(64)
    front = rl.evolve(
        disc.image, disc.clicks, threshold=12.5, sigma=0, method="published", l_max=l_max, q=q, gamma=1 + 2e-5
    )
    distances = disc.distance(front.contours[0].points)
    assert front.status == "ok" and distances.min() > -3.6 and distances.max() < -1.4


@pytest.mark.parametrize("method", ["flood", "sparse", "published"])
def test_two_fronts_in_one_object_merge(method):
    disc = fronts.ramp_disc(64, width=1)
    assert len(rl.evolve(disc.image, [(22, 30), (42, 36)], method=method, **GIVEN).contours) == 1


@pytest.mark.parametrize(
    ("solver", "spacing", "push"),
    [
        (SparseField, (1, 1), 0),
        (SparseField, (1, 1), 1),
        (SparseField, (2, 1), 0),
        (SparseField, (1, 1, 1), 0),
        (NarrowBand, (1, 1), 0),
        (NarrowBand, (1, 1), 1),
    ],
)
def test_ball_follows_analytic_curvature_flow(solver, spacing, push):
    ndim, weight = len(spacing), 2.0
    shape = tuple(64 // side for side in spacing)
    axes = np.ogrid[tuple(slice(n) for n in shape)]
    start = fronts.ball((31.3,) * ndim, 8 if push else 20)(*(x * h for x, h in zip(axes, spacing, strict=True))) < 0
    terrain = whole(np.zeros(shape), ndim, 1.0, spacing)
    state = grade_pixels(terrain, 1.0, shape)
    extra = (5, 2) if solver is NarrowBand else ()
    moving = solver(terrain, state, ranges_of(terrain, len(state), start), Speed(weight, push=push), *extra)

    def radius(mask):
        return (mask.sum() * np.prod(spacing) / (np.pi if ndim == 2 else 4 / 3 * np.pi)) ** (1 / ndim)

    while moving.time < (20 if push else 60 / (ndim - 1)):
        moving.advance(1.0, 1000)
    flow = solve_ivp(lambda _, r: push - weight * (ndim - 1) / r, (0, moving.time), [radius(start)], rtol=1e-8)
    travelled = radius(terrain.inner(moving.phi) < 0) - radius(start)
    assert travelled == pytest.approx(flow.y[0, -1] - radius(start), rel=0.1)


def ring_with_gap(gap):
    rows, cols = np.ogrid[:80, :80]
    distance = np.hypot(rows - 40.3, cols - 39.6)
    return 100.0 * ((np.abs(distance - 25) < 2) & ~((np.abs(rows - 40) < gap / 2) & (cols > 40))), distance < 23


def test_a_gap_leaks_until_curvature_holds_it(dice):
    image, inside = ring_with_gap(9)
    assert rl.evolve(image, (40, 40), **GIVEN).status == "leaked"
    held = rl.evolve(image, (40, 40), curvature=4, **GIVEN)
    assert held.status == "ok" and dice(held.mask, inside) > 0.97


def test_the_older_models_overshoot_or_halt_early():
    disc = fronts.ramp_disc(64)

    def offset(**options):
        front = rl.evolve(disc.image, disc.clicks, sigma=1, max_steps=500, **options)
        return np.sqrt(front.mask.sum() / np.pi) - np.sqrt(disc.mask.sum() / np.pi)

    assert offset(stop="soft", threshold=5) > 5
    assert offset(stop="linear", threshold=5) > 3
    assert offset(stop="geodesic", threshold=1, curvature=1) < -1.5
    assert abs(offset(stop="binary", threshold=5)) < 0.2


def test_gamma_above_one_still_comes_to_rest(error):
    disc = fronts.ramp_disc(64)
    front = rl.evolve(disc.image, disc.clicks, threshold=8, sigma=1, gamma=1.5)
    assert (
        front.status == "ok"
        and error(disc, front) < error(disc, rl.evolve(disc.image, disc.clicks, threshold=8, sigma=1)) + 0.01
    )


@pytest.mark.parametrize("method", ["auto", "published"])
def test_watching_shows_a_growing_front_and_cancelling_keeps_it(method):
    disc, seen, cancel = fronts.ramp_disc(96), [], threading.Event()

    def watch(front):
        seen.append(front)
        if len(seen) == 4:
            cancel.set()

    front = rl.evolve(disc.image, disc.clicks, threshold=8, sigma=1, method=method, watch=watch, cancel=cancel)
    assert {f.status for f in seen} == {"running"} and np.all(np.diff([f.area for f in seen]) > 0)
    assert front.status == "cancelled" and np.array_equal(front.mask, seen[-1].mask)
    assert rl.evolve(disc.image, disc.clicks, cancel=cancel).status == "cancelled"


def test_watching_does_not_change_the_result():
    ring = fronts.annulus(96, noise=20)
    assert np.array_equal(rl.evolve(ring.image, ring.clicks, watch=id).mask, rl.evolve(ring.image, ring.clicks).mask)


def test_running_out_of_steps_says_so():
    disc = fronts.ramp_disc(64)
    front = rl.evolve(disc.image, disc.clicks, threshold=8, sigma=1, max_steps=5)
    assert (front.status, front.steps) == ("not-converged", 5)
