import errno
import inspect
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
import typer

import aerobrake as ab
from examples import set_point_law, trade_study
from sil.bench.results import Run
from sil.cli import app
from tests.pages import text_of

SHORT = {"target.apoapsis_radius_km": 9000}


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    out = tmp_path_factory.mktemp("api") / "run"
    laws = ["ppo", "corridor"]
    return ab.run("reference", cases=13, seed=3, guidance=laws, settings=SHORT, workers=1, out=out)


def test_a_run_s_tables_are_those_in_its_folder(flown):
    opened = ab.open_run(str(flown.folder))
    for name in ("cases", "passes"):
        stored = pq.read_table(flown.folder / f"{name}.parquet")
        assert getattr(opened, name).to_pydict() == stored.to_pydict()
    assert opened.cases.num_rows == 26
    assert opened.scenario.target.apoapsis_radius_km == 9000
    assert (flown.folder / "report.html").is_file()


def test_a_finished_run_takes_more_cases(flown, tmp_path, aerobrake):
    scenario = ab.load_scenario("reference", SHORT)
    few = ab.run(scenario, cases=12, seed=3, guidance="ppo,corridor", workers=1, out=tmp_path)
    whole_part = tmp_path / "cases.parquet" / "00-0000000.parquet"
    written = whole_part.stat().st_mtime_ns
    done = aerobrake("run", "--resume", "--out", few.folder, "--cases", 13)
    assert "13 cases for each law" in done.stdout, done.stderr
    more = ab.open_run(tmp_path)
    assert (more.cases, more.passes) == (flown.cases, flown.passes)
    assert whole_part.stat().st_mtime_ns == written
    with pytest.raises(ab.InputError, match="cases was 13 and is now 12"):
        ab.resume(tmp_path, cases=12)


def test_an_unfinished_run_cannot_be_opened_but_can_be_resumed(flown, tmp_path):
    folder = shutil.copytree(flown.folder, tmp_path / "copy")
    (folder / "cases.parquet" / "01-0000010.parquet").unlink()
    with pytest.raises(ab.InputError, match="3 cases are not flown yet"):
        ab.open_run(folder)
    assert ab.resume(folder, report=False).cases == flown.cases


def test_settings_are_python_values():
    scenario = ab.load_scenario(
        "reference",
        {
            "vehicle.mass_kg": np.float64(500),
            "limits.corridor_w_cm2": np.array([0.1, 0.2]),
            "gravity.sun": True,
            "name": 'a "name"',
            "faults": [{"name": "dust-storm", "at_pass": np.int64(3)}],
        },
    )
    assert (scenario.vehicle.mass_kg, scenario.limits.corridor_w_cm2) == (500, (0.1, 0.2))
    assert (scenario.gravity.sun, scenario.name) == (True, 'a "name"')
    assert scenario.faults[0].at_pass == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": 2.5}, "--cases 2.5"),
        ({"seed": -1}, "--seed -1"),
        ({"workers": 0}, "--workers 0"),
        ({"faults": "storm"}, "--fault storm"),
        ({"settings": {"vehicle.mass_kg": None}}, "vehicle.mass_kg"),
    ],
)
def test_bad_arguments_are_named(tmp_path, options, message):
    with pytest.raises(ab.InputError, match=message):
        ab.run("reference", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["run", "sweep", "stress"])
def test_a_command_and_its_function_have_the_same_options_and_defaults(name):
    command = {p.name: p.default for p in typer.main.get_command(app).commands[name].params}
    function = {p.name: p.default for p in inspect.signature(getattr(ab, name)).parameters.values()}
    for option in (command.keys() | function.keys()) - {"as_json", "report", "resume"}:
        if option not in ("guard", "no_guard"):
            assert command[option] == (None if function[option] == () else function[option])


