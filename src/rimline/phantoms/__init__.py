"""Seeded scenes with known truth."""

from rimline.phantoms.regions import (
    FIG6,
    FIG8,
    Phantom,
    gaussian_regions,
    polygon_mask,
    random_boundary,
    rayleigh_regions,
)

__all__ = ["FIG6", "FIG8", "Phantom", "gaussian_regions", "polygon_mask", "random_boundary", "rayleigh_regions"]
