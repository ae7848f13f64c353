"""Unsupervised classification by generalised mixtures with Markov priors (Pieczynski, Bouvrais and Michel)."""

from rimline.mixture.classes import IGNORED, Classes, Region
from rimline.mixture.histograms import Histogram

PRIORS = ("field", "chain", "none")
DECISIONS = ("marginals", "icm", "annealing")

__all__ = ["DECISIONS", "IGNORED", "PRIORS", "Classes", "Histogram", "Region"]
