import csv
import io
import json
import math
import re
from datetime import datetime, timedelta
from functools import cache

import pytest
from scipy.stats import norm

from flightsw import packets
from flightsw.errors import InputError
from ground import load_scenario, propagate
from ground.advice.advising import advise
from ground.advice.history import history_text
from ground.epoch import iso_utc, seconds_since_j2000
from ground.orbit_files.reading import ORBIT
from sil.analysis.replay.ephemeris import oem
from tests.flying import fly, setup_of

OPERATORS = "periapsis_utc", "drag_delta_v_mps", "delta_v_mps"  # the minimum columns


@cache
def flown(scenario):
    """Return a flown case's setup and result, its history rows, and the decision at each row."""
    setup = setup_of(scenario, backend="native")
    (result,) = fly(setup, [1], log=True)
    read = map(packets.read, result.packets)
    decisions = [values for kind, values in read if kind is packets.DECISION]
    return setup, result, list(csv.DictReader(io.StringIO(history_text(result.packets)))), decisions


def write(path, rows, columns=None):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def ask(tmp_path):
    def ask(scenario, orbit, passes, columns=None, **options):
        if isinstance(orbit, dict):
            orbit = write(tmp_path / "orbit.csv", [orbit])
        history = write(tmp_path / "passes.csv", passes, columns) if passes else None
        return advise(flown(scenario)[0].scenario, orbit, history, **options)

    return ask


