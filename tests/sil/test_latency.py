import json

import numpy as np
import pytest
from typer.testing import CliRunner

from ground.models.guidance import resolve
from ground.scenario import load_scenario
from sil.cli import app
from sil.handoff.latency.stages import stages
from sil.handoff.latency.timing import WrongOutput, durations_us

QUICK = "--calls", 200, "--paced-calls", 2


def test_every_stage_is_timed_on_both_back_ends_and_in_both_precisions(aerobrake):
    done = aerobrake("latency", *QUICK, "--budget-us", 1e9, "--json")
    assert done.returncode == 0, done.stderr
    survey = json.loads(done.stdout)
    backends = "onnxruntime", "native"
    assert {(row["stage"], row["backend"], row["precision"]) for row in survey["results"]} == {
        *((s, b, p) for s in ("policy", "cycle") for b in backends for p in ("float", "int8")),
        *(("surrogate", backend, "float") for backend in backends),
        ("predict", "native", "float"),
    }
    for row in survey["results"]:
        assert min(row["load_us"], row["first_us"]) > 0
        for part, calls in (row, 200), (row["paced"], 2):
            assert 0 < part["p50_us"] <= part["p99_us"] <= part["p999_us"] <= part["max_us"]
            assert sum(part["histogram"]["counts"]) == calls
    memory = survey["memory"]["flight_process_mib"]
    assert memory["native"] < memory["onnxruntime"] < 70


def test_a_decision_over_budget_exits_1(aerobrake):
    done = aerobrake("latency", "corridor", *QUICK, "--budget-us", 0.001)
    assert done.returncode == 1
    assert "on native; the budget is 0.001" in done.stderr
    assert "#" in done.stdout


def test_the_step_is_timed_against_its_deadline(monkeypatch, tmp_path):
    short = tmp_path / "short.toml"
    short.write_text('extends = "odyssey-steered"\nstart.apoapsis_radius_km = 5400')
    words = list(map(str, ["latency", "corridor", "--scenario", short, *QUICK]))
    survey = json.loads(CliRunner().invoke(app, [*words, "--json"]).stdout)
    step, cycle = (next(r for r in survey["results"] if r["stage"] == s) for s in ("step", "cycle"))
    assert (step["calls"], survey["step_deadline_us"], survey["over_budget"]) == (200, 1e6, False)
    assert 0 < step["p50_us"] < cycle["p50_us"]
    monkeypatch.setattr("sil.handoff.latency.survey", lambda *_: survey)
    step["paced"]["max_us"] = 1.1e6
    done = CliRunner().invoke(app, words)
    assert (done.exit_code, done.stderr) == (1, "a step took 1,100,000 us; its deadline is 1 s\n")


def test_a_timed_call_whose_output_is_wrong_is_caught():
    scenario = load_scenario("reference")
    stage = next(stages(resolve("ppo", scenario), scenario, ["native"]))
    assert len(durations_us(stage, np.arange(5), None)) == 5
    stage.expected[3, 0, 0] += 1e-3
    with pytest.raises(WrongOutput, match="policy on native"):
        durations_us(stage, np.arange(5), None)
