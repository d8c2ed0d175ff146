"""Whether a guidance law exceeds the allowables no more often than `allowable.exceedances`."""

import math
from dataclasses import dataclass, replace

from sil.analysis.summary.confidence import Estimate
from sil.analysis.summary.safety import UNSEEN_EVENTS
from sil.analysis.summary.scores import Scores


@dataclass(frozen=True)
class Exceedances:
    accepted: float
    per_campaign: Estimate  # the mean number of passes over any allowable, over every case
    most: int  # in any one case
    few_enough: bool | None  # None while `accepted` lies within the confidence interval


def exceedances(scores: Scores, accepted: float) -> Exceedances:
    """Judge the mean count by Student's t interval. That is too narrow for rare events, so its
    upper half is combined, as a root sum of squares, with the Poisson bound for none observed."""
    mean, few_enough = scores.means["allowable_exceedances"], None
    if mean.low is not None and mean.high is not None:
        high = mean.value + math.hypot(mean.high - mean.value, UNSEEN_EVENTS / scores.cases)
        few_enough = False if mean.low > accepted else high <= accepted or None
        mean = replace(mean, high=high)
    return Exceedances(accepted, mean, round(scores.most["allowable_exceedances"]), few_enough)
