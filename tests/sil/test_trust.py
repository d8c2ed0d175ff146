"""An untrusted folder cannot run code or reach outside itself, and outputs leak no local path."""

import json
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from onnx import helper, numpy_helper, save
from typer.testing import CliRunner

from flightsw.errors import InputError
from ground.models.guidance import model_folder
from ground.scenario import load_scenario
from ground.scenario.stored import changed_keys, stored
from ground.training.request import Request
from sil.bench.results import Run
from sil.cli import app, main

SHORT = "--set target.apoapsis_radius_km=9500 --workers 1"


def invoke(command):
    done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flown") / "run"
    invoke(f"run reference {SHORT} --cases 20 --guidance ppo,corridor --out {folder}")
    return folder


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def theirs(flown, tmp_path):
    return shutil.copytree(flown, tmp_path / "theirs")


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes").write_text("mine")
    yield tmp_path / "mine"
    assert [(p.name, p.read_text()) for p in (tmp_path / "mine").iterdir()] == [("notes", "mine")]


@pytest.fixture
def profile(tmp_path):
    rows = (f"{km},{8.7e-7 * np.exp((90 - km) / 6.3)},150\n" for km in range(0, 400, 10))
    (tmp_path / "profile.csv").write_text(
        "altitude_km,density_kg_m3,temperature_k\n" + "".join(rows)
    )
    return tmp_path / "profile.csv"


