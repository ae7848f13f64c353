import csv
import json
import os
import subprocess
import sys
import types
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import pydicom
import pytest
import tifffile

import rimline as rl
from rimline.batch.jobs import Job
from rimline.cli import run

CENTRE, RADIUS = (30, 70), 18
AT = "30,70"
AREA = np.pi * RADIUS**2
AFFINE = np.array([[0, -0.5, 0, 40], [0.5, 0, 0, -20], [0, 0, 3, 7], [0, 0, 0, 1]])


def disc(centre=CENTRE, radius=RADIUS):
    rows, cols = np.ogrid[:72, :104]
    return np.hypot(rows - centre[0], cols - centre[1]) < radius


def noisy(mask):
    return (60 + 120.0 * mask + np.random.default_rng(0).normal(0, 8, mask.shape)).astype(np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A disc; two discs; a disc that grows from frame to frame, as a cine, a bare stack and a NIfTI volume."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RIMLINE_DEBUG", raising=False)
    PIL.Image.fromarray(noisy(disc())).save("disc.png")
    PIL.Image.fromarray(noisy(disc() | disc((45, 22), 12))).save("two.png")
    frames = noisy(np.stack([disc(radius=14 + i) for i in range(6)]))
    tifffile.imwrite("cine.tif", frames, imagej=True, metadata={"axes": "TYX", "finterval": 0.05})
    tifffile.imwrite("stack.tif", frames)
    volume = nibabel.Nifti1Image(frames.transpose(1, 2, 0), AFFINE)
    volume.header.set_xyzt_units("mm")
    nibabel.save(volume, "volume.nii")


@pytest.fixture
def ask(capsys):
    """Run a line with --json, and give the one object that it printed."""

    def ask(line):
        code = run([*line.split(), "--json"])
        out, err = capsys.readouterr()
        assert code == 0, err
        return json.loads(out)

    return ask


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_outline_prints_the_names_of_the_result(ask):
    printed, found = ask(f"outline disc.png --at {AT}"), rl.outline(rl.read("disc.png"), CENTRE)
    assert printed["area"] == found.area == pytest.approx(AREA, rel=0.03)
    assert (printed["status"], printed["area_std"], printed["perimeter"]) == ("ok", found.area_std, found.perimeter)
    assert printed["centroid"] == pytest.approx(CENTRE, abs=0.3)
    assert printed["inside"]["mean"] == pytest.approx(180, abs=3)
    assert printed["curve"]["control_points"] == found.curve.control_points.tolist()
    assert {int(k): nats for k, nats in printed["description_lengths"].items()} == dict(found.description_lengths)


def test_outline_writes_each_output_and_a_table(capsys):
    line = f"outline disc.png --at {AT} --spacing 2,0.25 -o a.json -o mask.png -o a.csv --picture a.png --picture a.pdf"
    assert run(line.split()) == 0
    table = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert table["area"].strip().endswith("mm²")
    assert float(table["area"].split()[0]) == pytest.approx(AREA / 2, rel=0.03)
    assert rl.load("a.json").grid.spacing == (2, 0.25)
    assert ((np.asarray(PIL.Image.open("mask.png")) > 0) != disc()).sum() < 40
    radii = [np.hypot(float(row["row"]) - CENTRE[0], float(row["col"]) - CENTRE[1]) for row in rows_of("a.csv")]
    assert np.abs(np.subtract(radii, RADIUS)).max() < 1.5
    assert PIL.Image.open("a.png").width > 800
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_hints_and_settings_reach_the_function(ask):
    PIL.Image.fromarray(disc(radius=10)).save("start.png")
    PIL.Image.fromarray(~disc((60, 10), 5)).save("valid.png")
    ask(f"outline disc.png --at {AT} --at 31,72 --avoid 5,50 --box 2,40,60,100 --model gaussian -o a.json")
    options = rl.load("a.json").options
    assert (options["at"], options["avoid"]) == ((CENTRE, (31, 72)), ((5, 50),))
    assert (options["box"], options["model"]) == ((2, 40, 60, 100), "gaussian")
    assert ask("outline disc.png --start start.png --method published")["area"] == pytest.approx(AREA, rel=0.03)
    assert ask("outline disc.png --at 60,10 --valid valid.png")["status"] == "no-data"


