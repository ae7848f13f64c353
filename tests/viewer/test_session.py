"""The editing state, without a display."""

import math
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import rimline
from rimline import Image
from rimline.snake import handles
from rimline.viewer import Place, Session, edits, places, view
from rimline.viewer.guides import guides_of
from rimline.viewer.launch import opened
from rimline.viewer.progress import Cancelled, Progress

FLAT = Place((None, None))
BALL = 4 / 3 * math.pi * 14**3


def plane(index):
    return Place((index, None, None))


@pytest.fixture
def session(discs):
    field, blobs = discs
    session = Session(Image(field.image, spacing=(0.5, 0.25), unit="mm"))
    for blob in blobs:
        session.click(FLAT, blob.centre)
    return session


@pytest.fixture
def cine(drifting):
    session = Session(Image(drifting.frames, ("time", "space", "space")))
    session.click(plane(2), (38, 44))
    return session


def test_the_session_loads_neither_qt_nor_napari():
    code = "import sys, rimline.viewer; assert not {'qtpy', 'PySide6', 'napari', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_click_measures_an_object(session, discs):
    field, blobs = discs
    assert [found.area for found in session.results] == pytest.approx([blob.area / 8 for blob in blobs], rel=0.03)
    assert session.state.items[0].size.endswith("mm²")
    assert np.mean(session.labels() == field.labels) > 0.995


def test_a_click_in_an_object_selects_it_and_never_doubles_it(session):
    session.click(FLAT, (40, 45))
    assert session.state.selected == 0
    assert "object 1" in session.click(FLAT, (48, 55))
    assert len(session.results) == 2


def test_a_click_that_finds_nothing_says_so_and_makes_way(discs):
    image = discs[0].image.copy()
    image[:30, 100:] = np.nan
    session = Session(Image(image))
    assert session.click(FLAT, (3, 166))
    assert session.results[0].curve is None
    session.click(FLAT, (44, 50))
    assert [found.status for found in session.results] == ["ok"]


def test_points_inside_and_outside_are_obeyed_and_the_latest_wins(session):
    session.select(0)
    session.add_point(FLAT, (44, 68), inside=False)
    assert not session.results[0].curve.contains((44, 68))
    session.add_point(FLAT, (44.2, 68.2), inside=True)
    assert session.results[0].curve.contains((44.2, 68.2))
    assert session.results[0].options["avoid"] is None


def test_pinned_points_stay_until_they_are_set_free(session):
    first, second = (tuple(handles(session.results[1])[i] + (2.0, 1.0)) for i in (0, 2))
    session.drag(FLAT, 0, first)
    session.drag(FLAT, 2, second)
    assert handles(session.results[1])[[0, 2]] == pytest.approx(np.array([first, second]))
    session.drag(FLAT, 0, None)
    assert np.flatnonzero(guides_of(session.results[1], FLAT).pinned).tolist() == [2]
    assert math.dist(handles(session.results[1])[0], first) > 0.5


def test_the_band_is_two_deviations_to_each_side(session):
    found = session.results[0]
    inner, outer = guides_of(found, FLAT).band[0].reshape(-1, 2, 2).transpose(1, 0, 2)
    assert np.hypot(*(outer - inner).T) == pytest.approx(4 * found.uncertainty(len(inner)))
    assert found.curve.contains(inner[0]) and not found.curve.contains(outer[0])


def test_a_band_wider_than_the_object_covers_each_point_once(session):
    found = session.results[1]
    vertices, faces = guides_of(replace(found, deviations=np.full(8, 10.0)), FLAT).band
    a, b = (vertices[faces[:, i]] - vertices[faces[:, 0]] for i in (1, 2))
    assert np.abs(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]).sum() / 2 == pytest.approx(math.pi * (15 + 20) ** 2, rel=0.05)


