"""Simulators for the tests: the example, changed in one way each."""

import math
import os
import time
from pathlib import Path

from examples import own_simulator
from ground.sim.world import World

own_simulator.VARIABILITY = 0
if mark := os.environ.get("MARK_OF_IMPORT"):
    Path(mark).touch()

SEED = 1


class Steady(own_simulator.Simulator):
    pass


class Rigid(Steady):
    turns_panels = False


class Flaky(Steady):
    """Cases 1 to 4 each fail in their own way, in the third orbit."""

    timeout_s = 2

    def __init__(self, start):
        super().__init__(start)
        world, self.fails_s = World(start.scenario), start.time_s + 19_000
        self.case = [world.start(SEED, case).key % 2**32 for case in range(6)].index(start.seed)

    def advance(self, time_s, controls):
        state = super().advance(time_s, controls)
        failing = self.case if time_s > self.fails_s else 0
        if failing == 1:
            raise ZeroDivisionError("no <b>luck</b>")
        if failing == 3:
            time.sleep(600)
        if failing == 4:
            os._exit(7)
        return state._replace(drag_mps2=math.nan) if failing == 2 else state


class Bare(Steady):
    def advance(self, time_s, controls):
        return super().advance(time_s, controls)._replace(density_kg_m3=None)


class Instrumented(Bare):
    """Its accelerometer reads 20% high, and its panel peaks 100 °C higher in each pass."""

    passes, dragging = 0, False

    def advance(self, time_s, controls):
        state = super().advance(time_s, controls)
        ahead = sum(f * v for f, v in zip(controls.thrust_n, state.velocity_km_s, strict=True))
        thrust_mps2 = math.copysign(math.hypot(*controls.thrust_n), ahead) / controls.mass_kg
        self.passes += state.drag_mps2 > 1e-3 and not self.dragging
        self.dragging = state.drag_mps2 > 1e-3
        return state._replace(
            panel_temperature_c=100.0 * self.passes * self.dragging,
            accelerometer_mps2=thrust_mps2 or 1.2 * state.drag_mps2,
        )


class InMetres(Steady):
    def advance(self, time_s, controls):
        state = super().advance(time_s, controls)
        return state._replace(position_km=[1e3 * x for x in state.position_km])
