"""Any `aerobrake_*` call is safe at any time."""

import pytest

from flightsw import images
from flightsw.binding import EVENTS, ffi, lib
from ground.models.in_process import onboard_guidance
from ground.sim.world import World
from tests.flying import setup_of

SETUP = setup_of("odyssey")
WORLD = World(SETUP.scenario)
PASSES = 10  # enough passes to enter the atmosphere and spend some of the risk budget


def values_of(decision):
    return {name: getattr(decision, name) for name in dir(decision)}


def events_in(decision):
    return [name for bit, name in enumerate(EVENTS) if decision["events"] >> bit & 1]


class Flight:
    def __init__(self, passes=PASSES):
        self.onboard, self.truth = new_guidance(), WORLD.start(1, 0)
        self.onboard.start(ffi.addressof(self.truth, "briefing"))
        self.decisions = self.fly(passes)

    @property
    def memory(self):
        return self.onboard.memory

    def decide(self, delay_s=0):
        lib.ab_world_delay(self.truth, delay_s)
        self.onboard.sensors[0] = self.truth.sensors
        self.onboard.decide()
        lib.ab_world_delay(self.truth, -delay_s)
        return values_of(self.onboard.decision)

    def fly(self, passes):
        decisions = []
        for _ in range(passes):
            decisions.append(self.decide())
            lib.ab_world_step(
                WORLD.pointer, self.truth, self.onboard.decision, ffi.new("ab_record *")
            )
        return decisions

    def observe(self):
        sensors = ffi.addressof(self.truth, "sensors")
        return lib.aerobrake_observe(self.memory, sensors, ffi.new("float[]", lib.AB_FEATURES))

    def finish(self):
        """Make the three calls that follow `aerobrake_observe`, and return the decision."""
        inputs, outputs, scores = (ffi.new("float[]", 1000) for _ in range(3))
        assert lib.aerobrake_follow(self.memory, inputs, outputs) == 0
        lib.aerobrake_score(self.memory, outputs, scores)
        lib.aerobrake_conclude(self.memory, scores, decision := ffi.new("ab_decision *"))
        return values_of(decision)

    def schedule(self):
        lib.aerobrake_schedule(self.memory, decision := ffi.new("ab_decision *"))
        return values_of(decision)

    def inhibit(self):
        verdict = lib.aerobrake_command(self.memory, lib.AB_COMMAND_INHIBIT_BURNS, 1, 0)
        assert verdict == lib.AB_VERDICT_ACCEPTED

    def reset(self):
        image, self.onboard = self.onboard.save(), new_guidance()
        self.onboard.restore(image)

    def lose_both_states(self):
        for copy in self.memory.state:
            copy.risk_spent, copy.inhibited, copy.orbit.apoapsis_radius_km = -1, 0, 1

    def load_config(self):
        table = images.table(lib.AB_IMAGE_CONFIG, self.onboard.config)
        assert lib.aerobrake_load_config(self.memory, table, len(table)) == ffi.NULL

    def in_force(self, status=lib.AB_CALL_QUERY):
        return self.decisions[-1] | {"status": status}


def new_guidance():
    return onboard_guidance(SETUP.guidance, SETUP.scenario, True, "native")


@pytest.fixture(scope="module")
def clean():
    decisions = Flight(3 * PASSES).decisions[PASSES:]
    assert any(decision["delta_v_mps"] for decision in decisions)
    return decisions


def test_a_repeated_call_gives_the_schedule_in_force_and_changes_no_later_burn(clean):
    flight = Flight()
    assert flight.decide() == clean[0]
    assert flight.decide() == flight.decide(5) == clean[0] | {"status": lib.AB_CALL_REPEATED}
    assert flight.fly(len(clean))[1:] == clean[1:]


@pytest.mark.parametrize("early_s", [30, 1000, 5000])
def test_an_early_call_gives_the_schedule_in_force_and_changes_no_later_burn(early_s, clean):
    flight = Flight()
    assert flight.decide(-early_s) == flight.in_force(lib.AB_CALL_EARLY)
    assert flight.fly(len(clean)) == clean


def test_the_schedule_in_force_is_given_on_request_and_after_a_restore(clean):
    flight = Flight()
    assert flight.schedule() == flight.in_force()
    flight.reset()
    assert flight.schedule() == flight.in_force()
    assert flight.fly(len(clean)) == clean