@pytest.mark.parametrize(
    "place",
    ["--at 30,70 --slice 4", "--at 30,70,4", "--at 5,-5,19 --world", "--at -5,5,19 --lps", "--at 30,70,4 --slice -2"],
)
def test_a_slice_is_chosen_by_number_by_click_or_in_the_world(ask, place):
    printed = ask(f"outline volume.nii {place}")
    assert (printed["slice"], printed["unit"]) == (4, "mm")
    assert printed["area"] == pytest.approx(AREA / 4, rel=0.03)


@pytest.mark.parametrize(("spacing", "scale"), [("2", 4), ("2,3", 6), ("9,2,3", 6)])
def test_a_spacing_is_for_the_slice_or_for_the_volume(ask, spacing, scale):
    printed = ask(f"outline stack.tif --at 4,{AT} --spacing {spacing} --unit um")
    assert (printed["area"], printed["unit"]) == (pytest.approx(AREA * scale, rel=0.03), "µm")


def test_a_frame_and_a_channel_are_chosen(ask):
    assert ask(f"outline cine.tif --at {AT} --frame 1")["area"] == pytest.approx(np.pi * 15**2, rel=0.03)
    PIL.Image.fromarray(noisy(np.dstack([disc(radius=r) for r in (8, 18, 25)]))).save("colour.png")
    assert ask(f"outline colour.png --at {AT} --channel 1")["area"] == pytest.approx(AREA, rel=0.03)


@pytest.mark.parametrize("clicks", [f"--at {AT} --at 45,22", "--points clicks.csv"])
def test_each_click_gets_an_object(ask, clicks):
    Path("clicks.csv").write_text("X;Y\n70;30\n22;45\n")
    printed = ask(f"outline two.png --each {clicks} -o labels.tif -o table.csv")
    assert [one["area"] for one in printed["outlines"]] == pytest.approx([AREA, np.pi * 144], rel=0.05)
    assert tifffile.imread("labels.tif")[[30, 45, 0], [70, 22, 0]].tolist() == [1, 2, 0]
    assert len(rows_of("table.csv")) == 2


def test_fit(ask):
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    np.savetxt("ring.csv", np.column_stack([9 + 5 * np.sin(angles), 30 + 8 * np.cos(angles)]), delimiter=",")
    assert ask("fit ring.csv")["area"] == pytest.approx(40 * np.pi, rel=0.01)
    printed = ask("fit ring.csv --open --degree 2 --n-control-points 9")
    assert (printed["closed"], printed["degree"], printed["n_control_points"]) == (False, 2, 9)


def test_evolve_in_a_slice_and_in_a_volume(ask):
    flat = ask(f"evolve stack.tif --slice 4 --at {AT} --threshold 15 --sigma 1.5")
    assert (flat["area"], flat["threshold"], flat["sigma"]) == (pytest.approx(AREA, rel=0.03), 15, 1.5)
    solid = ask("evolve volume.nii --at 5,-5,19 --world --threshold 30 --sigma 0.75 -o mask.nii.gz -o surface.stl")
    assert solid["volume"] == pytest.approx(sum(np.pi * r**2 for r in range(14, 20)) * 0.75, rel=0.05)
    assert nibabel.load("mask.nii.gz").affine == pytest.approx(AFFINE)


def test_classify(ask):
    printed = ask("classify disc.png --classes 2 --prior none --families gaussian -o l.tif -o probabilities.npy")
    assert printed["families"] == [["gaussian"]] * 2
    assert (tifffile.imread("l.tif") == disc()).all()
    assert np.load("probabilities.npy").shape == (72, 104, 2)


@pytest.mark.parametrize(
    ("line", "through", "step", "scale"),
    [
        (f"cine.tif --at {AT} --frame 3", "time", 0.05, 1),
        (f"cine.tif --at 3,{AT}", "time", 0.05, 1),
        (f"stack.tif --at {AT} --frame 3", "slices", 1, 1),
        (f"stack.tif --at {AT} --frame 3 --through time --spacing 2,2", "time", 1, 4),
        (f"volume.nii --at {AT},3", "slices", 3, 0.25),
        ("volume.nii --at 5,-5,16 --world", "slices", 3, 0.25),
    ],
)
def test_track(ask, line, through, step, scale):
    printed = ask(f"track {line} -o a.json -o areas.csv -o masks.tif")
    assert printed["areas"] == pytest.approx([scale * np.pi * r**2 for r in range(14, 20)], rel=0.04)
    assert (printed["through"], printed["positions"][1]) == (through, pytest.approx(step))
    assert rl.load("a.json").options["frame"] == 3
    assert len(rows_of("areas.csv")) == len(tifffile.imread("masks.tif")) == 6


