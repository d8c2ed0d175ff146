"""How large must the drag area be to finish in time, and what does a safer flight cost?

python examples/trade_study.py --out trade
"""

import argparse
from pathlib import Path

import aerobrake

AREAS_M2 = [9, 11, 13]
LOSS_CHANCES = [0.001, 0.01]


def main(out, cases, deadline_days):
    grid = {"limits.loss_chance": LOSS_CHANCES, "vehicle.area_m2": AREAS_M2}
    trade = aerobrake.sweep("odyssey", grid, cases=cases, out=out / "sweep")
    rows = trade.table.to_pylist()
    for row in rows:
        print(
            f"{row['vehicle.area_m2']} m², risk {row['limits.loss_chance']:.1%}: "
            f"{row['days']:.1f} days, {row['delta_v_mps']:.1f} m/s"
        )

    # Rows are in order of risk and then area, so this is the safest, smallest design in time.
    chosen = next((row for row in rows if row["days"] <= deadline_days), None)
    if chosen is None:
        raise SystemExit(f"No design finishes in {deadline_days} days")

    # A full run of the same cases gives the same figures, and also a table of every pass.
    settings = {key: chosen[key] for key in grid}
    flown = aerobrake.run("odyssey", cases=cases, settings=settings, out=out / "run")
    hottest = flown.passes.sort_by("peak_heat_rate_w_cm2").to_pylist()[-1]
    print(
        f"Chosen: {chosen['vehicle.area_m2']} m². Its hottest pass is number {hottest['pass']} of "
        f"case {hottest['case']}, at {hottest['peak_heat_rate_w_cm2']:.2f} W/cm²."
    )
    return trade, flown


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--deadline-days", type=float, default=25)
    main(**vars(parser.parse_args()))
