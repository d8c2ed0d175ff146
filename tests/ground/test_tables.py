import pytest

from flightsw.errors import InputError
from ground import tables
from ground.tables import Column, read_table

COLUMNS = [Column("radius_km"), Column("aop_deg"), Column("delta_v_mps", 0.0, resembles="burn")]


def read(tmp_path, text, order=None):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, COLUMNS, order)


@pytest.mark.parametrize(
    "text",
    [
        "radius_km,aop_deg\n3500.5,-80\n4000,1e1\n",
        "\ufeffradius_km,aop_deg\r\n3500.5,-80\r\n4000,10",
        "radius_km,aop_deg\r3500.5,-80\r4000,10\r",
        "radius_km;aop_deg\n3500,5;−80\n4000;10,0\n",
        'radius_km,aop_deg\n"3500,5","-80"\n"4000","10"\n',
        "Radius (km)\tAOP [deg]\tdelta_v_mps\n3500.5\t-80\t\n4000\t10\t0\n",
        "# radius_km  aop_deg\n  3500.5   -80\n# a remark\n  4.0D+03   10\n",
        "Orbits, for the review\n\nradius_km, aop_deg,\n\n3500.5, -80,\n,,\n4000, 10,\n\n",
        'note,aop_deg,radius_km\n"two\nlines, quoted",-80,3500.5\n#2,10,4000\n',
        "radius_km\taop_deg\n3500.5\t\t-80\n4000\t10\n",
        "radius_km\t\taop_deg\tx\n3500.5\t-80\t7\n4000\t10\t\t7\n",
        "\tradius_km\tdelta_v_mps\taop_deg\n0\t3500.5\t\t-80\n1\t4000\t0\t10\n",
        "radius_km  aop_deg\n---------  -------\n3500.5  -80\n4000  10\n",
        "date radius_km aop_deg\n1 Jan 2002 06:00:00.0  3500.5 -80\n2002-01-02 06:00 4000 10\n",
        "radius_km,aop_deg\n3500.5,-80\nradius_km,aop_deg\n4000,10\n",
        "radius_km,aop_deg,note\n3500.5,-80,80°\n4000,10\n".encode("cp1252"),
    ],
)
def test_every_layout_gives_the_same_table(tmp_path, text):
    table = read(tmp_path, text)
    assert [table[column.name].tolist() for column in COLUMNS] == [
        [3500.5, 4000],
        [-80, 10],
        [0, 0],
    ]


@pytest.mark.parametrize("gap", [",", ", ", ";", "\t", "   "])
def test_a_table_without_a_header(tmp_path, gap):
    text = f"A title\n\n3500.5{gap}7{gap}-80{gap}9\n4000{gap}7{gap}10{gap}9\n"
    table = read(tmp_path, text, ["radius_km", "other", "aop_deg"])
    assert table["aop_deg"].tolist() == [-80, 10] and table.lines.tolist() == [3, 4]


def test_a_long_table_with_a_gap_keeps_its_rows_and_lines(tmp_path):
    rows = [f"{number},1.5\n" for number in range(5000)]
    table = read(tmp_path, "".join(["radius_km,aop_deg\n", *rows[:4500], "\n", *rows[4500:]]))
    assert table["radius_km"].tolist() == list(range(5000))
    assert table.lines.tolist() == [*range(2, 4502), *range(4503, 5003)]


def test_every_column_that_was_not_read_is_reported(tmp_path):
    table = read(tmp_path, "A title\n,radius_km,Импульс,aop_deg,,\n0,3500.5,a,-80,7,\n")
    assert (table.unused, table.title) == ({"Импульс": ("a",), "column 5": ("7",)}, ("A title\n",))


def test_a_bad_first_row_is_not_skipped_as_a_title(tmp_path):
    with pytest.raises(InputError, match="line 1: radius_km = 'NaN'"):
        read(tmp_path, "NaN 7 -80\n4000 7 10\n", ["radius_km", "other", "aop_deg"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header found"),
        ("radius_km,aop_deg\n", "no rows"),
        ("radius_m,aop_deg\n1,2\n", "line 1: no column radius_km; found radius_m, aop_deg"),
        ("radius_km,aop_deg,delta_v_ms\n1,2,3\n", "did you mean delta_v_mps"),
        ("radius_km,aop_deg,Burn\n1,2,3\n", "'Burn'; did you mean delta_v_mps"),
        ("radius_km,aop_deg,AOP deg\n1,2,3\n", "two columns give aop_deg"),
        ("radius_km,aop_deg\n1,2\n\n1,NaN\n", "line 4: aop_deg = 'NaN': expected a finite"),
        ("radius_km,aop_deg\n#N/A,2\n", "line 2: radius_km = '#N/A'"),
        ("radius_km,aop_deg\n1,\n", "line 2: aop_deg = ''"),
        ("radius_km,aop_deg\n3500,5,80\n", "3 cells under 2 headings"),
        ('radius_km,aop_deg\n"10,038",80.5\n', "thousands separators"),
        ("radius_km,aop_deg\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_the_cause_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_ROWS", "rows"), ("MAX_BYTES", "bytes"), ("MAX_LINE_CHARACTERS", "characters")],
)
def test_a_table_over_a_size_limit_is_refused(tmp_path, monkeypatch, limit, unit):
    monkeypatch.setattr(tables, limit, 2)
    with pytest.raises(InputError, match=unit):
        read(tmp_path, "radius_km,aop_deg\n" + "1,2\n" * 3)
