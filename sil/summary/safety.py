"""Whether a law's chance of losing the spacecraft is within the one that its scenario accepts."""

import math
from dataclasses import dataclass

from sil.summary.scores import Scores

# With no risk seen at all, the interval's upper end is this many losses: -ln(0.025).
UNSEEN_LOSSES = 3.7


@dataclass(frozen=True)
class Safety:
    accepted: float
    safe_enough: bool | None  # None while the accepted chance lies within the interval
    fewest_cases: int  # that could show a chance to be below the accepted one


def safety(scores: Scores, accepted: float) -> Safety:
    """The count of the lost can condemn a law, even where the summed risk does not."""
    risk, counted = scores.loss_chance, scores.lost_rate
    too_high = max(risk.low or 0, counted.low or 0) > accepted
    shown = risk.high is not None and risk.high <= accepted
    return Safety(
        accepted, False if too_high else shown or None, math.ceil(UNSEEN_LOSSES / accepted)
    )
