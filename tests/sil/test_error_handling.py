"""Failures in a command's environment must be reported, and must not hang or pass silently."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from typer.testing import CliRunner

from flightsw import law
from flightsw.errors import InputError
from flightsw.sockets import FlightEnd
from ground.folders import write_inside
from ground.scenario import load_scenario
from sil.bench import remote_executive
from sil.bench.campaign import Stopped, Workers, cluster
from sil.bench.campaign.driver import start
from sil.bench.results import Run, plan_of
from sil.cli import app
from tests.flying import fly, setup_of

LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def test_a_worker_without_the_package_is_named(tmp_path):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(n_workers=1, local_directory=tmp_path, **LOCAL) as local,
        distributed.Client(local) as client,
    ):
        client.run(exec, "import sys; sys.modules['sil'] = None")
        workers = Workers(scheduler=local.scheduler_address)
        with pytest.raises(InputError, match=r"the worker at tcp://.* has no aerobrake"):
            start(tmp_path / "run", plan_of([setup_of("reference")], 2), workers, lambda _: None)


def test_a_cluster_that_loses_its_last_worker_stops_the_run(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "NO_WORKER_WAIT_S", 1)
    options = {"n_workers": 1, "threads_per_worker": 1, "local_directory": tmp_path}
    with distributed.LocalCluster(**options, **LOCAL) as local:
        plan, workers = (
            plan_of([setup_of("reference")], 500),
            Workers(None, local.scheduler_address),
        )
        with pytest.raises(Stopped, match=r"no worker.*--resume"):
            start(tmp_path / "run", plan, workers, lambda cases: cases and local.scale(0))
    assert 0 < len(Run.open(tmp_path / "run").missing()) < 50


def test_a_partly_written_file_never_appears_in_a_table_folder(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fsync", lambda _: seen.extend(tmp_path.glob("cases.parquet/*")))
    write_inside(tmp_path, "cases.parquet/00.parquet", b"whole")
    assert seen == [] and [path.name for path in tmp_path.rglob("*.*")] == [
        "cases.parquet",
        "00.parquet",
    ]


def test_a_read_only_run_still_gives_its_results(tmp_path, monkeypatch):
    flown = invoke("run", "reference", "--cases", 2, "--out", tmp_path, "--json")

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "fsync", refuse)  # file modes would not stop root, who may run tests
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    done = invoke("report", tmp_path, "--json")
    assert (done.exit_code, "read-only" in done.stderr) == (0, True)
    assert json.loads(done.stdout) == json.loads(flown.stdout) | {"report": None}


def test_a_training_resumes_without_repeating_its_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text('extends = "reference"\ntarget.apoapsis_radius_km = 9700')
    words = "corridor mine.toml --steps 2000 --seed 3 --set vehicle.mass_kg=400 --out law"
    invoke("train", *words.split())
    tuned = (tmp_path / "law" / "corridor.json").read_bytes()
    for file in "mine.toml", "law/corridor.json", "law/checkpoint.npz":
        (tmp_path / file).unlink()
    invoke("train", "--resume", "--out", "law")
    assert (tmp_path / "law" / "corridor.json").read_bytes() == tuned
    for other in "--seed 4", "--set vehicle.mass_kg=401", "--steps 9":
        with pytest.raises(InputError, match="cannot resume with another"):
            invoke("train", "--resume", "--out", "law", *other.split())


@pytest.mark.parametrize(
    ("source", "cause"), [("raise SystemExit", "SystemExit"), ("while True: pass", "after 1 s")]
)
def test_a_law_that_exits_or_loops_as_it_is_imported_is_named(tmp_path, monkeypatch, source, cause):
    (tmp_path / "stuck.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(law, "IMPORT_WAIT_S", 1)
    with pytest.raises(InputError, match=f"stuck:burn: cannot import it: .*{cause}"):
        law.import_law("stuck:burn")


def test_a_law_that_never_returns_is_named(tmp_path, monkeypatch):
    (tmp_path / "looping.py").write_text("def burn(features):\n    while True: pass")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(remote_executive, "TRIES", 8)
    (result,) = fly(setup_of("reference", guidance="looping:burn"))
    assert "looping:burn may have crashed, or never returned" in result.events[-1].detail


def test_a_second_executive_cannot_take_a_socket_path_in_use():
    folder = tempfile.mkdtemp(dir="/tmp")  # a socket's path must be short
    try:
        first = FlightEnd(f"ipc://{folder}/link", None)
        command = [sys.executable, "-m", "flightsw", "serve", first.address]
        second = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        assert (second.returncode, second.stdout) == (2, "")
        assert "listening there already" in second.stderr
    finally:
        shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("setting", "expected", "unexpected"),
    [
        ("target.radius=5000", "target.apoapsis_radius_km|lists them", "target?"),
        ("target_km=5000", "unknown key", "target?"),
        ("mass_kg=500", r"did you mean vehicle\.mass_kg", "lists"),
        ("limits.tolerance_km=5", r"did you mean target\.tolerance_km", "lists"),
        ("vehicel.mass_kg=500", r"did you mean vehicle\?", "lists"),
        ("vehicle.mass_kg=461,5", "decimal point", "range"),
        ("start.aop_deg=80,90", r"a range is written \[low, high\]", "no range"),
    ],
)
def test_a_hint_does_not_mislead(setting, expected, unexpected):
    with pytest.raises(InputError, match=expected) as caught:
        load_scenario("odyssey", [setting])
    assert unexpected not in str(caught.value)


@pytest.mark.parametrize("key", ["atmosphere.file", "truth.gravity_file", "variation.record"])
def test_a_huge_file_is_refused_unread(tmp_path, key):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1 << 40)  # sparse, and more than could be read
    with pytest.raises(InputError, match="1,099,511,627,776 bytes; expected at most"):
        invoke("run", "--set", f"{key}={tmp_path / 'huge.csv'}", "--out", tmp_path / "run")


def test_no_error_is_longer_than_a_few_lines():
    message = str(InputError(f"found {'x' * 365_000}; expected less"))
    assert len(message) <= 600 and message.startswith("found") and message.endswith("expected less")
