"""Click inside an object and get its smooth, sub-pixel boundary, with measurements and error bars."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import rimline` costs neither NumPy nor Numba.
_HOMES = {
    "Image": "image",
    "read": "io",
    "save": "io",
    "load": "io",
    "Spline": "splines",
    "Fit": "splines",
    "fit": "splines",
    "Outline": "snake",
    "Track": "snake",
    "adjust": "snake",
    "handles": "snake",
    "outline": "snake",
    "outline_many": "snake",
    "track": "snake",
    "Front": "levelset",
    "evolve": "levelset",
    "Classes": "mixture",
    "classify": "mixture",
}
__all__ = [
    "Classes",
    "Fit",
    "Front",
    "Image",
    "Outline",
    "Spline",
    "Track",
    "adjust",
    "classify",
    "evolve",
    "fit",
    "handles",
    "load",
    "outline",
    "outline_many",
    "read",
    "save",
    "track",
]

if TYPE_CHECKING:
    from rimline.image import Image
    from rimline.io import load, read, save
    from rimline.levelset import Front, evolve
    from rimline.mixture import Classes, classify
    from rimline.snake import Outline, Track, adjust, handles, outline, outline_many, track
    from rimline.splines import Fit, Spline, fit


def __getattr__(name: str) -> Any:
    if name in ("io", "phantoms", "plot"):
        return import_module(f"rimline.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rimline' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"rimline.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
