"""The top of the report: what was flown, and how it went, in words."""

from collections.abc import Iterator

from sil.page import Note, Section, Tile
from sil.report.figures import (
    TITLES,
    bounds,
    chance_cell,
    counted,
    finished_cell,
    law_label,
    percent,
    words,
)
from sil.results import Run
from sil.summary import LawSummary, Summary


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
    if 0 < scores.finished < scores.cases:
        yield f"The means are of the {counted(scores.finished, 'case')} that finished."
    if other := law.passes.mostly_flown_by:
        yield f"These figures are mostly the {other}'s, and not the policy's."
    for cue in law.never_fired:
        what = f"The {cue.kind} {cue.name}"
        if cue.scheduled > 1:
            what = f"At least one of the {cue.scheduled} {cue.name} {cue.kind}s"
        yield f"{what} never fired in {cue.cases:,} of {counted(scores.cases, 'case')}."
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
        text + f" The headline figures are those of {law_label(summary, first)}." * bool(others),
        [
            *(_note(run, law_label(summary, name), law) for name, law in summary.laws.items()),
            *(Note("Warning.", warning, "warn") for warning in run.record.warnings),
            *_tiles(law),
        ],
    )


def _note(run: Run, name: str, law: LawSummary) -> Note:
    scores = law.scores
    reached = scores.outcomes["reached"]
    grave = scores.lost or scores.outcomes["error"]
    clean = reached == scores.cases and not (law.passes.mostly_flown_by or law.never_fired)
    risk = chance_cell(scores.loss_chance)
    return Note(
        f"{name}: {reached:,} of {counted(scores.cases, 'case')} reached the target.",
        f"With 95% confidence the rate is {bounds(scores.reached)}. "
        f"Spacecraft lost: {scores.lost:,}. The chance of a loss in one mission is {risk.text} "
        f"({risk.detail}). " + " ".join(remarks(run, law)),
        "bad" if grave else "good" if clean else "warn",
    )


def _tiles(law: LawSummary) -> Iterator[Tile]:
    scores, passes = law.scores, law.passes
    if passes.mostly_flown_by:
        own = f"the policy's own choice: {percent(passes.policy_share)}"
        yield Tile("Mostly flown by", f"the {passes.mostly_flown_by}", own)
    yield Tile("Reached", percent(scores.reached.value), bounds(scores.reached))
    risk = chance_cell(scores.loss_chance)
    yield Tile("Loss chance, one mission", risk.text, f"{risk.detail}; {scores.lost:,} lost")
    finished = f"{scores.finished:,} finished"
    for key in ("abs_error_km", "days", "delta_v_mps", "hot_passes"):
        cell = finished_cell(scores, key)
        yield Tile(TITLES[key], cell.text, "; ".join(filter(None, [cell.detail, finished])))
    if law.saving:
        saved_kg = law.saving.saved_as_given_kg
        yield Tile("Propellant saved, kg", f"{saved_kg:,.0f}", "against the engine")
