"""Each fault on `odyssey`, with the guard and without: `faults [CASES [FAULT...]]`.

Every case of `reboot` and `hang` starts a new process, which is most of the time taken.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from flightsw.binding import OUTCOMES
from ground.scenario.operations import FAULTS
from sil.bench.harness import Harness
from sil.report.figures import chance_cell, finished_cell
from sil.summary import summarise_scores
from tests.flying import setup_of

HARMLESS = ("lossy-link", "reboot", "bit-flip")  # these must leave every result as it was


def fly_share(fault, guard, cases, core):
    """The scores of these cases, and in how many of them the fault struck."""
    with Harness(
        setup_of("odyssey", guard=guard, faults=(fault,) if fault else ()), core
    ) as harness:
        results = [harness.fly(case) for case in cases]
    struck = sum(any(event.kind == "fault" for event in result.events) for result in results)
    return np.array([result.score for result in results]), struck


def fly(pool, cores, fault, guard, cases):
    jobs = [
        pool.submit(fly_share, fault, guard, share.tolist(), core)
        for share, core in zip(np.array_split(range(cases), len(cores)), cores, strict=True)
    ]
    scores, struck = zip(*(job.result() for job in jobs), strict=True)
    return np.concatenate(scores), sum(struck)


def row(fault, guard, scores, struck, clean):
    outcomes = np.array(OUTCOMES)[scores["outcome"]]
    summary = summarise_scores(scores)
    reached, lost, risk = summary.reached.value, summary.lost, chance_cell(summary.loss_chance)
    least, most = (0.98, 10) if fault == "dust-storm" else (0.99, 2)
    met = reached >= least and lost <= most * len(scores) / 1000
    same = np.sum(scores == clean)
    if fault in HARMLESS:
        met &= same == len(scores)
    goal = f"{least:.0%}, {most} in 1,000: {'met' if met else 'MISSED'}" if guard and fault else ""
    names, counts = np.unique(outcomes[outcomes != "reached"], return_counts=True)
    others = ", ".join(f"{count} {name}" for name, count in zip(names, counts, strict=True))
    return (
        f"{fault or 'none':<21}{'on' if guard else 'off':<5}{struck:7}{reached:9.1%}{lost:6}"
        f"{risk.text:>10} {risk.detail:<15}{summary.finished:9}"
        f"{finished_cell(summary, 'days').text:>7}{same:10}"
        f"  {goal:<26}{others}"
    )


def main(cases="1000", *faults):
    cases, cores = int(cases), sorted(os.sched_getaffinity(0))
    print(f"{cases:,} odyssey cases of each fault")
    print(
        f"{'fault':<21}guard struck  reached  lost{'loss chance':^26}"
        " finished   days  as clean  goal"
    )
    with ProcessPoolExecutor(len(cores), multiprocessing.get_context("spawn")) as pool:
        clean = {}
        for fault in (None, *(faults or FAULTS)):
            for guard in (True, False):
                scores, struck = fly(pool, cores, fault, guard, cases)
                print(
                    row(fault, guard, scores, struck, clean.setdefault(guard, scores)), flush=True
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
