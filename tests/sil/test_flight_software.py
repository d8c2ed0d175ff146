"""`aerobrake.FlightSoftware`, driven as a team's own simulation would drive it."""

import inspect
import math
from dataclasses import fields, replace

import numpy as np
import psutil
import pytest
from scipy.integrate import solve_ivp

import aerobrake as ab
from examples import set_point_law
from flightsw import packets
from flightsw.binding import members, names
from tests.flying import fly, setup_of

SHORT = "target.apoapsis_radius_km=9000"
COMMANDS = (
    'commands=[{name="inhibit-burns", at_pass=4}, {name="allow-burns", at_pass=6}, '
    '{name="set-corridor", at_pass=7, corridor_w_cm2=[0.05, 0.12]}, '
    '{name="enter-safe-mode", at_pass=9}, {name="leave-safe-mode", at_pass=11}, '
    '{name="set-target", at_pass=12, apoapsis_radius_km=9100}]'
)
ORBIT = 10_038.0, 3_505.0, 93.0, 30.0, 70.0


def names_in(struct):
    return {member.path.rpartition(".")[2] for member in members(struct)}


def sensors_of(values):
    """Turn a logged `sensors` packet into `Sensors`, by the names of its fields."""
    values = dict(values)
    fix = {field.name: values.pop(field.name) for field in fields(ab.Fix) if field.name != "kind"}
    kind, seconds, _ = map(values.pop, ("fix_kind", "record_seconds", "angle_count"))
    record = np.frombuffer(values["counts"], ">i2").astype(np.int16)
    values["counts"], values["panel_angles_deg"] = record[:seconds], record[seconds:] / 100
    return ab.Sensors(**values, fix=None if kind == "none" else ab.Fix(**fix, kind=kind))


def logged(*scenario, **options):
    """Fly a case over the link. Return its scenario, and each request with its reply."""
    setup = setup_of(*scenario, backend="native", **options)
    (flown,) = fly(setup, log=True)
    log = list(map(packets.read, flown.packets))
    return setup.scenario, list(zip(log[::2], log[1::2], strict=True))


def repeat(flight, log):
    """Make the log's requests. Yield each decision, with the one that came over the link."""
    for (kind, values), (_, reply) in log:
        if kind is packets.START:
            flight.start(**values)
        elif kind is packets.SENSORS:
            yield flight.decide(sensors_of(values)), reply
        else:
            command = getattr(flight, values["command"])
            command(
                *(values["first"], values["second"])[: len(inspect.signature(command).parameters)]
            )


def decisions(flight, log):
    return [decision for decision, _ in repeat(flight, log)]


@pytest.fixture(scope="module")
def odyssey():
    return logged("odyssey", SHORT, COMMANDS, "flight.fix_interval_passes=5", faults=("bad-burn",))


def test_the_python_types_have_the_members_of_the_c_types():
    given = {field.name for field in (*fields(ab.Sensors), *fields(ab.Fix))}
    derived = {"fix_kind", "record_seconds", "angle_count"}
    assert set(ab.Sample._fields) == names_in("ab_panel_sample") - {"valid"}
    assert set(ab.PanelCommand._fields) == names_in("ab_panel_command")
    assert given - {"fix", "kind", "counts", "panel_angles_deg"} == names_in("ab_sensors") - derived
    assert set(ab.Decision._fields) == names_in("ab_decision")
    start = inspect.signature(ab.FlightSoftware.start).parameters
    assert set(start) - {"self"} == names_in("ab_briefing")
    assert set(names("ab_command")) <= set(dir(ab.FlightSoftware))
    assert ("none", *ab.FixKind) == names("ab_fix_kind")
    enums = {"call": ab.Status, "mode": ab.Mode, "source": ab.Source, "reason": ab.Reason}
    for name, enum in (enums | {"event": ab.Event, "step": ab.StepStatus}).items():
        assert set(enum) == set(names(f"ab_{name}"))


def check_against_the_link(flight, log):
    pairs = list(repeat(flight, log))
    for decision, reply in pairs:
        bits = sum(1 << names("ab_event").index(event) for event in decision.events)
        assert decision._replace(events=bits)._asdict().items() <= reply.items()
    assert pairs[-1][0].mode is ab.Mode.EXIT
    return [decision for decision, _ in pairs]


