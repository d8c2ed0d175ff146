"""The statistics of a run. Each `Tally` class accumulates them one batch of cases at a time."""

from sil.analysis.summary.campaign import LawSummary, Summary, summarise
from sil.analysis.summary.scores import Scores, summarise_scores

__all__ = ["LawSummary", "Scores", "Summary", "summarise", "summarise_scores"]
