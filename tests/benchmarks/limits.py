"""Allowables, the thermocouple, and declared tails and steps: `limits [SCALE [SEED]]`.

SCALE multiplies the number of cases.
"""

import sys

from tests.benchmarks.scoring import SEED, flown

# The survival limit on heat rate and the corridor are raised, so that the limit under test binds.
ROOMY = {"limits.heat_rate_w_cm2": 1.5, "limits.corridor_w_cm2": [0.1, 1.0]}
HOT = ROOMY | {"limits.panel_temperature_c": 175}
THERMOCOUPLE = {"thermocouple.noise_k": 1, "thermocouple.bias_k": 1}


def main(scale="1", seed=SEED):
    def fly(label, settings, cases):
        flown(label, "odyssey", settings, cases * float(scale), seed)

    for key, value in ("heat_rate_w_cm2", 0.3), ("panel_temperature_c", 110):
        for asked, cases in (0.1, 1500), (1, 400), (10, 200):
            allowable = {f"allowable.{key}": value, "allowable.exceedances": asked}
            fly(f"{asked} passes over {key} = {value}", ROOMY | allowable, cases)
    for sigma in 0.05, 0.25:
        uncertain = HOT | {"truth.drag_coefficient_sigma": sigma}
        fly(f"175 °C, C_D ±{sigma:.0%}, thermocouple", uncertain | THERMOCOUPLE, 4000)
        fly(f"175 °C, C_D ±{sigma:.0%}, none", uncertain, 4000 if sigma == 0.05 else 500)
    for key, value, cases in ("step_chance", 0.02, 3000), ("student_degrees", 5, 2500):
        fly(f"{key} = {value}, not declared", {f"variation.{key}": value}, 1000)
        declared = {f"variation.{key}": value, f"estimator.{key}": value}
        fly(f"{key} = {value}, declared", declared, cases)


if __name__ == "__main__":
    main(*sys.argv[1:])
