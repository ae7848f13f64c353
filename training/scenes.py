"""Generated scenes: an object of unit contrast among clutter, seen through a random imaging process.

Each ingredient is a way in which real objects are hard to outline, and is mixed freely with all others.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from painter import Painter, white_noise
from shapes import SIZE, log_uniform, random_family, random_shape


@dataclass
class Scene:
    image: np.ndarray  # rows, columns, channels
    masks: list  # of the objects that a user may click, the main one last
    blank: np.ndarray | None = None  # where a click means nothing


def _look(rng, plain):
    def sometimes(p, low, high):
        return log_uniform(rng, low, high) if rng.random() < p * (0.12 if plain else 1) else 0.0

    return {
        "soft": sometimes(0.75, 0.05, 0.45),
        "generous": 0.0 if plain else rng.uniform(0.2, 1.0),
        "ragged": sometimes(0.3, 0.02, 0.1),
        "shading": sometimes(0.85, 0.03, 0.35),
        "dome": sometimes(0.35, 0.15, 1.3),
        "texture": sometimes(0.75, 0.03, 0.38),
        "grain": log_uniform(rng, 0.04, 0.5),
        "inclusions": int(sometimes(0.45, 1, 3.5)),
        "rim": sometimes(0.12, 0.06, 0.35),
        "rim_level": rng.uniform(0.1, 1.0),
        "hollow": rng.choice([0, rng.uniform(0, 1)]),
        "faint": sometimes(0.07, 0.05, 0.6),
        "gap": sometimes(0.15, 0.2, 0.6),
    }


def _direction(rng):
    turn = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(turn), np.sin(turn)])


def _surroundings(painter, centre, radius, reach, kind, backdrop):
    """Paint all that lies behind the object. Returns the level of air, if the scene is a section through a body."""
    rng, chance, busy = painter.rng, painter.chance, kind == "busy"
    air = painter.organs() if busy and backdrop is None and radius < 45 and chance(0.45) else None
    if backdrop is not None:
        painter.backdrop(backdrop, centre, radius)
    elif busy and (air is None or chance(0.3)):
        painter.clutter(radius, log_uniform(rng, 0.2, 1.0))
    if kind != "plain" or chance(0.25):
        painter.texture(radius * (4 if kind == "plain" else 1), log_uniform(rng, 0.02, 0.3))
    for _ in range(rng.integers(1, 6) if busy and chance(0.5) else 0):  # neighbours of any kind
        size = radius * log_uniform(rng, 0.25, 1.6)
        place = centre + (radius + size) * rng.uniform(0.9, 1.9) * _direction(rng)
        other = place + size * random_shape(rng, random_family(rng))
        painter.body(other, size, painter.colour(rng.uniform(-1, 1.3)), _look(rng, False))
    if kind != "plain" and backdrop is None and chance(0.3 if air is None else 0.85):
        painter.enclosure(centre, reach * 0.85, air)
    return air


def _siblings(rng, centre, radius, family):
    """More objects of the same kind, some of them touching."""
    places, polygons = [centre], []
    for _ in range(int(log_uniform(rng, 1, 3 + 350 / radius))):
        gap = rng.exponential(rng.choice([0.2, 2.5]))
        place = places[rng.integers(len(places))] + radius * (1.65 + gap) * _direction(rng)
        if np.linalg.norm(places - place, axis=1).min() > 1.6 * radius and np.all((place > 0) & (place < SIZE)):
            places.append(place)
            polygons.append(place + radius * rng.uniform(0.7, 1.15) * random_shape(rng, family))
    return polygons


def _objects(painter, polygons, radius, family, plain):
    """Paint the objects, the main one last, and return the masks of those that can be told apart."""
    rng, chance = painter.rng, painter.chance
    look, colour, masks = _look(rng, plain), painter.colour(1, 0), []
    if family == "band" or radius < 12:
        look["gap"] = look["faint"] = 0.0
    walled = not plain and chance(0.3)
    for polygon in polygons:
        main = polygon is polygons[-1]
        if walled:
            painter.moat(polygon, radius * (0.4 if len(polygons) > 1 or family == "band" else 1))
        if main and not plain and chance(0.24):
            painter.streak(polygon, radius, colour, 0.4 if family == "band" else 1)
        own = colour if main or chance(0.7 if plain else 0.2) else painter.colour(log_uniform(rng, 0.55, 1.8), 0.2)
        masks.append(painter.body(polygon, radius, own, look))
    masks = masks[-1:] if walled else masks[-3:]
    masks = [m for i, m in enumerate(masks) if all((m & later).sum() < 0.08 * m.sum() for later in masks[i + 1 :])]
    roomy = radius > 14 and family in ("oval", "lobed", "spline", "polygon")
    if len(polygons) == 1 and roomy and chance(0.6 if plain else 0.35):  # a core, such as a cell's nucleus
        size = radius * rng.uniform(0.18, 0.55)
        place = polygons[0].mean(axis=0) + (radius * 0.75 - size) * rng.random() * _direction(rng)
        tint = painter.colour(rng.uniform(1.3, 2.2) if chance(0.65) else rng.uniform(-0.2, 0.7))
        core = painter.body(place + size * random_shape(rng, rng.choice(["oval", "lobed"])), size, tint, look)
        masks = [*([core] if plain or chance(0.3) else []), masks[0] | core]
    return [mask for mask in masks if mask.sum() >= 8]


def _exposure(painter, radius, plain):
    rng, chance = painter.rng, painter.chance
    if plain and radius > 20 and chance(0.28):  # told apart by the variance alone
        spread = 1 + np.abs(painter.canvas).max(axis=0).clip(0, 1) * np.float32(rng.choice([-0.6, -0.45, 0.8, 1.3]))
        return np.stack([white_noise(rng) * spread for _ in range(painter.channels)])
    noise = log_uniform(rng, 0.02, min(0.1 + radius / 22, 1.6) if plain else min(0.1 + radius / 60, 0.6))
    return painter.expose(radius, 0.0 if plain and chance(0.12) else noise, plain)


def generate(rng, backdrop=None):
    """One scene. A real image may serve as its `backdrop`."""
    painter = Painter(rng, None if backdrop is None else backdrop.shape[2])
    chance = painter.chance
    kind = rng.choice(["plain", "calm", "busy"], p=[0.19, 0.18, 0.63]) if backdrop is None else "busy"
    plain = kind == "plain"
    radius = log_uniform(rng, 2.5, 10) if chance(0.07) else log_uniform(rng, 7, 130 if backdrop is None else 40)
    family = random_family(rng, plain) if radius > 8 else "oval"
    radius = max(radius, 16) if family == "band" else radius
    margin = min(radius * 1.2, SIZE * 0.47) if backdrop is None else SIZE * 0.3
    centre = rng.uniform(margin, SIZE - margin, 2)
    if backdrop is None and chance(0.16 if kind == "busy" else 0.3):  # at the frame or in a corner
        for axis in ([0], [1], [0, 1])[rng.integers(3)]:
            inset = min(radius * rng.uniform(0, 1.2), SIZE / 2)
            centre[axis] = rng.choice([inset, SIZE - 1 - inset])
    shape = random_shape(rng, family)
    if painter.stretch in (1, 2) and chance(0.5):  # it lies along the grain
        shape = shape * np.exp(rng.uniform(0.1, 0.45) * np.array([1, -1]) * (1 if painter.turn else -1))
    reach = radius * float(np.linalg.norm(shape, axis=1).max())
    air = _surroundings(painter, centre, radius, reach, kind, backdrop)
    behind = painter.canvas.copy()
    siblings = _siblings(rng, centre, radius, family) if radius < 60 and family != "clump" and chance(0.3) else []
    masks = _objects(painter, [*siblings, centre + radius * shape], radius, family, plain)
    blank = None
    if kind != "busy" and not painter.enclosed and chance(0.6 if siblings else 0.18):
        blank = cv2.dilate(np.uint8(np.abs(painter.canvas - behind).max(axis=0) > 0.1), np.ones((9, 9))) == 0
        blank = blank if blank.mean() > (0.3 if siblings else 0.6) else None
    if kind == "busy" and masks and chance(0.3):  # the tissue shows through the object
        behind -= behind.mean(axis=(1, 2), keepdims=True)
        painter.canvas += behind * cv2.blur(np.float32(masks[-1]), (5, 5)) * rng.uniform(0.2, 0.8)
    if not plain and chance(0.55):
        painter.mottle(radius)
    if chance(0.22 if air is None else 0.6):
        painter.shading(centre, radius, air)
    if not plain and masks and chance(0.16):
        painter.scribbles(centre + radius * shape, radius)
    image = _exposure(painter, radius, plain)
    width = int(rng.integers(4, 50))
    if chance(0.08) and not any(mask[:width].any() for mask in masks):  # padding
        image[:, :width] = image.min() if chance(0.5) else image.max()
    return Scene(quantise(image.transpose(1, 2, 0)), masks, blank)


def quantise(image):
    low, high = image.min(), image.max()
    return np.ascontiguousarray((image - low) * (1000 / (high - low + 1e-9))).astype(np.uint16)
