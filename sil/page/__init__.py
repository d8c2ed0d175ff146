"""Pages that stand alone: one HTML file with its charts as inline SVG, no script and no network."""

from sil.page.blocks import Cell, Listing, Note, Section, Table, Tile, write_page
from sil.page.chart import Chart

__all__ = ["Cell", "Chart", "Listing", "Note", "Section", "Table", "Tile", "write_page"]