def test_track_takes_a_slice_or_a_frame_of_four_dimensions(ask):
    data = np.stack([disc(radius=10 + 2 * k + t) for k in range(3) for t in range(4)], axis=-1)
    nibabel.save(nibabel.Nifti1Image(noisy(data).reshape(72, 104, 3, 4), np.eye(4)), "beat.nii")
    in_time = ask(f"track beat.nii --at {AT},2 --frame 1")["areas"]
    in_depth = ask(f"track beat.nii --at {AT},2 --frame 1 --through slices")["areas"]
    assert np.sqrt(np.divide(in_time, np.pi)) == pytest.approx([14, 15, 16, 17], abs=0.3)
    assert np.sqrt(np.divide(in_depth, np.pi)) == pytest.approx([11, 13, 15], abs=0.3)


def test_a_dicom_cine_is_tracked_and_its_notes_go_to_standard_error(capsys):
    cine = Path(pydicom.__file__).parent / "data/test_files/examples_ybr_color.dcm"
    line = ["track", str(cine), "--box", "110,140,150,180", "--json"]
    assert run(line) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out)["frames"], json.loads(out)["unit"]) == (30, "px")
    assert "lengths are in pixels" in err
    assert run([*line, "--spacing", "0.5"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["unit"] == "mm" and "pixels" not in err


def test_track_takes_corrections(ask):
    printed = ask(f"track cine.tif --at {AT} --correct 2:31,71 --correct 2:avoid=5,5 --correct 5:absent -o a.json")
    assert printed["statuses"][4:] == ["ok", "ended"]
    correction = rl.load("a.json").options["corrections"][2]
    assert (correction["at"], correction["avoid"]) == (((31, 71),), ((5, 5),))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("outline missing.png --at 1,1", "missing.png"),
        ("outline empty.png --at 1,1", "empty"),
        ("outline cut.png --at 1,1", "cut.png"),
        ("outline disc.png", "--at"),
        ("outline disc.png --at 999,1", "outside"),
        ("outline disc.png --at one,two", "124,125"),
        ("outline disc.png --at nan,1", "124,125"),
        ("outline disc.png --at 30", "124,125"),
        ("outline disc.png --at 30 70", "extra argument"),
        ("outline disc.png --at 1,1 --modle gamma", "--modle"),
        ("outline disc.png --at 1,1 --model cauchy", "gaussian"),
        ("outline disc.png --at 1,1 --slice x", "--slice"),
        ("outline disc.png --at 1,1 --spacing 0,1", "positive"),
        ("outline disc.png --at 1,1 --unit mm", "--spacing"),
        ("outline disc.png --at 1,1,1 --world", "no world coordinates"),
        ("outline disc.png --at 1,1 --each --avoid 9,9", "--avoid"),
        ("outline volume.nii --at 1,1", "from 0 to 5"),
        ("outline volume.nii --at 1,1,9", "outside"),
        ("outline volume.nii --at 1,1,2 --at 1,1,3", "slice 3"),
        ("outline volume.nii --at 1,1 --world", "x,y,z"),
        ("outline volume.nii --box 1,1,9,9 --world", "array indices"),
        ("outline cine.tif --at 1,1", "6 frames"),
        ("evolve volume.nii --at 1,1,1 --spacing 1,1", "3 positive"),
        ("evolve volume.nii --at 1,1,1 --axis 1", "needs a slice"),
        ("classify disc.png --classes 0", "classes=0"),
        ("track disc.png --at 1,1", "single image"),
        ("track cine.tif --at 1,1 --correct 3", "12:absent"),
        ("track cine.tif --at 1,1 --correct 3:absent --correct 3:1,1", "absent"),
        ("fit empty.png", "empty"),
        ("batch missing.csv -o out", "missing.csv"),
        ("trace disc.png", "trace"),
    ],
)
def test_bad_input_gets_one_line(capsys, line, words):
    Path("empty.png").touch()
    Path("cut.png").write_bytes(Path("disc.png").read_bytes()[:200])
    assert run(line.split()) != 0
    out, err = capsys.readouterr()
    assert out == ""
    assert err.startswith("rimline: error: ") and err.count("\n") == 1
    assert words in err


