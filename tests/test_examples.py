import json
import subprocess
import sys
from pathlib import Path

from sil.bench.results import Run

ROOT = Path(__file__).parents[1]


def test_the_example_law_reaches_the_target_without_the_guard(aerobrake, tmp_path):
    law = "examples.set_point_law:burn"
    options = "--guidance", law, "--no-guard", "--cases", 5, "--out", tmp_path, "--json"
    done = aerobrake("run", "reference", *options, cwd=ROOT)
    scores = json.loads(done.stdout)["laws"][law]["scores"]
    assert scores["outcomes"]["reached"] == 5
    assert scores["means"]["hot_passes"]["value"] == 0


def test_a_stable_baselines_policy_is_trained_imported_and_flown(tmp_path):
    options = "--steps", "8000", "--cases", "2", "--out", tmp_path / "sb3"
    subprocess.run(
        [sys.executable, "-m", "examples.stable_baselines", *options], cwd=ROOT, check=True
    )
    run = Run.open(tmp_path / "sb3" / "run")
    passes = run.read("passes", run.guidance[0])
    assert "policy" in passes["source"]
