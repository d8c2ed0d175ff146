"""Statistics of the passes: who chose each burn, and how rough the air was."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sil.results import Columns
from sil.summary.confidence import Moments
from sil.summary.scores import share

_TELEMETRY = ("mode", "source", "reason", "events")
PASS_COLUMNS = ("case", "pass", "peak_heat_rate_w_cm2", *_TELEMETRY)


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
    choices: list[Choice]
    noticed: dict[str, int]  # the passes on which the flight side flagged each event


def _in_place_of_the_policy(sources: Counter[str]) -> str | None:
    """The sequencer's passes are left out: on those there was nothing to choose."""
    if sources["policy"] >= sources["corridor"] + sources["guard"]:
        return None
    return "fallback" if sources["corridor"] >= sources["guard"] else "guard"


class PassTally:
    def __init__(self) -> None:
        self._telemetry = Counter[tuple[str, ...]]()
        self._steps = Moments(1)

    def add(self, passes: Columns) -> None:
        heat = passes["peak_heat_rate_w_cm2"]
        if not heat.size:
            return
        # The telemetry seldom changes from pass to pass, so count stretches and not rows.
        changes = np.any([passes[key][1:] != passes[key][:-1] for key in _TELEMETRY], axis=0)
        starts = np.flatnonzero(np.r_[True, changes])
        lengths = np.diff(starts, append=heat.size)
        stretches = zip(*(passes[key][starts] for key in _TELEMETRY), strict=True)
        for telemetry, length in zip(stretches, lengths.tolist(), strict=True):
            self._telemetry[telemetry] += length

        usable = np.repeat(passes["mode"][starts] == "main", lengths) & (heat > 0)
        paired = usable[1:] & usable[:-1] & (passes["pass"][1:] > 1)
        self._steps.add(np.log(heat[1:][paired] / heat[:-1][paired])[:, None])

    def result(self, has_policy: bool) -> Passes:
        guided, noticed, choices = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for (mode, source, reason, events), count in self._telemetry.items():
            no_choice = source == "sequencer" and reason in ("burn_spacing", "early")
            guided[source] += count * (mode in ("main", "walk_out") and not no_choice)
            choices[source, reason] += count
            noticed.update({event: count for event in events.split(",") if event})
        return Passes(
            count=choices.total(),
            policy_share=share(guided["policy"], guided.total()) if has_policy else None,
            fallback_share=share(guided["corridor"], guided.total()) if has_policy else None,
            mostly_flown_by=_in_place_of_the_policy(guided) if has_policy else None,
            heat_step_sigma=self._steps.sigma(0) if self._steps.count > 1 else None,
            choices=[Choice(*key, count) for key, count in choices.most_common()],
            noticed=dict(noticed.most_common()),
        )
