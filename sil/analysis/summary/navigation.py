"""How well the spacecraft knew where it was, and how long it went without Earth."""

from dataclasses import dataclass

import numpy as np

from ground.physics.trajectory import Floats
from sil.analysis.summary.confidence import Moments
from sil.analysis.summary.timing import EDGES_US, TimingTally
from sil.bench.results import Columns

SIGMAS = 3

# Each error's columns: what was believed, the truth (if the first is not the error), and σ.
_ERRORS = {
    "timing_s": ("timing_error_s", None, "timing_sigma_s"),
    "apoapsis_km": ("believed_apoapsis_radius_km", "apoapsis_radius_km", "apoapsis_sigma_km"),
    "periapsis_km": ("believed_periapsis_radius_km", "periapsis_radius_km", "periapsis_sigma_km"),
}
NAVIGATION_COLUMNS = tuple(name for names in _ERRORS.values() for name in names if name)


@dataclass(frozen=True)
class Consistency:
    """One error against the filter's own σ, over every pass."""

    rms_error: float
    rms_sigma: float
    within_3_sigma: float


@dataclass(frozen=True)
class Navigation:
    worst_timing_error_s: dict[str, float]  # of each case: the median, p99 and most
    fixes: dict[str, float]  # after the first: the mean and most
    days_alone: dict[str, float]  # the longest time with no fix: the mean and most
    errors: dict[str, Consistency]


def errors_of(passes: Columns) -> dict[str, tuple[Floats, Floats]]:
    """Each error with the filter's σ. With a perfect fix there is no σ, and so no entry."""
    return {
        name: (passes[believed] - passes[true] if true else passes[believed], passes[sigma])
        for name, (believed, true, sigma) in _ERRORS.items()
        if sigma in passes and passes[sigma].any()
    }


class NavigationTally:
    def __init__(self) -> None:
        self._timing, self._cases = TimingTally(), Moments(2)
        self._errors: dict[str, Floats] = {}  # sums: of passes, of the two squares, of those within

    def add(self, cases: Columns, passes: Columns) -> None:
        # The tally's bins span nine decades: in milliseconds, that is up to a day.
        self._timing.add(np.maximum(1000 * cases["worst_timing_error_s"], EDGES_US[0]))
        self._cases.add(np.column_stack([cases["fixes"], cases["days_alone"]]))
        for name, (error, sigma) in errors_of(passes).items():
            if not (known := np.isfinite(error + sigma)).all():
                error, sigma = error[known], sigma[known]
            within = np.count_nonzero(np.abs(error) <= SIGMAS * sigma)
            sums = self._errors.setdefault(name, np.zeros(4))
            sums += np.array([len(error), np.sum(error**2), np.sum(sigma**2), within])

    def result(self) -> Navigation | None:
        if not (timing := self._timing.result()):
            return None
        times_ms = {"median": timing.p50_us, "p99": timing.p99_us, "most": timing.max_us}
        fixes, alone = (
            {"mean": float(mean), "most": float(most)}
            for mean, most in zip(self._cases.means, self._cases.most, strict=True)
        )
        return Navigation(
            {name: round(time_ms / 1000, 3) for name, time_ms in times_ms.items()},
            fixes,
            alone,
            {
                name: Consistency(*((sums[1:] / sums[0]) ** [0.5, 0.5, 1]).tolist())
                for name, sums in self._errors.items()
            },
        )
