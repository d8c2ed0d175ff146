"""Days, ΔV and hot passes, for both laws at several weightings: `trade_off FOLDER [CASES]`.

At each weighting the policy and the corridor law are trained for the same steps and flown on the
same cases over the link. Models already in FOLDER are used as they are. It writes trade-off.html.
"""

import sys
from pathlib import Path

from ground.guidance import resolve
from ground.scenario import load_scenario
from ground.training.order import Order, make_model
from sil.campaign import fly
from sil.harness import Setup
from sil.page import Chart, Section, Table, write_page
from sil.results import Run
from sil.summary import summarise

STEPS = 5_000_000
SEED = 2027
LAWS = {"ppo": "policy", "corridor": "corridor law"}
SHIPPED = {"shipped": "odyssey", "cautious": "odyssey-cautious"}
WEIGHTINGS = {
    "quick": ["reward.hot_pass=0.2", "reward.loss=100"],
    "thrifty": [
        "reward.delta_v_mps=2",
        "reward.hot_pass=0.25",
        "reward.error_km=0.1",
        "reward.failure=10",
        "reward.loss=100",
    ],
}


def trained(folder, kind, scenario):
    if not (folder / ("policy.onnx" if kind == "ppo" else "corridor.json")).exists():
        physics = "surrogate" if kind == "ppo" else None
        make_model(Order(kind, scenario, physics=physics, steps=STEPS), folder)
    return str(folder)


def flown(folder, point, cases):
    """The summary of both laws at one point."""
    if point in SHIPPED:
        scenario, names = load_scenario(SHIPPED[point]), list(LAWS)
    else:
        scenario = load_scenario("odyssey", WEIGHTINGS[point])
        names = [trained(folder / f"{point}-{kind}", kind, scenario) for kind in LAWS]
    setups = [Setup(scenario, SEED, resolve(name, scenario)) for name in names]
    out = folder / f"{point}-{cases}"
    return summarise(Run.open(out) if out.exists() else fly(out, setups, cases))


def chart(points, flight, measure, label):
    drawn = Chart(f"{label} against days", "days", label)
    for colour, law in enumerate(LAWS.values()):
        track = sorted(
            (means["days"].value, means[measure].value, point)
            for (point, name), scores in points.items()
            if name == law and (means := scores.means)
        )
        days, values, _ = zip(*track, strict=True)
        drawn.line(days, values, colour, law).dots(days, values, colour, big=True)
        for place in track if law == "policy" else ():
            drawn.text(*place)
    return drawn.dots(flight.days, getattr(flight, measure), "ink", "Odyssey as flown", big=True)


def row(point, law, scores):
    means = (scores.means[name].value for name in ("days", "delta_v_mps", "hot_passes"))
    return [
        f"{point}, {law}",
        f"{scores.reached.value:.1%}",
        *(f"{mean:.2f}" for mean in means),
        f"{scores.means_of_exits['abs_error_km'].value:.2f}",
        f"{scores.expected_losses.value * 1e4 / scores.cases:.2f}",
    ]


def main(folder, cases="2000"):
    folder, points = Path(folder), {}
    for point in (*WEIGHTINGS, *SHIPPED):
        summary = flown(folder, point, int(cases))
        for law, result in zip(LAWS.values(), summary.laws.values(), strict=True):
            points[point, law] = result.scores
    head = ["", "reached", "days", "trim ΔV, m/s", "hot passes", "error, km", "losses in 10,000"]
    rows = [row(*key, scores) for key, scores in points.items()]
    charts = [
        chart(points, summary.odyssey, measure, label)
        for measure, label in [("hot_passes", "Hot passes"), ("delta_v_mps", "Trim ΔV, m/s")]
    ]
    section = Section("", "", [*charts, Table("", head, rows)])
    write_page(folder / "trade-off.html", "What pace costs", f"{cases} odyssey cases", [section])
    for cells in (head, *rows):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
