"""Fit the weights of `evolve`'s automatic choice, and report each set's Dice with that set held out.

Usage: python benchmarks/evolve_weights.py CORPUS
"""

import sys

import harness
import numpy as np
from scipy import ndimage, optimize

import rimline as rl
from rimline.levelset import search
from rimline.levelset.ladder import climb, survey
from rimline.levelset.seeds import Origin
from rimline.levelset.terrain import smooth
from rimline.scene import as_scene

#: How much each set counts. Sets whose objects are bounded by texture, not by edges, count less.
SHARES = {"callosum_mr": 1, "cardiac_mr": 1.5, "nuclei": 1, "glioma_3d": 1, "glioma_mr": 0.4, "breast_us": 0.5}
SHARES |= {"dermoscopy": 0.6, "hippocampus_3d": 0.1, "generated": 3}
GENERATED = 200
RIDGE = 1e-4
# A front this many times as large as the truth is wrong; its Dice follows from its size.
HOPELESS = 6


def generated(seed):
    """A blob or a ring of any size, among other blobs, with texture, shading, blur and noise."""
    random = np.random.default_rng(seed)
    ndim = 2 if seed % 6 else 3
    n = int(random.choice([64, 128, 256, 400] if ndim == 2 else [48, 64, 80]))
    axes = np.ogrid[(slice(n),) * ndim]

    def field(scale):
        coarse = min(int(3 * n / scale) + 2, n)
        values = ndimage.gaussian_filter(random.standard_normal((coarse,) * ndim), min(scale, 3))
        return ndimage.zoom(values / values.std(), n / coarse, order=1)

    def blob(centre, radius):
        stretch = np.exp(random.normal(0, 0.25, ndim))
        distance = np.sqrt(sum(((x - c) / k) ** 2 for x, c, k in zip(axes, centre, stretch, strict=True)))
        distance += random.uniform(0, 0.2) * radius * field(max(radius / 2, 1.5))
        if radius < 12 or random.random() < 0.75:
            return distance < radius
        return np.abs(distance - 0.75 * radius) < random.uniform(0.12, 0.3) * radius

    radius = 4 * (0.105 * n) ** random.random()
    labels = ndimage.label(blob(n * random.uniform(0.35, 0.65, ndim), radius))[0]
    mask = labels == np.bincount(labels.ravel())[1:].argmax() + 1
    image, apart = np.zeros(mask.shape), ~ndimage.binary_dilation(mask, iterations=3)
    for _ in range(random.choice([0, 0, 3, 8])):
        image[blob(random.uniform(0, n, ndim), 4 * (0.075 * n) ** random.random()) & apart] = random.uniform(-1, 1.5)
    if random.random() < 0.25:
        image[blob(ndimage.center_of_mass(mask), 2.5 * radius)] = random.uniform(-1, 0.5)
    image[mask] = 1
    image += max(random.uniform(-0.15, 0.15), 0) * field(random.uniform(1, 8))
    image += max(random.uniform(-0.3, 0.3), 0) * field(n / 3)
    image = ndimage.gaussian_filter(image, random.choice([0.5, 0.5, 1, 2]) if radius > 8 else 0.5)
    image += random.choice([0, 0.03, 0.1, 0.25] + [0.25, 0.5, 0.75] * (radius > 10)) * random.standard_normal(
        mask.shape
    )
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[(slice(1, -1),) * ndim]
    return image, mask, random.choice(np.argwhere(depth >= depth.max() / 2))


def cases(corpus, name):
    if name == "generated":
        yield from map(generated, range(GENERATED))
        return
    for case in harness.corpus_cases(corpus, name):
        yield rl.read(case["image"]).data, np.asarray(rl.read(case["mask"]).data) > 0, case["click_jittered"]


def candidates(image, truth, click):
    """Each candidate's features, followed by its Dice."""
    scene, origin, size = as_scene(image, truth.ndim), Origin([[int(x) for x in click]]), truth.sum()
    rows = [np.empty((0, len(search.WEIGHTS) + 1))]
    for sigma in search.SIGMAS[truth.ndim]:
        terrain = smooth(scene, tuple(slice(0, n) for n in truth.shape), sigma)
        ladder = climb(terrain, origin, truth.shape, survey(terrain))
        kept, named = search.is_object(ladder, terrain, origin), search.features(ladder, terrain, origin)
        dice = [
            harness.dice(rl.evolve(image, click, threshold=threshold * terrain.scale, sigma=sigma).mask, truth)
            if pixels < HOPELESS * size
            else 2 * size / (size + pixels)
            for threshold, pixels in zip(ladder.rungs.threshold[kept], ladder.rungs.pixels[kept], strict=True)
        ]
        rows.append(np.column_stack([*(named[name][kept] for name in search.WEIGHTS), dice]))
    return np.vstack(rows)


def fit(sets):
    """The weights that maximise the expected Dice of a softmax choice."""
    tables = [(table, SHARES[name] / len(group)) for name, group in sets.items() for table in group if len(table)]
    rows, lengths = np.vstack([table for table, _ in tables]), [len(table) for table, _ in tables]
    shares = np.repeat([share for _, share in tables], lengths) / sum(SHARES[name] for name in sets)
    spread, dice, starts = rows[:, :-1].std(axis=0), rows[:, -1], np.cumsum(lengths) - lengths
    features = rows[:, :-1] / spread

    def per_case(reduction, values):
        return np.repeat(reduction.reduceat(values, starts), lengths)

    def loss(weights):
        scores = features @ weights
        chance = np.exp(scores - per_case(np.maximum, scores))
        chance /= per_case(np.add, chance)
        gain = shares * chance * (dice - per_case(np.add, chance * dice))
        return RIDGE * weights @ weights - shares @ (chance * dice), 2 * RIDGE * weights - gain @ features

    return optimize.minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B").x / spread


def main():
    sets = {name: [candidates(*case) for case in cases(sys.argv[1], name)] for name in SHARES}
    weights, rows = fit(sets), []
    for name, group in sets.items():
        held_out = fit({other: sets[other] for other in sets if other != name})
        pickers = (np.append(weights, 0), np.append(held_out, 0), np.append(0 * weights, 1))
        means = (np.mean([t[(t @ picker).argmax(), -1] if len(t) else 0 for t in group]) for picker in pickers)
        rows.append([name, *(f"{mean:.3f}" for mean in means)])
    harness.print_table(["set", "Dice, fitted", "set held out", "best candidate"], rows)
    harness.print_table(["feature", "weight"], zip(search.WEIGHTS, weights.round(1), strict=True))


if __name__ == "__main__":
    main()
