import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rimline import Image

AFFINE = np.array([[0, 0, -0.5, 10], [0, 0.8, 0, 20], [2.5, 0, 0, 30], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("shape", "spacing", "spatial"),
    [((9,), None, 1), ((8, 9), None, 2), ((8, 9, 3), None, 2), ((8, 9, 3), (1, 1, 2), 3), ((8, 9, 7), (1, 2), 2)],
)
def test_default_axes(shape, spacing, spatial):
    image = Image(np.zeros(shape), spacing=spacing)
    assert (image.shape, image.channels) == (shape[:spatial], np.prod(shape[spatial:]))
    assert image.unit == ("unit" if spacing else "px")


@pytest.mark.parametrize(
    "wrong",
    [
        {"axes": ("space",)},
        {"axes": ("space", "colour")},
        {"spacing": (1, 0)},
        {"spacing": (1, np.nan)},
        {"affine": np.zeros((4, 4))},
        {"affine": np.eye(3)},
        {"unit": "mm"},
        {"frame_interval": 0},
    ],
)
def test_an_image_is_valid_from_birth(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))}="):
        Image(np.zeros((4, 5)), **wrong)


@given(st.integers(0, 2), st.integers(-4, 3), st.tuples(st.floats(0, 3), st.floats(0, 3)))
def test_a_slice_keeps_its_place_in_the_world(axis, index, point):
    volume = Image(np.arange(4 * 6 * 7).reshape(4, 6, 7), affine=AFFINE, unit="mm")
    plane = pickle.loads(pickle.dumps(volume.select(slice=index, axis=axis)))
    np.testing.assert_array_equal(plane.data, np.take(volume.data, index, axis))
    assert plane.spacing == tuple(np.delete((2.5, 0.8, 0.5), axis))
    world = AFFINE[:3] @ (*np.insert(point, axis, index % volume.shape[axis]), 1)
    np.testing.assert_allclose(plane.to_world(point), world)
    np.testing.assert_allclose(plane.to_index(world), point, atol=1e-9)


def test_world_points_must_be_on_the_slice_of_an_image_that_has_a_place(ramp):
    with pytest.raises(ValueError, match="2 slices off"):
        Image(ramp, affine=AFFINE).select(slice=0).to_index((10, 20, 35))
    with pytest.raises(ValueError, match="no world coordinates"):
        Image(ramp).to_index((1, 2, 3))


def test_errors_list_the_choices():
    image = Image(np.zeros((5, 4, 6, 7)), ("time", "space", "space", "space"))
    with pytest.raises(ValueError, match="a slice from 0 to 3 and a frame from 0 to 4"):
        image.require(2)
    with pytest.raises(ValueError, match=r"frame=5 .* choose from 0 to 4"):
        image.select(frame=5)
    with pytest.raises(ValueError, match="only one channel"):
        image.select(channel=1)
    with pytest.raises(TypeError, match="whole number"):
        image.select(slice=1.5)
    with pytest.raises(ValueError, match="choose a slice to follow"):
        image.sequence()
    assert image.select(slice=1, frame=2).require(2).data.shape == (6, 7)


def test_a_nifti_sequence_runs_along_k(tmp_path, make, ramp):
    from rimline import read

    volume = read(make.by_itk(tmp_path / "a.nii", ramp))
    sequence = volume.sequence()
    np.testing.assert_array_equal(sequence.data[2], volume.data[..., 2])
    np.testing.assert_allclose(sequence.to_world((3, 1, 2)), volume.to_world((1, 2, 3)))
    assert sequence.select(slice=2).source.selection == {"slice": 2}
    np.testing.assert_allclose(sequence.select(slice=2).affine, volume.select(slice=2).affine)


@pytest.mark.parametrize("spacing", [1e-300, 1e300, (1e-9, 1e9)])
def test_spacing_whose_powers_would_overflow_is_refused(spacing):
    with pytest.raises(ValueError, match="out of range"):
        Image(np.zeros((4, 5)), spacing=spacing)
