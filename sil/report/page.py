"""The report's sections in order, and the page of one case."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from flightsw.errors import InputError
from sil.page import Block, Group, Note, Section, render, write_page
from sil.report import comparison, software
from sil.report.bands import bands
from sil.report.basis import basis
from sil.report.changes import Changes, changes_of
from sil.report.drivers import Drivers, drivers_section, fifths_of
from sil.report.faults import faults_section
from sil.report.figures import counted, law_label, words
from sil.report.limits import Limit, limits_of
from sil.report.margins import Margin, margins_section
from sil.report.navigation import navigation_section
from sil.report.paths import PathFilter
from sil.report.provenance import provenance
from sil.report.spread import Histograms, spread_section
from sil.report.story import MOST_EVENTS, Story
from sil.report.verdict import remarks, terms, verdict, warnings
from sil.report.worst import MOST_PASSES_EACH, Odd, Worst, worst_section
from sil.results import Columns, Run
from sil.summary import Summary, summarise


def write_report(run: Run, summary: Summary | None = None) -> Path:
    summary, changes = summary or summarise(run), changes_of(run.record.scenario)
    sections = [
        *(_campaign if run.cases > 1 else _one_flight)(run, summary, changes),
        software.guard(summary),
        software.events(summary),
        software.latency(run, summary),
        provenance(run, summary),
    ]
    path, kind = run.folder / "report.html", "Campaign" if run.cases > 1 else "Flight"
    flown = counted(run.cases, "simulated mission") + " for each law" * (len(run.guidance) > 1)
    try:
        title = f"{kind} report: {run.scenario.name}"
        write_page(path, title, _subtitle(run, changes, flown), sections, PathFilter(run))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `aerobrake report` writes it again") from None
    return path


def story_page(run: Run, guidance: str, tables: dict[str, Columns], remark: Note) -> bytes:
    """The page of one case, from its rows of the tables."""
    story = Story(run.scenario, limits_of(run), tables)
    title = f"Case {story.score['case']} under {guidance}"
    section = Section("The flight", "", [story.note(title), remark, terms(run), *story.blocks()])
    subtitle = _subtitle(run, changes_of(run.record.scenario), f"seed {run.seed}")
    return render(f"{title}: {run.scenario.name}", subtitle, [section], PathFilter(run))


def _subtitle(run: Run, changes: Changes, flown: str) -> str:
    start_km, target = fmean(run.scenario.start.apoapsis_radius_km), run.scenario.target
    task = f"{start_km:,.0f} to {target.apoapsis_radius_km:,.0f} km"
    said = [
        changes.description,
        f"Apoapsis radius from {task}" * (task not in changes.description),
        f"{counted(len(changes.values), 'value')} changed from {changes.shipped}"
        * bool(changes.values),
        flown,
        f"faults: {', '.join(map(words, run.faults))}" * bool(run.faults),
    ]
    return " · ".join(filter(None, said))


def _campaign(run: Run, summary: Summary, changes: Changes) -> list[Section]:
    limits, fifths = limits_of(run), fifths_of(run)
    histograms = {name: Histograms(run, summary) for name in run.guidance}
    drivers = {name: Drivers(fifths) for name in run.guidance}
    worst, odd = {name: Worst() for name in run.guidance}, {name: Odd() for name in run.guidance}
    for name in run.guidance:
        for part in run.parts(name):
            cases = run.read_part("cases", part)
            for tally in (histograms[name], drivers[name], worst[name], odd[name]):
                tally.add(cases)
    tables = [
        comparison.comparison_table(summary),
        comparison.paired_table(summary),
        comparison.outcomes_table(summary),
        comparison.heating_table(summary),
        comparison.flown_table(summary),
        comparison.saving_table(summary),
    ]
    return [
        verdict(run, summary),
        basis(run, summary, changes),
        Section("Results", "", [table for table in tables if table.rows]),
        _margins(run, summary, limits),
        faults_section(run, summary),
        worst_section(run, summary, limits, worst, odd),
        navigation_section(run, summary),
        bands(run, summary),
        spread_section(run, summary, histograms),
        drivers_section({law_label(summary, name): law for name, law in drivers.items()}),
    ]


def _one_flight(run: Run, summary: Summary, changes: Changes) -> list[Section]:
    limits = limits_of(run)
    stories = {name: Story.stored(run, limits, name, 0) for name in run.guidance}
    most_passes = 4 * MOST_PASSES_EACH // len(stories)

    def notes() -> Iterator[Block]:
        for name, story in stories.items():
            note = story.note(law_label(summary, name))
            more = remarks(run, summary.laws[name])
            yield Note(note.title, " ".join([note.text, *more]), note.style)

    text = "This is one simulated mission, so it cannot say how likely any outcome is."
    charts = [
        Group(Note(law_label(summary, name)), story.blocks(most_passes, MOST_EVENTS), index > 0)
        for index, (name, story) in enumerate(stories.items())
    ]
    return [
        Section(
            "The flight",
            text,
            [*notes(), *warnings(run), terms(run), comparison.flights_table(summary)],
        ),
        basis(run, summary, changes),
        Section("Pass by pass", "", charts if len(charts) > 1 else charts[0].blocks),
        _margins(run, summary, limits),
        faults_section(run, summary),
    ]


def _margins(run: Run, summary: Summary, limits: list[Limit]) -> Section:
    wanted = list({"pass", *(column for limit in limits for column in limit.columns)})
    laws = {name: [Margin(run, limit) for limit in limits] for name in run.guidance}
    for name, margins in laws.items():
        for part in run.parts(name):
            passes = run.read_part("passes", part, wanted)
            for margin in margins:
                margin.add(passes)
    return margins_section(run, summary, laws)
