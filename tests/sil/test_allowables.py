"""What reports, verdicts and sweeps say of the allowables."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import aerobrake
from sil.analysis.report import write_report
from sil.analysis.report.judgement import exceedances_in_words, verdict_on
from sil.analysis.summary import summarise
from sil.analysis.summary.exceedances import exceedances
from tests.pages import text_of
from tests.sil.test_answers import SHORT, flown, marks_of
from tests.sil.test_verdicts import assessed, cases_of

TIERS = "allowable.heat_rate_w_cm2=0.15", "allowable.heat_load_j_cm2=40", "allowable.exceedances=20"


def judged(cases, counts, accepted):
    law = assessed(cases_of(cases, allowable_exceedances=counts))
    return replace(law, exceedances=exceedances(law.scores, accepted))


@pytest.mark.parametrize(
    ("counts", "accepted", "verdict", "style", "words"),
    [
        ([0, 1], 1, "safe enough", "good", "0.5 per campaign (95% interval: 0.486 to 0.514)"),
        ([0, 1], 0.4, "exceeds the allowables too often", "bad", "more than the 0.4 accepted"),
        ([0, 1], 0.5, "safe enough; too few cases to judge the exceedances", "warn", "uncertain"),
        ([0], 1e-4, "safe enough; too few cases to judge the exceedances", "warn", "to 0.00074)"),
    ],
)
def test_exceedances_are_accepted_only_if_their_whole_interval_is(
    counts, accepted, verdict, style, words
):
    law = judged(5000, counts, accepted)
    assert (str(verdict_on(law)), verdict_on(law).style) == (verdict, style)
    assert words in next(exceedances_in_words(law))


@pytest.mark.parametrize("mean", [0.02, 0.1, 1, 10])
def test_the_interval_covers_the_true_mean_of_rare_and_common_exceedances(mean):
    samples = stats.poisson.rvs(mean, size=(150, 30), random_state=1)
    found = [judged(30, counts, 1).exceedances.per_campaign for counts in samples]
    assert np.mean([each.low <= mean <= each.high for each in found]) > 0.9


def test_a_report_gives_both_tiers_and_counts_the_passes_over_an_allowable(tmp_path):
    run = flown(tmp_path, "target.apoapsis_radius_km=7000", *TIERS)
    passes, page = run.read("passes", "corridor"), write_report(run)
    over = (passes["peak_heat_rate_w_cm2"] > 0.15) | (passes["heat_load_j_cm2"] > 40)
    found = summarise(run).to_json()["laws"]["corridor"]["exceedances"]
    assert found["per_campaign"]["value"] == pytest.approx(over.sum() / run.cases) and over.any()
    assert (found["accepted"], found["most"]) == (20, np.bincount(passes["case"][over]).max())
    for title, style in ("Greatest heat rate", "upright"), ("Heat rate", "level"):
        lines = {(style, "survival limit, 0.45 W/cm²"), (style, "allowable, 0.15 W/cm²")}
        assert lines <= marks_of(page, title).keys()
    assert marks_of(page, "Greatest heat load")["upright", "allowable, 40 J/cm²"]["x"] == [40]
    assert "the 20 accepted" in text_of(page)


def test_a_report_states_the_thermocouple_and_what_was_declared_to_the_guard(tmp_path):
    declared = "thermocouple.noise_k=2", "estimator.student_degrees=5", "estimator.step_chance=0.02"
    text = text_of(write_report(flown(tmp_path, "limits.max_passes=2", *declared, cases=1)))
    for words in "a noise of 2 K", "t with 5 degrees", "×2 on 2.0% of passes":
        assert words in text
    assert "Allowable exceedances" not in text


def test_a_sweep_gives_exceedances_only_at_the_points_with_an_allowable(tmp_path):
    vary = {"allowable.heat_rate_w_cm2": [0, 0.15]}
    sweep = aerobrake.sweep("odyssey", vary, cases=3, settings=[SHORT], out=tmp_path, workers=1)
    none, some = sweep.table.to_pylist()
    assert (none["allowable_exceedances"], none["accepted_exceedances"]) == (None, None)
    assert some["accepted_exceedances"] == 1
    assert some["allowable_exceedances_high"] > some["allowable_exceedances"] >= 0
