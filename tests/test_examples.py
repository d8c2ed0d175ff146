import json
import subprocess
import sys
from pathlib import Path

import pytest

from aerobrake import run
from examples import set_point_law
from sil.bench.results import Run

ROOT = Path(__file__).parents[1]


def test_the_example_law_reaches_the_target_without_the_guard(aerobrake, tmp_path):
    law = "examples.set_point_law:burn"
    options = "--guidance", law, "--no-guard", "--cases", 5, "--out", tmp_path, "--json"
    done = aerobrake("run", "reference", *options, cwd=ROOT)
    scores = json.loads(done.stdout)["laws"][law]["scores"]
    assert scores["outcomes"]["reached"] == 5
    assert scores["means"]["hot_passes"]["value"] == 0


@pytest.mark.parametrize("scenario", ["odyssey", "reference"])
def test_the_example_law_flies_to_the_target_with_no_handover(scenario, tmp_path):
    options = {"cases": 4, "seed": 3, "workers": 1, "out": tmp_path, "report": False}
    flown = run(scenario, guidance=set_point_law.burn, **options)
    assert flown.cases["outcome"].to_pylist() == ["reached"] * 4
    assert flown.cases["fallback_passes"].to_pylist() == [0] * 4
    sources = flown.passes["source"].to_pylist()
    assert sources.count("policy") > 0.9 * len(sources)


def test_a_stable_baselines_policy_is_trained_imported_and_flown(tmp_path):
    options = "--steps", "8000", "--cases", "2", "--out", tmp_path / "sb3"
    subprocess.run(
        [sys.executable, "-m", "examples.stable_baselines", *options], cwd=ROOT, check=True
    )
    flown = Run.open(tmp_path / "sb3" / "run")
    passes = flown.read("passes", flown.guidance[0])
    assert "policy" in passes["source"]