@pytest.mark.parametrize(
    ("scenario", "columns"), [("odyssey", None), ("reference", None), ("reference", OPERATORS)]
)
def test_the_history_of_a_simulated_case_reproduces_its_burns(ask, scenario, columns):
    _, _, rows, decisions = flown(scenario)
    burning = [number for number, made in enumerate(decisions) if made["delta_v_mps"]]
    for number in (0, 7, *burning[:: len(burning) // 8 + 1], len(rows) - 2, len(rows) - 1):
        advice, made = ask(scenario, rows[number], rows[:number], columns), decisions[number]
        assert advice.delta_v_mps == pytest.approx(made["delta_v_mps"], abs=1e-3)
        assert (advice.mode, advice.source) == (made["mode"], made["source"])
        assert seconds_since_j2000(advice.burn_utc) == pytest.approx(made["burn_time_s"], abs=0.01)
        (chosen,) = (option for option in advice.options if option.recommended)
        assert chosen.heat_rate_w_cm2 == pytest.approx(made["predicted_heat_rate_w_cm2"], abs=1e-4)
    assert advice.mode == "exit"


def test_drag_alone_reveals_a_density_that_differs_from_the_scenario(ask):
    rows = flown("reference")[2]
    thinner = {"atmosphere.density_kg_m3": 8.74892310297118e-7 / 1.3}
    advice = ask("reference", rows[30], rows[22:30], OPERATORS, settings=thinner)
    assert (advice.density_scale, advice.passes) == (pytest.approx(1.3, rel=0.01), 8)


def test_an_old_orbit_is_carried_over_the_later_passes(ask):
    rows = flown("reference")[2]
    advice = ask("reference", rows[10], rows[:20], OPERATORS)
    assert [*advice.orbit.values()] == pytest.approx([float(rows[20][n]) for n in ORBIT], abs=0.01)


def test_an_ephemeris_is_read_at_the_apoapsis_after_the_history(ask, tmp_path):
    setup, result, rows, decisions = flown("reference")
    (tmp_path / "all.oem").write_text(oem(setup, result))
    number = next(n for n in range(5, 70) if decisions[n]["delta_v_mps"])
    advice = ask("reference", tmp_path / "all.oem", rows[:number], OPERATORS)
    assert advice.delta_v_mps == decisions[number]["delta_v_mps"]
    assert advice.orbit["periapsis_radius_km"] == pytest.approx(
        float(rows[number]["periapsis_radius_km"]), abs=0.02
    )


@pytest.mark.parametrize("measured", [True, False])
def test_a_state_on_the_way_down_gives_the_apoapsis_after_its_pass(ask, tmp_path, measured):
    setup, result, rows, decisions = flown("reference")
    number = next(n for n in range(5, 70) if bool(decisions[n]["delta_v_mps"]) == measured)
    header, *segments = oem(setup, result).split("META_START")
    lines = segments[number].splitlines()
    early = [*lines[: lines.index("META_STOP") + 1], *lines[40:50]]
    (tmp_path / "down.oem").write_text("META_START".join([header, "\n".join(early)]))
    advice = ask("reference", tmp_path / "down.oem", rows[: number + measured], OPERATORS)
    wanted = [float(rows[number + 1][name]) for name in ORBIT]
    assert [*advice.orbit.values()] == pytest.approx(wanted, abs=0.1)
    assert any("no row for the pass" in note for note in advice.notes) != measured


def test_each_option_agrees_with_the_integrator(ask):
    setup, _, rows, _ = flown("reference")
    advice = ask("reference", rows[0], [])
    for option in advice.options[::3]:
        orbit, burn_mps, seconds = [[*advice.orbit.values()]], option.delta_v_mps, 0
        first = propagate(setup.scenario, orbit, burn_mps)
        assert option.heat_rate_w_cm2 == pytest.approx(first["peak_heat_rate_w_cm2"][0], rel=1e-3)
        sigmas = norm.isf(option.chances["heat_rate"])
        implied = option.heat_rate_w_cm2 * math.exp(sigmas * advice.density_sigma)
        assert abs(sigmas) > 6 or implied == pytest.approx(0.45, rel=0.01)
        while orbit[0][0] >= 3396.2 + 300 and seconds < 101 * 86400:
            passed = propagate(setup.scenario, orbit, burn_mps)
            orbit, burn_mps = [[passed[f"next_{name}"][0] for name in ORBIT]], 0
            seconds += passed["duration_s"][0]
            if passed["status"][0] != "ok":
                break
        lifetime_days = pytest.approx(seconds / 86400, abs=0.2) if seconds < 8.64e6 else None
        assert option.lifetime_days == lifetime_days


def test_the_days_left_are_those_that_the_case_took(ask):
    _, result, rows, _ = flown("reference")
    heat = result.records["pass"]["peak_heat_rate_w_cm2"][20:]
    mean_heat = (heat * result.records["pass"]["duration_s"][20:]).sum()
    left_s = result.records["pass"]["duration_s"][20:].sum()
    option = ask("reference", rows[20], rows[:20]).options[6]
    at_mean_heat = option.days_left * option.heat_rate_w_cm2 / (mean_heat / left_s)
    assert at_mean_heat == pytest.approx(left_s / 86400, rel=0.05)


def test_only_the_limits_in_force_have_a_chance(ask):
    rows = flown("odyssey")[2]
    limits = {"limits.dynamic_pressure_pa": 0.5, "limits.lifetime_h": 48}
    usual, more = (ask("odyssey", rows[9], rows[:9], settings=s).options[0] for s in ({}, limits))
    assert more.chances.keys() - usual.chances.keys() == {"dynamic_pressure", "lifetime"}
    assert (more.chances["dynamic_pressure"] > 0.5) == (more.dynamic_pressure_pa > 0.5)
    assert more.chances["dynamic_pressure"] > more.chances["heat_rate"]


def later(row, minutes):
    moment = datetime.fromisoformat(row["periapsis_utc"]) + timedelta(minutes=minutes)
    return row | {"periapsis_utc": moment.isoformat()}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: [*rows[:2], *rows[3:]], "line 3: .* is a pass missing"),
        (lambda rows: rows[:3], "line 4: .* is a pass missing"),
        (lambda rows: [later(row, -140) for row in rows], "not that of periapsis"),
        (lambda rows: [*rows, rows[-1]], "line 7: the passes are out of order"),
        (lambda rows: [r | {"drag_delta_v_mps": -1} for r in rows], "its size, with no sign"),
        (lambda rows: [r | {"drag_delta_v_mps": 2100} for r in rows], "is it in m/s"),
        (lambda rows: [r | {"peak_deceleration_mps2": 12} for r in rows], "are they in m/s²"),
    ],
)
def test_an_impossible_history_is_refused(ask, change, said):
    rows = flown("reference")[2]
    with pytest.raises(InputError, match=said):
        ask("reference", rows[5], change(rows[:5]), [*OPERATORS, "peak_deceleration_mps2"])