def test_it_decides_as_the_executive_does_over_the_link(odyssey):
    scenario, log = odyssey
    made = check_against_the_link(ab.FlightSoftware(scenario), log)
    assert {ab.Reason.INHIBITED, ab.Reason.COMMANDED} <= {decision.reason for decision in made}
    assert any(ab.Event.BAD_BURN in decision.events for decision in made)


def test_a_law_may_be_any_function_and_the_accelerometer_may_give_totals():
    scenario, log = logged("reference", SHORT, guidance="examples.set_point_law:burn")
    flight = ab.FlightSoftware(scenario, lambda features: set_point_law.burn(features))
    assert ab.Source.POLICY in {made.source for made in check_against_the_link(flight, log)}
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        made = decisions(ab.FlightSoftware(scenario, lambda _: 1 / 0), log[:8])
    assert made[-1].reason is ab.Reason.NO_POLICY


def test_a_target_decides_the_same_and_continues_a_flight_saved_here(odyssey):
    scenario, log = odyssey
    here = ab.FlightSoftware(scenario)
    expected = decisions(here, log[:15])
    saved, first = here.save(), len(expected)
    expected += decisions(here, log[15:])
    before = set(psutil.Process().children())
    with ab.FlightSoftware(scenario, target="host") as there:
        (process,) = set(psutil.Process().children()) - before
        made = decisions(there, log)
        there.restore(saved)
        assert decisions(there, log[15:]) == made[first:]
        with pytest.raises(ab.InputError, match="set_corridor is refused"):
            there.set_corridor(0.3, 0.2)
    assert not process.is_running()
    for ours, theirs in zip(expected, made, strict=True):
        assert (ours[:5], ours.delta_v_mps) == (theirs[:5], theirs.delta_v_mps)
        assert ours[5:] == pytest.approx(theirs[5:], rel=1e-5)
    with pytest.raises(ab.InputError, match="closed"):
        there.trust_policy()


def test_a_restored_flight_continues_bit_for_bit_and_a_bad_one_changes_nothing(odyssey):
    scenario, log = odyssey
    flight, other = ab.FlightSoftware(scenario), ab.FlightSoftware(scenario)
    decisions(flight, log[:15])
    saved = flight.save()
    other.restore(saved)
    for bad in saved[:-1], saved[:99] + saved[100:], b"", "text":
        with pytest.raises(ab.InputError, match="damaged"):
            other.restore(bad)
    with pytest.raises(ab.InputError, match="another scenario"):
        other.restore(ab.FlightSoftware(scenario, guard=False).save())
    assert decisions(other, log[15:]) == decisions(flight, log[15:])


def test_a_flight_that_another_function_flew_is_not_restored(odyssey):
    scenario, log = odyssey
    up, down = (ab.FlightSoftware(scenario, lambda _, mps=mps: mps, guard=False) for mps in (1, -1))
    decisions(up, log[:10])
    decisions(down, log[:3])
    before = down.save()
    with pytest.raises(ab.InputError, match="does not repeat"):
        down.restore(up.save())
    assert down.save() == before


