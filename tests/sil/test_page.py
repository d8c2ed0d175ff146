from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sil.page import Cell, Chart, Listing, Note, Section, Table, Tile, write_page
from sil.page.axes import Axis
from sil.page.chart import path_of

MARKUP = """"><script src='x'>{{ 7 * 7 }}</script>"""


def test_text_stays_text_wherever_it_is_put(tmp_path):
    m = MARKUP
    blocks = [
        Note(m, m),
        Tile(m, m, m),
        Listing(m, m),
        Table(m, [m, m], [[m, Cell(m, m)]], m),
        Chart(m, m, m, m).line([0, 1], [0, 1], label=m).text(0, 0, m),
    ]
    write_page(tmp_path / "page.html", m, m, [Section(m, m, blocks)])
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = lambda text: texts.append(text.strip())
    parser.feed((tmp_path / "page.html").read_text("utf-8"))
    assert "script" not in tags
    assert texts.count(MARKUP) == 26


def test_a_path_puts_points_where_the_axes_say_and_lifts_the_pen_at_a_gap():
    chart = Chart("", "", "", log_y=True, x_span=(0, 10), y_span=(1, 100))
    chart.line([0, 5, np.nan, 10, 10], [1, 10, 1, 100, 10])
    assert path_of(chart.marks[0], *chart.axes()) == "M0 2000 1000 1000M2000 0 2000 1000"


@pytest.mark.parametrize(
    ("span", "log", "labels"),
    [
        ((0, 0.45), False, ["0", "0.1", "0.2", "0.3", "0.4"]),
        ((-12, 12), False, ["−10", "−5", "0", "5", "10"]),
        ((8, 120), True, ["10", "20", "50", "100"]),
        ((1, 1e4), True, ["1", "10", "100", "1,000", "10,000"]),
    ],
)
def test_ticks_are_round_numbers(span, log, labels):
    assert [label for _, label in Axis.spanning(span, log).ticks()] == labels


@given(st.lists(st.floats(width=32), max_size=4), st.booleans())
def test_any_values_give_an_axis_with_ticks_on_it(values, log):
    shares = [share for share, _ in Axis.spanning(values, log).ticks()]
    assert 1 <= len(shares) <= 9
    assert all(-1e-6 <= share <= 1 + 1e-6 for share in shares)