def test_alternatives_go_round_and_come_back(session):
    big, small = session.results
    other = Session(session.image)
    other.restore([replace(big, alternatives=(replace(small, alternatives=()),))])
    assert other.next_alternative() == "Choice 2 of 2."
    assert other.results[0].area == pytest.approx(small.area, rel=0.05)
    other.next_alternative()
    assert other.results[0].area == big.area


def test_undo_and_redo_walk_through_every_step(session):
    states = [session.state]
    for step in (lambda: session.add_point(FLAT, (84, 140), False), session.delete):
        step()
        states.append(session.state)
    for state in states[-2::-1]:
        session.undo()
        assert session.state == state
    session.redo()
    assert session.state == states[1]
    session.delete()
    assert session.redo() == "There is nothing to redo."


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (lambda s, _: s.click(FLAT, (-3, 5)), "outside the image"),
        (lambda s, _: s.add_point(FLAT, (84, 128), False), "only inside point"),
        (
            lambda s, _: s.drag(FLAT, 0, tuple(np.subtract((84, 128), handles(s.results[1])[0]) * 9 + (84, 128))),
            "cross",
        ),
        (lambda s, _: s.track(), "frames or slices"),
        (lambda s, folder: s.save(folder / "objects.xyz"), "no format"),
        (lambda s, _: s.restore([rimline.outline(np.eye(9), (4, 4))]), "another image"),
    ],
)
def test_an_error_changes_nothing(session, tmp_path, command, words):
    before = session.state
    with pytest.raises(ValueError, match=words):
        command(session, tmp_path)
    assert session.state == before
    session.undo()
    assert len(session.results) == 1


def test_touching_objects_are_separated():
    from rimline.phantoms.studies import touching_discs

    field = touching_discs()
    session = Session(Image(field.image))
    session.restore([rimline.outline(field.image, click) for click in field.clicks])
    session.separate(FLAT)
    first, second = session.results
    assert not (first.mask & second.mask).any()
    assert np.mean(session.labels() == field.labels) > 0.98


def test_a_track_keeps_the_outline_that_it_began_from(cine, drifting):
    cine.drag(plane(2), 0, tuple(handles(cine.results[0])[0] + 1))
    (found,) = cine.results
    cine.track()
    (track,) = cine.results
    assert track[2].curve is found.curve
    assert track.areas == pytest.approx(drifting.areas, rel=0.06)
    assert [ring[0, 0] for ring in cine.state.item.rings] == list(range(6))


def test_a_track_is_corrected_frame_by_frame(cine):
    cine.track()
    target = tuple(handles(cine.results[0][0])[1] + 1)
    cine.drag(plane(0), 1, target)
    cine.add_point(plane(4), (40, 65), inside=False)
    (track,) = cine.results
    assert not track[4].curve.contains((40, 65)) and track[4].curve.contains((40, 48))
    assert handles(track[0])[1] == pytest.approx(target)
    assert cine.state.item.clicks("avoid").tolist() == [[4, 40, 65]]


def test_cancelled_work_changes_nothing(cine):
    before, progress = cine.state, Progress()
    progress.set()
    for command in (lambda: cine.track(progress=progress), lambda: cine.classify(plane(2), 2, progress)):
        with pytest.raises(Cancelled):
            command()
    assert cine.state == before


@pytest.mark.parametrize("place", [Place((1, 9, None, None)), Place((1, None, 30, None)), Place((1, None, None, 38))])
def test_a_click_in_any_plane_of_any_frame_evolves_into_the_volume(ball, place):
    session = Session(Image(np.stack([0 * ball, ball]), ("time", "space", "space", "space"), (2, 1, 1), "mm"))
    session.click(place, tuple(np.take((1, 9, 30, 38), place.axes)))
    assert session.results[0].area == pytest.approx(math.pi * 14**2, rel=0.08)
    session.evolve()
    assert session.results[0].volume == pytest.approx(BALL, rel=0.08)
    labels = session.labels()
    assert labels[1, 9, 30, 38] == 1 and not labels[0].any()


def test_time_is_no_axis_to_outline_along(cine):
    with pytest.raises(ValueError, match="time"):
        cine.click(Place((None, 38, None)), (2, 44))


