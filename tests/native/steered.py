"""A steered case in the flight C, whose next pass can be flown again and again in other ways."""

from typing import NamedTuple

import numpy as np

from flightsw.binding import MODES, OUTCOMES, ffi, lib, names
from ground.sim.world import World
from tests.flying import setup_of

STATUSES = names("ab_step")


class Pass(NamedTuple):
    """The truth's `ab_record`, and a value for each second of the drag window."""

    record: object
    time_s: np.ndarray  # from the predicted periapsis
    angle_deg: np.ndarray  # of the drive
    command_deg: np.ndarray
    face_on_w_cm2: np.ndarray  # true
    estimate_w_cm2: np.ndarray
    status: np.ndarray

    celsius = property(lambda self: self.record.peak_panel_temperature_c)
    flown = property(lambda self: getattr(self.record, "pass"))

    @property
    def drop_km(self):
        return self.record.orbit.apoapsis_radius_km - self.flown.next.apoapsis_radius_km


class SteeredFlight:
    """The corridor law chooses the burns, so that nothing here rests on a trained model."""

    def __init__(self, *settings, scenario="odyssey-steered", case=0):
        setup = setup_of(scenario, *settings, guidance="corridor")
        self.scenario, self.onboard = setup.scenario, setup.program.onboard()
        self.world, self.memory = World(setup.scenario), self.onboard.memory
        self.truth, self.decision = self.world.start(5, case), self.onboard.decision
        self.truth.faults.no_help_to_come = 1
        self.flyby = ffi.new("ab_flyby *")
        self.onboard.start(ffi.addressof(self.truth, "briefing"))
        self.decide()

    def decide(self):
        sensors = ffi.addressof(self.truth, "sensors")
        lib.aerobrake_decide(self.memory, ffi.NULL, sensors, self.decision)

    def step(self, sample):
        command = ffi.new("ab_panel_command *")
        lib.aerobrake_step(self.memory, sample, command)
        return command

    def advance(self, passes=1, then=None):
        """Fly that many passes, or to the end of the case, and make the next decision.
        `then(truth)` is called before the wake-up that follows the last of them."""
        world, last = self.world.pointer, self.truth.score.passes + passes
        command, record = ffi.new("ab_panel_command *"), ffi.new("ab_record *")
        while self.outcome == "flying" and self.truth.score.passes < last:
            if lib.ab_world_begin(world, self.truth, self.decision, self.flyby):
                command[0] = self.decision.panel_start_deg, 0, lib.AB_STEP_STEERING
                seconds = self.flyby.steered.seconds
                lib.ab_steer_until(world, self.truth, self.flyby, self.memory, command, seconds)
            lib.ab_world_end(world, self.truth, self.flyby, record)
            if then and self.truth.score.passes == last:
                then(self.truth)
            self.decide()
        return self

    def trial(self, heat_rate, deliver=None):
        """Fly the coming pass with that face-on peak, and then put everything back as it was.

        `deliver(time_s, sample)` stands between the truth and the step. It returns the command for
        the drive, or None if there is no new one."""
        saved = [(view, view[:]) for view in map(ffi.buffer, (self.truth, self.memory))]

        def put_back():
            for view, before in saved:
                view[:] = before

        factor = 1
        for _ in range(3):
            put_back()
            self.truth.draws[lib.AB_DRAW_DENSITY_SCALE] *= factor
            assert lib.ab_world_begin(self.world.pointer, self.truth, self.decision, self.flyby)
            factor *= heat_rate / getattr(self.flyby.record, "pass").peak_heat_rate_w_cm2
        flown = self._fly(deliver or (lambda _, sample: self.step(sample)))
        put_back()
        return flown

    def _fly(self, deliver):
        on, steered, rows = (self.world.pointer, self.truth, self.flyby), self.flyby.steered, []
        command = ffi.new("ab_panel_command *", [self.decision.panel_start_deg])
        while lib.ab_world_tick(*on, command.angle_deg):
            time_s = steered.sample.time_s - self.decision.periapsis_time_s
            command = deliver(time_s, ffi.new("ab_panel_sample *", steered.sample)) or command
            angles = steered.sample.angle_deg, command.angle_deg
            heat_rates = steered.face_on_w_cm2, command.heat_rate_w_cm2
            rows.append((time_s, *angles, *heat_rates, command.status))
        record = ffi.new("ab_record *")
        lib.ab_world_end(*on, record)
        *columns, status = np.transpose(rows)
        return Pass(record, *columns, np.take(STATUSES, status.astype(int)))

    plan = property(lambda self: self.memory.state[0].plan)
    outcome = property(lambda self: OUTCOMES[self.truth.score.outcome])
    mode = property(lambda self: MODES[self.decision.mode])
