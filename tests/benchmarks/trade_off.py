"""What pace costs, for both laws at several weightings: `trade_off FOLDER`.

At each weighting the policy and the corridor law are trained for the same steps and flown on the
same cases over the link. What is already in FOLDER is used as it is. It writes trade-off.html.
"""

import sys
from pathlib import Path

from ground.models.guidance import resolve
from ground.scenario import load_scenario
from ground.training.request import Request, make_model
from sil.bench.harness import Setup
from sil.campaign import fly
from sil.page import Chart, Section, Table, write_page
from sil.report.figures import chance_cell
from sil.results import Run
from sil.summary import summarise

STEPS = 4_000_000
SEED = 2027
LAWS = {"ppo": "policy", "corridor": "corridor law"}
CASES = {"odyssey": 2000, "odyssey-full": 1000}

# A point is a shipped scenario, or the settings to train with.
POINTS = {
    "odyssey": {
        "thrifty": (
            "reward.delta_v_mps=2",
            "reward.hot_pass=0.2",
            "reward.error_km=0.03",
            "reward.failure=25",
            "reward.loss=100",
        ),
        "shipped": "odyssey",
        "cautious": "odyssey-cautious",
    },
    "odyssey-full": {
        "flown pace": ("flight.guard_sigmas=2.2", "reward.hot_pass=0.02", "reward.loss=20"),
        "shipped": "odyssey-full",
    },
}
MEANS = {
    "days": "days",
    "delta_v_mps": "trim ΔV, m/s",
    "hot_passes": "hot passes",
    "abs_error_km": "error, km",
}
LABELS = MEANS | {"losses": "loss chance, %"}
CHARTS = {"odyssey": ("hot_passes", "delta_v_mps"), "odyssey-full": ("hot_passes", "losses")}


def prepared(folder, task, point):
    """A point's scenario, and the names of its two laws."""
    if isinstance(changes := POINTS[task][point], str):
        return load_scenario(changes), list(LAWS)
    scenario, models = load_scenario(task, changes), []
    for kind, product, physics in [
        ("ppo", "policy.onnx", "surrogate"),
        ("corridor", "corridor.json", None),
    ]:
        models.append(out := folder / f"{task} {point} {kind}")
        if not (out / product).exists():
            make_model(Request(kind, scenario, physics=physics, steps=STEPS, changes=changes), out)
    return scenario, list(map(str, models))


def flown(folder, task, point):
    scenario, names = prepared(folder, task, point)
    setups = [Setup(scenario, SEED, resolve(name, scenario)) for name in names]
    out = folder / f"{task} {point}"
    return summarise(Run.open(out) if out.exists() else fly(out, setups, CASES[task]))


def figures(scores):
    """Means are of the cases that made their exit burn: a loss would pass for a quick one."""
    means = {name: mean.value for name, mean in scores.means_of_exits.items()}
    return means | {"losses": 100 * scores.loss_chance.value, "scores": scores}


def chart(task, results, flight, measure):
    drawn = Chart(f"{task}: {LABELS[measure]}", "days", LABELS[measure], log_y=measure == "losses")
    for colour, law in enumerate(LAWS.values()):
        places = [(laws[law]["days"], laws[law][measure], name) for name, laws in results.items()]
        days, values, _ = zip(*places, strict=True)
        drawn.line(days, values, colour, law).dots(days, values, colour, big=True)
        for place in places if law == "policy" else ():
            drawn.text(*place)
    if hasattr(flight, measure):
        return drawn.dots(flight.days, getattr(flight, measure), "ink", "as flown", big=True)
    return drawn.upright(flight.days, "ink", "as flown")


def main(folder):
    charts, rows = [], []
    for task, points in POINTS.items():
        results = {}
        for point in points:
            summary = flown(Path(folder), task, point)
            each = (figures(law.scores) for law in summary.laws.values())
            results[point] = dict(zip(LAWS.values(), each, strict=True))
            for law, found in results[point].items():
                scores, risk = found["scores"], chance_cell(found["scores"].loss_chance)
                counts = f"{scores.reached.value:.1%}", f"{scores.lost:,}", f"{scores.finished:,}"
                means = (f"{found[name]:.2f}" for name in MEANS)
                rows.append(
                    [f"{task}, {point}", law, *counts, *means, f"{risk.text} ({risk.detail})"]
                )
        charts += [chart(task, results, summary.odyssey, measure) for measure in CHARTS[task]]
    head = ["weighting", "law", "reached", "lost", "finished", *MEANS.values(), "loss chance"]
    sections = [Section("The trade", "", [*charts, Table("Each point", head, rows)])]
    write_page(Path(folder) / "trade-off.html", "What pace costs", f"seed {SEED}", sections)
    for cells in (head, *rows):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
