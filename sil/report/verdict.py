"""The top of the report: the answer, in plain words."""

from collections.abc import Iterator

from sil.page import Block, Note, Section, Tile
from sil.report.figures import (
    TITLES,
    bounds,
    chance_cell,
    clear_sign,
    counted,
    figure,
    finished_cell,
    law_label,
    listed,
    odds,
    percent,
    words,
)
from sil.results import Run
from sil.summary import LawSummary, Summary
from sil.summary.confidence import Estimate

_TILES = {
    "days": "from the start to the exit burn",
    "delta_v_mps": "the small burns that steer periapsis",
    "hot_passes": "above the corridor, the band of heating that is aimed for",
    "abs_error_km": "the last apoapsis against the target",
}
# What is better when less, with its unit.
_MERITS = {
    "days": ("time", " days"),
    "delta_v_mps": ("trim ΔV", " m/s"),
    "hot_passes": ("hot passes", ""),
    "abs_error_km": ("accuracy", " km"),
}


def conditions(run: Run) -> str:
    said = [
        counted(run.cases, "case") + " for each law" * (len(run.guidance) > 1),
        f"seed {run.seed}",
        "guard on" if run.record.guard else "guard off",
    ]
    return ", ".join(said) + f"; faults: {', '.join(run.faults)}" * bool(run.faults)


def remarks(run: Run, law: LawSummary) -> Iterator[str]:
    """What the table of results does not show, if there is any such thing."""
    scores = law.scores
    failed = {name: n for name, n in scores.outcomes.items() if n and name != "reached"}
    if failed and scores.cases > 1:
        counts = ", ".join(f"{count:,} {words(name)}" for name, count in failed.items())
        yield f"Not reached: {counts}."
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
        yield (
            f"{counted(scores.left_envelope, 'case')} left the model's envelope, "
            "the range that it was trained on."
        )
    fallbacks = [choice for choice in law.passes.choices if choice.source == "corridor"]
    if fallbacks and law.passes.policy_share is not None:
        share = percent(sum(choice.passes for choice in fallbacks) / law.passes.count)
        yield f"The corridor law flew {share} of the passes (mostly: {words(fallbacks[0].reason)})."
    if run.record.flight and (timing := law.latency.get("decision")):
        yield f"A decision on board took {timing.p50_us:.0f} µs, and {timing.p99_us:.0f} µs at p99."


def terms(run: Run) -> Note:
    target = run.scenario.target
    return Note(
        "The task.",
        "Each pass through the air, at periapsis, lowers the orbit's far point, or apoapsis. To "
        f"reach the target is to leave the air within {target.tolerance_km:g} km of an apoapsis "
        f"radius of {target.apoapsis_radius_km:,g} km, with no limit broken on the way. A "
        "spacecraft is lost if it is destroyed, or left in an orbit that will destroy it. The "
        f"burns are chosen by a law: {'; '.join(_laws(run))}.",
    )


def _laws(run: Run) -> Iterator[str]:
    for law in run.record.guidance:
        trained = "policy.onnx" in law.hashes
        kind = "a trained network, or policy" if trained else "the classic heat-corridor rule"
        yield f"{law.name} is {'your own function' if law.law else kind}"


def warnings(run: Run) -> list[Note]:
    unguarded = ["The guard, which overrules unsafe burns, was off."] * (not run.record.guard)
    more = run.record.extending_to
    extending = [f"This run is being extended to {more:,} cases."] * bool(more)
    texts = [*unguarded, *extending, *run.record.warnings]
    return [Note("Warning.", text, "warn") for text in texts]


def verdict(run: Run, summary: Summary) -> Section:
    (first, law), *others = summary.laws.items()
    text = (
        "A case is one simulated mission, with its own start, air and errors. Each range is a 95% "
        "interval: about one in twenty such ranges misses the true figure."
    )
    blocks: list[Block] = [
        *(_note(run, law_label(summary, name), law) for name, law in summary.laws.items()),
        *warnings(run),
        terms(run),
        *_tiles(law, f"{first}; " * bool(others)),
        *(_against_the_first(summary, name) for name, _ in others),
    ]
    return Section("The answer", text, blocks)