def test_a_burn_under_an_unknown_heading_is_not_ignored(ask):
    rows = [row | {"burn (cm/s)": 5} for row in flown("reference")[2]]
    with pytest.raises(InputError, match="did you mean delta_v_mps"):
        ask("reference", rows[5] | {"delta_v_mps": 0}, rows[:5], [*OPERATORS[:2], "burn (cm/s)"])


def scaled(rows, factor, *names, only=None):
    return [
        row | {name: float(row[name]) * factor for name in names if only in (None, number)}
        for number, row in enumerate(rows)
    ]


def jittered(rows):
    """Shift each time by 10 minutes, so that the periods no longer reveal any pass's drag."""
    return [later(row, 10 * (-1) ** (number * number // 3)) for number, row in enumerate(rows)]


DRAG, PEAK = "drag_delta_v_mps", "peak_deceleration_mps2"


@pytest.mark.parametrize("factor", [10, 0.1, 100, 0.001])
@pytest.mark.parametrize(("number", "times"), [(30, list), (39, list), (0, list), (30, jittered)])
def test_a_misplaced_decimal_point_is_set_aside_and_named(ask, factor, number, times):
    rows = flown("reference")[2]
    passes = times(rows[:40])
    clean = ask("reference", rows[40], passes, OPERATORS)
    advice = ask("reference", rows[40], scaled(passes, factor, DRAG, only=number), OPERATORS)
    assert (advice.delta_v_mps, advice.mode) == (clean.delta_v_mps, clean.mode)
    assert advice.density_scale == pytest.approx(clean.density_scale, rel=0.01)
    (note,) = (note for note in advice.notes if note not in clean.notes)
    assert note.startswith("Set aside") and f"line {number + 2}: {DRAG}" in note


def test_a_mistyped_peak_is_set_aside_and_its_drag_kept(ask):
    rows, columns = flown("reference")[2], [*OPERATORS, PEAK]
    advice = ask("reference", rows[20], scaled(rows[:20], 8, PEAK, only=19), columns)
    assert (advice.density_scale, advice.passes) == (pytest.approx(1, rel=0.01), 20)
    assert f"line 21: {PEAK}" in advice.notes[0]


def coasting(densities, periapsis_km=3494):
    """Return the final orbit and the history of passes at these multiples of the scenario's
    density. Drag comes from the change in energy, and periapsis is half a period after apoapsis."""
    orbit, time_s, rows = [10038, periapsis_km, 93, 115, 80], 6.2e7, []
    for density in densities:
        scenario = load_scenario("reference", {"atmosphere.density_kg_m3": 8.749e-7 * density})
        passed = propagate(scenario, [orbit], time_s=time_s)
        after = [passed[f"next_{name}"][0] for name in ORBIT]
        energy = 42828 * (1 / sum(after[:2]) - 1 / sum(orbit[:2]))
        speed = math.sqrt(2 * 42828 * orbit[0] / (orbit[1] * sum(orbit[:2])))
        periapsis = iso_utc(time_s + math.pi * math.sqrt((sum(orbit[:2]) / 2) ** 3 / 42828))
        rows.append(dict(zip(OPERATORS, (periapsis, 1e3 * energy / speed, 0), strict=True)))
        orbit, time_s = after, time_s + passed["duration_s"][0]
    return dict(zip(ORBIT, orbit, strict=True), epoch_utc=iso_utc(time_s)), rows


@pytest.mark.parametrize("densities", [[1] * 7 + [8], [1] * 4 + [8] + [1] * 3])
def test_a_dense_pass_that_the_period_confirms_is_used(ask, densities):
    advice = ask("reference", *coasting(densities))
    assert advice.notes[0].endswith("confirms that; it is used.")
    assert not any("Set aside" in note for note in advice.notes)
    assert advice.passes == 8


def test_a_dense_last_pass_with_nothing_to_check_it_by_is_refused(ask):
    orbit, passes = coasting([1] * 7)[0], coasting([1] * 7 + [8])[1]
    with pytest.raises(InputError, match=r"line 9: .* an error or a storm"):
        ask("reference", orbit, passes)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: scaled(rows, 1e-3, DRAG), "typically 0.00.* in km/s"),
        (lambda rows: scaled(rows, 1 / 0.3048, DRAG), "the passes show 0.3 times the drag"),
        (lambda rows: scaled(rows[:5], 1e-3, DRAG) + rows[5:], "other passes cannot be right"),
        (lambda rows: [r | {"delta_v_mps": 2e-4} for r in rows], "are the burns in km/s"),
        (
            lambda rows: [*rows[:6], rows[6] | {"delta_v_mps": -2}, *rows[7:]],
            "line 8: delta_v_mps = -2, but the drag does not follow",
        ),
        (
            lambda rows: [r | {"panel_temperature_c": 190} for r in rows],
            "panel_temperature_c is typically .* K above",
        ),
    ],
)
def test_readings_that_do_not_fit_the_orbit_are_refused(ask, change, said):
    orbit, passes = coasting([1] * 12)
    with pytest.raises(InputError, match=said):
        ask("reference", orbit, change(passes))


