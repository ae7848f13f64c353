"""Statistical models of a region's pixels, shared by `snake` and `mixture`."""
