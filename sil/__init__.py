"""The software-in-the-loop tools: the bench, the analysis of its results, and the hand-off."""

__version__ = "0.3.0"
