"""The flight C, called as the executive calls it, against the simulated truth."""

import numpy as np

from flightsw.binding import (
    EVENTS,
    FEATURES,
    MODES,
    OUTCOMES,
    REASONS,
    SOURCES,
    ffi,
    lib,
    new_config,
    pointer,
)
from ground import load_scenario
from ground.models.guidance import model_folder, read_corridor
from ground.sim.onboard import flight_values
from ground.sim.world import World

DIVE, CLIMB, COAST = np.eye(13, dtype=np.float32)[[0, 12, 6]]


# These settings make the true atmosphere and gravity of `odyssey` equal to the on-board models.
STILL = (
    "truth.variation_scale=0",
    "truth.latitude_strength=0",
    "truth.scale_height_km=7",
    "truth.drag_coefficient_sigma=0",
    "truth.gravity_rms=[0, 0]",
    "variation.scale_height_share=0",
    "variation.wind_mps=0",
)


def events_of(decision):
    return {event for bit, event in enumerate(EVENTS) if decision.events >> bit & 1}


class Flight:
    """One simulated case, stepped one decision at a time."""

    def __init__(self, name, *changes, guard=True, case=0):
        self.scenario = load_scenario(name, changes)
        tuning = read_corridor(model_folder(self.scenario.model))
        self.config = new_config(flight_values(self.scenario, tuning, guard))
        self.world = World(self.scenario)
        self.truth = self.world.start(11, case)
        self.state, self.decision = ffi.new("ab_flight_state *"), ffi.new("ab_decision *")
        self.record = ffi.new("ab_record *")
        lib.ab_flight_start(self.config, ffi.addressof(self.truth, "briefing"), self.state)

    def decide(self, scores=None):
        sensors = ffi.addressof(self.truth, "sensors")
        lib.ab_flight_observe(self.config, self.state, sensors, ffi.NULL)
        rows = ffi.NULL if scores is None else pointer("float", scores)
        lib.ab_flight_decide(self.config, self.state, rows, self.decision)
        return self.decision

    def step(self, scores=None, passes=1):
        for _ in range(passes):
            assert self.outcome == "flying"
            lib.ab_world_step(self.world.pointer, self.truth, self.decide(scores), self.record)
        return self

    def steps(self, scores=None):
        while self.outcome == "flying":
            yield self.step(scores)

    def finish(self, scores=None):
        for _ in self.steps(scores):
            pass
        return self.outcome

    def command(self, command, first=0, second=0):
        return lib.ab_flight_command(self.config, self.state, command, first, second)

    def feature(self, name):
        return self.state.features[FEATURES.index(name)]

    outcome = property(lambda self: OUTCOMES[self.truth.score.outcome])
    mode = property(lambda self: MODES[self.decision.mode])
    source = property(lambda self: SOURCES[self.decision.source])
    reason = property(lambda self: REASONS[self.decision.reason])
    flown = property(lambda self: getattr(self.record, "pass"))
    events = property(lambda self: events_of(self.decision))
