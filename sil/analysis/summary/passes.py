"""Statistics of the passes: the source of each burn, density variability, ΔV and propellant."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ground.physics.rocket import STANDARD_GRAVITY_MPS2
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from sil.analysis.summary.confidence import Moments
from sil.analysis.summary.scores import share
from sil.bench.results import Columns
from sil.bench.results.stretches import Stretches, Telemetry

GUIDED_MODES = ("main", "walk_out")
_STEPS_AT_ONCE = 8192  # rows per `Moments.add`; more make BLAS start threads, which is slower
BURN_COLUMNS = ("delta_v_mps", "delivered_delta_v_mps", "alarm_delta_v_mps")


@dataclass(frozen=True)
class Choice:
    """On how many passes one source chose the burn (or no burn) for one reason."""

    source: str
    reason: str
    passes: int


@dataclass(frozen=True)
class Passes:
    count: int
    policy_share: float | None  # fraction of `guided` passes that flew the policy's first choice
    fallback_share: float | None  # the fraction on which the corridor law replaced the policy
    mostly_flown_by: str | None  # "fallback" or "guard", if a policy made under half the choices
    heat_step_sigma: float | None  # σ of ln(q_k / q_k-1) in the main phase; q is peak heat rate
    choices: list[Choice]  # over all passes
    guided: list[Choice]  # over the passes in GUIDED_MODES on which a burn could be chosen
    noticed: dict[str, int]  # for each event, how many passes the flight software flagged it on
    distrusted: dict[str, int]  # switches from the policy to the corridor law, counted by reason


def in_place_of_the_policy(sources: Counter[str]) -> str | None:
    """The busier of "fallback" and "guard", if together they chose more burns than the policy."""
    if sources["policy"] >= sources["corridor"] + sources["guard"]:
        return None
    return "fallback" if sources["corridor"] >= sources["guard"] else "guard"


class PassTally:
    def __init__(self) -> None:
        self._telemetry = Counter[Telemetry]()
        self._steps = Moments(1)

    def add(self, telemetry: Stretches) -> None:
        self._telemetry.update(telemetry.counts())

    def add_heating(self, telemetry: Stretches, passes: Columns) -> None:
        heat = passes["peak_heat_rate_w_cm2"]
        usable = telemetry.passes_in("main") & (heat > 0)
        paired = usable[1:] & usable[:-1] & (passes["pass"][1:] > 1)
        steps = np.log(heat[1:][paired] / heat[:-1][paired])[:, None]
        for first in range(0, len(steps), _STEPS_AT_ONCE):
            self._steps.add(steps[first : first + _STEPS_AT_ONCE])

    def result(self, has_policy: bool) -> Passes:
        sources, noticed, distrusted = Counter[str](), Counter[str](), Counter[str]()
        choices, guided = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for kind, count in self._telemetry.items():
            mode, source, reason, _ = kind
            choices[source, reason] += count
            no_choice = source == "sequencer" and reason in ("burn_spacing", "early", "steering")
            if mode in GUIDED_MODES and not no_choice:
                guided[source, reason] += count
                sources[source] += count
            noticed.update(dict.fromkeys(kind.flags, count))
            if "handover" in kind.flags:
                distrusted[reason] += count
        return Passes(
            count=choices.total(),
            policy_share=share(sources["policy"], sources.total()) if has_policy else None,
            fallback_share=share(sources["corridor"], sources.total()) if has_policy else None,
            mostly_flown_by=in_place_of_the_policy(sources) if has_policy else None,
            heat_step_sigma=self._steps.sigma(0) if self._steps.count > 1 else None,
            choices=[Choice(*key, count) for key, count in choices.most_common()],
            guided=[Choice(*key, count) for key, count in guided.most_common()],
            noticed=dict(noticed.most_common()),
            distrusted=dict(distrusted.most_common()),
        )


def alarm_mps(passes: Columns) -> Floats:
    """The ΔV before each pass from out-of-tolerance burns, which each force a new decision."""
    return passes.get("alarm_delta_v_mps", np.zeros(len(passes["pass"])))


def trim_mps(cases: Columns, passes: Columns, telemetry: Stretches) -> Floats:
    """The trim ΔV commanded before each pass. It sums to each case's `delta_v_mps`.

    The commanded ΔV of an out-of-tolerance burn is not stored. So the case's unexplained ΔV is
    split among such burns in proportion to delivered ΔV, or put on the last pass if it has none."""
    counted = (passes["delivered_delta_v_mps"] != 0) & ~telemetry.passes_in("exit")
    plain, weights = np.abs(passes["delta_v_mps"]) * counted, np.abs(alarm_mps(passes))
    row = np.searchsorted(cases["case"], passes["case"])

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(row, values)[row], np.float64)

    weights += (total(weights) == 0) & (passes["pass"] == cases["passes"][row])
    rest = cases["delta_v_mps"][row] - total(plain)
    return np.asarray(plain + rest * weights / total(weights))


def propellant_kg(scenario: Scenario, case: Columns, passes: Columns) -> Floats:
    """One case's cumulative propellant use before each pass, then its total with the exit burn."""
    so_far_mps = np.cumsum(np.abs(passes["delivered_delta_v_mps"]) + np.abs(alarm_mps(passes)))
    mass_kg = case["start_mass_kg"] * case["start_mass_scale"]
    exhaust_mps = scenario.vehicle.isp_s * STANDARD_GRAVITY_MPS2
    return np.append(-mass_kg * np.expm1(-so_far_mps / exhaust_mps), case["propellant_kg"])
