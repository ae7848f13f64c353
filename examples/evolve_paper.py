"""Figures 1, 4, 5 and 7 of Wang and Ghosh, on phantoms.

Usage: python examples/evolve_paper.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rimline as rl
from rimline.phantoms import fronts

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
SIZE = 128
PAPER_GAMMA = 1 + 2e-5


def draw(name, phantom, rows):
    """One panel per (title, front), with the front's mean signed distance from the true boundary."""
    figure = Figure(figsize=(2.6 * len(rows[0]), 3.1 * len(rows)), layout="constrained")
    for panels, row in zip(figure.subplots(len(rows), len(rows[0]), squeeze=False), rows, strict=True):
        for axes, (title, front) in zip(panels, row, strict=True):
            axes.imshow(phantom.image, cmap="gray")
            for contour in front.contours:
                axes.fill(*contour.points.T[::-1], fill=False, edgecolor="tab:orange")
            offset = phantom.distance(np.vstack(front.contours)).mean()
            axes.set_title(f"{title}\n{front.status}, {offset:+.2f} px", fontsize=9)
            axes.set_axis_off()
            if front.status != "running":
                print(f"{name}, {title}: {front.status}, {len(front.contours)} contours, {offset:+.2f} px off")
    figure.savefig(FOLDER / f"evolve_{name}.png", dpi=110)


def stages(label, phantom, **options):
    """Four stages of a run, and its end."""
    seen = []
    end = rl.evolve(phantom.image, watch=seen.append, **options)
    # The watched front goes on being looked at while it rests; show the part in which it moves.
    moving = 1 + max(i for i in range(1, len(seen)) if not np.array_equal(seen[i].runs, seen[i - 1].runs))
    shown = [seen[i] for i in np.linspace(0, 0.85 * moving, 4).astype(int)]
    return [(f"{label}, step {front.steps}", front) for front in (*shown, end)]


def ramp_edges():
    """Fig. 1: model 2.4 (ν = 1) all but halts where a ramp begins, and creeps on to where it ends.

    The paper's T0 = 100 is 12.5 per pixel.
    """
    disc = fronts.ramp_disc(SIZE, width=7)
    geodesic = {"stop": "geodesic", "curvature": 1, "threshold": 1, "sigma": 1}
    runs = {
        "model 2.4, 600 steps": geodesic | {"max_steps": 600},
        "model 2.4, at rest": geodesic,
        "model 3.6, as published": {"method": "published", "threshold": 12.5, "sigma": 0},
        "default": {},
    }
    draw("fig1", disc, [[(title, rl.evolve(disc.image, disc.clicks, **options)) for title, options in runs.items()]])


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    ramp_edges()

    # Fig. 4: from a start near one side, model 2.1 has crossed that side before it reaches the other.
    disc = fronts.ramp_disc(SIZE, width=1)
    near_side = {"at": (62, 96), "threshold": 15, "sigma": 1}
    published = stages("3.6", disc, method="published", **near_side)
    draw("fig4", disc, [published, stages("2.1", disc, stop="soft", max_steps=240, **near_side)])

    # Fig. 5: the front meets itself, and splits into an outline and a hole.
    ring = fronts.annulus(SIZE)
    options = {"at": ring.clicks, "threshold": 22, "sigma": 2}
    draw(
        "fig5",
        ring,
        [stages("3.6", ring, method="published", gamma=PAPER_GAMMA, **options), stages("default", ring, **options)],
    )

    # Fig. 7: one curve around both ventricles shrinks, and splits.
    heart = fronts.ventricles(SIZE)
    options = {
        "start": [(22, 12), (22, 110), (104, 110), (104, 12)],
        "direction": "shrink",
        "threshold": 12,
        "sigma": 1,
    }
    draw(
        "fig7",
        heart,
        [stages("3.6", heart, method="published", gamma=PAPER_GAMMA, **options), stages("default", heart, **options)],
    )


if __name__ == "__main__":
    main()
