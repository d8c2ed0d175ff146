"""A finished sweep's statistics, and the one table of them."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from flightsw.errors import InputError
from sil.results.sweep import Sweep, Value
from sil.summary.confidence import Estimate
from sil.summary.safety import Safety, safety
from sil.summary.scores import Scores, ScoreTally

MEANS = ("days", "delta_v_mps", "total_delta_v_mps", "hot_passes")  # over the cases that finished


class Result(NamedTuple):
    """Of one law at one point."""

    point: int
    values: dict[str, Value]
    guidance: str
    scores: Scores
    safety: Safety

    def estimate(self, name: str) -> Estimate | None:
        """`reached`, `loss_chance` or one of MEANS, which there is none of if no case finished."""
        scores = self.scores
        rates = {"reached": scores.reached, "loss_chance": scores.loss_chance}
        return (scores.means_of_exits | rates).get(name)


def results_of(sweep: Sweep) -> list[Result]:
    if missing := sum(part.size for part in sweep.missing()):
        raise InputError(
            f"{sweep.folder}: {missing:,} cases are not flown yet; expected a finished sweep: "
            f"{sweep.resume_command}"
        )
    results = []
    for number, point in enumerate(sweep.record.points):
        for place, law in enumerate(point.record.guidance):
            tally = ScoreTally()
            for block in sweep.blocks(number, place):
                tally.add(block)
            scores = tally.result()
            verdict = safety(scores, point.record.scenario["limits"]["loss_chance"])
            results.append(Result(number, point.values, law.name, scores, verdict))
    return results


def table_of(results: Sequence[Result]) -> pa.Table:
    """sweep.parquet."""
    columns = {key: pa.array([row.values[key] for row in results]) for key in results[0].values}
    columns["guidance"] = pa.array([row.guidance for row in results])
    for name in ("reached", "loss_chance", *MEANS):
        estimates = [row.estimate(name) for row in results]
        for suffix, end in ("", "value"), ("_low", "low"), ("_high", "high"):
            ends = [estimate and getattr(estimate, end) for estimate in estimates]
            columns[name + suffix] = pa.array(ends, pa.float64())
    for name in ("cases", "finished", "lost", "left_envelope"):
        columns[name] = pa.array([getattr(row.scores, name) for row in results])
    columns["accepted_loss_chance"] = pa.array([row.safety.accepted for row in results])
    columns["safe_enough"] = pa.array([row.safety.safe_enough for row in results], pa.bool_())
    columns["point"] = pa.array([row.point for row in results])
    return pa.table(columns, metadata={"aerobrake_sweep_format": "1"})
