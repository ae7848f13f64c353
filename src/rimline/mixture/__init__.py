"""Unsupervised classification by generalised mixtures with Markov priors (Pieczynski, Bouvrais and Michel)."""

from rimline.mixture.classes import IGNORED, Classes, Region
from rimline.mixture.classification import classify
from rimline.mixture.histograms import Histogram
from rimline.mixture.options import DECISIONS, PRIORS

__all__ = ["DECISIONS", "IGNORED", "PRIORS", "Classes", "Histogram", "Region", "classify"]