def test_simulated_panel_temperatures_are_accepted(ask):
    _, result, rows, _ = flown("odyssey")
    measured = zip(rows[:20], result.records["peak_panel_temperature_c"], strict=False)
    passes = [row | {"panel_temperature_c": celsius} for row, celsius in measured]
    advice = ask("odyssey", rows[20], passes, [*OPERATORS, "panel_temperature_c"])
    assert int(re.search(r"is typically (\d+) K", " ".join(advice.notes))[1]) < 15


@pytest.mark.parametrize("heading", ["abm_dv_mps", "OTM (m/s)", "kick", "Импульс", ""])
def test_burns_under_any_other_heading_are_refused(ask, heading):
    rows = [row | {heading: row["delta_v_mps"]} for row in flown("odyssey")[2]]
    with pytest.raises(InputError, match=re.escape(f"column '{heading or 'column 3'}'")):
        ask("odyssey", flown("odyssey")[2][30], rows[:30], [*OPERATORS[:2], heading])


def test_a_burn_that_is_left_out_is_asked_for(ask):
    orbit, passes = coasting([4] * 5 + [1] * 5)  # as after a burn that raised periapsis by 9 km
    with pytest.raises(InputError, match=r"line 7: the density steps 0\.2.* give the burns"):
        ask("reference", orbit, passes, OPERATORS[:2])


def test_the_orbits_of_a_history_are_in_the_equator_of_date_frame(ask):
    rows = flown("reference")[2]
    with pytest.raises(InputError, match="column 'frame' mentions EME2000"):
        ask("reference", rows[3], [row | {"frame": "EME2000"} for row in rows[:3]])


def test_every_column_that_was_not_read_is_named(ask):
    orbit, passes = coasting([1] * 3)
    others = {"pass": 0, "latitude (deg)": -4.5, "team": "NAV"} | {
        f"word_{n}": "a" for n in range(40)
    }
    passes = [row | others | {"pass": number} for number, row in enumerate(passes)]
    orbit |= {"solution": "od042", "delta_v_mps": 0.1}
    notes = ask("reference", orbit, passes, [*OPERATORS[:2], *others]).notes
    assert notes[0].endswith("orbit.csv: delta_v_mps, solution.")
    assert notes[1].endswith(f"passes.csv: {', '.join(others)}.")
    assert "no burn is assumed" in notes[2]


def test_a_short_history_does_not_cause_a_pop_up(ask):
    _, _, rows, decisions = flown("odyssey")
    calm = (n for n in range(40, 70) if not decisions[n]["delta_v_mps"])
    number, refused = next(n for n in calm if decisions[n]["mode"] == "main"), 0
    for count in 1, 2, 3, 5, 10, 20:
        try:
            advice = ask("odyssey", rows[number], rows[number - count : number], OPERATORS)
        except InputError as error:
            assert "the history is too short" in str(error)
            refused += 1
        else:
            assert advice.mode == "main" and "margin is therefore wider" in " ".join(advice.notes)
    assert refused


