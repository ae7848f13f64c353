import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays, floating_dtypes, integer_dtypes

from rimline.scene import as_scene, normalise


@given(arrays(floating_dtypes() | integer_dtypes(), (5, 7, 2)))
def test_normalised_values_are_finite_unless_ignored(block):
    values, offset, scale = normalise(block)
    assert values.dtype == np.float32 and np.isfinite([offset, scale]).all() and (scale > 0).all()
    assert np.array_equal(np.isfinite(values).all(axis=-1), np.isfinite(block).all(axis=-1))
    assert np.array_equal(np.isnan(values).any(axis=-1), np.isnan(values).all(axis=-1))


def test_small_differences_survive_a_large_offset():
    block = 10**15 + np.arange(60).reshape(5, 6, 2)
    values, offset, scale = normalise(block)
    assert np.array_equal(values * scale + offset, block)


def test_masked_arrays_mark_ignored_pixels():
    image = np.ma.masked_greater(np.arange(12.0).reshape(3, 4), 9)
    assert np.array_equal(np.isnan(as_scene(image, 2).pixels().values[..., 0]), image.mask)


def test_an_empty_image_is_refused():
    with pytest.raises(ValueError, match="no pixels"):
        as_scene(np.zeros((0, 4)), 2)
