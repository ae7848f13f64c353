"""rimline's JSON holds every result whole, and a file of format version 1 stays readable."""

import json
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import rimline as rl
from rimline.io.stored import RECORDS
from rimline.records import Record
from rimline.snake import Outline

VERSION_1 = Path(__file__).with_name("version1.json")


def assert_same(a, b):
    if isinstance(a, Record):
        assert type(a) is type(b)
        assert_same(a.stored_fields(), b.stored_fields())
    elif isinstance(a, Mapping):
        assert list(a) == list(b)
        assert_same(list(a.values()), list(b.values()))
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(b, a.astype(a.dtype.newbyteorder("=")), strict=True)
    else:
        assert a == b or (a != a and b != b)


def strict(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def test_every_kind_comes_back_whole(tmp_path, make, ell, corners):
    volume = rl.read(make.series(tmp_path / "s", ell))
    noisy = ell[2] + np.random.default_rng(0).normal(0, 9, ell[2].shape)
    one = make.outline(volume.select(slice=2), corners, degree=3)
    results = [rl.Spline(corners, 2, False), rl.fit(corners), one, [one, one], make.track(volume, [corners, None] * 3)]
    for result in [*results, [], make.front(volume), rl.classify(noisy, 2, prior="none")]:
        rl.save(result, tmp_path / "a.json")
        loaded = rl.load(tmp_path / "a.json")
        assert type(loaded) is type(result)
        assert_same(result, loaded)
        rl.save(loaded, tmp_path / "b.json")
        assert strict(tmp_path / "a.json") == strict(tmp_path / "b.json")


def test_the_file_says_how_to_make_the_result_again(tmp_path, make, ell):
    rl.save(make.front(rl.read(make.series(tmp_path / "s", ell), slice=2)), tmp_path / "a.json")
    document = strict(tmp_path / "a.json")
    assert (document["format_version"], document["rimline_version"]) == (1, rl.__version__)
    assert document["measurements"]["holes"] == 1
    assert document["result"]["options"] == {"at": [3, 4]}
    source = document["result"]["grid"]["source"]
    np.testing.assert_array_equal(rl.read(source["path"], **source["selection"]).data, ell[2])


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just("$type")
dtypes = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes()
values = st.recursive(
    leaves | arrays.arrays(dtypes, st.sampled_from([(), (0, 2), (3, 2), (50, 50)])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.integers() | st.just("$type"), inner, max_size=3),
    max_leaves=5,
)


@given(values)
def test_any_options_come_back(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "options.json"
    rl.save(Outline(grid=rl.Image(np.zeros((2, 2))).grid, status="no-object", options={"x": value}), path)
    strict(path)
    assert_same(value, rl.load(path).options["x"])


def test_version_1_stays_readable():
    outline, front, fit, classes, track = rl.load(VERSION_1)
    assert (outline.area, outline.unit, outline.inside.mean) == (pytest.approx(4 * 6 * 0.8 * 0.5), "mm", 9)
    np.testing.assert_array_equal(np.argwhere(outline.mask)[[0, -1]], [(2, 3), (5, 8)])
    np.testing.assert_array_equal(front.mask, outline.mask)
    np.testing.assert_array_equal(classes.labels, outline.mask)
    np.testing.assert_array_equal(track.mask, [outline.mask, 0 * outline.mask])
    assert fit.curve.area == pytest.approx(np.pi * 25, rel=0.02)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "upgrade rimline"),
        ('"format": "rimline"', '"format": "other"', "not a result that rimline saved"),
        ('"$type": "Spline"', '"$type": "os.system"', "does not know"),
        ('"$array": "float64"', '"$array": "object"', "damaged"),
        ('"degree": 1', '"degrees": 1', "damaged"),
        ('"shape": [4, 2], "values"', '"shape": [4000000, 2000000], "zlib"', "above the limit"),
    ],
)
def test_foreign_and_damaged_files(tmp_path, old, new, message):
    (tmp_path / "a.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        rl.load(tmp_path / "a.json")


def test_every_record_of_a_solver_can_be_stored():
    for package in map(import_module, (f"rimline.{name}" for name in ("splines", "regions", "snake", "levelset"))):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for kind in vars(import_module(module.name)).values():
                if isinstance(kind, type) and issubclass(kind, Record) and kind.__module__ == module.name:
                    assert getattr(import_module(f"rimline.{RECORDS[kind.__name__]}"), kind.__name__) is kind
