"""What following each burn to the next one changes, and what the surrogate's network adds to that.

Each decision that has several passes to choose for is made three times from the same state: as
flown, with theory's first guess in place of the network, and for the coming pass alone. Then whole
campaigns are flown each way. `latency --target` gives the cost in instructions.
"""

import numpy as np

from flightsw.binding import dtype_of, ffi, lib
from ground.models.in_process import onboard_guidance
from ground.sim.world import World
from tests.flying import SEED, setup_of

SCENARIOS = {
    "odyssey, a burn a day": ("odyssey", "limits.hours_between_burns=24"),
    "odyssey, one in three days": ("odyssey", "limits.hours_between_burns=72"),
    "magellan": ("magellan",),
    "tgo": ("tgo",),
}
WAYS = "as flown", "by theory", "one pass"
PASSES = 15_000


def variants(setup):
    flown, theory, blind = (
        onboard_guidance(setup.guidance, setup.scenario, True, "native") for _ in WAYS
    )
    theory.surrogate = None
    blind.config.most_followed = 1
    return flown, theory, blind


def campaigns(setup, onboard, others=()):
    """The scores, and for each of the other pilots whether each of its burns was the same."""
    world, record, scores, same = World(setup.scenario), ffi.new("ab_record *"), [], []
    while sum(score["passes"] for score in scores) < PASSES:
        truth = world.start(SEED, len(scores))
        onboard.start(ffi.addressof(truth, "briefing"))
        while truth.score.outcome == lib.AB_OUTCOME_FLYING:
            for other in others:
                other.restore(onboard.save())
            onboard.sensors[0] = truth.sensors
            onboard.decide()
            if (
                onboard.state.ahead.horizon > 1
                and onboard.decision.source != lib.AB_SOURCE_SEQUENCER
            ):
                for other in others:
                    other.sensors[0] = truth.sensors
                    other.decide()
                burn_mps = onboard.decision.delta_v_mps
                same.append([other.decision.delta_v_mps == burn_mps for other in others])
            lib.ab_world_step(world.pointer, truth, onboard.decision, record)
        score = ffi.buffer(ffi.addressof(truth, "score"))[:]
        scores.append(np.frombuffer(score, dtype_of("ab_score"))[0])
    return np.array(scores), np.array(same)


def main():
    for name, words in SCENARIOS.items():
        setup = setup_of(*words)
        flown, *others = variants(setup)
        own, same = campaigns(setup, flown, others)
        theory, blind = (~same).sum(axis=0)
        print(
            f"{name}: of {len(same):,} decisions, {theory} differ by theory, {blind} for one pass"
        )
        for way, scores in zip(WAYS, [own, *(campaigns(setup, o)[0] for o in others)], strict=True):
            means = (
                f"{key} {scores[key].mean():.3g}"
                for key in ("days", "delta_v_mps", "burns", "safe_passes", "expected_losses")
            )
            print(f"  {way}, {len(scores)} cases: {', '.join(means)}", flush=True)


if __name__ == "__main__":
    main()
