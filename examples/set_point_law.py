"""A guidance law as a plain function: the features in, a burn in m/s out.

    aerobrake run odyssey --guidance examples.set_point_law:burn

The law steers by the guard's limit on heat rate, and not by the corridor. That limit moves with the
uncertainty of the density, and falls near the target so that no pass overshoots it. A law that
keeps choosing burns above it is replaced by the corridor law.
"""

import math
from collections.abc import Mapping

# All three are ln(predicted heat rate / the guard's limit). A wider band takes fewer burns and
# more days.
TOP, SET_POINT, FLOOR = 0.0, -0.2, -0.4
FEWEST_PASSES_LEFT = 2


def burn(features: Mapping[str, float]) -> float:
    """Hold the heat rate in a band under the guard's limit. Outside it, burn to the set point."""
    # The guard judges a burn by the hottest pass before another burn is allowed.
    margin = features["log_heat_margin"] + features["ahead_worst"]
    # Near the target, also limit the apoapsis drop to half the distance left, or to the tolerance
    # if that is more. The last pass then ends within the tolerance, even with no guard.
    too_fast = min(math.log(FEWEST_PASSES_LEFT) - features["log_passes_left"], features["log_drop"])
    margin = max(margin, too_fast)
    if FLOOR < margin < TOP:
        return 0.0
    return (margin - SET_POINT) / features["burn_effect"]  # 1 m/s lowers `margin` by this much
