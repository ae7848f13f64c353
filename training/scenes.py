"""Generated scenes: an object of unit contrast among clutter, seen through a random imaging process.

Nothing here imitates one data set. Each ingredient is a way in which real objects are hard to outline.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from shapes import FRACTAL, ROUGH, SIZE, SMOOTH, WAVY, field, log_uniform, random_family, random_shape, signed_distance

WHOLE = (slice(0, SIZE), slice(0, SIZE))


@dataclass
class Scene:
    image: np.ndarray  # rows, columns, channels
    masks: list  # of the objects that a user may click
    blank: np.ndarray | None = None  # where a click means nothing


def _step(x):
    """Smooth step from 0 at −1 to 1 at +1."""
    x = np.clip(x, -1, 1)
    return 0.5 + x * (0.75 - 0.25 * x * x)


class Painter:
    """A canvas on which the objects' level is about 1 and their surroundings' about 0."""

    def __init__(self, rng):
        self.rng = rng
        self.channels = 3 if rng.random() < 0.36 else 1
        self.canvas = np.zeros((self.channels, SIZE, SIZE), np.float32)
        self.axis = self._unit(np.ones(self.channels) * rng.uniform(0, 2) + rng.standard_normal(self.channels))
        self.chroma = log_uniform(rng, 0.08, 1.0)
        self.stretch = int(rng.choice(4, p=[0.58, 0.16, 0.21, 0.05]))
        self.turn = rng.random() < 0.5

    @staticmethod
    def _unit(vector):
        return (vector / np.linalg.norm(vector)).astype(np.float32)[:, None, None]

    def chance(self, p):
        return self.rng.random() < p

    def colour(self, level, variety=1.0):
        """A colour that lies at `level` along the contrast axis."""
        other = self.rng.normal(0, self.chroma * variety, self.axis.shape).astype(np.float32)
        return np.float32(level) * self.axis + other - (other * self.axis).sum() * self.axis

    def grain(self, scale, kind, shape=(SIZE, SIZE)):
        return field(self.rng, scale, kind, self.stretch, shape, self.turn)

    def paint(self, window, alpha, colour):
        part = self.canvas[:, window[0], window[1]]
        part += np.asarray(alpha, np.float32) * (colour - part)

    def clutter(self, radius, strength):
        """Other tissues: patches, folds and ridges at scales around the object's own."""
        rng = self.rng
        for _ in range(rng.integers(1, 5)):
            kind = rng.choice([SMOOTH, FRACTAL, WAVY], p=[0.35, 0.35, 0.3])
            pattern = self.grain(radius * log_uniform(rng, 0.1, 1.6), kind)
            pattern = rng.uniform(0.1, 0.5) - np.abs(pattern) if self.chance(0.3) else pattern - rng.uniform(-0.3, 1.3)
            alpha = _step(pattern / np.float32(log_uniform(rng, 0.06, 1.2)))
            if self.chance(0.4):
                alpha *= _step(field(rng, radius * 1.5) * 2)
            self.paint(WHOLE, alpha, self.colour(np.clip(rng.normal(0, strength), -1.6, 1.15), strength * 1.3))

    def organs(self, radius):
        """A section through a body: many sharp regions, from as dark as air to brighter than the object."""
        rng = self.rng
        low, high = rng.uniform(-0.6, -0.1), rng.uniform(0.6, 1.6)
        for _ in range(rng.integers(3, 7)):
            pattern = self.grain(log_uniform(rng, 4, 26), rng.choice([SMOOTH, SMOOTH, FRACTAL, WAVY]))
            pattern = rng.uniform(0.08, 0.4) - np.abs(pattern) if self.chance(0.35) else pattern - rng.uniform(0, 1.4)
            alpha = _step(pattern / np.float32(log_uniform(rng, 0.05, 0.4)))
            alpha *= _step(field(rng, 24) * 2 + rng.uniform(-0.5, 2))
            self.paint(WHOLE, alpha, self.colour(low + (high - low) * rng.random() ** 1.6))
        return low

    def texture(self, radius, strength):
        for _ in range(self.rng.integers(1, 3)):
            pattern = self.grain(radius * log_uniform(self.rng, 0.03, 1.5), self.rng.integers(3))
            self.canvas += pattern * self.colour(1, 0.6) * np.float32(strength * self.rng.uniform(0.3, 1))

    def mottle(self, radius):
        """Structure that runs through object and surroundings alike, often stronger on one of them."""
        rng = self.rng
        level = np.clip((self.canvas * self.axis).sum(axis=0), -0.5, 1.3)
        gain = np.exp(level * np.float32(rng.uniform(-1.3, 0.8))) * np.float32(log_uniform(rng, 0.08, 0.5))
        pattern = self.grain(
            radius * log_uniform(rng, 0.025, 0.35), rng.choice([FRACTAL, ROUGH, WAVY], p=[0.5, 0.3, 0.2])
        )
        if self.chance(0.5):  # sparse streaks or spots
            pattern = (np.maximum(pattern, -0.3) - 0.25) * np.float32(rng.choice([-1.4, 1.4]))
        self.canvas += pattern * np.minimum(gain, 0.5) * self.colour(1, 0.5)

    def enclosure(self, centre, radius, air=None):
        """The end of the body or of the field of view: flat beyond it, often with a rim."""
        rng = self.rng
        reach = max(radius * rng.uniform(1.25, 1.7), rng.uniform(40, 125))
        shift = rng.standard_normal(2)
        shift *= max(reach - radius * 1.05, 0) * rng.uniform(0, 1) ** 0.7 / np.linalg.norm(shift)
        rows, cols = np.ogrid[:SIZE, :SIZE]
        dx, dy = (cols - centre[0] - shift[0]).astype(np.float32), (rows - centre[1] - shift[1]).astype(np.float32)
        distance = np.sqrt(dx * dx + dy * dy * np.float32(rng.uniform(0.7, 1))) - np.float32(reach)
        if self.chance(0.7):
            distance += field(rng, reach / 3) * np.float32(reach * rng.uniform(0, 0.12))
        void = self.colour(rng.choice([-1, -1, 1]) * log_uniform(rng, 0.2, 4), 1.5)
        soft = log_uniform(rng, 0.7, max(1, reach * 0.12))
        if air is not None:
            void, soft = self.colour(air - rng.exponential(0.25), 0.5), rng.uniform(0.7, 2)
        for layer in range(rng.choice([1, 1, 3, 3, 5])):
            self.paint(WHOLE, _step(distance / soft), self._rim(reach) if layer % 2 else void)
            distance -= np.float32(reach * rng.uniform(0.03, 0.08))

    def _rim(self, reach):
        return self.colour(self.rng.uniform(0.3, 2.2), 2) * np.exp(0.4 * field(self.rng, reach / 3))

    def moat(self, polygon, radius):
        """A wall around the object that does not belong to it."""
        rng = self.rng
        width = max(radius * log_uniform(rng, 0.06, 0.6), 1.0)
        window, distance = signed_distance(polygon, 2 * width + 3)
        alpha = _step((width * (1 + 0.3 * field(rng, radius, shape=distance.shape)) - distance) / max(1, 0.2 * width))
        if self.chance(0.4):
            alpha *= _step(field(rng, radius, shape=distance.shape) + 0.8)
        self.paint(window, alpha, self.colour(rng.uniform(-0.9, 0.4), 0.5))

    def streak(self, polygon, radius, colour, thinness):
        """Something of the object's own colour that leads away from it: a thin tail or a broad shadow."""
        rng = self.rng
        layer = np.zeros((SIZE, SIZE), np.float32)
        broad = self.chance(0.4)
        start = polygon.mean(axis=0) if broad else polygon[rng.integers(len(polygon))]
        heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.0 if broad else 0.25, 10))
        path = start + np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) * radius * 0.35
        width = radius * (rng.uniform(0.5, 1.6) if broad else log_uniform(rng, 0.03, 0.15) * thinness)
        cv2.polylines(layer, [np.vstack([start, path]).astype(np.int32)], False, 1.0, max(1, round(width)))
        blur = max(1, int(width * 0.5)) | 1
        self.paint(WHOLE, cv2.blur(layer, (blur, blur)) * rng.uniform(0.3, 0.75 if broad else 0.9), colour)

    def body(self, polygon, radius, colour, look):
        """Paint one object and return its mask."""
        rng = self.rng
        window, distance = signed_distance(polygon, 3 + 0.3 * radius)
        mask = np.zeros((SIZE, SIZE), np.uint8)
        mask[window] = distance < 0
        if not mask.any():
            return mask
        shape, depth = distance.shape, max(float(-distance.min()), 1.0)
        soft = max(look["soft"] * depth, 0.6)
        seen = distance + np.float32(look["generous"] * (soft - 0.6))  # people draw around a soft edge
        if look["ragged"]:
            seen = seen + (field(rng, depth * 0.12, FRACTAL, shape=shape) + 0.7) * np.float32(look["ragged"] * depth)
        if soft > 0.6:
            soft = soft * np.exp(0.5 * field(rng, radius * 0.6, shape=shape))
        level = 1 + look["shading"] * field(rng, radius * log_uniform(rng, 0.4, 2), shape=shape)
        level = level + look["dome"] * np.minimum(-distance / np.float32(depth * rng.uniform(0.4, 1)), 1).clip(0)
        inside = colour * level
        if look["texture"]:
            pattern = field(rng, depth * look["grain"], rng.integers(3), shape=shape)
            inside += pattern * self.colour(1, 0.7) * np.float32(look["texture"])
        for _ in range(look["inclusions"]):
            pattern = field(rng, depth * log_uniform(rng, 0.08, 0.9), rng.integers(2), shape=shape)
            stronger = self.chance(0.55)
            pattern = pattern - rng.uniform(0, 1.2) if stronger else pattern - rng.uniform(0.8, 1.8)
            if self.chance(0.5):
                pattern += np.clip(-distance / depth * 2.5 - 1.2, -2, 1) * (1 if stronger else rng.choice([-0.5, 1]))
            tint = colour * rng.uniform(1.2, 2.4) if stronger else colour * rng.uniform(-0.3, 0.6)
            inside += _step(pattern / log_uniform(rng, 0.15, 1.2)) * (tint + self.colour(0, 0.6) - inside)
        if look["rim"]:
            rim = _step((distance + max(1.2, depth * look["rim"])) / max(0.8, depth * look["rim"] * 0.6))
            inside = inside * (1 - look["hollow"] * (1 - rim)) + rim * colour * look["rim_level"]
        alpha = _step(-seen / soft)
        if look["gap"]:  # a side with no edge
            rows, cols = np.ogrid[window]
            x, y = polygon[rng.integers(len(polygon))]
            near = np.exp(-((rows - y) ** 2 + (cols - x) ** 2) / (2 * (radius * look["gap"]) ** 2)).astype(np.float32)
            self.paint(window, np.minimum(1.2 * near, 1) * _step(1 - distance / (0.15 * radius + 1)), colour)
        self.paint(window, alpha, inside)
        return mask

    def scribbles(self, radius):
        """Hair, calipers and burnt-in text."""
        rng = self.rng
        layer = np.zeros((SIZE, SIZE), np.uint8)
        for _ in range(rng.integers(1, 10)):
            start = rng.uniform(0, SIZE, 2)
            if self.chance(0.4):
                text = "".join(rng.choice(list("+x+RT 12.4cm"), rng.integers(1, 8)))
                cv2.putText(layer, text, tuple(int(x) for x in start), 0, rng.uniform(0.25, 0.6), 255)
            else:
                heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.15, 14))
                path = start + np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) * 10
                cv2.polylines(layer, [path.astype(np.int32)], False, 255, 1, cv2.LINE_AA)
        self.paint(WHOLE, layer * np.float32(min(1, radius / 30) / 255), self.colour(rng.uniform(-3, 3)))

    def expose(self, radius, noise, plain):
        """The imaging process: response curve, blur, noise or speckle, saturation, padding and rounding."""
        rng, image = self.rng, self.canvas
        if not plain and self.chance(0.45):
            bend = np.float32(rng.choice([-1, 1]) * rng.uniform(0.1, 0.9)) * np.sign(self.axis)
            image = np.expm1(np.clip(image, -2.5, 2.5) * bend) / bend
        grain = 0.0 if self.chance(0.8 if plain else 0.4) else log_uniform(rng, 0.5, max(0.7, radius * 0.06))
        level = (image * self.axis).sum(axis=0)
        gain = np.exp(np.clip(level, -1, 1.5) * np.float32(rng.uniform(-1.1, 0.7))) if self.chance(0.5) else 1
        if self.chance(0.2 if plain else 0.6):
            blur = log_uniform(rng, 0.4, max(0.6, min(2.0, radius * 0.12)))
            image = np.stack([cv2.GaussianBlur(plane, (0, 0), blur) for plane in image])
        shared = self.chance(0.3)
        for index, plane in enumerate(image):
            if not (shared and index):
                speckle = self.grain(grain, SMOOTH) if grain else _white(rng)
                if self.chance(0.25):
                    speckle = (np.abs(speckle) - 0.8) * np.float32(rng.choice([-1.6, 1.6]))
            plane += speckle * gain * np.float32(noise / (1 + grain) ** 0.5 / self.channels**0.5)
        if not plain and self.chance(0.2):
            limit = self.axis * np.float32(rng.uniform(0.8, 1.3) if self.chance(0.6) else rng.uniform(-0.2, 0.15))
            above = (limit * self.axis).sum() > 0.5
            image = np.where((self.axis > 0) == above, np.minimum(image, limit), np.maximum(image, limit))
        return image


