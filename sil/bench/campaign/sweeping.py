"""Plan, start and resume a sweep."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Literal

from flightsw.errors import InputError
from sil.bench.campaign.driver import Workers, require_named_laws, resume, start_job
from sil.bench.campaign.grid import Variant
from sil.bench.campaign.progress import showing_progress, warn
from sil.bench.campaign.request import Request, fresh_folder
from sil.bench.results import plan_of
from sil.bench.results.record import differences
from sil.bench.results.sweep import Point, Sweep, SweepPlan, SweepRecord

MAX_FLIGHTS = 100_000_000
WARNINGS_SHOWN = 3


def plan_sweep(
    request: Request,
    variants: Iterable[Variant],
    kind: Literal["sweep", "stress"] = "sweep",
    skipped: Mapping[str, str] = {},
) -> SweepPlan:
    """Plan and validate each grid point exactly as a run of that point would be."""
    points, files, warnings = [], dict[str, bytes](), list[str]()
    variants = list(variants)
    if (flights := len(variants) * len(request.laws()) * request.cases) > MAX_FLIGHTS:
        raise InputError(f"{flights:,} cases in all; expected at most {MAX_FLIGHTS:,} in a sweep")
    for values, scenario, settings in variants:
        plan = plan_of(
            request.setups(scenario), request.cases, request.scenario_arguments(settings)
        )
        points.append(Point(values=values, record=plan.record))
        files |= {f"{points[-1].kept}/{path}": data for path, data in plan.files.items()}
        warnings += plan.warnings
    record = SweepRecord(format=1, kind=kind, points=points, skipped=dict(skipped), telemetry=True)
    return SweepPlan(record, files, list(dict.fromkeys(warnings)))


def start_sweep(out: Path | None, plan: SweepPlan, workers: Workers) -> Sweep:
    more = len(plan.warnings) - WARNINGS_SHOWN
    warn([*plan.warnings[:WARNINGS_SHOWN], *[f"and {more} more, in the report"] * (more > 0)])
    record, first = plan.record, plan.record.points[0].record
    name = f"{first.scenario['name']} {record.kind}"
    with showing_progress(name, len(record.points) * len(first.guidance) * first.cases) as progress:
        folder = out or fresh_folder(name)
        return start_job(folder, lambda: Sweep.create(folder, plan), workers, progress)


def finish_sweep(
    out: Path, named: Collection[str], workers: Workers, wanted: SweepPlan | None = None
) -> Sweep:
    """Resume a sweep with its stored settings, which must match `wanted` if that is given."""
    sweep = Sweep.open(out, named)
    first = sweep.points[0]
    require_named_laws(sweep)
    if wanted is None and set(named) - set(first.guidance):
        raise InputError(f"{out}: its guidance is {','.join(first.guidance)}; expected no other")
    if wanted is not None:
        _check_same(sweep, wanted.record)
    if missing := sweep.missing():
        for point in {part.point for part in missing}:
            sweep.points[point].check_unchanged(out)
        with showing_progress(first.record.scenario["name"], sweep.flights) as progress:
            resume(sweep, workers, progress)
    return sweep


def _check_same(sweep: Sweep, wanted: SweepRecord) -> None:
    def grid(record: SweepRecord) -> dict[str, list[object]]:
        keys = record.points[0].values
        return {key: list(dict.fromkeys(p.values[key] for p in record.points)) for key in keys}

    for difference in differences(grid(sweep.record), grid(wanted)):
        raise InputError(f"{sweep.folder}: {difference}; expected the sweep's own values")
    for run, point in zip(sweep.points, wanted.points, strict=True):
        run.check_same(point.record, sweep.folder)
