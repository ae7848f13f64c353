"""The contours of an image with no click: `classify` finds the objects, and `outline` and `evolve` trace them.

python examples/classify_contours.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rimline as rl

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

# Four ellipses of two materials, under gamma-distributed speckle: (row, col, half height, half width, brightness).
ellipses = [(55, 60, 32, 24, 3), (60, 180, 22, 44, 8), (140, 85, 24, 40, 8), (140, 200, 30, 26, 3)]
rows, cols = np.ogrid[:192, :256]
brightness = np.ones((192, 256))
for row, col, height, width, level in ellipses:
    brightness[np.hypot((rows - row) / height, (cols - col) / width) < 1] = level
image = brightness * np.random.default_rng(0).gamma(8, 1 / 8, brightness.shape)

classes = rl.classify(image)
print(f"{classes.classes} classes, of families {classes.families}")
regions = [region for region in classes.regions(min_pixels=100) if region.label > 0]  # class 0 is the darkest

figure = Figure(figsize=(13, 3.6), layout="constrained")
panels = figure.subplots(1, 3)
for panel, shown, title in zip(panels, (classes.labels, image, image), ("classify", "outline", "evolve"), strict=True):
    panel.imshow(shown, cmap="gray", interpolation="nearest")
    panel.set(title=title, xticks=[], yticks=[])

for region in regions:
    found, front = rl.outline(image, start=region.mask), rl.evolve(image, at=region.point)
    print(f"class {region.label} at {region.point}: area {found.area:.0f} by outline, {front.area:.0f} by evolve")
    for panel, curves in zip(panels[1:], ([found.curve.sample(200)], front.contours), strict=True):
        for curve in curves:
            panel.fill(*np.asarray(curve).T[::-1], fill=False, edgecolor=f"C{region.label}", linewidth=1.5)
print("true areas:", *(round(np.pi * height * width) for _, _, height, width, _ in ellipses))

figure.savefig(folder / "classify_contours.png")
