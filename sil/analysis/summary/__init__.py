"""The statistics of a run, gathered a part at a time so that memory stays the same."""

from sil.analysis.summary.campaign import LawSummary, Summary, summarise
from sil.analysis.summary.scores import Scores, summarise_scores

__all__ = ["LawSummary", "Scores", "Summary", "summarise", "summarise_scores"]
