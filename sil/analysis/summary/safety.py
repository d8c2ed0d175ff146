"""Whether a law's chance of losing the spacecraft is within the one that its scenario accepts."""

import math
from dataclasses import dataclass

from sil.analysis.summary.confidence import chance_bound, student_t
from sil.analysis.summary.scores import Scores

# With no risk seen at all, the interval's upper end is this many losses: -ln(0.025).
UNSEEN_LOSSES = 3.7
MOST_CASES_NEEDED = 10**12


@dataclass(frozen=True)
class Safety:
    accepted: float
    safe_enough: bool | None  # None while the accepted chance lies within the interval
    fewest_cases: int  # that could show a chance to be below the accepted one
    cases_needed: int | None  # to show it, if more cases are like these; None if none would


def safety(scores: Scores, accepted: float) -> Safety:
    """The count of the lost can condemn a law, even where the summed risk does not."""
    risk, counted = scores.loss_chance, scores.lost_rate
    too_high = max(risk.low or 0, counted.low or 0) > accepted
    shown = risk.high is not None and risk.high <= accepted
    fewest = math.ceil(UNSEEN_LOSSES / accepted)
    needed = None if too_high else _cases_needed(scores, accepted, fewest)
    return Safety(accepted, False if too_high else shown or None, fewest, needed)


def _cases_needed(scores: Scores, accepted: float, fewest: int) -> int | None:
    """The first of a rising series of counts, each of two figures, whose upper bound would do."""
    mean, cases = scores.means["expected_losses"], fewest
    if mean.value >= accepted:
        return None
    variance = 0.0
    if mean.high is not None:
        variance = scores.cases * ((mean.high - mean.value) / student_t(scores.cases - 1)) ** 2
    while chance_bound(cases, mean.value, variance + mean.value**2) > accepted:
        if (cases := int(float(f"{1.1 * cases + 1:.2g}"))) > MOST_CASES_NEEDED:
            return None
    return cases
