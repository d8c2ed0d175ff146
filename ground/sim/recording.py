"""Run the on-board guidance in this process, and record each decision's inputs and outputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from flightsw.binding import dtype_of, ffi, lib, pointer
from flightsw.errors import InputError
from flightsw.guidance import OnboardGuidance
from flightsw.model import Model
from flightsw.onnx_file import Array
from ground.scenario import Scenario
from ground.sim.world import World

SEED = 2**63  # just above the seeds that `run` accepts, so that no run has these cases


@dataclass(frozen=True)
class Recording:
    """One row for each decision, except those that the mode logic made without a guidance law."""

    states: Array  # the bytes of the `ab_flight_state` before the decision
    checksums: Array  # the checksums of that state's two copies
    sensors: Array  # the bytes of the `ab_sensors`, whose pointers are into the next two
    counts: Array
    angles: Array
    burns_mps: Array
    sources: Array  # the `ab_source` that chose each burn
    features: Array  # every feature, whether or not the policy uses it
    inputs: dict[str, Array]  # network inputs, under "policy" and "surrogate" if that one is loaded
    outputs: dict[str, Array]


def record(
    onboard: OnboardGuidance, scenario: Scenario, cases: int, randomised: bool = False
) -> Recording:
    """Fly and record `cases` cases. With `randomised`, draw them from training's wider ranges."""
    world = World(scenario, randomised)
    models = {
        m.metadata.kind: m for m in (onboard.policy, onboard.surrogate) if isinstance(m, Model)
    }
    buffers = [
        np.frombuffer(ffi.buffer(onboard.sensors), np.uint8),
        onboard.counts,
        onboard.angles,
        np.frombuffer(ffi.buffer(onboard.decision), dtype_of("ab_decision")),
        np.frombuffer(ffi.buffer(onboard.state.features), np.float32),
        *(model.inputs for model in models.values()),
        *(model.outputs for model in models.values()),
    ]
    state = np.frombuffer(ffi.buffer(onboard.state), np.uint8)
    sums = np.frombuffer(ffi.buffer(onboard.memory.state_sums), np.uint32)
    rows: list[list[Any]] = []
    for case in range(cases):
        truth = world.start(SEED, case)
        onboard.start(ffi.addressof(truth, "briefing"))
        while truth.score.outcome == lib.AB_OUTCOME_FLYING:
            before = state.copy(), sums.copy()
            onboard.sensors[0] = truth.sensors
            ffi.memmove(onboard.counts, truth.counts, onboard.counts.nbytes)
            ffi.memmove(onboard.angles, truth.angles, onboard.angles.nbytes)
            onboard.decide()
            if onboard.decision.source != lib.AB_SOURCE_SEQUENCER:
                _run_surrogate(onboard)
                rows.append([*before, *(buffer.copy() for buffer in buffers)])
            _execute(world, truth, onboard)
    if not rows:
        raise InputError(f"{scenario.name}: its flights end before guidance has chosen any burn")
    columns = map(np.array, zip(*rows, strict=True))
    states, checksums, sensors, counts, angles, decisions, features, *ends = columns
    for name, records in ("counts", counts), ("panel_angles", angles):
        sensors.view(dtype_of("ab_sensors"))[name][:, 0] = [row.ctypes.data for row in records]
    inputs, outputs = (dict(zip(models, ends[at:], strict=False)) for at in (0, len(models)))
    burns_mps, sources = decisions["delta_v_mps"][:, 0], decisions["source"][:, 0]
    return Recording(
        states, checksums, sensors, counts, angles, burns_mps, sources, features, inputs, outputs
    )


def _execute(world: World, truth: Any, onboard: OnboardGuidance) -> None:
    """Execute the last decision in the truth, with the steps of any steered pass."""
    flight = world.pointer, truth, ffi.new("ab_flyby *")
    lib.ab_world_begin(world.pointer, truth, onboard.decision, flight[-1])
    command = ffi.new("ab_panel_command *", [onboard.decision.panel_start_deg])
    lib.ab_steer_until(*flight, onboard.memory, command, lib.AB_RECORD_SAMPLES)
    lib.ab_world_end(*flight, ffi.new("ab_record *"))


def _run_surrogate(onboard: OnboardGuidance) -> None:
    """Run the surrogate for each action to fill its buffers, as a decision may skip it."""
    if onboard.surrogate is None:
        return
    planet, state = ffi.addressof(onboard.config, "planet"), onboard.state
    before, drag = ffi.addressof(state, "orbit"), ffi.addressof(state.prediction, "drag")
    for burn_mps, row in zip(onboard.config.actions_mps, onboard.surrogate.inputs, strict=False):
        orbit = ffi.new("ab_orbit *", lib.ab_burn(planet, before, burn_mps))
        lib.ab_surrogate_encode(planet, drag, orbit, state.time_s, pointer("float", row))
    onboard.surrogate.run()
