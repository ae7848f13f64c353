"""Which object the hints mean: rough candidates at all scales, and their ranking."""
