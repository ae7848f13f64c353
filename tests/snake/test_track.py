import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from rimline import Image, track
from rimline.phantoms.studies import Blob, ball, beating, movie_of

LOBES = (0.1, 0.06j, 0.03)
WIDE = (100, 220)
BALL = 4 / 3 * math.pi * 28**3


def dices(found, masks):
    both = (found & masks).sum(axis=(1, 2))
    return 2 * both / np.maximum(found.sum(axis=(1, 2)) + masks.sum(axis=(1, 2)), 1)


def statuses(found):
    return [each.status for each in found]


@pytest.fixture(scope="module")
def heart():
    return beating(frames=14, size=128, period=10)


@pytest.fixture(scope="module")
def pair():
    """Two like objects that move side by side; the first is the one to follow."""
    return movie_of([[Blob((50, 60 + t), 18, LOBES), Blob((50, 140 + t), 18, LOBES)] for t in range(12)], WIDE)


@pytest.mark.parametrize("method", ["auto", "published"])
@pytest.mark.parametrize("frame", [0, 6, -1])
def test_a_beat_is_followed_from_any_frame(frame, method):
    heart = beating(frames=14, period=10)
    found = track(heart.frames, ndimage.center_of_mass(heart.masks[frame]), frame=frame, method=method)
    assert (found.status, len(found), found.volume) == ("ok", 14, None)
    assert dices(found.mask, heart.masks).min() >= 0.97


def test_areas_lie_within_their_errors(heart):
    found = track(Image(heart.frames, ("time", "space", "space"), (0.5, 0.5), "mm", frame_interval=0.04), heart.click)
    assert (np.abs(found.areas - heart.areas / 4) < 4 * found.area_stds).all()
    assert (found.area_stds < 0.03 * found.areas).all()
    assert (found.positions[-1], found.position_unit, found[3].unit) == (pytest.approx(0.52), "s", "mm")


def test_steps_longer_than_the_object_are_followed():
    movie = movie_of([[Blob((50, 20 + 28 * t), 12, LOBES)] for t in range(7)], WIDE)
    assert dices(track(movie.frames, movie.click).mask, movie.masks).min() > 0.95


def test_a_neighbour_brushes_past():
    movie = movie_of([[Blob((35, 110), 20, LOBES), Blob((69, 50 + 8 * t), 18)] for t in range(16)], WIDE)
    assert dices(track(movie.frames, movie.click).mask, movie.masks).min() > 0.93


def test_a_vanished_object_is_lost_and_its_neighbour_left_alone():
    movie = movie_of([[Blob((50, 80), 20 * (t < 4), LOBES), Blob((50, 130), 20, LOBES)] for t in range(10)], WIDE)
    found = track(movie.frames, movie.click)
    assert (found.status, statuses(found)) == ("lost", ["ok"] * 4 + ["lost"] * 6)
    assert np.isnan(found.areas[4:]).all()
    assert json.loads(json.dumps(found.measurements(), allow_nan=False))["areas"][4:] == [None] * 6


def test_dropped_frames_are_bridged(pair):
    frames = pair.frames.copy()
    frames[4], frames[5] = 0, np.nan
    found = track(frames, pair.click)
    assert statuses(found) == ["ok"] * 4 + ["lost"] * 2 + ["ok"] * 6
    assert dices(found.mask, pair.masks)[6:].min() > 0.95


def test_an_object_that_leaves_the_image_has_ended():
    movie = movie_of([[Blob((50, 180 + 6 * t), 20, LOBES)] for t in range(16)], WIDE)
    found = track(movie.frames, movie.click)
    assert dices(found.mask, movie.masks)[:8].min() > 0.95
    assert statuses(found)[-4:] == ["ended"] * 4


def test_fading_is_followed_until_nothing_is_left():
    movie = movie_of([[Blob((50, 100 + t), 20, LOBES, max(1 - t / 16, 0))] for t in range(21)], WIDE)
    found = track(movie.frames, movie.click)
    assert dices(found.mask, movie.masks)[:11].min() > 0.95
    assert statuses(found)[16:] == ["lost"] * 5


def test_flicker_changes_nothing(pair):
    gain, offset = np.random.default_rng(0).uniform(0.3, 3, (2, 12, 1, 1))
    assert dices(track(pair.frames * gain + offset, pair.click).mask, pair.masks).min() > 0.97


def test_a_vague_object_does_not_drift():
    rng = np.random.default_rng(0)
    rows, cols = np.ogrid[:120, :140]
    texture = ndimage.gaussian_filter(rng.standard_normal((120, 140)), 3)
    picture = np.exp(-((rows - 60) ** 2 + (cols - 70) ** 2) / 900) + 0.15 * texture / texture.std()
    frames = np.array([np.roll(picture, round(6 * math.sin(t * math.pi / 6)), 1) for t in range(25)])
    found = track(frames + rng.normal(0, 0.02, frames.shape), (60, 70))
    assert dices(found.mask[-1:], found.mask[:1]) > 0.94


@pytest.mark.parametrize(("step", "slices", "frame"), [(2, 40, 20), (2, 40, 10), (7, 12, 6)])
def test_volume_of_a_ball(step, slices, frame):
    movie = ball(slices, step=step)
    found = track(movie.frames, movie.click, frame=frame, spacing=(step, 1, 1))
    assert (found.status, found.through, found[0].status, found[-1].status) == ("ok", "slices", "ended", "ended")
    assert abs(found.volume - BALL) < 3 * found.volume_std < 0.12 * BALL


