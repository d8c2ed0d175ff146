"""Self-contained HTML pages, which embed Plotly and need no network. For example:

days = Chart("By mass", "Mass, kg", "Days").error_bars(mass, mean, low, high, 0, "ppo")
write_page(path, "A trade", "", [Section("Days", "Intervals are at 95%.", [days])])
"""

from sil.analysis.page.blocks import (
    NONE,
    Block,
    Cell,
    Group,
    Listing,
    Note,
    Row,
    Section,
    Table,
    Tile,
)
from sil.analysis.page.chart import Chart
from sil.analysis.page.writing import Source, render, write_page

__all__ = [
    "NONE",
    "Block",
    "Cell",
    "Chart",
    "Group",
    "Listing",
    "Note",
    "Row",
    "Section",
    "Source",
    "Table",
    "Tile",
    "render",
    "write_page",
]
