"""Each fault on `odyssey`, over the link: `faults [CASES [DAYS_BETWEEN_FIXES [FAULT...]]]`.

0 days is no fix at all. Every case of `reboot` and `hang` starts a new process, and a spacecraft
that waits for Earth in vain flies on to the timeout: those take most of the time.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from flightsw.binding import OUTCOMES
from ground.scenario.operations import FAULTS
from sil.bench.harness import Harness
from sil.report.figures import finished_cell
from sil.summary import summarise_scores
from tests.flying import setup_of


def fly_share(fault, days, cases, core):
    """The scores of these cases, and in how many of them the fault struck."""
    setup = setup_of("odyssey", f"flight.fix_interval_days={days}", faults=(fault,) * bool(fault))
    scores, struck = [], 0
    with Harness(setup, core) as harness:
        for result in map(harness.fly, cases):
            scores.append(result.score)
            faults = [event for event in result.events if event.kind == "fault"]
            struck += any(not event.detail.startswith("no effect") for event in faults)
    return np.array(scores), struck


def fly(pool, cores, fault, days, cases):
    jobs = [
        pool.submit(fly_share, fault, days, share.tolist(), core)
        for share, core in zip(np.array_split(range(cases), len(cores)), cores, strict=True)
    ]
    scores, struck = zip(*(job.result() for job in jobs), strict=True)
    return np.concatenate(scores), sum(struck)


def row(fault, scores, struck, clean):
    outcomes = np.array(OUTCOMES)[scores["outcome"]]
    summary = summarise_scores(scores)
    names, counts = np.unique(outcomes[outcomes != "reached"], return_counts=True)
    others = ", ".join(f"{count} {name}" for name, count in zip(names, counts, strict=True))
    return (
        f"{fault or 'none':<21}{struck:6}{summary.reached.value:9.1%}{summary.lost:6}"
        f"{1000 * summary.loss_chance.value:15.2f}{finished_cell(summary, 'days').text:>7}"
        f"{np.sum(scores == clean):10}  {others}"
    )


def main(cases="1000", days="3", *faults):
    cases, cores, clean = int(cases), sorted(os.sched_getaffinity(0)), None
    print(f"{cases:,} cases of each; days between fixes: {days}")
    print(f"{'fault':<21}struck  reached  lost  risk in 1,000   days  as clean")
    with ProcessPoolExecutor(len(cores), multiprocessing.get_context("spawn")) as pool:
        for fault in (None, *(faults or FAULTS)):
            scores, struck = fly(pool, cores, fault, days, cases)
            clean = scores if clean is None else clean
            print(row(fault, scores, struck, clean), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
