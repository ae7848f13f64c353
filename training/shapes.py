"""Random object shapes and random fields, the raw material of generated scenes."""

import functools

import cv2
import numpy as np

SIZE = 256  # pixels along each side of a scene
_PERIOD = 640  # side of the stored fields, which are cropped at random


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@functools.cache
def _stored_field(level, kind, stretch):
    rng = np.random.default_rng([level, kind, stretch])
    u, v = np.fft.fftfreq(_PERIOD)[:, None], np.fft.rfftfreq(_PERIOD)
    along, across = ((u + v) / 2**0.5, (u - v) / 2**0.5) if stretch == 3 else (u, v)
    ratio = (1, 1.5, 2.3, 1.9)[stretch]
    f2 = ((along * ratio) ** 2 + (across / ratio) ** 2) * (2 * np.pi * 2 ** (level / 2 - 1)) ** 2
    spectrum = (np.exp(-f2 / 2), (1 + f2) ** -0.9, (1 + f2) ** -0.6, f2**1.5 * np.exp(-f2))[kind]
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((_PERIOD, _PERIOD))) * spectrum)
    return ((field - field.mean()) / field.std()).astype(np.float32)


SMOOTH, FRACTAL, ROUGH, WAVY = range(4)


def field(rng, scale, kind=SMOOTH, stretch=0, shape=(SIZE, SIZE), turn=None):
    """Noise of unit variance with features about `scale` pixels in size; `stretch` above 0 draws them out."""
    stored = _stored_field(int(np.clip(round(2 * np.log2(scale) + 2), 0, 13)), kind, stretch)
    if rng.random() < 0.5 if turn is None else turn:
        stored = stored.T
    top, left = rng.integers(0, _PERIOD - max(shape), 2)
    return stored[top : top + shape[0], left : left + shape[1]] * np.float32(rng.choice([-1, 1]))


def _wiggle(rng, angles, amplitude, falloff, highest=24):
    orders = np.arange(2, highest)
    weights = rng.standard_normal(len(orders)) * (orders / 2.0) ** -falloff * amplitude
    return weights @ np.cos(orders[:, None] * angles + rng.uniform(0, 7, (len(orders), 1)))


def _polar(radii, angles):
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _band(rng):
    """A bent strip of varying width, such as a C or an S."""
    t = np.linspace(-1, 1, 60)
    heading = rng.normal(0, 0.9) * t + rng.normal(0, 0.9) * t**3 + rng.normal(0, 0.7) * t**2
    if rng.random() < 0.25:
        heading = rng.uniform(1, 2.2) * np.cos(rng.uniform(2.5, 4.5) * t + rng.normal(0, 0.5))
    spine = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) / 15
    width = log_uniform(rng, 0.08, 0.35) * np.exp(_wiggle(rng, t * 1.5, rng.uniform(0, 0.3), 1.0, 7))
    width *= 1 + np.where(t > 0, *rng.uniform(-0.3, 0.35 / width.mean() ** 0.75, 2)) * t**4
    canvas = np.zeros((200, 200), np.uint8)
    for point, radius in zip((spine - spine.mean(axis=0)) * 36 + 100, width * 36, strict=True):
        cv2.circle(canvas, tuple(int(x * 8) for x in point), int(max(radius, 2.2) * 8), 1, -1, shift=3)
    return _traced(canvas)


def _clump(rng):
    """Overlapping discs, sometimes two that are joined by a neck, or one with a spike."""
    canvas = np.zeros((200, 200), np.uint8)
    if rng.random() < 0.5:
        cv2.line(canvas, (60, 100), (150, 100), 1, int(rng.integers(3, 16)))
        cv2.circle(canvas, (60, 100), int(rng.integers(22, 38)), 1, -1)
        cv2.circle(canvas, (150, 100), int(rng.choice([1, rng.integers(15, 34)])), 1, -1)
        return _traced(canvas)
    for _ in range(rng.integers(3, 9)):
        cv2.circle(canvas, tuple(int(x) for x in rng.normal(100, 17, 2)), int(rng.integers(12, 32)), 1, -1)
    return _traced((cv2.GaussianBlur(canvas * 255, (0, 0), rng.uniform(1, 5)) > 127).astype(np.uint8))