def test_classes_replace_classes_and_come_last(session, discs):
    session.delete()
    for _ in range(2):
        session.classify(FLAT, 2)
    session.click(FLAT, (84, 128))
    assert [item.kind for item in session.state.items] == ["outline", "outline", "classes"]
    assert np.mean(session.results[2].labels == (discs[0].labels > 0)) > 0.99


def test_a_new_scale_reaches_results_and_history(session):
    before = session.results
    session.recalibrate(Image(session.image.data, spacing=(1, 1), unit="µm"))
    session.undo()
    (found,) = session.results
    assert (found.area, found.area_std) == pytest.approx((8 * before[0].area, 8 * before[0].area_std))
    assert found.unit == "µm"


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.nii.gz", "a.nrrd", "a.npy"])
def test_saved_labels_are_numbered_as_in_the_table(session, tmp_path, name):
    session.classify(FLAT, 2)
    assert "classes" in session.save(tmp_path / name)
    assert np.array_equal(rimline.read(tmp_path / name).data, session.labels())


def test_saved_work_reopens_for_more_editing(ball, tmp_path):
    import nibabel

    (tmp_path / "study").mkdir()
    nibabel.save(nibabel.Nifti1Image(ball.T, np.diag([1, 1, 2, 1])), tmp_path / "study/ball.nii")
    session, middle = Session(rimline.read(tmp_path / "study/ball.nii")), Place((None, None, 9))
    session.click(middle, (38, 30))
    session.track()
    assert session.results[0].volume == pytest.approx(BALL, rel=0.1)
    session.click(Place((38, None, None)), (30, 9))
    target = tuple(handles(session.results[1])[0] + 0.5)
    session.drag(Place((38, None, None)), 0, target)
    session.save(tmp_path / "study/work.json")
    shutil.move(tmp_path / "study", tmp_path / "moved")

    image, results = opened(tmp_path / "moved/work.json")
    again = Session(image)
    again.restore(results)
    assert np.array_equal(again.labels(), session.labels())
    again.drag(Place((38, None, None)), 2, tuple(handles(again.results[1])[2] + 0.5))
    assert handles(again.results[1])[0] == pytest.approx(target)
    again.select(0)
    again.add_point(middle, (38, 41), inside=False)
    assert not again.results[0][9].curve.contains((38, 41))
    with pytest.raises(ValueError, match="never overwrites"):
        again.save(tmp_path / "moved/ball.nii", only_selected=True)


def test_reopening_keeps_a_scale_and_a_time_axis_that_the_file_lacks(drifting, tmp_path):
    np.save(tmp_path / "cine.npy", drifting.frames)
    session = Session(replace(places.as_frames(rimline.read(tmp_path / "cine.npy")), spacing=(2, 2), unit="µm"))
    session.click(plane(3), (39, 46))
    session.save(tmp_path / "work.json")
    image, results = opened(tmp_path / "work.json")
    again = Session(image)
    again.restore(results)
    assert (again.state.item.place, again.state.item.size) == (plane(3), session.state.item.size)
    assert again.state.item.size.endswith("µm²")


def test_results_of_another_slice_are_refused(ball):
    volume = places.with_source(Image(ball), "")
    with pytest.raises(ValueError, match="slice 9"):
        Session(volume.select(slice=8)).restore([rimline.outline(volume.select(slice=9), (30, 38))])


def test_overlap_is_dice(session):
    big, small = session.results
    assert (edits.overlap(big, big), edits.overlap(big, small)) == pytest.approx((1, 0))


def test_view_explains_itself_before_any_window(tmp_path, monkeypatch, session):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(OSError, match="no display"):
        view()
    with pytest.raises(OSError, match=r"absent\.png"):
        view(tmp_path / "absent.png")
    session.save(tmp_path / "work.json")
    with pytest.raises(ValueError, match="open the image first"):
        view(tmp_path / "work.json")
