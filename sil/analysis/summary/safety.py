"""Whether a guidance law's probability of loss is within the scenario's `limits.loss_chance`."""

import math
from dataclasses import dataclass

from sil.analysis.summary.confidence import chance_bound, student_t
from sil.analysis.summary.scores import Scores

# The 97.5% Poisson upper bound on the expected count when none is observed: -ln(0.025).
UNSEEN_EVENTS = 3.7
MOST_CASES_NEEDED = 10**12


@dataclass(frozen=True)
class Safety:
    accepted: float
    safe_enough: bool | None  # None while `accepted` lies within the confidence interval
    fewest_cases: int  # the cases needed to show `safe_enough` at best, when no risk is observed
    cases_needed: int | None  # the same at the observed risk; None if no number is enough


def safety(scores: Scores, accepted: float) -> Safety:
    """Unsafe if the 95% interval of `loss_chance` or `lost_rate` lies wholly above `accepted`."""
    risk, counted = scores.loss_chance, scores.lost_rate
    too_high = max(risk.low or 0, counted.low or 0) > accepted
    shown = risk.high is not None and risk.high <= accepted
    fewest = math.ceil(UNSEEN_EVENTS / accepted)
    needed = None if too_high else _cases_needed(scores, accepted, fewest)
    return Safety(accepted, False if too_high else shown or None, fewest, needed)


def _cases_needed(scores: Scores, accepted: float, fewest: int) -> int | None:
    """About how many cases would bring the risk's upper 95% bound down to `accepted`."""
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
