"""Measure how much of the integrator's work allowances a fault-free flight uses."""

from flightsw.binding import ffi, lib
from flightsw.uploaded_files import networks_of
from ground.models.guidance import resolve
from ground.models.in_process import onboard_guidance
from ground.scenario import load_scenario
from ground.sim.world import World


def shares_used(scenario, cases, passes):
    """Return the largest fractions used of the work cap, and of one descent step's allowance."""
    scenario = load_scenario(scenario, {"faults": [], "commands": [], "limits.max_passes": passes})
    onboard, world = (
        onboard_guidance(resolve("ppo", scenario), scenario, True, "native"),
        World(scenario),
    )
    config, networks = onboard.config, networks_of(onboard)
    state, decision, record = map(ffi.new, ("ab_flight_state *", "ab_decision *", "ab_record *"))
    work = step_work = 0
    for case in cases:
        truth = world.start(1, case)
        lib.ab_flight_start(config, ffi.addressof(truth, "briefing"), state)
        while truth.score.outcome == lib.AB_OUTCOME_FLYING:
            lib.ab_model_decide(config, state, networks, ffi.addressof(truth, "sensors"), decision)
            work = max(work, config.work_cap - state.work_left)
            if state.descent.time_s == state.time_s:
                step_work = max(step_work, _descent_step_work(config, state))
            lib.ab_world_step(world.pointer, truth, decision, record)
    return work / config.work_cap, step_work / lib.AB_DESCENT_STEP_WORK


def _descent_step_work(config, state):
    """Return the work of one descent step: a coarse orbit from the current elements."""
    planet, orbit = ffi.addressof(config, "planet"), ffi.addressof(state, "orbit")
    left = ffi.new("int32_t *", 10**6)
    lib.ab_propagate_within(planet, ffi.NULL, orbit, state.time_s, left, ffi.new("ab_pass *"))
    return 10**6 - left[0]
