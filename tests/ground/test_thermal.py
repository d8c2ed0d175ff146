"""A team's own thermal table, `panel.file`."""

import math
import random
from functools import cache

import numpy as np
import pytest
from scipy.constants import sigma
from scipy.integrate import odeint
from scipy.interpolate import RegularGridInterpolator

from flightsw.errors import InputError
from ground import load_scenario
from ground.physics.thermal import panel_values, thermal_table, thinning_warnings
from sil.bench.campaign import fly as fly_run
from sil.bench.results import Run
from tests.flying import fly, setup_of

HEADER = "peak_heat_rate_w_cm2,heat_load_j_cm2,peak_temperature_c"
RATES, LOADS = (0.02, 0.06, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7), (3, 10, 17, 25, 35, 50, 80, 140)
FINE = np.linspace(0.05, 0.7, 14), np.linspace(10, 120, 12)  # too many to fit on board
LIMITED = "panel.rest_temperature_k=230", "limits.panel_temperature_c=130"


@cache
def node_c(rate, load):
    """The default thermal node's peak under a Gaussian pulse, integrated by scipy."""
    width_s = load / rate / math.sqrt(2 * math.pi)

    def slope(kelvin, time_s):
        absorbed = 0.9e4 * rate * math.exp(-((time_s / width_s) ** 2) / 2)
        return (absorbed - 2 * 0.8 * sigma * (kelvin**4 - 230**4)) / 1800

    return odeint(slope, 230, np.linspace(-4, 3, 200) * width_s).max() - 273.15


def rows_of(rates=RATES, loads=LOADS, factor=1):
    return [(q, load, node_c(factor * q, factor * load)) for q in rates for load in loads]


def setting(path, rows, header=HEADER):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return f"panel.file={path}"


def read(path, rows, header=HEADER):
    return load_scenario("odyssey", [*LIMITED, setting(path, rows, header)])


def flown(*settings):
    setup = setup_of("odyssey", *LIMITED, "target.apoapsis_radius_km=7000", *settings)
    return np.concatenate([result.records for result in fly(setup, [1, 2, 3])])


def test_the_order_of_the_rows_and_the_unit_do_not_matter(tmp_path):
    kelvin = [(celsius + 273.15, load, rate) for rate, load, celsius in rows_of()]
    random.Random(1).shuffle(kelvin)
    header = "Temperature (K),Heat load (J/cm²),Peak heat rate (W/cm²)"
    table = panel_values(read(tmp_path / "a.csv", kelvin, header))["table"]
    assert (table["counts"], table["nodes"]) == ((8, 8), pytest.approx(RATES + LOADS))
    assert table["peak_k"] == pytest.approx([celsius + 273.15 for *_, celsius in rows_of()])


def test_a_table_of_our_node_flies_like_it_and_a_hotter_one_flies_slower(tmp_path):
    node, same = flown(), flown(setting(tmp_path / "same.csv", rows_of(*FINE)))
    hot = flown(setting(tmp_path / "hot.csv", rows_of(factor=1.5)))
    assert len(same) == pytest.approx(len(node), rel=0.05) and len(hot) > 1.3 * len(node)
    assert hot["peak_panel_temperature_c"].max() < 130
    assert np.sum(hot["pass"]["next"]["apoapsis_radius_km"] < 7010) >= 3
    for records, factor in (same, 1), (hot, 1.5):
        hottest = np.sort(records, order="peak_panel_temperature_c")[-10:]
        heating = hottest["pass"][["peak_heat_rate_w_cm2", "heat_load_j_cm2"]].tolist()
        wanted = [node_c(factor * rate, factor * load) for rate, load in heating]
        assert hottest["peak_panel_temperature_c"] == pytest.approx(wanted, abs=4)


def test_a_large_table_is_thinned_within_its_stated_error_and_never_to_a_cooler_one(tmp_path):
    rows = np.array(rows_of(*FINE))
    scenario = read(tmp_path / "large.csv", rows.tolist())
    rates, loads, peaks_k, error_k = thermal_table(scenario)
    onboard = RegularGridInterpolator((rates, loads), peaks_k, bounds_error=False, fill_value=None)
    over_k = onboard(rows[:, :2]) - 273.15 - rows[:, 2]
    assert len(rates) + len(loads) == 16 and over_k.min() > -1e-4
    assert over_k.max() == pytest.approx(error_k, abs=1e-4) and error_k < 4
    assert f"by up to {over_k.max():.1f} K" in next(thinning_warnings(scenario))


def staircase(_):
    return [(q / 20, load, -40 + 40 * (q // 2)) for q in range(40) for load in (0, 100)]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: rows[:10] + rows[11:], "no row for 0.06 W/cm² and 17 J/cm².* 63 of 64"),
        (lambda rows: [*rows, rows[1]], "line 66: the cell at 0.02 W/cm² and 10 J/cm² .* line 3"),
        (lambda rows: [*rows[:-1], (0.7, 140, 100)], "line 65: the temperature falls to 100 at"),
        (lambda rows: [*rows[:-1], (0.7, 140, "")], "line 65: .* a temperature in every row"),
        (lambda rows: rows[:24], "do not reach limits.panel_temperature_c = 130; add .* more"),
        (lambda rows: rows[:8], "expected 2 to 100 different values of peak_heat_rate_w_cm2"),
        (lambda rows: [(q, e, c + 273.15) for q, e, c in rows], "are its values in kelvin"),
        (lambda rows: [(1e4 * q, e, c) for q, e, c in rows], "line 2: .* 0 to 20 W/cm²"),
        (staircase, "would overstate a temperature by"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, change, said):
    with pytest.raises(InputError, match=said):
        panel_values(read(tmp_path / "bad.csv", change(rows_of())))


@pytest.mark.parametrize(
    ("heading", "rates", "said"),
    [
        ("peak_temperature_k", RATES, "is it in the heading's unit"),
        ("peak_temperature_k", RATES[3:], "are its values in °C"),
        ("peak_temperature", RATES, "peak_temperature_c or peak_temperature_k; found peak_temp"),
    ],
)
def test_celsius_under_another_heading_is_refused(tmp_path, heading, rates, said):
    header = HEADER.replace("peak_temperature_c", heading)
    with pytest.raises(InputError, match=said):
        panel_values(read(tmp_path / "bad.csv", rows_of(rates, LOADS[2:]), header))


def test_a_run_keeps_its_own_copy_of_the_table(tmp_path):
    settings = "limits.max_passes=2", setting(path := tmp_path / "ours.csv", rows_of())
    setup = setup_of("odyssey", *settings, guidance="corridor")
    wanted = panel_values(setup.scenario)
    fly_run(tmp_path / "run", [setup], 1, 1)
    path.unlink()
    assert panel_values(Run.open(tmp_path / "run").scenario) == wanted
