"""What users stored with version 0.1.0 opens whole."""

import json
import tarfile

import numpy as np
import pytest
from typer.testing import CliRunner

from flightsw.errors import InputError
from flightsw.model import Model, parse_model
from ground.training import learner
from sil.cli import app
from tests.conftest import SHARED

ARCHIVE = SHARED.parent / "released" / "0f6b2b4.tar.gz"
RESUME = "train ppo reference --steps 400000 --resume --out model"

pytestmark = pytest.mark.skipif(not ARCHIVE.is_file(), reason="../shared/released is absent")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as files:
        files.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def typed(command, status=0):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


def contents(folder, pattern):
    return {path: path.read_bytes() for path in folder.glob(pattern)}


def leaves(values, key=()):
    if isinstance(values, dict):
        return {k: v for name in values for k, v in leaves(values[name], (*key, name)).items()}
    return {key: values}


def test_the_scenario_flies():
    results = json.loads(typed("run mission.toml --cases 2 --workers 1 --out new --json"))
    assert results["laws"]["ppo"]["scores"]["reached"]["value"] == 1


def test_the_run_gives_its_figures_and_keeps_its_tables(released):
    tables = contents(released, "run/*.parquet/*")
    then = leaves(json.loads((released / "run-summary.json").read_text()))
    now = leaves(json.loads(typed("report run --json")))
    del then["folder",], then["report",]
    assert {key: now.get(key) for key in then} == then
    assert contents(released, "run/*.parquet/*") == tables


def test_a_replay_says_which_version_flew_the_run():
    done = CliRunner().invoke(app, ["replay", "run", "--case", "1"], catch_exceptions=False)
    assert "flown by another version, 0.1.0" in done.stdout
    assert done.exit_code == ("differs from the run" in done.stdout)


@pytest.mark.parametrize("table", ["cases", "passes"])
def test_a_part_copied_over_another_is_noticed_without_a_stamp(released, table):
    first, second = sorted(released.glob(f"run/{table}.parquet/*"))
    second.write_bytes(first.read_bytes())
    with pytest.raises(InputError, match=r"01-0000000\.parquet.*another law"):
        typed("report run")


def test_the_model_flies_exports_and_is_timed():
    run = typed("run reference --guidance model --cases 2 --workers 1 --out new --json")
    assert json.loads(run)["laws"]["model"]["scores"]["reached"]["value"] == 1
    assert "int8 policy reaches" in typed("export model --scenario reference --cases 2 --out c")
    timed = typed("latency model --scenario reference --calls 10 --paced-calls 1 --json")
    assert json.loads(timed)["results"]


def test_the_training_resumes_to_the_same_model_whatever_the_flight_logic(released, monkeypatch):
    monkeypatch.delattr(learner, "survey")
    before = contents(released, "model/*.*[xn]")
    assert len(before) == 4
    typed(RESUME)
    assert contents(released, "model/*.*[xn]") == before

    # The checkpoint is now of version 2, and enough to make the policy again.
    (path := released / "model" / "policy.onnx").unlink()
    typed(RESUME)
    then, now = before[path], path.read_bytes()
    assert bytes(parse_model(now, "").graph) == bytes(parse_model(then, "").graph)
    then, now = Model(then).metadata, Model(now).metadata
    assert (now.envelope, now.check_inputs) == (then.envelope, then.check_inputs)
    np.testing.assert_allclose(now.check_outputs, then.check_outputs, atol=1e-4)


def test_the_hand_off_passes_on_its_own_c():
    checks = json.loads(typed("verify hand-off --json"))["checks"]
    assert checks[-1]["name"] == "C on host"
    assert checks[-1]["figures"]["decisions"] > 0