def test_every_public_name_is_documented():
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    names = [name for name in ab.__all__ if name != "__version__"]
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_example_trade_study_finds_that_more_area_is_quicker(tmp_path, capsys):
    trade, flown = trade_study.main(tmp_path, 3, deadline_days=1000)
    days = trade.table["days"].to_pylist()
    assert days[0] > days[2] > days[5]
    assert np.mean(flown.cases["days"].to_pylist()) == pytest.approx(days[0])
    assert "Chosen: 9 m²" in capsys.readouterr().out


def stop_after(monkeypatch, owner, name, calls, error=KeyboardInterrupt):
    """Let the first `calls` calls of a function succeed, and raise `error` on each later one."""
    real, left = getattr(owner, name), iter(range(calls))

    def stopping(*arguments):
        if next(left, None) is None:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, stopping)


@pytest.fixture
def four(tmp_path):
    options = {"seed": 3, "guidance": "ppo,corridor", "settings": SHORT, "workers": 1}
    return ab.run("reference", cases=4, out=tmp_path, report=False, **options)


def test_an_interrupted_extension_keeps_what_was_flown(flown, four, monkeypatch, capsys):
    tables = {path: path.read_bytes() for path in four.folder.glob("*.parquet/*")}
    with monkeypatch.context() as patch, pytest.raises(ab.Stopped, match="its first 4 cases"):
        stop_after(patch, Run, "save", 2)
        ab.resume(four.folder, cases=1_000_000, workers=1)
    assert {path: path.read_bytes() for path in four.folder.glob("*.parquet/*")} == tables
    opened = ab.open_run(four.folder)
    assert opened.cases["case"].to_pylist() == [0, 1, 2, 3] * 2
    assert "being extended to 1,000,000 cases" in text_of(opened.write_report())

    written = next(four.folder.glob("pending/cases-00-0000000-*")).stat().st_mtime_ns
    assert ab.resume(four.folder, cases=13, workers=1, report=False).passes == flown.passes
    assert pq.read_table(four.folder / "cases.parquet").num_rows == 26
    assert (four.folder / "cases.parquet/00-0000000.parquet").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    # An extension renames run.json, 16 files into `pending`, run.json, and 16 into the tables.
    ("renames", "cases"),
    [(0, 4), (9, 4), (17, 4), (18, 13), (25, 13)],
)
def test_a_run_opens_wherever_its_extension_stops(flown, four, monkeypatch, renames, cases):
    with monkeypatch.context() as patch, pytest.raises(ab.Stopped, match="No space"):
        stop_after(patch, Path, "replace", renames, OSError(errno.ENOSPC, "No space"))
        ab.resume(four.folder, cases=13, workers=1)
    assert ab.open_run(four.folder).passes == flown.passes.filter(pc.field("case") < cases)
    ab.resume(four.folder, cases=None if renames else 13, workers=1, report=False)
    assert pq.read_table(four.folder / "passes.parquet").to_pydict() == flown.passes.to_pydict()
    assert not (four.folder / "pending").exists()


def test_a_law_given_as_a_function_or_by_name_gives_the_same_passes(tmp_path):
    same = {"cases": 1, "settings": SHORT, "report": False}
    given = ab.run("reference", guidance=set_point_law.burn, out=tmp_path / "a", **same)
    named = ab.run("reference", guidance="examples.set_point_law:burn", out=tmp_path / "b", **same)
    assert given.passes == named.passes
    assert "policy" in given.passes["source"].to_pylist()


def in_a_script(_):
    return 0.0


in_a_script.__module__ = "__main__"


@pytest.mark.parametrize(
    ("guidance", "message"),
    [
        (lambda _: 0.0, "<lambda>: .* top level of a file of its own"),
        (["ppo", partial(set_point_law.burn)], "partial: .* top level"),
        (in_a_script, "in_a_script: .* top level"),
        (None, "None: expected a law's name"),
    ],
)
def test_a_function_that_cannot_be_imported_is_rejected_with_advice(tmp_path, guidance, message):
    with pytest.raises(ab.InputError, match=message):
        ab.sweep("reference", {"vehicle.mass_kg": [461]}, guidance=guidance, out=tmp_path)