def safety_words(law: LawSummary) -> tuple[str, str]:
    """A heading, and the reason for it."""
    risk, safety = law.scores.loss_chance, law.safety
    chance = (
        f"The chance of losing the spacecraft in one mission is {odds(risk.value)}, and may be "
        f"from {odds(risk.low or 0)} to {odds(risk.high or 1)}."
    )
    if not safety:
        return "not judged", f"{chance} The run states no accepted chance to judge it by."
    chance += f" The accepted chance is {odds(safety.accepted)}."
    if safety.safe_enough is not None:
        return "safe enough" if safety.safe_enough else "not safe enough", chance
    few = law.scores.cases < safety.fewest_cases
    needed = f"at least {safety.fewest_cases:,} cases" if few else "more cases"
    if risk.value <= safety.accepted:
        return "looks safe enough, but not yet shown", f"{chance} To show it takes {needed}."
    return "looks too risky, but not yet shown", f"{chance} More cases would tell."


def _note(run: Run, name: str, law: LawSummary) -> Note:
    scores, safe = law.scores, law.safety and law.safety.safe_enough
    reached = scores.outcomes["reached"]
    grave = safe is False or scores.outcomes["error"] or (scores.lost and not safe)
    doubts = law.passes.mostly_flown_by or law.never_fired or scores.reached.value < 0.99
    heading, why = safety_words(law)
    return Note(
        f"{name}: {heading}.",
        f"{why} {reached:,} of {counted(scores.cases, 'case')} reached the target and "
        f"{scores.lost:,} {'was' if scores.lost == 1 else 'were'} lost, so the chance of success "
        f"is {percent(scores.reached.value)} ({bounds(scores.reached)}). "
        + " ".join(remarks(run, law)),
        "bad" if grave else "good" if safe and not doubts else "warn",
    )


def _against_the_first(summary: Summary, name: str) -> Note:
    first, *_ = summary.laws
    of_all, exits = summary.paired[name], summary.paired_exits[name]
    merits: dict[str, tuple[Estimate, str]] = {
        "risk": (of_all["loss_chance"].times(1000), " in 1,000"),
        "success": (of_all["reached"].times(-100), " points"),
    }
    merits |= {what: (exits.means[k], unit) for k, (what, unit) in _MERITS.items() if exits.means}
    sides: dict[int, list[str]] = {-1: [], 0: [], 1: []}
    for what, (excess, unit) in merits.items():
        sign = clear_sign(excess)
        ends = sorted(abs(end or 0) for end in (excess.low, excess.high))
        size = " to ".join(figure(end, 2) for end in ends)
        sides[sign].append(f"{what} (by {size}{unit})" if sign else what)
    said = [
        f"{law_label(summary, winner)} is better at {listed(sides[sign])}."
        for sign, winner in ((1, first), (-1, name))
        if sides[sign]
    ]
    if sides[0]:
        said.append(f"These cases cannot tell them apart in {listed(sides[0], 'or')}.")
    if exits.finished < summary.laws[name].scores.cases:
        said.append(f"All but risk and success are of the {exits.finished:,} that both finished.")
    return Note(f"{first} against {name}, on the same cases.", " ".join(said))


def _tiles(law: LawSummary, whose: str) -> Iterator[Tile]:
    scores, passes = law.scores, law.passes
    if passes.mostly_flown_by:
        own = f"the policy's own choice: {percent(passes.policy_share)}"
        yield Tile("Mostly flown by", f"the {passes.mostly_flown_by}", own)
    risk = chance_cell(scores.loss_chance)
    yield Tile("Chance of a loss", risk.text, whose + risk.detail)
    yield Tile("Chance of success", percent(scores.reached.value), whose + bounds(scores.reached))
    for key, meaning in _TILES.items():
        cell = finished_cell(scores, key)
        yield Tile(TITLES[key], cell.text, "; ".join(filter(None, [cell.detail, meaning])))
    if law.navigation and law.navigation.errors:
        alone = f"{law.navigation.days_alone['mean']:.1f}"
        yield Tile("Days alone", alone, "the longest time with no word from Earth")
    if law.saving:
        saved_kg = law.saving.saved_as_given_kg
        yield Tile("Propellant saved, kg", f"{saved_kg:,.0f}", "against braking by engine")
