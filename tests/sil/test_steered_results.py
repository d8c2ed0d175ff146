"""What a user sees of steered panels: a pass second by second, reports and sweeps."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import aerobrake
from flightsw.errors import InputError
from sil.analysis.replay import replay
from sil.bench.seconds import seconds_of
from sil.cli.report import report
from tests.pages import charts_of, tables_of, text_of

SHORT = {"target.apoapsis_radius_km": 8000}


def flown(out, scenario="odyssey-steered", settings=SHORT, cases=1, **options):
    options |= {"seed": 5, "in_process": True, "report": False}
    return aerobrake.run(scenario, cases=cases, settings=settings, out=out, **options)


def arrays(table):
    return {name: table[name].to_numpy() for name in table.column_names}


def hottest(run):
    passes = run.passes.to_pylist()
    return max((row for row in passes if row["case"] == 0), key=lambda r: r["peak_heat_rate_w_cm2"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = SHORT | {"limits.panel_heat_rate_w_cm2": 0.25}
    return flown(tmp_path_factory.mktemp("steered") / "run", settings=settings, cases=2)


def test_the_seconds_of_a_steered_pass_add_up_to_its_stored_row(run):
    row = hottest(run)
    each = arrays(run.seconds(0, row["pass"]))
    assert each["deceleration_mps2"].sum() == pytest.approx(row["drag_delta_v_mps"], rel=0.005)
    assert each["heat_rate_w_cm2"].sum() == pytest.approx(row["heat_load_j_cm2"], rel=0.005)
    assert each["panel_temperature_c"].max() == pytest.approx(
        row["peak_panel_temperature_c"], abs=1
    )
    assert each["panel_angle_deg"].min() == row["least_panel_angle_deg"] < 60
    assert abs(each["time_s"][each["heat_rate_w_cm2"].argmax()]) < 100
    # A plate's heating goes as the sine of its angle, whose error has a σ of 2.2°.
    sines = each["panel_heat_rate_w_cm2"] / each["heat_rate_w_cm2"]
    assert sines == pytest.approx(np.sin(np.radians(each["panel_angle_deg"])), abs=0.12)
    # The drive moves at 1°/s toward the command of one second before.
    angles, commands = each["panel_angle_deg"], each["commanded_angle_deg"]
    moves = np.clip(commands[:-1] - angles[:-1], -1, 1)
    assert np.diff(angles) == pytest.approx(moves, abs=1e-6)


def test_a_pass_with_fixed_panels_follows_the_thermal_equation(tmp_path):
    run = flown(tmp_path / "run", "odyssey")
    each, panel = arrays(run.seconds(0, hottest(run)["pass"])), run.scenario.panel
    assert set(each["panel_angle_deg"]) == {90} and set(each["step_status"]) == {"none"}
    times_s, kelvins = each["time_s"], each["panel_temperature_c"] + 273.15

    def warming(time_s, kelvin):
        absorbed = 1e4 * panel.accommodation * np.interp(time_s, times_s, each["heat_rate_w_cm2"])
        radiated = 2 * panel.emissivity * 5.670374e-8 * (kelvin**4 - kelvins[0] ** 4)
        return (absorbed - radiated) / panel.heat_capacity_j_m2_k

    span = times_s[0], times_s[-1] + 1
    solved = solve_ivp(warming, span, kelvins[:1], t_eval=times_s + 0.5, max_step=2)
    assert np.ptp(kelvins) > 50 and kelvins == pytest.approx(solved.y[0], abs=0.5)


def test_faults_in_a_pass_show_in_its_seconds(tmp_path):
    reboot = {"name": "reboot", "in_pass": True, "at_pass": 5}
    run = flown(tmp_path / "run", settings=SHORT | {"faults": [reboot]}, faults=["lossy-link"])
    assert {"gap", "settling"} <= set(run.seconds(0, 5)["step_status"].to_pylist())


def test_the_command_writes_the_chosen_passes(run, capsys):
    report(run.folder, 1, [7, 3])
    page, *tables = capsys.readouterr().out.split()
    assert "Pass 3." in text_of(page) and "Pass 7." in text_of(page)
    charts = {chart["title"]: chart["marks"] for chart in charts_of(page)}
    lines = {mark["label"]: mark["y"] for mark in charts["Heating in the pass"]}
    assert lines["the panel's survival limit, 0.25 W/cm²"] == [0.25]
    assert charts["Panel temperature in the pass"][-1]["y"] == [175]
    with Path(max(tables)).open(encoding="utf-8") as file:
        angles = [float(row["panel_angle_deg"]) for row in csv.DictReader(file)]
    assert angles == run.seconds(1, 7)["panel_angle_deg"].to_pylist()


def test_a_replay_shows_the_hottest_pass(tmp_path):
    run = flown(tmp_path / "run", settings=SHORT | {"limits.max_passes": 4})
    number = np.argmax(run.passes["peak_panel_temperature_c"]) + 1
    page = replay(run.stored, "ppo", 0, "").files[0]
    assert f"Pass {number}. Its heat rate peaked" in text_of(page)


def test_seconds_that_would_not_be_the_runs_are_refused(run, tmp_path):
    with pytest.raises(InputError, match="has no pass 0; expected 1 to"):
        run.seconds(0, 0)
    with pytest.raises(InputError, match="expected both --case K and --pass N"):
        report(run.folder, 0)
    with pytest.raises(InputError, match="no pass is sampled"):
        flown(tmp_path / "smooth", "reference", {"limits.max_passes": 2}).seconds(0, 1)
    changed = aerobrake.open_run(run.folder).stored
    vars(changed)["scenario"] = aerobrake.load_scenario("odyssey-steered", SHORT)
    with pytest.raises(InputError, match="now flies differently"):
        seconds_of(changed, "ppo", 0, [1])


def test_a_report_gives_the_travel_the_panels_limit_and_the_assumption(run):
    page = run.write_report()
    tables, travel = tables_of(page), np.mean(run.cases["panel_travel_deg"])
    assert float(tables["Rates and means"][0]["Panel travel, °"]) == pytest.approx(travel)
    assert run.summary.to_json()["laws"]["ppo"]["scores"]["means"]["panel_travel_deg"]
    worst = max(run.passes["peak_panel_heat_rate_w_cm2"].to_pylist())
    assert f"Panel heat rate ( at most 0.25 W/cm² ) survival limit overheated {worst:.4g}" in (
        text := text_of(page)
    )
    assert "The gain from steering rests on the body's limit." in text


def test_a_loss_to_a_jammed_drive_is_not_blamed_on_the_density(tmp_path):
    jam = {"name": "stuck-panel", "in_pass": True, "at_pass": 8}
    settings = SHORT | {"faults": [jam], "limits.panel_temperature_c": 20}
    run = flown(tmp_path / "run", settings=settings, cases=6)
    causes = run.summary.laws["ppo"].causes
    assert [cause.cause for cause in causes if cause.outcome == "overheated"] == ["stuck_panel"]


def test_a_sweep_of_the_bodys_limit_moves_the_corridor_and_gives_the_travel(tmp_path):
    vary = {"steering.rate_deg_s": [0, 1], "limits.heat_rate_w_cm2": [0.54, 1.5]}
    options = {"cases": 1, "seed": 5, "settings": SHORT, "workers": 1, "out": tmp_path / "sweep"}
    sweep = aerobrake.sweep("odyssey-steered", vary, **options)
    assert [run.scenario.limits.corridor_w_cm2[1] for run in sweep.stored.points] == [0.54, 1.5] * 2
    with (sweep.folder / "sweep.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    travels = [float(row["panel_travel_deg"]) for row in rows]
    assert travels == sweep.cases["panel_travel_deg"].to_pylist()
    assert {"burns", "days_p95"} <= rows[0].keys()
    assert "Panel travel" in {chart["title"] for chart in charts_of(sweep.report)}