def test_a_short_history_of_passes_over_the_limit_still_gets_its_pop_up(ask):
    orbit, passes = coasting([1] * 3 + [9] * 3, periapsis_km=3485)
    advice = ask("reference", orbit, passes[3:])
    (coast,) = (option for option in advice.options if not option.delta_v_mps)
    assert coast.heat_rate_w_cm2 > 0.45 and advice.delta_v_mps > 1  # larger than any trim


def states_csv(text):
    """The states of an OEM in TT, as a table in UTC."""
    rows = [line.split() for line in text.splitlines() if line[:1].isdigit()]
    utc = (datetime.fromisoformat(row[0]) - timedelta(seconds=64.184) for row in rows)
    lines = [",".join([str(moment), *row[1:]]) for moment, row in zip(utc, rows, strict=True)]
    return ["epoch_utc,x_km,y_km,z_km,vx_km_s,vy_km_s,vz_km_s", *lines]


def test_an_ephemeris_as_a_table_is_read_as_the_same_oem_is(ask, tmp_path):
    setup, result, rows, decisions = flown("reference")
    number = next(n for n in range(5, 70) if decisions[n]["delta_v_mps"])
    segments = oem(setup, result).split("META_START")[number - 1 : number + 2]
    (tmp_path / "all.csv").write_text("\n".join(states_csv("".join(segments))))
    thinner = {"atmosphere.density_kg_m3": 4e-7}  # exposes any use of a state inside the pass
    advice = ask("reference", tmp_path / "all.csv", rows[:number], OPERATORS, settings=thinner)
    wanted = [float(rows[number][name]) for name in ORBIT]
    assert [*advice.orbit.values()] == pytest.approx(wanted, abs=0.02)


def test_a_lone_state_inside_the_atmosphere_is_refused(ask, tmp_path):
    setup, result, rows, _ = flown("reference")
    header, *lines = states_csv(oem(setup, result).split("META_START")[5])
    (tmp_path / "deep.csv").write_text(f"{header}\n{lines[len(lines) // 2]}\n")
    with pytest.raises(InputError, match="line 2: the state is inside the atmosphere"):
        ask("reference", tmp_path / "deep.csv", rows[:5], OPERATORS)


def test_the_command_answers_in_words_and_in_json(aerobrake, tmp_path):
    _, _, rows, decisions = flown("odyssey")
    number = next(n for n in range(20, 90) if decisions[n]["delta_v_mps"])
    files = write(tmp_path / "o.csv", rows[: number + 1]), write(tmp_path / "p.csv", rows[:number])
    burn_mps = decisions[number]["delta_v_mps"]
    assert json.loads(aerobrake("advise", "odyssey", *files, "--json").stdout)["delta_v_mps"] == (
        pytest.approx(burn_mps)
    )
    when = rows[number]["epoch_utc"][:19].replace("T", " ")
    words = aerobrake("advise", "odyssey", *files).stdout
    assert words.startswith(f"Burn {burn_mps:+.3f} m/s at apoapsis, {when} UTC")


def test_the_command_names_each_cause_and_exits_with_2(aerobrake, tmp_path):
    setup, result, rows, _ = flown("reference")
    orbit = write(tmp_path / "orbit.csv", rows[2:3])
    (tmp_path / "venus.oem").write_text(oem(setup, result).replace("= MARS", "= VENUS"))
    for files, said in (
        ((orbit, write(tmp_path / "empty.csv", [], OPERATORS)), "the history is empty"),
        ((orbit, write(tmp_path / "back.csv", rows[1::-1])), "line 3: the passes are out of order"),
        ((tmp_path / "venus.oem",), "CENTER_NAME = VENUS: the orbit is about another body"),
    ):
        done = aerobrake("advise", "reference", *files)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert said in done.stderr
