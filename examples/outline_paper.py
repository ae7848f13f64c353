"""The image experiments of Figueiredo, Leitão and Jain (Figs. 6 to 9 and 15), on rimline's own phantoms.

python examples/outline_paper.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rimline as rl
from rimline import phantoms
from rimline.phantoms.objects import awkward_shape, ellipse, painted
from rimline.regions.models import make_model
from rimline.scene import as_scene
from rimline.snake.order import search_order
from rimline.snake.sampling import either_side, planar
from rimline.snake.whole_image import WholeImage


def show(axes, image, start, curve, title):
    axes.imshow(image, cmap="gray")
    axes.plot(*np.vstack([start, start[:1]]).T[::-1], "--", color="gold")
    if curve is not None:
        axes.plot(*curve.sample(400).T[::-1], color="red")
    axes.set(title=title, xticks=[], yticks=[])


def show_lengths(axes, lengths):
    axes.plot(list(lengths), np.subtract(list(lengths.values()), min(lengths.values())), "o-")
    axes.set(xlabel="control points", ylabel="nats above the shortest description", yscale="symlog", ylim=(0, None))


def figures_6_and_7():
    """Equal variances: the curve at several orders, taken from the search itself, and the description length."""
    phantom = phantoms.gaussian_regions(seed=1)
    pixels, start = as_scene(phantom.image, 2).pixels(), ellipse(phantom.click, 12)
    evidence = WholeImage(make_model("gaussian", either_side(pixels, start)), planar(pixels))
    trials = search_order(evidence, start, iter(range(4, 20)), reach=4.0, chained=True)
    chosen = min(trials, key=lambda count: trials[count].length)
    figure = Figure((17, 3.6), layout="constrained")
    *panels, last = figure.subplots(1, 5)
    for axes, count in zip(panels, (4, 6, 8, chosen), strict=True):
        show(axes, phantom.image, start, rl.Spline(trials[count].control_points), f"k = {count}")
    show_lengths(last, {count: trial.length for count, trial in trials.items()})
    return figure


def figures_8_and_9():
    """Equal means, from a start that lies outside the object."""
    phantom = phantoms.gaussian_regions(seed=2, statistics=phantoms.FIG8)
    found = rl.outline(phantom.image, start=ellipse(phantom.click, 115), method="published")
    figure = Figure((9, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    fitted = (f"{region.mean:.1f} ± {region.std:.1f}" for region in (found.inside, found.outside))
    show(left, phantom.image, found.start, found.curve, "inside {}, outside {}".format(*fitted))
    show_lengths(right, found.description_lengths)
    return figure


def figure_15():
    """A bent band from six starts. The last lies on the background, so its regions are the wrong way round."""
    phantom = painted(*awkward_shape("c"), noise=30)
    starts = [
        ((30, 100), 5),
        ((80, 155), 5),
        ((80, 45), (14, 6)),
        ((34, 100), (12, 30)),
        ((72, 100), (60, 75)),
        ((140, 20), 12),
    ]
    figure = Figure((12, 7), layout="constrained")
    for axes, start in zip(figure.subplots(2, 3).flat, starts, strict=True):
        found = rl.outline(phantom.image, start=ellipse(*start), method="published")
        overlap = 2 * (found.mask & phantom.mask).sum() / (found.mask.sum() + phantom.mask.sum())
        show(axes, phantom.image, ellipse(*start), found.curve, f"{found.status}, Dice {overlap:.2f}")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (figures_6_and_7, figures_8_and_9, figure_15):
        draw().savefig(folder / f"outline_{draw.__name__}.png")
        print(folder / f"outline_{draw.__name__}.png")
