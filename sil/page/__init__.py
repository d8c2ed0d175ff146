"""Pages that stand alone: one HTML file that holds Plotly's script, and asks for no network.

days = Chart("By mass", "Mass, kg", "Days").error_bars(mass, mean, low, high, 0, "ppo")
write_page(path, "A trade", "", [Section("Days", "Intervals are at 95%.", [days])])
"""

from sil.page.blocks import Block, Cell, Group, Listing, Note, Row, Section, Table, Tile
from sil.page.chart import Chart
from sil.page.writing import render, write_page

__all__ = [
    "Block",
    "Cell",
    "Chart",
    "Group",
    "Listing",
    "Note",
    "Row",
    "Section",
    "Table",
    "Tile",
    "render",
    "write_page",
]
