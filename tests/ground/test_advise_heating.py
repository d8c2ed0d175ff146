"""What `advise` makes of panel temperatures and of the allowables."""

import csv
import io
import math
from functools import cache

import pytest
from scipy.stats import norm

from flightsw import packets
from flightsw.errors import InputError
from ground.advice.advising import advise
from ground.advice.history import history_text
from sil.analysis.advice import headline, tables
from tests.flying import fly, setup_of
from tests.ground.test_advise import OPERATORS, write

PEAK, REST = "panel_temperature_c", "panel_rest_temperature_c"
SENSOR = "thermocouple.noise_k=2", "estimator.heating_share=0.25"
NOMINAL, LOW = "vehicle.drag_coefficient=2.2", "vehicle.drag_coefficient=1.65"
TIERS = "allowable.heat_rate_w_cm2=0.22", "allowable.panel_temperature_c=100"
ROW = 30


@cache
def flown(scenario, *settings):
    (result,) = fly(setup_of(scenario, *settings, backend="native"), [1], log=True)
    return result, list(csv.DictReader(io.StringIO(history_text(result.packets))))


@pytest.fixture
def ask(tmp_path):
    """Ask about a spacecraft whose true drag coefficient is 25% below the scenario's."""

    def ask(columns, settings=SENSOR, change=lambda celsius: celsius):
        rows = flown("reference", LOW, *SENSOR)[1]
        passes = [row | {PEAK: change(float(row[PEAK]))} for row in rows[:ROW]]
        orbit = write(tmp_path / "orbit.csv", [rows[ROW]])
        history = write(tmp_path / "passes.csv", passes, [*OPERATORS, *columns])
        return advise("reference", orbit, history, settings=[NOMINAL, *settings])

    return ask


@pytest.mark.parametrize(("columns", "share"), [([PEAK, REST], 1), ([PEAK], 1), ([], 0.75)])
def test_only_the_temperatures_reveal_the_heating_that_a_low_drag_coefficient_hides(
    ask, columns, share
):
    truth, advice = flown("reference", LOW, *SENSOR)[0].records[ROW], ask(columns)
    burn_mps = truth["decision"]["delta_v_mps"]
    (option,) = (option for option in advice.options if option.delta_v_mps == burn_mps)
    true_w_cm2 = truth["pass"]["peak_heat_rate_w_cm2"]
    assert option.heat_rate_w_cm2 / true_w_cm2 == pytest.approx(share, abs=0.03)
    assert advice.heating_ratio == pytest.approx(share / 0.75, abs=0.04)
    assert any("from drag alone" in note for note in advice.notes) == (not columns)
    assert any(f"gives no {REST}" in note for note in advice.notes) == (columns == [PEAK])


def test_with_no_thermocouple_declared_cool_readings_change_nothing_and_a_note_says_so(ask):
    advice = ask([PEAK], (), lambda celsius: celsius - 60)
    assert advice.options == ask([], ()).options
    assert any("K below" in note for note in advice.notes)
    assert any("set thermocouple.noise_k" in note for note in advice.notes)


@pytest.mark.parametrize("change", [lambda celsius: celsius + 273.15, lambda celsius: -20])
def test_temperatures_that_no_drag_coefficient_explains_are_refused(ask, change):
    with pytest.raises(InputError, match="times the heating that the drag does; is it in °C"):
        ask([PEAK], SENSOR, change)


def test_heating_beyond_its_declared_uncertainty_gets_a_note(ask):
    advice = ask([PEAK], ["thermocouple.noise_k=2", "estimator.heating_share=0.05"])
    assert any("more than the flight software expects" in note for note in advice.notes)


def test_a_simulated_history_reproduces_a_flight_with_a_thermocouple_and_allowables(tmp_path):
    settings = "thermocouple.noise_k=2", "truth.drag_coefficient_sigma=0.25", *TIERS
    result, rows = flown("odyssey", *settings)
    made = [v for kind, v in map(packets.read, result.packets) if kind is packets.DECISION][60]
    files = write(tmp_path / "orbit.csv", rows[60:61]), write(tmp_path / "passes.csv", rows[:60])
    advice = advise("odyssey", *files, settings=settings)
    (chosen,) = (option for option in advice.options if option.recommended)
    assert chosen.delta_v_mps == pytest.approx(made["delta_v_mps"], abs=1e-3)
    assert chosen.heat_rate_w_cm2 == pytest.approx(made["predicted_heat_rate_w_cm2"], rel=1e-3)
    assert 0.02 < advice.exceedances_spent < advice.exceedances_accepted == 1
    assert any("exceedances spent" in line for line in headline(advice))
    assert tables(advice)[2].head[1:] == ["Heat rate", "Panel temp."]


def test_the_chance_of_exceeding_an_allowable_is_that_of_a_lognormal_density(tmp_path):
    rows = flown("reference", LOW, *SENSOR)[1]
    advice = advise("reference", write(tmp_path / "orbit.csv", rows[:1]), settings=TIERS[:1])
    likely = [option for option in advice.options if 1e-6 < option.exceedance_chance < 0.999]
    for option in likely:
        sigmas = math.log(0.22 / option.heat_rate_w_cm2) / advice.density_sigma
        assert norm.isf(option.exceedance_chance) == pytest.approx(sigmas, abs=0.05)
        assert option.allowable_chances == {"heat_rate": pytest.approx(option.exceedance_chance)}
    assert likely and advice.exceedances_spent == 0
