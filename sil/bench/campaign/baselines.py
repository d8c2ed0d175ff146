"""Rerun cases with one fault omitted, so that the report can give each fault's cost."""

from collections.abc import Iterator

import numpy as np

from sil.bench.harness import Setup
from sil.bench.results import Columns, Run, columns_of
from sil.bench.results.columns import joined, rows_of
from sil.bench.results.responses import following, logged, starts
from sil.bench.results.stretches import Stretches
from sil.bench.unlinked import Recorder

FAILURES_PER_PART = 3


def baselines(run: Run, fly: Recorder, setup: Setup, flown: dict[str, Columns]) -> Columns:
    """Return the `baselines` table: a case is rerun once per fault that fired, without that fault.
    Only cases numbered below `baseline_cases`, and this batch's first few failures, are rerun."""
    cases = flown["cases"]
    failed = cases["case"][cases["outcome"] != "reached"][:FAILURES_PER_PART]

    def tables() -> Iterator[Columns]:
        yield rows_of(cases, slice(0)) | dict.fromkeys(
            ("without", "responses"), np.empty(0, object)
        )
        for fault in run.faults:
            for case, start in sorted(starts(logged(flown["events"]), fault).items()):
                if case < run.record.baseline_cases or case in failed:
                    again = columns_of(setup, [fly(case, without=fault)])
                    telemetry = Stretches.of(again["passes"])
                    seen = following(logged(again["events"]), telemetry, {case: start})
                    more = {"without": fault, "responses": ",".join(event.name for event in seen)}
                    yield again["cases"] | {key: np.array([more[key]], object) for key in more}

    return joined(list(tables()))