@pytest.mark.parametrize(
    "outputs",
    [
        "-o a.xyz",
        "-o a.pdf",
        "-o a.stl",
        "-o nowhere/a.json",
        "-o disc.png",
        "--start two.png -o two.png",
        "--picture disc.png",
        "--picture a.json",
        "--picture nowhere/a.png",
        "-o a.png --picture ./a.png",
    ],
)
def test_outputs_are_checked_before_the_work(capsys, monkeypatch, outputs):
    calls = []
    monkeypatch.setattr(Job, "solve", lambda *arguments: calls.append(arguments))
    assert run(f"outline disc.png --at {AT} {outputs}".split()) == 1
    assert not calls
    assert capsys.readouterr().err.count("\n") == 1


def test_an_output_that_fails_does_not_cost_the_others(capsys):
    assert run(f"outline disc.png --at {AT} -o a.dcm -o a.json".split()) == 1
    assert rl.load("a.json").status == "ok"
    assert "a.dcm" in capsys.readouterr().err


def test_a_name_cannot_command_the_terminal(capsys):
    run(["outline", "\x1b[2J[bold]\n.png", "--at", "1,1"])
    assert capsys.readouterr().err == "rimline: error: ?[2J[bold] .png: No such file or directory\n"


def test_an_interrupt_is_one_line(capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Job, "solve", interrupt)
    assert run(f"outline disc.png --at {AT}".split()) == 130
    assert capsys.readouterr().err.strip() == "rimline: interrupted"


def test_the_help_lists_every_choice():
    import typer

    from rimline import levelset, mixture, snake
    from rimline.cli.commands import app
    from rimline.regions.families import FAMILIES
    from rimline.regions.models import MODELS

    commands = typer.main.get_command(app).commands
    for command, name, choices in [
        ("outline", "model", MODELS),
        ("outline", "method", snake.METHODS),
        ("evolve", "method", levelset.METHODS),
        ("evolve", "stop", levelset.STOPS),
        ("evolve", "direction", levelset.DIRECTIONS),
        ("classify", "prior", mixture.PRIORS),
        ("classify", "decision", mixture.DECISIONS),
        ("classify", "families", FAMILIES),
    ]:
        (text,) = (option.help for option in commands[command].params if option.name == name)
        assert all(choice in text for choice in choices), (command, name)


def test_demo(ask):
    printed = ask("demo -o shown")
    assert printed["phantom"]["dice"] > 0.98
    assert printed["cell"]["major_axis"] == pytest.approx(13.5, abs=1)  # about 126 pixels of 0.107 µm
    assert all(PIL.Image.open(one["picture"]).width > 800 for one in printed.values())


def test_view_passes_the_selection_on_or_names_the_extra(capsys, monkeypatch):
    calls = []
    viewer = types.SimpleNamespace(view=lambda path, **selection: calls.append((path, selection)))
    monkeypatch.setitem(sys.modules, "rimline.viewer", viewer)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name)
    assert run(["view", "volume.nii", "--slice", "0"]) == 0
    assert calls == [(Path("volume.nii"), {"slice": 0})]
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert run(["view", "volume.nii"]) == 1
    assert ".[viewer]" in capsys.readouterr().err


def modules_after(*arguments):
    code = "import sys, rimline.cli; code = rimline.cli.main(); print(*sys.modules); sys.exit(code)"
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split()), done.stderr


def test_help_loads_nothing_heavy():
    assert not {"numba", "matplotlib", "numpy"} & modules_after("--help")[0]


def test_a_warm_run_is_silent_and_starts_no_compiler():
    modules_after("outline", "disc.png", "--at", AT)
    modules, messages = modules_after("outline", "disc.png", "--at", AT)
    assert not {"matplotlib", "scipy.linalg", "numba.np.linalg"} & modules
    assert messages == ""


def test_a_first_run_says_once_that_it_compiles(tmp_path):
    Path("kernels.py").write_text(
        "from rimline.compiled import kernel\n"
        "from rimline.cli.messages import compile_notice\n"
        "@kernel\n"
        "def twice(x):\n"
        "    return 2 * x\n"
        "with compile_notice():\n"
        "    print(twice(2), twice(0.25))\n"
    )

    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run([sys.executable, "kernels.py"], env=environment, capture_output=True, text=True)
        return done.stdout, done.stderr.count("compiling")

    assert [start(), start()] == [("4 0.5\n", 1), ("4 0.5\n", 0)]
    # What two first runs at once can leave: one signature's code under the other's name.
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert start() == ("4 0.5\n", 1)
