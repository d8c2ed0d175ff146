from html.parser import HTMLParser

import numpy as np

from sil.analysis.page import Cell, Chart, Group, Listing, Note, Section, Table, Tile, write_page
from sil.analysis.page.sheet import table_csv
from tests.pages import charts_of

MARKUP = """"><script src='x'>{{ 7 * 7 }}</script><!--"""


def test_text_stays_text_wherever_it_is_put(tmp_path):
    m, path = MARKUP, tmp_path / "page.html"
    blocks = [
        Group(Note(m, m), [Note(m, m)]),
        Tile(m, m, m),
        Listing(m, m),
        Table(m, [m, m], [[m, Cell(m, m)]], m),
        Chart(m, m, m, m).line([m], [1], label=m),
    ]
    write_page(path, m, m, [Section(m, m, blocks)])
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = lambda text: texts.append(text.strip())
    parser.feed(path.read_text("utf-8"))
    assert tags.count("script") == 3  # the chart's values, Plotly, and ours
    assert texts.count(MARKUP) == 24
    (chart,) = charts_of(path)
    assert (chart["title"], chart["marks"][0]["label"], chart["marks"][0]["x"]) == (m, m, [m])


def test_a_chart_keeps_seven_figures_its_gaps_and_its_kind_of_axis():
    numbers = Chart("", "", "").line([1, 2, 3, 4], [np.pi, np.nan, np.inf, None]).to_json(str)
    assert numbers["marks"][0]["y"] == [3.141593, None, None, None]
    words = Chart("", "", "").error_bars(["a", "b"], 2, 1, 3).to_json(str.upper)
    assert (words["marks"][0]["x"], words["marks"][0]["low"]) == (["A", "B"], [1, 1])
    dates = Chart("", "", "").dots(np.datetime64("2001-12-18T17:00"), 1).to_json(str)
    assert dates["marks"][0]["x"] == ["2001-12-18T17:00:00"]
    assert [c["x"]["type"] for c in (numbers, words, dates)] == ["linear", "category", "date"]


def test_a_table_is_saved_with_numbers_as_numbers_and_text_as_text():
    rows = [
        [
            "=cmd",
            Cell("7.7", "±0.2", value=7.71, bounds=(7.5, 7.9)),
            "−1,234.5",
            "3 s",
            "1 Jan 2001",
        ],
        [Cell("b", "@x"), "–", "12", "0.4 W/cm²", "2"],
    ]
    saved = table_csv(Table("", ["Law", "Days", "Error", "Worst", "Date"], rows))
    assert saved.splitlines() == [
        "Law,Law note,Days,Days low,Days high,Error,Worst,Worst unit,Date",
        "'=cmd,,7.71,7.5,7.9,-1234.5,3,s,1 Jan 2001",
        "b,'@x,,,,12,0.4,W/cm²,2",
    ]
