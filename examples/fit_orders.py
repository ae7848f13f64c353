"""The experiments of Figs. 1 to 5 of Figueiredo et al. on generated points: python examples/fit_orders.py [folder]

A complex shape needs more control points than a plain one, and noise lowers the number that pays.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rimline as rl
from rimline.phantoms.points import noisy_points

CASES = {
    "Figs. 1 and 2: a complex shape": noisy_points("horseshoe", 120, noise=0.7),
    "Figs. 3 and 4: a plain shape": noisy_points("ellipse", 120, noise=0.7),
    "Fig. 5: the complex shape with noise": noisy_points("horseshoe", 120, noise=4),
}
ORDERS = range(4, 41)

figure = Figure(figsize=(13, 11), layout="constrained")
for (title, data), (shape, length, variance) in zip(CASES.items(), figure.subplots(3, 3), strict=True):
    found = rl.fit(data.points, method="published", image_size=(256, 256))
    print(f"{title}: {found.n_control_points} control points")
    shape.plot(*data.points.T[::-1], "k*", markersize=4)
    shape.plot(*found.curve(np.linspace(0, 1, 500)).T[::-1])
    shape.plot(*found.curve.control_points.T[::-1], "o", fillstyle="none")
    shape.set(title=title, aspect="equal")
    shape.invert_yaxis()
    fits = [rl.fit(data.points, method="published", image_size=(256, 256), n_control_points=k) for k in ORDERS]
    length.plot(ORDERS, [each.description_lengths[each.n_control_points] for each in fits])
    length.axvline(found.n_control_points, linestyle=":")
    length.set(xlabel="control points", title=f"description length (nats), least at {found.n_control_points}")
    variance.semilogy(ORDERS, [np.sqrt((each.residuals**2).mean(axis=0).prod()) for each in fits])
    variance.set(xlabel="control points", title="error variance")

folder = Path(sys.argv[1] if sys.argv[1:] else ".")
folder.mkdir(parents=True, exist_ok=True)
figure.savefig(folder / "fit_orders.png")