def edit_record(folder, change):
    record = json.loads((folder / "run.json").read_text())
    change(record)
    (folder / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize(
    "command",
    [
        "replay theirs --case 0",
        "replay theirs --case 0 --guidance ppo",
        "run --resume --out theirs",
        "run --resume --out theirs --guidance ppo,corridor",
    ],
)
def test_a_module_that_only_the_record_names_is_not_imported(theirs, tmp_path, command):
    (tmp_path / "planted.py").write_text("open('ran', 'w').close()\nburn = len\n")
    edit_record(theirs, lambda record: record["guidance"][0].update(law="planted:burn"))
    with pytest.raises(InputError, match=r"only if you name it.*--guidance planted:burn"):
        invoke(command)
    assert not (tmp_path / "ran").exists()


def test_a_stateful_law_is_reset_for_each_case(tmp_path):
    (tmp_path / "tally").mkdir()
    (tmp_path / "tally" / "calls.py").write_text("seen = []\n")
    (tmp_path / "counting.py").write_text(
        "from tally import calls\n"
        "def burn(features, own=[]):\n"
        "    own.append(1), calls.seen.append(1)\n"
        "    return 0.05 * (len(own) == 2) + 0.1 * (len(calls.seen) == 3)\n"
    )
    invoke(f"run reference {SHORT} --cases 3 --no-guard --guidance counting:burn --out run")
    run = Run.open(tmp_path / "run")
    for case in range(3):
        burns = run.read("passes", "counting:burn", case)["delta_v_mps"]
        assert burns[:4] == pytest.approx([0, 0.05, 0.1, 0])
    assert "bit for bit" in invoke(run.replay_command("counting:burn", 2).split(" ", 1)[1]).stdout
    shutil.rmtree(tmp_path / "run" / "cases.parquet")
    invoke(run.resume_command.split(" ", 1)[1])
    assert not run.missing()


@pytest.mark.parametrize(
    ("link", "command"),
    [
        ("replay", "replay theirs --case 0"),
        ("events.parquet", "run --resume --out theirs --workers 1"),
        ("models", "replay theirs --case 0"),
    ],
)
def test_a_link_to_another_folder_is_refused(theirs, mine, link, command):
    shutil.rmtree(theirs / link, ignore_errors=True)
    (theirs / link).symlink_to(mine)
    with pytest.raises(InputError, match="leads out of theirs"):
        invoke(command)


def test_a_link_in_place_of_an_output_is_not_followed(theirs, mine):
    (theirs / "replay" / "case-0").mkdir(parents=True)
    (theirs / "cases.parquet" / "00-0000010.parquet").unlink()
    (theirs / "report.html").unlink()
    for link in ("report.html", "replay/case-0/timeline.txt", "cases.parquet/.00-0000010.parquet"):
        (theirs / link).symlink_to(mine / "notes")
    invoke("run --resume --out theirs --workers 1")
    assert "bit for bit" in invoke("replay theirs --case 0").stdout


@pytest.mark.parametrize("link", ["training.jsonl", "checkpoint.npz"])
def test_a_training_is_not_resumed_through_a_link(tmp_path, mine, link):
    Request("corridor", load_scenario("reference"), steps=1).session(tmp_path / "model", False)
    (tmp_path / "model" / link).symlink_to(mine / "notes")
    with pytest.raises(InputError, match="leads out of model"):
        invoke("train corridor reference --steps 1 --resume --out model")


@pytest.mark.parametrize("path", ["{profile}", "../profile.csv"])
def test_a_record_cannot_name_a_file_outside_its_folder(theirs, profile, path):
    path = path.format(profile=profile)
    edit_record(theirs, lambda record: record["scenario"]["atmosphere"].update(file=path))
    with pytest.raises(InputError, match=r"atmosphere\.file = .*the run's own files"):
        invoke("replay theirs --case 0")


@pytest.mark.parametrize("source", ["00-0000010", "01-0000000", "another run"])
def test_a_part_copied_over_another_is_detected(theirs, tmp_path, source):
    copied = theirs / "passes.parquet" / f"{source}.parquet"
    if source == "another run":
        invoke(f"run reference {SHORT} --set vehicle.mass_kg=470 --cases 10 --out other")
        copied = tmp_path / "other" / "passes.parquet" / "00-0000000.parquet"
    shutil.copyfile(copied, theirs / "passes.parquet" / "00-0000000.parquet")
    with pytest.raises(InputError, match=r"00-0000000\.parquet.*another part.*delete this file"):
        invoke("report theirs")


def test_the_command_in_a_warning_trains_for_the_scenario_that_was_given(tmp_path):
    (file := tmp_path / "my mission.toml").write_text('extends = "reference"\nname = "odyssey"')
    words = [str(file), "--set", "limits.heat_load_j_cm2=250", *SHORT.split()[:2]]
    printed = invoke(f"run {shlex.join(words)} --cases 1 --out run").stderr
    command = re.search(r"aerobrake train .*", printed)[0]
    assert shlex.split(command) == ["aerobrake", "train", "ppo", *words, "--out", "DIR"]


def test_no_local_path_is_stored(tmp_path, profile):
    model = shutil.copytree(model_folder("reference"), tmp_path / "a model")
    (file := tmp_path / "mission.toml").write_text(
        'extends = "reference"\nmodel = "a model"\natmosphere.file = "profile.csv"\n'
        "target.apoapsis_radius_km = 8000\n"
    )
    scenario = f"{file} --set atmosphere.file={profile}"
    invoke(f"run {scenario} --guidance '{model}' --cases 1 --out {tmp_path}/out/run")
    invoke(f"replay out/run --case 0 --guidance '{model}'")
    invoke(f"train corridor {scenario} --steps 1 --out out/tuned")
    invoke(f"export '{model}' --scenario {file} --cases 1 --out out/hand-off")
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert [path for path in files if tmp_path.name.encode() in path.read_bytes()] == []
    profile.unlink()
    assert load_scenario("out/hand-off/scenario.toml").atmosphere.file.is_file()


def test_a_stored_scenario_is_compared_by_its_files_contents_and_todays_defaults(profile):
    scenario = load_scenario("reference", [f"atmosphere.file={profile}"])
    values = stored(scenario)
    del values["limits"]["passes_between_burns"], values["commands"]
    assert changed_keys(values, scenario, "then") == []
    profile.write_text(profile.read_text().replace(",150", ",160"))
    assert changed_keys(values, scenario, "then") == ["atmosphere.file"]


@pytest.mark.parametrize(
    "command", ["report theirs", "run --resume --out theirs", "report \x1b[2J"]
)
def test_no_control_character_reaches_the_terminal(theirs, command, monkeypatch, capfd):
    def tamper(record):
        record["scenario"]["name"] = record["version"] = "\x1b[2J\x07\x9b"

    edit_record(theirs, tamper)
    monkeypatch.setattr(sys, "argv", ["aerobrake", *command.split()])
    with pytest.raises(SystemExit):
        main()
    printed = "".join(capfd.readouterr())
    assert "x1b[2J" in printed
    assert not set(printed) & set("\x1b\x07\x9b")


def test_an_imported_graph_loses_its_exporters_stack_traces(tmp_path):
    nodes = [
        helper.make_node("Sin", ["x"], ["bent"], doc_string=f'File "{tmp_path}/net.py"'),
        helper.make_node("MatMul", ["bent", "weights"], ["y"]),
    ]
    nodes[1].metadata_props.add(key="stack_trace", value=f'File "{tmp_path}/net.py"')
    x, y = (helper.make_tensor_value_info(n, 1, [1, width]) for n, width in (("x", 1), ("y", 13)))
    weights = numpy_helper.from_array(np.ones((1, 13), np.float32), "weights")
    graph = helper.make_graph(nodes, "theirs", [x], [y], [weights])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), "net.onnx")
    invoke("import net.onnx --features log_distance --scenario reference --out mine")
    assert b"net.py" not in (tmp_path / "mine" / "policy.onnx").read_bytes()
