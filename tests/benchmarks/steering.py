"""What steering the panels gains, and costs: `steering [PART [SCALE [SEED]]]`.

PART is `campaigns`, `table` or `speed`. SCALE multiplies the number of cases.
"""

import sys
import time

from sil.bench.unlinked import fly_scores
from tests.benchmarks.scoring import SEED, flown
from tests.flying import setup_of

RATES_DEG_S = 0, 0.1, 0.25, 1, 3
BODY_LIMITS_W_CM2 = 0.54, 0.75, 1.0, 1.5
FACE_ON = {"steering.panel_area_m2": 0}
STEPS = {"variation.step_chance": 0.02}


def campaigns(scale, seed):
    for label, name, settings, cases in [
        ("steered", "odyssey-steered", {}, 50_000),
        ("the best angle, held", "odyssey-steered", {"steering.rate_deg_s": 0}, 4000),
        ("face-on", "odyssey-steered", FACE_ON, 4000),
        ("steered, undeclared steps", "odyssey-steered", STEPS, 4000),
        ("face-on, undeclared steps", "odyssey-steered", STEPS | FACE_ON, 4000),
        ("the whole campaign, steered", "odyssey-full-steered", {}, 1500),
    ]:
        flown(label, name, settings, cases * scale, seed)


def table(scale, seed):
    for limit in BODY_LIMITS_W_CM2:
        body = {"limits.heat_rate_w_cm2": limit, "limits.corridor_w_cm2": [limit / 10, limit]}
        for rate in RATES_DEG_S:
            settings = body | {"steering.rate_deg_s": rate}
            flown(f"{limit} W/cm², {rate}°/s", "odyssey-steered", settings, 600 * scale, seed)


def speed(scale, _):
    """Time whole cases in one thread, taking turns so that both meet the same machine."""
    setups = {name: setup_of(name, backend="native") for name in ("odyssey", "odyssey-steered")}
    cases, best = range(round(100 * scale)), dict.fromkeys(setups, float("inf"))
    for _ in range(5):
        for name, setup in setups.items():
            began = time.process_time()
            fly_scores(setup, cases)
            best[name] = min(best[name], (time.process_time() - began) / len(cases))
    fixed, steered = best.values()
    print(
        f"A case: {1e3 * fixed:.1f} ms fixed, {1e3 * steered:.1f} steered: {steered / fixed:.2f}×"
    )


def main(part="campaigns", scale="1", seed=SEED):
    {"campaigns": campaigns, "table": table, "speed": speed}[part](float(scale), seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
