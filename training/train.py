"""Fit the proposal network. See docs/method-outline.md for the commands that made the shipped weights."""

import argparse
import copy
import time

import cv2
import episodes
import numpy as np
import real
import scenes
import torch
from model import Network
from torch.nn import functional

BATCH = 48
POOL = 1200  # objects in play at once
CASE_SHARE, BACKDROP_SHARE = 0.08, 0.04  # of all scenes, for each CC0 set
EXAMPLES_PER_SCENE = 24  # a scene costs as much as several examples, so each is used for a while


class Supply:
    """Batches of examples from a slowly renewed pool of objects."""

    def __init__(self, rng, real_sets):
        self.rng, self.real_sets = rng, real_sets
        self.pool, self.waiting = [], []
        while len(self.pool) < POOL:
            self.add_scene()

    def add_scene(self):
        rng = self.rng
        if (draw := rng.random()) < (CASE_SHARE + BACKDROP_SHARE) * len(self.real_sets):
            cases = self.real_sets[rng.integers(len(self.real_sets))]
            case = cases[rng.integers(len(cases))]
            as_it_is = draw < CASE_SHARE * len(self.real_sets)
            scene = real.vary(rng, *case) if as_it_is else scenes.generate(rng, real.backdrop(rng, case[0]))
        else:
            scene = scenes.generate(rng)
        if scene.masks:
            self.pool.append(episodes.Target(rng, scene.image, scene.masks[rng.choice([-1, -1, 0])]))
        if scene.blank is not None:
            self.pool.append(episodes.Target(rng, scene.image, np.uint8(scene.blank), is_object=False))
        del self.pool[:-POOL]

    def batch(self):
        rng, chosen, examples = self.rng, [], []
        for _ in range(BATCH // EXAMPLES_PER_SCENE):
            self.add_scene()
        while len(chosen) < BATCH:
            if len(self.waiting) > 300:
                episode = self.waiting.pop(rng.integers(len(self.waiting)))
            else:
                episode = episodes.begin(rng, self.pool[rng.integers(len(self.pool))])
            if (example := episode.example()) is not None:
                chosen.append(episode)
                examples.append(example)
        return chosen, *(torch.from_numpy(np.array(part, np.float32)) for part in zip(*examples, strict=True))

    def answer(self, chosen, log_odds):
        following = (episodes.follow(self.rng, *pair) for pair in zip(chosen, log_odds, strict=True))
        self.waiting += [episode for episode in following if episode]


class Orthogonalised(torch.optim.Optimizer):
    """Momentum whose update is made nearly orthogonal per layer (Muon); it needs far fewer examples than Adam."""

    def __init__(self, parameters, lr):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self):
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight)).lerp_(weight.grad, 0.07)
            update = weight.grad.lerp(momentum, 0.93).flatten(1)
            update /= update.norm() + 1e-9
            for _ in range(4):
                gram = update @ update.T
                update = 3.4445 * update + (2.0315 * gram @ gram - 4.775 * gram) @ update
            weight.mul_(1 - 0.03 * rate).sub_(update.view(weight.shape), alpha=rate)


def losses(log_odds, quality, truth, area):
    """The loss, and the Dice reached. The quality learns the Dice with the whole object, also beyond the view."""
    seen = truth.sum((1, 2))
    area = torch.maximum(area * (area > 1.15 * seen), seen)
    found = log_odds.sigmoid()
    soft_dice = (2 * (found * truth).sum((1, 2)) + 1) / (found.sum((1, 2)) + seen + 1)
    entropy = functional.binary_cross_entropy_with_logits(log_odds, truth, reduction="none").sum((1, 2))
    weight = torch.where(area > 0, (seen / (area + 1e-6)).clamp(0.15, 1), 0.1)
    mask = log_odds.detach() > 0
    dice = 2 * (mask * truth).sum((1, 2)) / (mask.sum((1, 2)) + area + 1)
    shape_loss = weight * (entropy / (seen + 150) + 0.7 * (1 - soft_dice))
    return shape_loss.mean() + functional.binary_cross_entropy_with_logits(quality, dice**2), dice.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the .npz file to write")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--resume", help="weights to begin from")
    parser.add_argument("--corpus", help="mix in the CC0 sets of this corpus")
    parser.add_argument("--without", default="", help="a CC0 set to leave out")
    parser.add_argument("--rate", type=float, default=0.008)
    parser.add_argument("--bfloat16", action="store_true", help="faster on processors that have it")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(options.seed)
    rng = np.random.default_rng(options.seed)
    sets = real.load_sets(options.corpus, options.without) if options.corpus else []
    supply = Supply(rng, sets)
    network = Network().to(memory_format=torch.channels_last)
    if options.resume:
        network.load_state_dict({name: torch.from_numpy(value) for name, value in np.load(options.resume).items()})
    average = copy.deepcopy(network)
    hidden = {p for p in network.parameters() if p.ndim > 1 and len(p) >= 16}
    optimisers = {
        Orthogonalised([p for p in network.parameters() if p in hidden], 0): options.rate,
        torch.optim.Adam([p for p in network.parameters() if p not in hidden], fused=True): options.rate / 5,
    }
    began, history = time.time(), []
    for step in range(1, options.steps + 1):
        chosen, inputs, truth, area = supply.batch()
        mirror = [axis for axis in (-1, -2) if rng.random() < 0.5]
        with torch.autocast("cpu", enabled=options.bfloat16):
            log_odds, quality = network(inputs.flip(mirror).to(memory_format=torch.channels_last))
        log_odds = log_odds.flip(mirror)
        loss, dice = losses(log_odds, quality, truth, area)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1, 0.03 + 1.6 * (1 - step / options.steps))
            optimiser.step()
        supply.answer(chosen, log_odds.detach().numpy())
        history.append((loss.item(), dice.item()))
        if step % 10 == 0:
            for mean, current in zip(average.parameters(), network.parameters(), strict=True):
                mean.data.lerp_(current.data, max(0.04, 10 / step))
        if step % 500 == 0 or step == options.steps:
            average.export(options.output)
            loss, dice = np.mean(history[-500:], axis=0)
            print(f"step {step}: loss {loss:.3f}, Dice {dice:.3f}, {time.time() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
