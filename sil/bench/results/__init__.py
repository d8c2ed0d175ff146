"""Stored results: a run's settings, copies of its input files, and its Parquet tables."""

from sil.bench.results.columns import Columns, columns_of
from sil.bench.results.record import MAX_CASES, Plan, plan_of
from sil.bench.results.run import Part, Run

__all__ = ["MAX_CASES", "Columns", "Part", "Plan", "Run", "columns_of", "plan_of"]
