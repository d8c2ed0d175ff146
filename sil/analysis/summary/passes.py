"""Statistics of the passes: who chose each burn, and how variable the atmosphere was."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sil.analysis.summary.confidence import Moments
from sil.analysis.summary.scores import share
from sil.bench.results import Columns
from sil.bench.results.stretches import Stretches, Telemetry

GUIDED_MODES = ("main", "walk_out")
_STEPS_AT_ONCE = 8192  # BLAS starts threads for more, and they cost more than they save


@dataclass(frozen=True)
class Choice:
    """How many burns one source chose for one reason."""

    source: str
    reason: str
    passes: int


@dataclass(frozen=True)
class Passes:
    count: int
    policy_share: float | None  # of guided passes that allowed a burn, where its first choice flew
    fallback_share: float | None  # of the same, where the corridor law flew in its place
    mostly_flown_by: str | None  # "fallback" or "guard", if a policy made under half the choices
    heat_step_sigma: float | None  # of ln(q_k / q_k-1) between main-phase passes; q is heat rate
    choices: list[Choice]  # on every pass
    guided: list[Choice]  # on the passes that the two shares are of
    noticed: dict[str, int]  # the passes on which the flight software flagged each event
    distrusted: dict[str, int]  # handovers to the corridor law, by the fault in the last choice


def in_place_of_the_policy(sources: Counter[str]) -> str | None:
    """The mode logic's passes are left out: on those there was nothing to choose."""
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
            no_choice = source == "sequencer" and reason in ("burn_spacing", "early")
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