def _traced(canvas):
    points = max(cv2.findContours(canvas, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0].astype(float)
    points = sum(np.roll(points, shift, axis=0) for shift in range(-2, 3)) / 5
    return (points - points.mean(axis=0)) / 48


FAMILIES = {"oval": 0.35, "lobed": 0.26, "band": 0.17, "clump": 0.08, "polygon": 0.07, "spline": 0.04, "star": 0.03}


def random_family(rng, plain=False):
    if plain and rng.random() < 0.4:  # test objects are odder than real ones
        return rng.choice(list(FAMILIES))
    return rng.choice(list(FAMILIES), p=list(FAMILIES.values()))


def random_shape(rng, family):
    """A polygon of about unit radius around the origin."""
    angles = np.linspace(0, 2 * np.pi, 160, endpoint=False)
    if family == "band":
        points = _band(rng)
    elif family == "clump":
        points = _clump(rng)
    elif family == "polygon":
        corners = rng.choice([3, 4, 4, 4, 5, 6, 7])
        jitter = rng.choice([0, 0.15]) * rng.standard_normal((2, corners))
        points = _polar(1.2 + jitter[0], (np.arange(corners) + 0.5 + jitter[1]) * 2 * np.pi / corners)
        if corners == 4 and rng.random() < 0.3:  # an L
            points = np.array([[-1, -1], [1, -1], [1, 0], [0, 0], [0, 1], [-1, 1]]) + rng.uniform(-0.2, 0.2, 2)
    elif family == "spline":
        knots = rng.uniform(0.5, 1.4, rng.integers(7, 16))
        radii = np.interp(angles, np.linspace(0, 2 * np.pi, len(knots), endpoint=False), knots, period=2 * np.pi)
        points = _polar(sum(np.roll(radii, shift) for shift in range(-5, 6)) / 11, angles)
    elif family == "star":
        points = _polar(1 + rng.uniform(0.12, 0.5) * np.cos(rng.integers(3, 9) * angles), angles)
    else:
        amplitude = rng.uniform(0, 0.06) if family == "oval" else rng.uniform(0.05, 0.18)
        points = _polar(np.exp(_wiggle(rng, angles, amplitude, rng.uniform(0.8, 1.7))), angles)
    squeeze = np.exp(rng.normal(0, 0.1 if family == "band" else 0.25))
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.85 else 0.0
    return points * [squeeze, 1 / squeeze] @ np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


def signed_distance(polygon, margin):
    """The window of a scene around an (x, y) polygon, and the distance to its boundary there, negative inside."""
    low = np.clip(polygon.min(axis=0) - margin, -8, SIZE - 2).astype(int)
    high = np.maximum(np.clip(polygon.max(axis=0) + margin + 1, 2, SIZE + 8).astype(int), low + 2)
    zoom = 2 if (high - low).max() < 100 else 1
    mask = np.zeros(((high - low) * zoom)[::-1], np.uint8)
    cv2.fillPoly(mask, [np.rint(((polygon - low + 0.5) * zoom - 0.5) * 16).astype(np.int32)], 1, shift=4)
    inner, outer = (np.minimum(cv2.distanceTransform(m, cv2.DIST_L2, 5), 2 * SIZE) for m in (mask, 1 - mask))
    distance = cv2.blur(outer - inner + mask - np.float32(0.5), (3, 3))
    distance = cv2.resize(distance, tuple(high - low), interpolation=cv2.INTER_AREA) / zoom
    first, last = np.maximum(low, 0), np.minimum(high, SIZE)
    (x0, y0), (x1, y1) = first - low, last - low
    return (slice(first[1], last[1]), slice(first[0], last[0])), distance[y0:y1, x0:x1]