def test_slices_keep_their_place_in_the_world():
    movie, affine = ball(12, step=7), np.diag([0.5, 0.5, 3.5, 1])
    found = track(Image(movie.frames, affine=affine[:, [2, 0, 1, 3]], unit="mm"), movie.click, frame=6)
    assert found.volume == pytest.approx(BALL / 8, rel=0.04)
    np.testing.assert_allclose(found[4].grid.to_world((10, 20)), (5, 10, 14))


def test_a_correction_restarts_a_lost_track_in_both_directions(pair):
    frames, masks = (np.concatenate([a[:4], np.roll(a[4:], 45, 1)]) for a in (pair.frames, pair.masks))
    frames[4:8], masks[4:8] = 0, False
    assert not track(frames, pair.click).found[4:].any()
    found = track(frames, pair.click, corrections={10: (90, 70)})
    assert statuses(found)[4:8] == ["lost"] * 4
    assert found.found[8:].all()
    assert dices(found.mask, masks)[[0, 3]].min() > 0.95


def test_tracks_that_never_agree_meet_halfway(pair):
    found = track(pair.frames, pair.click, corrections={-2: {"at": (50, 150)}})
    assert [each.centroid[1] > 100 for each in found] == [False] * 6 + [True] * 6
    assert found.options["corrections"][10]["at"] == ((50, 150),)


@pytest.mark.parametrize("frame", [0, 5])
def test_a_point_to_avoid_corrects_what_was_tracked(pair, frame):
    found = track(pair.frames, pair.click, corrections={frame: {"avoid": (50, 76)}})
    assert pair.masks[frame, 50, 76]
    assert not found[frame].mask[50, 76]
    assert dices(found.mask, pair.masks).min() > 0.75


def test_an_object_marked_absent_has_ended(pair):
    found = track(pair.frames, pair.click, corrections={7: None})
    assert (found.status, statuses(found)) == ("ok", ["ok"] * 7 + ["ended"] * 5)


def test_a_click_on_nothing():
    found = track(np.zeros((3, 40, 40)), (20, 20), frame=1)
    assert (found.status, found.measurements()["frames_found"], found.mask.any()) == ("no-object", 0, False)


def test_a_lazy_stack_is_read_once_frame_by_frame(pair):
    reads = []

    class Lazy:
        shape, dtype, ndim, chunks = pair.frames.shape, pair.frames.dtype, 3, None

        def __getitem__(self, key):
            reads.append(key)
            return pair.frames[key]

    found = track(Lazy(), pair.click)
    assert sorted(set(reads)) == list(range(12))
    assert len(reads) <= 13
    np.testing.assert_array_equal(found.areas, track(pair.frames, pair.click).areas)
    np.testing.assert_array_equal(found[3].scene.raw()[..., 0], pair.frames[3])


def test_channels_and_ignored_pixels(pair):
    frames, valid = np.stack([pair.frames, -pair.frames], axis=-1), np.ones(WIDE, bool)
    frames[:, :, 62:64], valid[:, 62:64] = 1e6, False
    assert dices(track(frames, (50, 55), valid=valid).mask, pair.masks).min() > 0.95


def test_progress_rises_to_one_and_cancels(pair):
    shares = []
    track(pair.frames, pair.click, frame=4, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.2 < 1 == shares[-1]
    with pytest.raises(ZeroDivisionError):
        track(pair.frames, pair.click, progress=lambda _: 1 / 0)


def test_a_track_pickles(pair):
    found = track(pair.frames[:3], pair.click, corrections={1: pair.click, 2: None})
    assert pickle.loads(pickle.dumps(found)).measurements() == found.measurements()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"frames": np.zeros((20, 20))}, ValueError, r"expected \(frames, rows, cols\)"),
        ({"frames": [np.zeros((20, 20)), np.zeros((20, 21))]}, ValueError, "differ in shape"),
        ({"frame": 3}, ValueError, "frame=3 must be from -3 to 2"),
        ({"frame": 0.5}, TypeError, "whole number"),
        ({"at": None}, ValueError, "say where the object is"),
        ({"valid": np.ones((2, 20, 20))}, ValueError, "valid has shape"),
        ({"corrections": [(1, 2)]}, TypeError, "must map frames"),
        ({"corrections": {1: (5, 50)}}, ValueError, r"corrections\[1\]: at=\(5, 50\) lies outside"),
        ({"corrections": {1: {"click": (5, 5)}}}, ValueError, "'click' is unknown"),
        ({"corrections": {2: (5, 5), -1: (6, 6)}}, ValueError, "frame 2 twice"),
        ({"corrections": {0: None}}, ValueError, "cannot be absent"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        track(**{"frames": np.zeros((3, 20, 20)), "at": (5, 5)} | arguments)


@pytest.mark.filterwarnings("error")
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(1, 40), st.integers(1, 40)),
    place=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    radius=st.floats(0.6, 20),
    gain=st.sampled_from([1, 1e-300, 1e300]),
    noise=st.sampled_from([0, 0.2]),
    spacing=st.sampled_from([None, (3, 1, 1), (1, 4)]),
)
def test_odd_stacks_give_finite_results(shape, place, radius, gain, noise, spacing):
    click = np.multiply(place, shape[1:]) - 0.5
    movie = movie_of([[Blob(click + t, radius)] for t in range(shape[0])], shape[1:], noise=noise)
    found = track(movie.frames.astype(float) * gain, click, spacing=spacing)
    assert len(found) == shape[0]
    assert np.isfinite((found.areas + found.area_stds)[found.found]).all()
