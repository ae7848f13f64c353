"""Two classes with equal means and variances, told apart by the shapes of their densities.

python examples/classify_sensors.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rimline as rl
from rimline.phantoms.mixtures import two_sensors

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

image, truth = two_sensors()
pictures = {"first sensor": image[..., 0], "truth": truth}
for name, options in {"Gaussian classes": {"families": ["gaussian"]}, "chain": {"prior": "chain"}, "field": {}}.items():
    found = rl.classify(image, 2, channel_axis=-1, **options)
    # Classes are numbered by their means, which are equal here.
    labels = found.labels if np.mean(found.labels == truth) > 0.5 else 1 - found.labels
    title = f"{name}: {np.mean(labels != truth):.1%} wrong"
    pictures[title] = labels
    print(title, found.families)

figure = Figure(figsize=(15, 3.4), layout="constrained")
for panel, (title, picture) in zip(figure.subplots(1, len(pictures)), pictures.items(), strict=True):
    panel.imshow(picture, cmap="gray", interpolation="nearest")
    panel.set(title=title, xticks=[], yticks=[])
figure.savefig(folder / "classify_sensors.png")