def _white(rng):
    return rng.standard_normal((SIZE, SIZE), np.float32)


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
        "gap": sometimes(0.15, 0.2, 0.6),
    }


def generate(rng):
    """One scene."""
    painter = Painter(rng)
    chance = painter.chance
    plain = chance(0.14)
    radius = log_uniform(rng, 2.5, 10) if chance(0.08) else log_uniform(rng, 7, 125 if plain else 115)
    family = random_family(rng) if radius > 8 else "oval"
    radius = max(radius, 16) if family == "band" else radius
    margin = min(radius * 1.2, SIZE * 0.46) if chance(0.86) else radius * 0.2
    centre = rng.uniform(margin, SIZE - margin, 2)
    polygon = centre + radius * random_shape(rng, family)
    look, colour = _look(rng, plain), painter.colour(1, 0)
    if family == "band":
        look["gap"] = 0.0
    busy = not plain and chance(0.78)
    air = painter.organs(radius) if busy and radius < 45 and chance(0.45) else None
    if busy and (air is None or chance(0.3)):
        painter.clutter(radius, log_uniform(rng, 0.2, 1.0))
    if not plain or chance(0.25):
        painter.texture(radius * (4 if plain else 1), log_uniform(rng, 0.02, 0.3))
    for _ in range(rng.integers(1, 6) if busy and chance(0.55) else 0):  # neighbours of any kind
        size, turn = radius * log_uniform(rng, 0.25, 1.6), rng.uniform(0, 7)
        place = centre + (radius + size) * rng.uniform(0.9, 1.9) * np.array([np.cos(turn), np.sin(turn)])
        other = place + size * random_shape(rng, random_family(rng))
        painter.body(other, size, painter.colour(rng.uniform(-1, 1.3)), _look(rng, False))
    if not plain and chance(0.3 if air is None else 0.85):
        painter.enclosure(centre, float(np.linalg.norm(polygon - centre, axis=1).max()) * 0.85, air)
    places, polygons = [centre], []
    for _ in range(int(log_uniform(rng, 1, 3 + 350 / radius)) if radius < 60 and chance(0.28) else 0):  # its own kind
        turn = rng.uniform(0, 7)
        place = places[rng.integers(len(places))]
        place = place + radius * (1.7 + rng.exponential(rng.choice([0.25, 2.5]))) * np.array(
            [np.cos(turn), np.sin(turn)]
        )
        if np.linalg.norm(places - place, axis=1).min() > 1.65 * radius and np.all((place > 0) & (place < SIZE)):
            places.append(place)
            polygons.append(place + radius * rng.uniform(0.7, 1.15) * random_shape(rng, family))
    masks, before = [], painter.canvas.copy()
    walled = not plain and chance(0.3)
    for shape in (*polygons, polygon):
        if walled:
            painter.moat(shape, radius * (0.4 if polygons or family == "band" else 1))
        if not plain and shape is polygon and chance(0.28):
            painter.streak(shape, radius, colour, 0.4 if family == "band" else 1)
        own = (
            colour if shape is polygon or (plain and chance(0.5)) else painter.colour(log_uniform(rng, 0.55, 1.8), 0.2)
        )
        masks.append(painter.body(shape, radius, own, look))
    if air is not None and chance(0.6):  # uneven sensitivity
        floor = np.float32(air) * painter.axis
        painter.canvas = floor + (painter.canvas - floor) * np.exp(field(rng, 45) * np.float32(rng.uniform(0.1, 0.5)))
    masks = masks[-1:] if walled else masks[-3:]
    masks = [
        m for i, m in enumerate(masks) if m.sum() >= 8 and all((m & n).sum() < 0.05 * m.sum() for n in masks[i + 1 :])
    ]
    blank = cv2.dilate(np.uint8(np.abs(painter.canvas).max(axis=0) > 0.25), np.ones((9, 9))) == 0 if plain else None
    if busy and chance(0.3):  # the tissue shows through the object
        behind = before - before.mean(axis=(1, 2), keepdims=True)
        painter.canvas += (
            behind * cv2.blur(np.float32(masks[-1] if masks else 0 * behind[0]), (5, 5)) * rng.uniform(0.2, 0.8)
        )
    if not plain and chance(0.55):
        painter.mottle(radius)
    if not plain and chance(0.15):
        painter.scribbles(radius)
    noise = log_uniform(rng, 0.02, min(0.1 + radius / 22, 1.6) if plain else min(0.1 + radius / 60, 0.6))
    if plain and radius > 20 and chance(0.3):  # told apart by the variance alone
        spread = 1 + np.abs(painter.canvas).max(axis=0).clip(0, 1) * np.float32(rng.choice([-0.6, -0.45, 0.8, 1.3]))
        image = np.stack([_white(rng) * spread for _ in range(painter.channels)])
    else:
        image = painter.expose(radius, 0.0 if plain and chance(0.15) else noise, plain)
    if chance(0.08):  # padding
        width = int(rng.integers(4, 50))
        if not any(mask[:width].any() for mask in masks):
            image[:, :width] = image.min() if chance(0.5) else image.max()
    return Scene(quantise(image.transpose(1, 2, 0)), masks, blank)


def quantise(image):
    low, high = image.min(), image.max()
    return np.ascontiguousarray((image - low) * (1000 / (high - low + 1e-9))).astype(np.uint16)
