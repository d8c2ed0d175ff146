"""The top of the report: what was flown, and how it went, in words."""

from collections.abc import Iterator

from sil.page import Note, Section, Tile
from sil.report.figures import TITLES, bounds, counted, mean_cell, percent, small, words
from sil.results import Run
from sil.summary import LawSummary, Summary
from sil.summary.scores import EXITS


def conditions(run: Run) -> str:
    record = run.record
    faults = [*record.faults, *(fault.name for fault in run.scenario.faults)]
    said = [
        counted(run.cases, "case") + " for each law" * (len(run.guidance) > 1),
        f"seed {run.seed}",
        "guard on" if record.guard else "guard off",
    ]
    return ", ".join(said) + f"; faults: {', '.join(dict.fromkeys(faults))}" * bool(faults)


def remarks(run: Run, law: LawSummary) -> Iterator[str]:
    """What the table of results does not show, if there is any such thing."""
    scores = law.scores
    failed = {name: n for name, n in scores.outcomes.items() if n and name != "reached"}
    if failed:
        listed = ", ".join(f"{count:,} {words(name)}" for name, count in failed.items())
        yield f"Not reached: {listed}."
    exits = sum(scores.outcomes[name] for name in EXITS)
    if 0 < exits < scores.cases:
        error_km = scores.means_of_exits["abs_error_km"].value
        yield f"The mean error is {error_km:.2f} km over the {exits:,} that made their exit burn."
    for event in law.events:
        if event.kind == "error":
            yield f"The software failed in case {event.first_case}: {event.first_detail}"
        if event.name == "law_failed":
            yield f"The law failed in {counted(event.cases, 'case')}: {event.first_detail}"
    if scores.left_envelope:
        yield f"{counted(scores.left_envelope, 'case')} left the model's envelope."
    fallbacks = [choice for choice in law.passes.choices if choice.source == "corridor"]
    if fallbacks and law.passes.policy_share is not None:
        share = percent(sum(choice.passes for choice in fallbacks) / law.passes.count)
        yield f"The corridor law flew {share} of the passes (mostly: {words(fallbacks[0].reason)})."
    if run.record.flight and (timing := law.latency.get("decision")):
        yield f"A decision on board took {timing.p50_us:.0f} µs, and {timing.p99_us:.0f} µs at p99."


def verdict(run: Run, summary: Summary) -> Section:
    target = run.scenario.target
    (first, law), *others = summary.laws.items()
    text = (
        f"A case succeeds if it ends within {target.tolerance_km:g} km of an apoapsis radius of "
        f"{target.apoapsis_radius_km:,g} km and breaks no limit on the way."
    )
    return Section(
        "Verdict",
        text + f" The headline figures are those of {first}." * bool(others),
        [
            *(_note(run, name, law) for name, law in summary.laws.items()),
            *(Note("Warning.", warning, "warn") for warning in run.record.warnings),
            *_tiles(law),
        ],
    )


def _note(run: Run, name: str, law: LawSummary) -> Note:
    scores = law.scores
    reached = scores.outcomes["reached"]
    grave = scores.lost or scores.outcomes["error"]
    return Note(
        f"{name}: {reached:,} of {counted(scores.cases, 'case')} reached the target.",
        f"With 95% confidence the rate is {bounds(scores.reached)}. "
        f"Spacecraft lost: {scores.lost:,}, against "
        f"{small(scores.expected_losses.value)} expected from the risk of each pass. "
        + " ".join(remarks(run, law)),
        "bad" if grave else "good" if reached == scores.cases else "warn",
    )


def _tiles(law: LawSummary) -> Iterator[Tile]:
    yield Tile("Reached", percent(law.scores.reached.value), bounds(law.scores.reached))
    if error := law.scores.means_of_exits.get("abs_error_km"):
        yield Tile("Error at exit, km", mean_cell(error).text, mean_cell(error).detail)
    for key in ("days", "delta_v_mps", "hot_passes"):
        cell = mean_cell(law.scores.means[key])
        yield Tile(TITLES[key], cell.text, cell.detail)
    if law.saving:
        yield Tile("Propellant saved, kg", f"{law.saving.saved_kg:,.0f}", "against the engine")
