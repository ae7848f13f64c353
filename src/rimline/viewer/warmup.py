"""Load or compile the kernels while the user looks at the image."""

import functools
import threading
from collections.abc import Iterator

import numpy as np

from rimline.image import Image
from rimline.viewer.guides import guides_of
from rimline.viewer.places import Place
from rimline.viewer.session import Session

_SIZE, _RADIUS, _NOISE = 40, 11, 0.1  # a ball that every solver finds at once


@functools.cache
def warm_up() -> threading.Thread:
    """Start the one thread that does it."""
    thread = threading.Thread(target=_run, name="rimline warm-up")
    thread.start()
    return thread


def _run() -> None:
    for _ in _steps():
        if not threading.main_thread().is_alive():  # the program waits for this thread before it ends
            return


def _steps() -> Iterator[object]:
    """Each command once, in the order in which users come to them."""
    middle = _SIZE // 2
    distance = np.linalg.norm(np.indices((_SIZE,) * 3) - middle, axis=0)
    ball = (distance < _RADIUS) + np.random.default_rng(0).normal(0, _NOISE, distance.shape)
    session, plane = Session(Image(ball)), Place((middle, None, None))
    yield session.click(plane, (middle, middle))
    handles = guides_of(session.results[0], plane).handles[:, 1:]
    yield session.add_point(plane, (middle, middle + _RADIUS - 3), inside=False)
    yield session.undo()
    yield session.drag(plane, 0, tuple(handles[0]))
    yield session.track()
    yield session.evolve()
    yield Session(Image(ball[middle])).classify(Place((None, None)), 2)
