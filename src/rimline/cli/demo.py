"""`rimline demo`: one click on a phantom whose truth is known, and one on a real image."""

from importlib.resources import files
from pathlib import Path

import numpy as np

import rimline
from rimline import phantoms
from rimline.batch.jobs import Job
from rimline.batch.scores import dice
from rimline.batch.writing import save_picture
from rimline.cli import printing
from rimline.cli.messages import compile_notice
from rimline.plot import summary

# A quantitative phase image of a cell in saline that scikit-image ships: Müller, Schürmann, Girardo, Cojoc and Guck,
# Optics Express 26(8), 2018; CC0.
_CELL = "data/cell.png"
_CELL_OPTIONS = {"at": [(370.0, 430.0)], "spacing": (0.107,), "unit": "µm"}


def run_demo(folder: Path, as_json: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    phantom, cell = phantoms.gaussian_regions(), Path(str(files("skimage") / _CELL))
    with compile_notice():
        results = {
            "phantom": rimline.outline(phantom.image, at=phantom.click),
            "cell": Job("outline", cell, _CELL_OPTIONS).solve(),
        }
        pictures = {name: (folder / f"{name}.png").absolute() for name in results}
        for name, result in results.items():
            save_picture(result, pictures[name])
        truth = {"true_area": np.count_nonzero(phantom.mask), "dice": dice(results["phantom"].mask, phantom.mask)}
        if as_json:
            objects = {name: printing.as_object(one) | {"picture": pictures[name]} for name, one in results.items()}
            printing.print_json(objects | {"phantom": objects["phantom"] | truth})
            return
        print("A phantom in heavy noise, from one click")
        known = ("truth", f"area {truth['true_area']} px², Dice {truth['dice']:.3f}")
        printing.print_table([*summary(results["phantom"])[:3], known, ("picture", str(pictures["phantom"]))])
        print("\nA cell in saline, from one click (phase image by Müller et al., 2018, from scikit-image)")
        printing.print_table([*summary(results["cell"])[:4], ("picture", str(pictures["cell"]))])
    print("\nNow yours: rimline outline IMAGE --at ROW,COL -o mask.png --picture picture.png")
