"""Files in and out. Each format has a module of its own, which loads on first use."""

from rimline.io.reading import read

__all__ = ["read"]
