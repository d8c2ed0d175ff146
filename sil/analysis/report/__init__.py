"""report.html, the page that an engineer takes to a review."""

from sil.analysis.report.page import write_report

__all__ = ["write_report"]
