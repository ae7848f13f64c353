"""Calibrate the weights of `rimline.proposals.ranking`, and score each set with nothing fitted on it.

python training/calibrate.py CORPUS FOLDER

FOLDER holds `without-<set>.npz` for each CC0 set: the network fitted with that set left out. Those sets are seen
through these networks as well as the shipped one, so that the weights also suit a kind of image that it has never met.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from accuracy import anywhere, cases
from harness import CC0_SETS, SETS_2D, dice, print_table

import rimline as rl
from rimline.proposals import network, ranking
from rimline.proposals.hints import as_hints, covered
from rimline.scene import as_scene

SHIPPED = network.WEIGHTS
SHRINKAGE = 0.0012  # on the squared weights of the standardised traits


def use_network_without(name, folder):
    network.WEIGHTS = Path(folder) / f"without-{name}.npz" if name in CC0_SETS else SHIPPED
    network.layers.cache_clear()


def candidates(image, truth, click):
    """The traits of each candidate, and its Dice."""
    scene = as_scene(image, 2)
    hints = as_hints(truth.shape, click)
    pairs = [(rough, ranking.closer(scene, hints, rough)) for rough in ranking.rough_candidates(scene, hints)]
    overlaps = [dice(covered(close.view.to_pixels(close.outline), truth.shape), truth) for _, close in pairs]
    return np.array([ranking.traits(scene, *pair) for pair in pairs]), np.array(overlaps)


def calibrate(examples):
    """The weights that maximise the Dice expected when candidates are drawn by the softmax of their scores."""
    scale = np.concatenate([traits for traits, _ in examples]).std(axis=0)

    def cost(weights):
        value, slope = 0.0, np.zeros_like(weights)
        for traits, overlaps in examples:
            scores = traits / scale @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            value += chances @ overlaps
            slope += (chances * (overlaps - chances @ overlaps)) @ traits / scale
        return SHRINKAGE * weights @ weights - value / len(examples), 2 * SHRINKAGE * weights - slope / len(examples)

    return minimize(cost, np.zeros(len(scale)), jac=True).x / scale


def main(corpus, folder):
    examples, scores = {}, []
    for name in SETS_2D:
        clicked = [case for _, *case in cases(corpus, name)]
        # The corpus's clicks all lie deep inside, and a user's do not.
        clicked += [(image, truth, anywhere(truth)) for image, truth, _ in clicked[::2]]
        examples[name] = []
        for left_out in ("", name) if name in CC0_SETS else ("",):
            use_network_without(left_out, folder)
            examples[name] += [pair for case in clicked if len((pair := candidates(*case))[1])]
    print("WEIGHTS =", calibrate([pair for pairs in examples.values() for pair in pairs]).round(2).tolist(), "\n")
    for name in SETS_2D:
        use_network_without(name, folder)
        ranking.WEIGHTS = calibrate([pair for other in SETS_2D if other != name for pair in examples[other]])
        scores.append(
            np.mean([dice(rl.outline(image, click).mask, truth) for _, image, truth, click in cases(corpus, name)])
        )
    row = ("leave one set out", *(f"{score:.3f}" for score in (*scores, np.mean(scores))), "≥ 0.77")
    print_table(("", *SETS_2D, "mean", "target"), [row])


if __name__ == "__main__":
    main(*sys.argv[1:])