def test_the_initial_conditions_and_a_fix_s_errors_default_to_the_scenario_s():
    flight = ab.FlightSoftware("odyssey", settings={"errors.periapsis_km": 0.7})
    sensors = ab.Sensors(1e8 - 600, 50, fix=ab.Fix(1e8, *ORBIT))
    usual, vehicle = flight.decide(sensors), flight.scenario.vehicle
    assert usual.periapsis_sigma_km == pytest.approx(0.7, rel=0.05)
    flight.start(mass_kg=vehicle.mass_kg, propellant_kg=vehicle.propellant_kg)
    assert flight.decide(sensors) == usual
    assert flight.decide(sensors) == usual._replace(status=ab.Status.REPEATED)
    flight.start(density_scale=20)
    assert flight.decide(sensors).delta_v_mps > usual.delta_v_mps


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_s": math.nan}, "time_s = nan"),
        ({"propellant_kg": "50"}, "propellant_kg = '50'"),
        ({"fix": ORBIT}, "expected an aerobrake.Fix"),
        ({"fix": ab.Fix(1e8, 6600, 110, 93, 0, 0)}, "not an altitude"),
        ({"counts": [0.02, 0.03]}, "whole numbers"),
        ({"counts": [40_000]}, "whole numbers"),
        ({"counts": [[1, 2]]}, "a sequence"),
        ({"counts": [0] * 4097}, "at most 4,096"),
        ({"counts": [1, 2]}, "record_start_s"),
        ({"burn_counts": 0.5}, "burn_counts"),
        ({"drag_delta_v_mps": 1.0}, "count_mm_s is 0.33"),
    ],
)
def test_bad_sensors_are_refused_and_change_nothing(odyssey, changes, message):
    flight = ab.FlightSoftware(odyssey[0], "corridor")
    good = ab.Sensors(1e8 - 600, 50, fix=ab.Fix(1e8, *ORBIT))
    with pytest.raises(ab.InputError, match=message):
        flight.decide(replace(good, **changes))
    assert flight.decide(good).status is ab.Status.DECIDED


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ab.FlightSoftware("odyssey", "ppo,corridor"), "one law"),
        (lambda: ab.FlightSoftware("odyssey", target="z80"), "z80"),
        (lambda: ab.FlightSoftware("odyssey", set_point_law.burn, "host"), "no Python"),
        (lambda: ab.FlightSoftware("odyssey").start(propellant_kg=1e4), "propellant_kg"),
        (lambda: ab.FlightSoftware("odyssey").set_target(100, 10), "set_target is refused"),
        (lambda: ab.Fix(0, 1e7, 3.5e6, 93, 0, 0), "metres"),
        (lambda: ab.Fix(0, 3505, 10_038, 93, 0, 0), "apoapsis_radius_km"),
        (lambda: ab.Fix(0, *ORBIT, kind="old"), "kind"),
        (lambda: ab.Fix.from_state("odyssey", 0, [9e6, 0, 0], [0, 0, 1500]), "km and km/s"),
        (lambda: ab.Fix.from_state("odyssey", 0, [9e3, 0, 0], [-1, 0, 1.4]), "drag lies between"),
        (lambda: ab.Fix.from_state("odyssey", 0, [9e3, 0, 0], [-4, 0, 2]), "hyperbola"),
        (lambda: ab.Fix.from_state("odyssey", 0, [9e3, 0], [1, 0, 1.4]), "position_km"),
        (lambda: ab.Fix.from_state("odyssey", 0, [9e3, 0, 0], [1, 0, 1], frame="TEME"), "TEME"),
    ],
)
def test_other_bad_input_is_named(call, message):
    with pytest.raises(ab.InputError, match=message):
        call()


def test_counts_carry_their_remainders():
    flight = ab.FlightSoftware("odyssey", settings={"accelerometer.count_mm_s": 1})
    assert flight.counts_of([0.0004] * 5 + [100]).tolist() == [0, 1, 0, 1, 0, 32_767]


@pytest.mark.parametrize(
    ("name", "velocity_km_s", "within_s"),
    [
        (
            "odyssey",
            [0.5, 0.3, 1.55],
            5,
        ),  # climbing: the oblateness, left out below, moves it a little
        ("odyssey", [-1e-4, 0.3, 1.55], 0.01),  # just past apoapsis
        ("arrival", [-3.5, 0.3, 1.9], 0.01),  # an arrival hyperbola
    ],
)
def test_a_fix_from_a_state_is_at_the_apsis_that_two_body_motion_reaches(
    name, velocity_km_s, within_s
):
    scenario = ab.load_scenario(name)
    mu, position_km = scenario.planet.mu_km3_s2, [9000, 0, 0]
    fix = ab.Fix.from_state(scenario, 1e8, position_km, velocity_km_s)
    flown = solve_ivp(
        lambda _, y: [*y[3:], *(-mu * y[:3] / math.hypot(*y[:3]) ** 3)],
        (0, -100 if abs(velocity_km_s[0]) < 0.01 else 1e4),
        [*position_km, *velocity_km_s],
        events=lambda _, y: np.dot(y[:3], y[3:]),
        rtol=1e-11,
    )
    radius_km = fix.apoapsis_radius_km if name == "odyssey" else fix.periapsis_radius_km
    assert fix.apoapsis_time_s - 1e8 == pytest.approx(flown.t_events[0][0], abs=within_s)
    assert radius_km == pytest.approx(math.hypot(*flown.y_events[0][0][:3]), abs=within_s / 5)
    assert fix.inclination_deg == pytest.approx(
        math.degrees(math.atan2(velocity_km_s[2], velocity_km_s[1])), abs=0.01
    )
