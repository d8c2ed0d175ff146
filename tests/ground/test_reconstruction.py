import json
import math
from statistics import median

import numpy as np
import pytest

import ground
from flightsw.errors import InputError
from ground.epoch import parse_utc, seconds_since_j2000
from ground.flown import odyssey
from ground.flown.mission import read_burns
from ground.flown.reconstruction import reconstruct
from ground.physics.body import to_earth_equator
from ground.sim.fleet import Fleet
from tests.native.cartesian import Model

EPOCH_S = seconds_since_j2000(parse_utc(odyssey.EPOCH_UTC))


def test_odyssey_with_the_built_in_field(aerobrake):
    arcs = json.loads(aerobrake("reconstruct", "--json").stdout)["arcs"]
    assert len(arcs) == 25 and all(arc["fitted"] for arc in arcs)
    assert median(abs(arc["periapsis_error_km"]) for arc in arcs) <= 0.3


def test_odyssey_with_degree_20(aerobrake, shared):
    done = aerobrake(
        "reconstruct", "--gravity", shared / "gmm3_120_sha.tab", "--degree", 20, "--json"
    )
    late = [arc for arc in json.loads(done.stdout)["arcs"] if arc["from_periapsis"] >= 129]
    assert len(late) == 13
    assert max(abs(arc["periapsis_error_km"]) for arc in late) <= 0.3
    assert max(abs(arc["inclination_error_deg"]) for arc in late) <= 0.03


def test_the_density_of_a_synthetic_mission_is_recovered(aerobrake, tmp_path):
    """The Cartesian model, at 1.7 times the mean density, gives states all around the orbit."""
    model, start_s = Model(ground.load_scenario("reference"), density_scale=1.7), EPOCH_S + 3e8
    orbit, time_s, burns_mps = (7000, 3492, 60, 100, 50), start_s, {2: 0.3, 4: -0.2}
    rows = ["after_periapsis,elapsed_s,x_m,y_m,z_m,vx_mps,vy_mps,vz_mps"]
    for number, share in enumerate([0.1, None, None, 0.8, 0.55, None, 0.45], start=1):
        flown = model.fly(orbit, time_s, burns_mps.get(number - 1, 0))
        if share:
            elapsed_s = share * flown.duration_s
            to_earth = to_earth_equator(model.planet, time_s)
            state = 1e3 * flown.states(elapsed_s)[:6].reshape(2, 3) @ to_earth.T
            rows.append(
                ",".join(
                    map(str, [number - (share < 0.5), time_s + elapsed_s - start_s, *state.ravel()])
                )
            )
        orbit, time_s = flown.next, time_s + flown.duration_s
    (tmp_path / "states.csv").write_text("\n".join(rows))
    (tmp_path / "burns.csv").write_text("after_periapsis,dv_mps\n2,0.3\n4,-0.2\n")
    files = tmp_path / "states.csv", tmp_path / "burns.csv"
    arcs = reconstruct(model.scenario, *files, start_s)
    assert [(arc.from_periapsis, arc.to_periapsis) for arc in arcs] == [(0, 4), (4, 5), (5, 6)]
    for arc in arcs:
        assert arc.density_kg_km3 == pytest.approx(1.7e9 * model.exponential(100)[0], rel=1e-3)
        assert arc.fitted and abs(arc.periapsis_error_km) < 1e-3 and abs(arc.density_trend) < 0.01
    done = aerobrake("reconstruct", *files, "--scenario", "reference")
    assert "No --epoch" in done.stderr and "a median of 0.00 km" in done.stdout


@pytest.mark.parametrize(
    ("columns", "factor", "cause"),
    [
        (slice(2, 5), 1e-3, "line 2: x_m .* in metres"),
        (slice(5, 8), 1e-3, "line 2: vx_mps .* metres a second"),
        (1, 1 / 86400, "from periapsis 19 to 25, elapsed_s grows by 4.44"),
        (1, -1, "expected later"),
        (0, 0, "given twice"),
        (0, math.pi, "whole number"),
    ],
)
def test_errors_in_the_states_are_named(tmp_path, columns, factor, cause):
    values = np.loadtxt(odyssey.STATES, delimiter=",", skiprows=1)
    values[:, columns] *= factor
    header = odyssey.STATES.read_text().splitlines()[0]
    np.savetxt(tmp_path / "states.csv", values, delimiter=",", header=header, comments="")
    with pytest.raises(InputError, match=cause):
        reconstruct(
            ground.load_scenario("odyssey"), tmp_path / "states.csv", odyssey.BURNS, EPOCH_S
        )


@pytest.mark.parametrize("span", odyssey.FLOWN)
def test_the_flown_summary_adds_up(span):
    burns = read_burns(odyssey.BURNS)
    trims = np.array([burns[n] for n in burns if span.first_periapsis <= n < span.last_periapsis])
    assert len(trims) == span.burns
    assert abs(trims).sum() == pytest.approx(span.delta_v_mps, abs=0.05)
    assert -trims[trims < 0].sum() == pytest.approx(span.lowering_delta_v_mps)
    assert burns.get(span.last_periapsis) == span.exit_delta_v_mps
    track = odyssey.flown_track()
    radius_km = np.interp(span.first_periapsis - 1, track["periapsis"], track["apoapsis_radius_km"])
    assert odyssey.flown_span(radius_km, span.to_radius_km) == span


def test_the_flown_drag_gives_the_flown_mean_heat_rate():
    """For periapses 19 to 171, the navigation states give each pass's drag by vis-viva. The
    simulated atmosphere then gives the peak heat rate that goes with that drag."""
    scenario, seen = ground.load_scenario("odyssey-full"), []
    fleet = Fleet(scenario, 48, 1, guard=True)
    fleet.config.lookahead_passes = 0
    for _ in range(420):
        fleet.step(None)
        seen.append(fleet.members["record"]["pass"].copy())
    ours, track = np.concatenate(seen), odyssey.flown_track()
    heat_per_mps = ours["peak_heat_rate_w_cm2"] / ours["drag_delta_v_mps"]
    fit = np.polyfit(np.log(ours["next"]["apoapsis_radius_km"]), heat_per_mps, 3)
    far, near = track["apoapsis_radius_km"], track["periapsis_radius_km"].mean()
    speeds_mps = 1e3 * np.sqrt(2 * scenario.planet.mu_km3_s2 * far / (near * (far + near)))
    numbers = np.arange(19, 172)
    drags_mps = -np.diff(np.interp(numbers, track["periapsis"], speeds_mps))
    radii_km = np.interp(numbers[1:], track["periapsis"], far)
    mean = np.mean(drags_mps * np.polyval(fit, np.log(radii_km)))
    assert mean == pytest.approx(odyssey.FLOWN_HEATING.mean_heat_rate_w_cm2, rel=0.05)
