"""Brushes for generated scenes: tissues, objects, overlays and the imaging process."""

import cv2
import numpy as np
from shapes import FRACTAL, ROUGH, SIZE, SMOOTH, WAVY, field, log_uniform, signed_distance

WHOLE = (slice(0, SIZE), slice(0, SIZE))


def _step(x):
    """Smooth step from 0 at −1 to 1 at +1."""
    x = np.clip(x, -1, 1)
    return 0.5 + x * (0.75 - 0.25 * x * x)


class Painter:
    """A canvas on which the objects' level is about 1 and their surroundings' about 0."""

    def __init__(self, rng, channels=None):
        self.rng = rng
        self.channels = channels or (3 if rng.random() < 0.36 else 1)
        self.enclosed = False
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

    def organs(self):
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

    def backdrop(self, image, centre, radius):
        """A real image, (SIZE, SIZE, channels), at level 0 around the object."""
        x, y = centre.astype(int)
        reach = int(2.5 * radius) + 6
        near = image[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach]
        gain = log_uniform(self.rng, 0.15, 0.6) / (0.6 * near.std(axis=(0, 1)).mean() + 0.4 * image.std() + 1e-6)
        self.canvas += ((image - near.mean(axis=(0, 1))) * np.float32(gain)).transpose(2, 0, 1)

    def shading(self, centre, radius, air):
        """Uneven sensitivity, and a slope across the whole scene."""
        rng = self.rng
        rows, cols = np.ogrid[:SIZE, :SIZE]
        turn = rng.uniform(0, 7) if self.chance(0.6) else rng.integers(4) * np.pi / 2
        slope = np.float32(((cols - centre[0]) * np.cos(turn) + (rows - centre[1]) * np.sin(turn)) / max(radius, 20))
        floor = np.float32(rng.uniform(-1, 0) if air is None else air) * self.axis
        gain = field(rng, 45) * np.float32(rng.uniform(0.05, 0.45)) if self.chance(0.6) else 0.2 * slope.clip(-5, 5)
        self.canvas = floor + (self.canvas - floor) * np.exp(gain)
        if air is None and self.chance(0.7):
            slope = slope if self.chance(0.5) else 3 * np.tanh(slope / 2 - np.float32(rng.uniform(0.5, 2)))
            self.canvas += slope * self.colour(1, 0.3) * np.float32(log_uniform(rng, 0.08, 0.6))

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
        rng, self.enclosed = self.rng, True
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
        if look["faint"]:  # known by its edge more than by its level: a wall with gaps, or a bump in slanting light
            behind = self.canvas[:, window[0], window[1]]
            inside = behind + look["faint"] * (inside - behind)
            width = max(1.2, depth * rng.uniform(0.04, 0.2))
            edge = np.exp(-(((distance + width * 0.7) / width) ** 2))
            if self.chance(0.6):
                edge *= _step(field(rng, radius * 0.5, shape=shape) + rng.uniform(0.4, 1.8))
            else:
                light, slopes = rng.uniform(0, 7), np.gradient(distance)
                edge *= np.cos(light) * slopes[0] + np.sin(light) * slopes[1] + rng.uniform(-0.7, 0.7)
            inside = inside + edge * colour * np.float32(rng.choice([-1, 1]) * rng.uniform(0.8, 1.6))
        if look["gap"]:  # a side with no edge
            rows, cols = np.ogrid[window]
            x, y = polygon[rng.integers(len(polygon))]
            near = np.exp(-((rows - y) ** 2 + (cols - x) ** 2) / (2 * (radius * look["gap"]) ** 2)).astype(np.float32)
            self.paint(window, np.minimum(1.2 * near, 1) * _step(1 - distance / (0.15 * radius + 1)), colour)
        self.paint(window, alpha, inside)
        return mask

    def scribbles(self, polygon, radius):
        """Hair, vessels, calipers and burnt-in text."""
        rng = self.rng
        layer, thickness = np.zeros((SIZE, SIZE), np.uint8), int(1 + radius * rng.choice([0, 0, 0.08]))
        for _ in range(rng.integers(1, 3) if self.chance(0.5) else 0):
            ends = polygon[(rng.integers(len(polygon)) + np.array([0, len(polygon) // 2])) % len(polygon)]
            for end in ends:
                cv2.drawMarker(layer, end.astype(int), 255, int(rng.integers(2)), int(4 + radius / 6))
            for dot in np.linspace(*ends, int(rng.choice([0, 12, 20]))):
                cv2.circle(layer, dot.astype(int), 0, 255, -1)
        for _ in range(rng.integers(0, 10)):
            start = rng.uniform(0, SIZE, 2)
            if self.chance(0.4):
                text = "".join(rng.choice(list("+x+RT 12.4cm"), rng.integers(1, 8)))
                cv2.putText(layer, text, tuple(int(x) for x in start), 0, rng.uniform(0.25, 0.6), 255)
            else:
                heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.15, 14))
                path = start + np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) * 10
                cv2.polylines(layer, [path.astype(np.int32)], False, 255, thickness, cv2.LINE_AA)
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
                speckle = self.grain(grain, SMOOTH) if grain else white_noise(rng)
                if self.chance(0.25):
                    speckle = (np.abs(speckle) - 0.8) * np.float32(rng.choice([-1.6, 1.6]))
            plane += speckle * gain * np.float32(noise / (1 + grain) ** 0.5 / self.channels**0.5)
        if not plain and self.chance(0.2):
            limit = self.axis * np.float32(rng.uniform(0.8, 1.3) if self.chance(0.6) else rng.uniform(-0.2, 0.15))
            above = (limit * self.axis).sum() > 0.5
            image = np.where((self.axis > 0) == above, np.minimum(image, limit), np.maximum(image, limit))
        return image


def white_noise(rng):
    return rng.standard_normal((SIZE, SIZE), np.float32)