@pytest.mark.parametrize("passes", [0, 1, PASSES])
def test_a_restore_forgets_nothing(passes):
    flight = Flight(passes)
    lib.aerobrake_command(flight.memory, lib.AB_COMMAND_SKIP_BURN, 0, 0)
    image = flight.onboard.save()
    flight.reset()
    assert flight.onboard.save() == image


def test_the_last_three_calls_change_nothing_with_no_observation(clean):
    flight = Flight()
    assert flight.finish() == flight.in_force()
    assert flight.fly(len(clean)) == clean


@pytest.mark.parametrize("member", ["time_s", "call"])
def test_concluding_without_an_observation_does_not_make_an_upset_permanent(member, clean):
    flight = Flight()
    setattr(flight.onboard.state, member, 0)
    assert flight.finish() == flight.in_force()
    first, *rest = flight.fly(len(clean))
    assert (events_in(first), rest) == (["memory_mended"], clean[1:])


@pytest.mark.parametrize("between", [Flight.inhibit, Flight.schedule, Flight.load_config])
def test_another_call_after_an_observation_abandons_that_decision(between):
    flight, unbroken = Flight(), Flight()
    assert flight.observe()
    between(flight)
    between(unbroken)
    assert flight.finish() == flight.in_force()
    assert flight.fly(PASSES) == unbroken.fly(PASSES)


def test_an_observation_may_be_made_again(clean):
    flight = Flight()
    assert flight.observe()
    assert flight.fly(len(clean)) == clean


def test_losing_both_copies_of_the_state_keeps_the_risk_spent_and_an_inhibit():
    flight = Flight()
    flight.inhibit()
    spent = sum(decision["loss_chance"] for decision in flight.decisions)
    flight.lose_both_states()
    assert flight.schedule() == flight.in_force()
    assert flight.onboard.state.risk_spent == pytest.approx(spent, rel=1e-12, abs=0)
    assert (spent > 0, flight.onboard.state.inhibited) == (True, 1)
    assert "memory_lost" in events_in(flight.decide())


def test_loading_a_table_after_losing_both_states_keeps_the_recovered_orbit():
    flight, without_table = Flight(), Flight()
    flight.lose_both_states()
    without_table.lose_both_states()
    flight.load_config()
    found_km = flight.onboard.state.orbit.apoapsis_radius_km
    assert found_km == pytest.approx(flight.truth.orbit.apoapsis_radius_km, rel=0.01)
    (climb,) = flight.fly(1)
    assert (climb["mode"], climb["delta_v_mps"] > 0) == (lib.AB_MODE_SAFE, True)
    assert climb == pytest.approx(without_table.fly(1)[0], rel=1e-9)  # tables use portable kernels


def test_loading_a_table_keeps_the_risk_spent_even_if_no_orbit_was_recovered():
    flight = Flight()
    spent = sum(decision["loss_chance"] for decision in flight.decisions)
    getattr(flight.onboard.state.flown, "pass").status = lib.AB_STATUS_OK + 1  # no next orbit
    lib.ab_memory_seal(flight.memory)
    flight.lose_both_states()
    flight.load_config()
    assert flight.onboard.state.orbit.apoapsis_radius_km == 0
    assert flight.onboard.state.risk_spent == pytest.approx(spent, rel=1e-12, abs=0)


@pytest.mark.parametrize("late_s", [5, 2000])
def test_a_burn_that_a_reset_prevented_is_decided_again_before_the_pass(late_s):
    flight = Flight(0)
    lost = flight.decide()
    assert lost["delta_v_mps"] != 0
    flight.reset()
    flight.truth.sensors.burn_alarm = 1
    again = flight.decide(lost["burn_time_s"] + late_s - flight.truth.sensors.time_s)
    assert again["status"] == lib.AB_CALL_DECIDED
    assert {"missed_burn", "burn_unverified"} & set(events_in(again))
    assert lost["drag_start_s"] < again["periapsis_time_s"] < lost["drag_end_s"]


@pytest.mark.parametrize(("skips", "status"), [(True, "DECIDED"), (False, "CLOCK_SUSPECT")])
def test_with_no_counter_a_late_call_needs_skip_burn(skips, status):
    flight = Flight()
    flight.reset()
    if skips:
        lib.aerobrake_command(flight.memory, lib.AB_COMMAND_SKIP_BURN, 0, 0)
    lib.ab_world_delay(flight.truth, 1000)
    flight.onboard.sensors[0] = flight.truth.sensors
    flight.onboard.sensors.counter_s = 0
    flight.onboard.decide()
    assert flight.onboard.decision.status == getattr(lib, f"AB_CALL_{status}")
