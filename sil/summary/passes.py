"""Statistics of the passes: who chose each burn, and how rough the air was."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sil.confidence import Moments
from sil.results import Columns
from sil.summary.scores import share

PASS_COLUMNS = ("pass", "mode", "source", "reason", "events", "peak_heat_rate_w_cm2")


@dataclass(frozen=True)
class Choice:
    """How many burns one source chose for one reason."""

    source: str
    reason: str
    passes: int


@dataclass(frozen=True)
class Passes:
    count: int
    policy_share: float | None  # of main-phase and walk-out passes, where its first choice flew
    heat_step_sigma: float | None  # of ln(q_k / q_k-1) between main-phase passes; q is heat rate
    choices: list[Choice]
    noticed: dict[str, int]  # the passes on which the flight side flagged each event


class PassTally:
    def __init__(self) -> None:
        self._count = self._guided = self._own = 0
        self._steps = Moments(1)
        self._choices, self._noticed = Counter[tuple[str, str]](), Counter[str]()

    def add(self, passes: Columns) -> None:
        main, own = passes["mode"] == "main", passes["source"] == "policy"
        guided = main | (passes["mode"] == "walk_out")
        self._count += len(main)
        self._guided += int(guided.sum())
        self._own += int((guided & own).sum())
        self._choices["policy", "none"] += int(own.sum())
        self._choices.update(zip(passes["source"][~own], passes["reason"][~own], strict=True))
        for events in passes["events"][passes["events"] != ""]:
            self._noticed.update(events.split(","))

        heat = passes["peak_heat_rate_w_cm2"]
        usable = main & (heat > 0)
        paired = usable[1:] & usable[:-1] & (passes["pass"][1:] > 1)
        self._steps.add(np.log(heat[1:][paired] / heat[:-1][paired])[:, None])

    def result(self, has_policy: bool) -> Passes:
        return Passes(
            count=self._count,
            policy_share=share(self._own, self._guided) if has_policy else None,
            heat_step_sigma=self._steps.sigma(0) if self._steps.count > 1 else None,
            choices=[Choice(*key, count) for key, count in self._choices.most_common() if count],
            noticed=dict(self._noticed.most_common()),
        )
