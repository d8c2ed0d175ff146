"""What `advise` makes of steered panels."""

from functools import cache

import numpy as np
import pytest

from flightsw.errors import InputError
from ground.advice.advising import advise
from ground.epoch import iso_utc
from ground.orbit_files.reading import ORBIT
from sil.analysis.advice import headline, tables
from sil.bench.results import columns_of
from sil.bench.unlinked import recorder
from tests.flying import setup_of
from tests.ground.test_advise import OPERATORS, write
from tests.ground.test_advise_heating import flown

HELD = "steering.rate_deg_s=0"
HARD = "limits.panel_temperature_c=60"  # so that most passes are well feathered
PEAK = "face_on_peak_deceleration_mps2"
ROW = 30


@cache
def steered():
    """A steered case's true passes, and the history that its team would keep."""
    setup = setup_of("odyssey-steered", HARD, backend="native")
    with recorder(setup) as fly:
        passes = columns_of(setup, [fly(1)])["passes"]
    rows = [
        {name: passes[f"believed_{name}"][at] for name in ORBIT}
        | {
            "epoch_utc": iso_utc(passes["burn_time_s"][at]),
            "periapsis_utc": iso_utc(passes["periapsis_time_s"][at]),
            "drag_delta_v_mps": passes["drag_delta_v_mps"][at],
            "delta_v_mps": passes["delivered_delta_v_mps"][at],
            PEAK: passes["felt_peak_mps2"][at + 1],
        }
        for at in range(len(passes["pass"]) - 1)
    ]
    return passes, rows


@pytest.fixture
def ask(tmp_path):
    def ask(rows, at, *settings, columns=None):
        orbit = write(tmp_path / "orbit.csv", [rows[at]])
        history = write(tmp_path / "passes.csv", rows[:at], columns)
        return advise("odyssey-steered", orbit, history, settings=settings)

    return ask


def option_for(advice, burn_mps):
    return min(advice.options, key=lambda option: abs(option.delta_v_mps - burn_mps))


def test_feathering_does_not_read_as_a_thinner_atmosphere(ask):
    passes, rows = steered()
    assert np.median(passes["least_panel_angle_deg"][10:50]) < 45
    as_if_face_on = [row | {PEAK: "", "drag_share": 1} for row in rows]

    def bias(rows):
        """The mean ratio of predicted to true heat rate, whose scatter is about 20% a pass."""
        ratios = [
            option_for(ask(rows, at, HARD), passes["delta_v_mps"][at]).heat_rate_w_cm2
            / passes["peak_heat_rate_w_cm2"][at]
            for at in range(15, 50, 3)
        ]
        return np.exp(np.mean(np.log(ratios)))

    assert bias(rows) == pytest.approx(1, abs=0.15) and bias(as_if_face_on) < 0.75


def test_the_plan_keeps_the_true_panel_under_the_temperature_that_it_states(ask):
    passes, rows = steered()
    advice = ask(rows, ROW, HARD)
    plan = option_for(advice, passes["delta_v_mps"][ROW]).plan
    assert plan.hold_temperature_c - 25 < passes["peak_panel_temperature_c"][ROW] < 60
    assert plan.hold_temperature_c < 60 and plan.stop_delta_v_mps is None
    assert plan.start_deg == pytest.approx(passes["panel_start_deg"][ROW], abs=5)
    assert f"under {plan.hold_temperature_c:.0f} °C" in " ".join(headline(advice))
    assert "The plan for the panels" in [table.title for table in tables(advice)]
    # Face-on, this panel would all but surely overheat.
    assert option_for(advice, 0).chances["panel_temperature"] < 1e-3


def test_the_drag_to_stop_at_is_what_truly_reaches_the_target(ask):
    passes, rows = steered()
    at = np.flatnonzero(passes["drag_delta_v_mps"] > 0.5)[-1]
    last = rows[-1] | {name: passes[f"believed_{name}"][at] for name in ORBIT}
    last["epoch_utc"] = iso_utc(passes["burn_time_s"][at])
    plan = option_for(ask([*rows[:at], last], at, HARD), passes["delta_v_mps"][at]).plan
    drop_km = passes["apoapsis_radius_km"][at] - passes["next_apoapsis_radius_km"][at]
    needed_mps = (
        passes["drag_delta_v_mps"][at] * (passes["apoapsis_radius_km"][at] - 4906) / drop_km
    )
    assert plan.stop_delta_v_mps == pytest.approx(needed_mps, abs=0.6)  # 3 km of apoapsis


def test_a_replayed_history_of_held_angles_gives_the_flights_own_plan(ask):
    result, rows = flown("odyssey-steered", HELD)
    record, advice = result.records[ROW], ask(rows, ROW, HELD)
    option = option_for(advice, record["decision"]["delta_v_mps"])
    assert option.plan.start_deg == pytest.approx(record["decision"]["panel_start_deg"], abs=0.2)
    assert not option.plan.turns_in_pass and advice.heating_ratio != 1
    predicted = record["decision"]["predicted_heat_rate_w_cm2"]
    assert option.heat_rate_w_cm2 == pytest.approx(predicted, rel=0.02)


def test_a_stuck_panel_has_the_chance_of_a_body_with_its_limit_over_the_sine(ask):
    rows = [row | {"panel_stuck_deg": 30} for row in flown("odyssey-steered", HELD)[1]]
    exact = HELD, "steering.case_sigma_deg=0", "steering.pass_sigma_deg=0"
    advice = ask(rows, ROW, *exact, "limits.panel_heat_rate_w_cm2=0.5")
    option = advice.options[0]
    assert "panel_stuck" in advice.events and option.plan.start_deg == 30
    assert option.chances["heat_rate"] > 1e-5
    assert option.chances["panel_heat_rate"] == pytest.approx(option.chances["heat_rate"], rel=0.01)


def test_a_history_that_hides_the_feathering_is_refused(ask):
    rows = [row | {"peak_deceleration_mps2": 0.02, "drag_share": 80} for row in steered()[1]]
    with pytest.raises(InputError, match=r"line \d+: .* the drag alone would understate"):
        ask(rows, ROW, columns=[*OPERATORS, "peak_deceleration_mps2"])
    with pytest.raises(InputError, match=r"drag_share = 80\.0: expected the drag / the face-on"):
        ask(rows, ROW, columns=[*OPERATORS, "drag_share"])
