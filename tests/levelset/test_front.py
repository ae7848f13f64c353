"""Accuracy, and the members of the result."""

import pickle
from collections import Counter

import numpy as np
import pytest
import shapely

import rimline as rl
from rimline.phantoms import fronts


@pytest.mark.parametrize("automatic", [False, True])
@pytest.mark.parametrize(
    ("phantom", "threshold", "sigma", "limit"),
    [
        (fronts.ramp_disc(), 10, 1, 0.07),
        (fronts.annulus(), 22, 2, 0.16),
        (fronts.two_blobs(), 18, 1, 0.16),
        (fronts.sphere(48), 18, 1, 0.18),
        (fronts.torus(64), 18, 1, 0.18),
        (fronts.two_blobs(48, 3), 18, 1, 0.18),
    ],
)
def test_boundary_error(phantom, threshold, sigma, limit, automatic, error, dice):
    front = rl.evolve(phantom.image, phantom.clicks, **({} if automatic else {"threshold": threshold, "sigma": sigma}))
    assert front.status == "ok" and error(phantom, front) <= limit and dice(front.mask, phantom.mask) > 0.97


def test_smoothing_does_not_shrink_a_small_disc():
    disc = fronts.draw(fronts.ball((30.2, 33.7), 10), (64, 70), [(30, 34)])
    assert rl.evolve(disc.image, disc.clicks, threshold=5, sigma=3).area == pytest.approx(100 * np.pi, rel=0.025)


def test_the_found_settings_give_the_same_front_again():
    ring = fronts.annulus(128)
    front = rl.evolve(ring.image, ring.clicks)
    again = rl.evolve(ring.image, ring.clicks, threshold=front.threshold, sigma=front.sigma)
    assert np.array_equal(front.mask, again.mask)


@pytest.mark.parametrize("given", [{"threshold": 30.0}, {"sigma": 2.5}, {"sigma": 2.5, "direction": "shrink"}])
def test_one_setting_is_kept_and_the_other_found(given, error):
    ring = fronts.annulus(128)
    front = rl.evolve(ring.image, ring.clicks, **given)
    assert all(getattr(front, name) == value for name, value in given.items() if name != "direction")
    assert error(ring, front) < 0.2


def test_nested_objects_are_each_other_s_alternatives(dice):
    inner, outer = (fronts.draw(fronts.ball((60.2, 66.7), r), (128, 128), [], noise=1) for r in (18, 40))
    front = rl.evolve(0.4 * inner.image + outer.image, (60, 66))
    for truth in (inner.mask, outer.mask):
        assert max(dice(choice.mask, truth) for choice in (front, *front.alternatives)) > 0.97
    assert len(front.alternatives) <= 3


def test_a_ring_keeps_its_hole():
    ring = fronts.annulus(128)
    front = rl.evolve(ring.image, ring.clicks)
    ((outline, hole),) = front.polygons
    polygon = shapely.Polygon(outline.points, [hole.points])
    assert hole.is_hole and polygon.is_valid and front.area == pytest.approx(polygon.area)
    assert front.area == pytest.approx(np.pi * 128**2 * (0.36**2 - 0.16**2), rel=0.01)
    assert hole.to_spline().area == pytest.approx(np.pi * (0.16 * 128) ** 2, rel=0.02)


def test_a_hole_belongs_to_the_smallest_outline_around_it():
    distance = fronts.ball((64.2, 63.1), 0)(*np.ogrid[:128, :128])
    image = 100.0 * ((np.abs(distance - 50) < 7) | (np.abs(distance - 20) < 7))
    front = rl.evolve(image, [(64, 113), (64, 83)], threshold=10, sigma=1)
    radii = [[round(np.sqrt(shapely.Polygon(c.points).area / np.pi)) for c in group] for group in front.polygons]
    assert radii == [[57, 43], [27, 13]]


def test_phi_is_the_signed_distance_in_physical_units():
    rows, cols = np.ogrid[:60, :140]
    distance = fronts.ball((14.3, 19.1), 9)(rows * 0.5, cols * 0.25)
    front = rl.evolve(np.clip(0.5 - distance / 0.5, 0, 1), (28, 76), spacing=(0.5, 0.25))
    assert np.array_equal(front.phi < 0, front.mask)
    assert (
        np.abs(front.phi - distance).max() < 0.5 and np.abs(front.phi - distance)[np.abs(distance) < 0.2].mean() < 0.05
    )


@pytest.mark.parametrize(("phantom", "euler"), [(fronts.sphere(40), 2), (fronts.torus(64), 0)])
@pytest.mark.parametrize("cut", [0, 14])
def test_mesh_is_watertight_and_faces_outwards(phantom, euler, cut):
    click = np.subtract(phantom.clicks[0], (0, cut, 0))
    front = rl.evolve(phantom.image[:, cut:], click, threshold=18, sigma=1)
    vertices, faces = front.mesh.vertices, front.mesh.faces
    edges = Counter(map(tuple, np.stack([faces, np.roll(faces, -1, 1)], -1).reshape(-1, 2).tolist()))
    assert set(edges.values()) == {1} and all((b, a) in edges for a, b in edges)
    assert len(vertices) - len(edges) // 2 + len(faces) == euler
    assert np.linalg.det(vertices[faces]).sum() / 6 == pytest.approx(front.volume, rel=0.02)
    assert front.volume == pytest.approx(phantom.mask[:, cut:].sum(), rel=0.02)


def test_result_is_immutable_and_pickles_in_proportion_to_its_boundary():
    disc = fronts.ramp_disc(512)
    front = rl.evolve(disc.image, disc.clicks)
    stored = pickle.dumps(front)
    copy = pickle.loads(stored)
    assert len(stored) < disc.mask.size / 8
    assert np.array_equal(copy.phi, front.phi) and copy.measurements() == front.measurements()
    assert not (copy.mask.flags.writeable or copy.phi.flags.writeable or copy.contours[0].points.flags.writeable)
    with pytest.raises(AttributeError, match="use its area"):
        _ = front.volume
