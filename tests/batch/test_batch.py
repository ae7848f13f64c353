import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import ndimage
from scipy.spatial.distance import cdist

import rimline as rl
from rimline.batch import local, pools, scores
from rimline.batch.journal import open_journal
from rimline.batch.study import run_batch
from rimline.cli import run

RADII = (10, 14, 18)
# Long enough for a cold cache on a busy machine.
PATIENCE = 180


def disc(radius, centre=(30, 50)):
    rows, cols = np.ogrid[:64, :88]
    return np.hypot(rows - centre[0], cols - centre[1]) < radius


def noisy(mask):
    return (60 + 120.0 * mask + np.random.default_rng(0).normal(0, 8, mask.shape)).astype(np.uint8)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """Three discs with their masks in `data/`, beside a table that names them."""
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for radius in RADII:
        PIL.Image.fromarray(noisy(disc(radius))).save(f"data/{radius}.png")
        PIL.Image.fromarray(disc(radius)).save(f"data/{radius}_mask.png")
    table("case,image,mask,click,spacing,group", *(f"r{r},{r}.png,{r}_mask.png,30 50,,g{r}" for r in RADII))


def table(*lines):
    Path("data/cases.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


def long_table(count):
    table("case,image,click", *(f"c{i},{RADII[i % 3]}.png,{28 + i % 5} {48 + i % 4}" for i in range(count)))


def results(folder="out"):
    with Path(folder, "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(name):
    return [float(row[name]) for row in results()]


@pytest.fixture
def batch(capsys):
    def batch(options="", code=0, folder="out"):
        given = run(["batch", "data/cases.csv", "-o", folder, "--json", *options.split()])
        batch.out, batch.err = capsys.readouterr()
        assert given == code, batch.err
        return batch.out and json.loads(batch.out)

    return batch


@pytest.fixture
def start():
    """Start Python with some arguments; whatever still runs at the end of the test is killed."""
    with ExitStack() as stack:

        def start(line, **options):
            process = stack.enter_context(subprocess.Popen([sys.executable, *line.split()], text=True, **options))
            stack.callback(process.kill)
            return process

        yield start


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def written():
    return len(list(Path("out/cases").glob("c*.json")))


def test_a_row_and_outputs_for_each_case(batch):
    assert batch()["statuses"] == {"ok": 3}
    assert "3/3" in batch.err
    assert column("area") == pytest.approx([np.pi * r**2 for r in RADII], rel=0.05)
    assert min(column("dice")) > 0.96 and max(column("hausdorff")) < 2
    for radius, row in zip(RADII, results(), strict=True):
        assert (row["case"], row["group"]) == (f"r{radius}", f"g{radius}")
        stored, mask = (Path("out", name) for name in row["outputs"].split())
        assert rl.load(stored).area == float(row["area"])
        assert ((np.asarray(PIL.Image.open(mask)) > 0) == rl.load(stored).mask).all()


def test_scores_are_in_the_unit_of_the_spacing(batch):
    table("image,mask,click,spacing", "14.png,18_mask.png,30 50,0.5 0.5")
    batch()
    assert results()[0]["unit"] == "mm"
    assert column("dice") == pytest.approx([2 * 14**2 / (14**2 + 18**2)], abs=0.02)
    assert column("mean_distance") == pytest.approx([2], abs=0.25)


@given(arrays.arrays(bool, st.sampled_from([(2, 1, 6), (2, 7, 5), (2, 3, 4, 5)]), fill=st.nothing()))
def test_boundary_distances_against_all_pairs(masks):
    spacing = (2.0, 0.5, 3.0)[: masks.ndim - 1]
    a, b = (np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in masks)
    pairs = cdist(a, b)
    expected = [*pairs.min(axis=1), *pairs.min(axis=0)] if pairs.size else []
    assert scores.boundary_distances(*masks, spacing) == pytest.approx(expected)


def test_a_failure_costs_one_case(batch):
    Path("data/empty.png").touch()
    lines = ["gone.png,30 50,", "empty.png,30 50,", "10.png,thirty,", "10.png,300 50,", "10.png,,", ",30 50,"]
    table("image,click,mask", *lines, "10.png,30 50,gone_mask.png", f"{'x' * 999},30 50,", "14.png,30 50,NA")
    assert batch(code=1)["statuses"] == {"error": 8, "ok": 1}
    reasons = ["gone.png", "is empty", "line 4", "outside", "where the object is", "line 7", "gone_mask.png"]
    for row, words in zip(results(), reasons, strict=False):
        assert words in row["reason"]
    shutil.copy("data/10.png", "data/gone.png")
    assert batch(code=1)["kept"] == 1
    assert results()[0]["status"] == "ok"


def test_finding_nothing_is_a_status_and_no_error(batch):
    PIL.Image.fromarray(np.zeros((64, 88), np.uint8)).save("data/10.png")
    assert batch("--format roi --format mask")["statuses"] == {"ok": 2, "no-object": 1}
    assert column("dice")[0] == 0


def test_only_what_changed_is_redone(batch):
    batch()
    before = results()
    assert batch()["kept"] == 3 and results() == before

    # Another image of the same size and date.
    np.save("data/a.npy", noisy(disc(10)))
    table("case,image,click", "r18,18.png,30 50", "a,a.npy,30 50", "r14,14.png,30 50")
    batch()
    old = Path("data/a.npy").stat()
    np.save("data/a.npy", noisy(disc(20)))
    os.utime("data/a.npy", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert batch()["kept"] == 2
    assert column("area")[1] == pytest.approx(np.pi * 400, rel=0.05)

    table("case,image,click", "r14,14.png,31 50", "r18,18.png,30 50")
    assert batch()["kept"] == 1 and [row["case"] for row in results()] == ["r14", "r18"]
    Path("out/cases/r18_outline.png").unlink()
    assert batch()["kept"] == 1 and Path("out/cases/r18_outline.png").exists()
    assert batch("--model gamma")["kept"] == 0 and results()[0]["model"] == "gamma"
    assert batch("--model gamma --workers 1")["kept"] == 2


def test_the_outputs_of_a_case_that_now_fails_are_set_aside(batch):
    batch()
    Path("data/10.png").unlink()
    batch(code=1)
    assert not list(Path("out/cases").glob("r10*"))
    assert rl.load("out/superseded/r10_outline.json").status == "ok"


def test_a_table_as_a_spreadsheet_saves_it(batch):
    table("case,image,click,spacing", "a,10.png,30.5 50,0.5 0.25", "b,14.png,30 50; 32 51,")
    batch()
    clean = column("area")
    lines = [
        "\ufeffMy study;;;",
        "Case;IMAGE;Click;Spacing",
        "a;10.png;30,5 50;0,5 0,25",
        ";;;",
        'b;.\\14.png;"30 50; 32 51";',
    ]
    table(*lines)
    batch(folder="out")
    assert column("area") == clean
    assert rl.load("out/cases/b_outline.json").options["at"] == ((30, 50), (32, 51))


class Sheet(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]


def test_names_stay_text_and_stay_in_the_folder(batch):
    names = ["../../up", "<script>x</script>", "=1+1", "same", "SAME", "same", "é" * 300]
    table("case,image,click,status", *(f"{name},10.png,30 50,@mine" for name in names))
    batch()
    rows = results()
    assert len({row["outputs"].casefold() for row in rows}) == len(list(Path("out/cases").glob("*.json"))) == 7
    assert (rows[2]["case"], rows[2]["status"], rows[2]["table_status"]) == ("'=1+1", "ok", "'@mine")
    assert "script" not in Sheet(Path("out/review.html").read_text(encoding="utf-8")).tags


def test_the_sheet_is_whole_and_shows_the_least_certain_first(batch):
    faint = 100 + 12.0 * disc(14) + np.random.default_rng(0).normal(0, 10, (64, 88))
    np.save("data/faint.npy", ndimage.gaussian_filter(faint, 1.5))
    np.save("data/flat.npy", np.zeros((64, 88)))
    table("image,click", *(f"{name},30 50" for name in ("18.png", "faint.npy", "flat.npy", "gone.png")))
    batch(code=1)
    text = Path("out/review.html").read_text(encoding="utf-8")
    names = re.findall("<figcaption><b>(.*?)</b>", text)
    assert (names[0], set(names[1:3]), names[3]) == ("gone", {"flat", "faint"}, "18")
    links = Sheet(text).links
    assert len(links) == 3 and all(link.startswith("data:image/") for link in links)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_contour_on_the_object(batch, tmp_path):
    table("image,click,spacing", "14.png,30 50,2 1")
    batch()
    offline = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options = ["--headless", "--disable-gpu", "--window-size=600,600", f"--user-data-dir={tmp_path}/b"]
    options += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []  # root has no sandbox
    page = (tmp_path / "out/review.html").as_uri()
    subprocess.run(["chromium", *offline, *options, "--screenshot=shot.png", page], check=True, timeout=PATIENCE)
    pixels = np.asarray(PIL.Image.open("shot.png").convert("RGB")).astype(int)
    parts, _ = ndimage.label(pixels[..., 0] - pixels[..., 2] > 60, np.ones((3, 3)))
    inside = ndimage.binary_fill_holes(parts == np.bincount(parts.ravel())[1:].argmax() + 1)
    height, width = np.ptp(np.argwhere(inside), axis=0)
    assert height > 100 and height / width == pytest.approx(2, rel=0.1)
    around = ndimage.binary_dilation(inside, iterations=12) & ~ndimage.binary_dilation(inside, iterations=4)
    assert np.percentile(pixels[ndimage.binary_erosion(inside, iterations=6)], 2) > np.percentile(pixels[around], 98)


@pytest.mark.parametrize(
    ("options", "size", "endings"),
    [
        ("--command evolve --threshold 15 --sigma 1.5", "area", "json png"),
        ("--command classify --classes 2 --prior none", "class_1_area", "json tif measurements.csv"),
        ("--each", "total_area", "json tif measurements.csv"),
        ("--format roi --format picture.svg", "area", "roi picture.svg"),
    ],
)
def test_other_commands_and_formats(batch, options, size, endings):
    table("image,mask,click", "18.png,18_mask.png,30 50")
    batch(options)
    assert column(size) == pytest.approx([np.pi * 18**2], rel=0.05)
    assert column("dice")[0] > 0.96
    assert [name.split(".", 1)[1] for name in results()[0]["outputs"].split()] == endings.split()


def test_fit_needs_no_click(batch):
    table("image,mask", "18_mask.png,18_mask.png")
    batch("--command fit")
    assert column("area") == pytest.approx([np.pi * 18**2], rel=0.03)
    assert column("dice")[0] > 0.98


@pytest.mark.parametrize("axes", ["TYX", "ZYX"])
def test_a_track_is_scored_on_all_frames_or_on_the_clicked_one(batch, axes):
    masks = np.stack([disc(radius) for radius in range(14, 19)])
    tifffile.imwrite("data/stack.tif", noisy(masks), imagej=True, metadata={"axes": axes})
    tifffile.imwrite("data/masks.tif", masks.astype(np.uint8))
    table("image,mask,click,frame", "stack.tif,masks.tif,30 50,4", "stack.tif,18_mask.png,30 50,4")
    batch("--command track")
    assert column("frames_found") == [5, 5]
    assert min(column("dice")) > 0.97 and max(column("hausdorff")) < 2


@pytest.mark.parametrize(
    ("header", "options", "words"),
    [
        ("picture,click", "", "image"),
        ("image,point", "", "'click'"),
        ("image,click", "--click-column other", "'other'"),
        ("image,click", "--sigma 2", "--sigma"),
        ("image,click", "--model cauchy", "gaussian"),
        ("image,click", "--command fit --method x", "published"),
        ("image,click", "--command evolve --method flood --direction grow --stop x", "geodesic"),
        ("image,click", "--command classify --prior none --decision x", "annealing"),
        ("image,click", "--command demo", "'demo'"),
        ("image,click", "--format docx", "'docx'"),
        ("image,click", "--format ../x.png", "unknown"),
        ("image,click", "--format stl", "mesh"),
        ("image,click", "--picture a.png", "picture.png"),
        ("image,click", "--workers 0", "at least 1"),
    ],
)
def test_a_bad_table_or_option_stops_before_any_work(capsys, header, options, words):
    table(header, "10.png,30 50")
    assert run(["batch", "data/cases.csv", "-o", "out", *options.split()]) != 0
    message = capsys.readouterr().err
    assert words in message and message.count("\n") == 1
    assert not Path("out").exists()


def test_no_input_is_written_over(batch):
    batch()
    table("case,image,click,mask", "r10,14.png,30 50,", "other,10.png,30 50,../out/cases/r10_outline.png")
    batch(code=1)
    assert "is an input" in batch.err
    with pytest.raises(ValueError, match="is an input"):
        run_batch("out/results.csv", "out")


def test_two_batches_cannot_share_a_folder(batch):
    batch()
    with open_journal(Path("out/journal.sqlite")):
        batch(code=1)
    assert "another batch" in batch.err


def test_helper_processes_give_the_results_of_one_thread(batch, monkeypatch):
    long_table(24)
    batch("--workers 1", folder="alone")
    started, start_helpers = [], local.Local._start_helpers
    monkeypatch.setattr(local, "_WORTH_HELPERS", 0)
    monkeypatch.setattr(local.Local, "_start_helpers", lambda self: started.append(1) or start_helpers(self))
    batch("--workers 2 --threads-only", folder="threads")
    assert not started
    batch("--workers 2")
    assert started
    assert results() == results("threads") == results("alone")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_the_same_command_resumes_after_a_kill(batch, start, stop):
    long_table(60)
    batch(folder="whole")
    # A shell's background job, which may be running these tests, hands its children an ignored SIGINT.
    Path("main.py").write_text(
        "import signal, rimline.cli\n"
        "if __name__ == '__main__':\n"
        "    signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "    raise SystemExit(rimline.cli.main())\n"
    )
    process = start("main.py batch data/cases.csv -o out --workers 2", stderr=subprocess.PIPE)
    wait_for(lambda: written() >= 20)
    process.send_signal(getattr(signal, stop))
    assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]  # returns once helpers have ended too
    assert process.returncode != 0
    Path("out/cases/.0123abcd.c1_outline.json").touch()
    assert 20 - 2 * local.AHEAD <= batch()["kept"] < 60
    assert results() == results("whole")
    assert {file.name for file in Path("out/cases").iterdir()} == {file.name for file in Path("whole/cases").iterdir()}


def test_dask_gives_the_local_results_though_a_worker_is_killed(batch, start):
    pytest.importorskip("distributed")
    long_table(60)
    batch(folder="local")
    loopback = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    start(f"-m dask scheduler {loopback} --port 0 --scheduler-file scheduler.json")
    wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().rstrip().endswith("}"))
    address = json.loads(Path("scheduler.json").read_text())["address"]
    worker = f"-m dask worker {address} {loopback} --nthreads 2 --no-nanny --local-directory dask"
    doomed = start(worker)
    process = start(f"-m rimline batch data/cases.csv -o out --scheduler {address}")
    wait_for(lambda: written() >= 10)
    doomed.kill()
    assert written() < 60
    start(worker)
    assert process.wait(PATIENCE) == 0
    assert results() == results("local")


def test_a_scheduler_that_does_not_answer_gets_one_line(batch, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        batch(f"--scheduler tcp://127.0.0.1:{silent.getsockname()[1]}", code=1)
    assert "no Dask scheduler answers" in batch.err and batch.err.count("\n") == 1
