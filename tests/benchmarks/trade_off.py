"""Days against risk, and the summed risk against the count: `trade_off FOLDER [SCALE]`.

Both laws fly each accepted chance with no link. SCALE multiplies the number of cases. What is
already in FOLDER is used as it is. It writes trade-off.html.
"""

import sys
from pathlib import Path

import numpy as np

from ground.machine import core_count
from sil.analysis.page import Chart, Section, write_page
from sil.analysis.summary import summarise_scores
from sil.bench.unlinked import fly_scores
from tests.flying import SEED, setup_of

LAWS = {"ppo": "policy", "corridor": "corridor law"}

# Accepted chances, and the cases for each law. A count says most where losses are commonest.
CASES = {
    1e-4: (4000, 2000),
    1e-3: (20_000, 10_000),
    4e-3: (4000, 2000),
    1e-2: (20_000, 4000),
}


def flown(folder, law, accepted, cases):
    path = folder / f"{law}-{accepted}-{cases}.npy"
    if not path.exists():
        setup = setup_of(
            "odyssey", f"limits.loss_chance={accepted}", guidance=law, backend="native"
        )
        np.save(path, fly_scores(setup, range(cases), core_count()))
    return np.load(path)


def main(folder, scale="1"):
    (folder := Path(folder)).mkdir(exist_ok=True)
    chart = Chart("What risk buys on odyssey", "true chance of a loss", "days", log_x=True)
    print(
        "law           accepted    cases  reached   days  trim, m/s  risk in 1,000     summed  lost"
    )
    totals = np.zeros(3)
    for number, (law, name) in enumerate(LAWS.items()):
        points = []
        for accepted, counts in CASES.items():
            scores = flown(folder, law, accepted, round(counts[number] * float(scale)))
            summary, summed = summarise_scores(scores), scores["expected_losses"].sum()
            risk, means = summary.loss_chance, summary.means_of_exits
            points.append((risk.value, means["days"].value, f"{accepted:g}"))
            totals += len(scores), summed, summary.lost
            print(
                f"{name:<14}{accepted:<8g}{len(scores):9}{summary.reached.value:9.2%}"
                f"{means['days'].value:7.2f}{means['delta_v_mps'].value:8.1f}"
                f"{1e3 * risk.value:8.3f} ({1e3 * risk.low:.2f}-{1e3 * risk.high:.2f})"
                f"{summed:9.1f}{summary.lost:6}",
                flush=True,
            )
        risks, days, _ = zip(*points, strict=True)
        chart.line(risks, days, number, name).dots(risks, days, number, big=True)
        for point in points if law == "ppo" else ():
            chart.text(*point)
    cases, summed, lost = totals
    print(f"{cases:,.0f} cases: {summed:.1f} ± {summed**0.5:.1f} losses summed, {lost:.0f} counted")
    section = Section(
        "Days against risk", "Each point is marked with the accepted chance.", [chart]
    )
    write_page(folder / "trade-off.html", "What risk buys", f"seed {SEED}", [section])


if __name__ == "__main__":
    main(*sys.argv[1:])
