"""The choices that `classify` offers."""

PRIORS = ("field", "chain", "none")
DECISIONS = ("marginals", "icm", "annealing")
#: More classes than this describe a palette and not tissues or materials, and each costs a copy of the image.
MAX_CLASSES = 32
