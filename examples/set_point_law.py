"""A guidance law as a plain function: the features in, a burn in m/s out.

    aerobrake run reference --guidance examples.set_point_law:burn

The function runs in the flight process. The guard takes the safe action nearest to its result.
"""

import math
from collections.abc import Mapping

SET_POINT = math.log(0.85)  # ln(target heat rate / the top of the corridor)
BAND = 0.12
LAST_DROP_TOLERANCES = 0.8


def burn(features: Mapping[str, float]) -> float:
    """Hold the heat rate at a set point, and near the target ease off so as not to overshoot."""
    too_hot = features["log_heat_ratio"] - SET_POINT
    # Limit the apoapsis drop to a third of the distance left or 0.8 tolerances, whichever is more.
    too_fast = min(
        math.log(3) - features["log_passes_left"],
        features["log_drop"] - math.log(LAST_DROP_TOLERANCES),
    )
    excess = max(too_hot, too_fast)
    if abs(excess) < BAND:
        return 0.0
    return excess / features["burn_effect"]  # 1 m/s lowers ln(heat rate) by `burn_effect`
