"""`run --truth`: our campaigns, faults, scoring and report over another simulator's dynamics."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import aerobrake
from flightsw.errors import InputError
from ground.scenario import load_scenario
from ground.schema.bodies import FIELDS
from ground.sim.world import World
from ground.simulators.start import start_of
from sil.analysis.replay import replay
from sil.analysis.report.terminal import conclude
from sil.bench.results import Run
from sil.bench.results.run import truth_key

ROOT = Path(__file__).parents[2]
# A few passes, in the physics that the example has.
SHORT = {"start.apoapsis_radius_km": 5100, "vehicle.drag_coefficient": 2.2}
TIMED = {"accelerometer.count_mm_s": 0.33}
STEERED = TIMED | {"steering.panel_area_m2": 7.26, "limits.panel_heat_rate_w_cm2": 0.015}


def fly(out, truth, settings=(), scenario="reference", cases=1, **options):
    truth = truth and (truth if truth == "basilisk" else f"tests.simulators:{truth}")
    options |= {"truth": truth, "settings": SHORT | dict(settings), "in_process": True}
    options.setdefault("report", False)
    return aerobrake.run(scenario, cases=cases, seed=1, out=out, **options)


def first(flown, column):
    return flown.passes[column][0].as_py()


def assert_same_first_pass(theirs, ours, share):
    for column in "peak_heat_rate_w_cm2", "heat_load_j_cm2", "drag_delta_v_mps":
        assert first(theirs, column) == pytest.approx(first(ours, column), rel=share), column
    drop_km = first(ours, "apoapsis_radius_km") - first(ours, "next_apoapsis_radius_km")
    for column, error in {
        "next_apoapsis_radius_km": share * abs(drop_km) + 0.02,
        "periapsis_altitude_km": 0.02,
        "peak_panel_temperature_c": 1,
        "timing_error_s": 0.2,
        "duration_s": 1,
    }.items():
        assert first(theirs, column) == pytest.approx(first(ours, column), abs=error), column


def test_the_example_is_under_a_hundred_lines():
    assert len((ROOT / "examples" / "own_simulator.py").read_text("utf-8").splitlines()) < 100


def test_the_example_flies_as_our_own_truth_does_and_through_our_faults(tmp_path):
    settings = TIMED | {"faults": [{"name": "missed-burn", "at_pass": 1}]}
    theirs, ours = fly(tmp_path / "a", "Steady", settings), fly(tmp_path / "b", None, settings)
    assert_same_first_pass(theirs, ours, 0.01)
    assert theirs.cases["outcome"].to_pylist() == ["reached"]
    assert theirs.cases["days"][0].as_py() == pytest.approx(ours.cases["days"][0].as_py(), rel=0.15)
    missed = [events for events in theirs.passes["events"].to_pylist() if "burn" in events]
    assert missed == [events for events in ours.passes["events"].to_pylist() if "burn" in events]
    assert missed
    assert np.isnan(theirs.passes["true_density_scale"]).all()


def test_a_failing_simulator_ends_only_its_own_case(tmp_path):
    flown = fly(tmp_path, "Flaky", {"limits.max_passes": 4}, cases=6, report=True)
    assert flown.cases["outcome"].to_pylist() == ["timeout", *["error"] * 4, "timeout"]
    assert flown.cases["passes"].to_pylist() == [4, 2, 2, 2, 2, 4]
    for detail, expected in zip(
        flown.events["detail"].to_pylist(),
        [
            r"raised ZeroDivisionError: no <b>luck</b>, at line \d+ of simulators.py",
            "its drag_mps2 was nan; expected a finite number",
            "no answer in 2 s",
            "ended with status 7",
        ],
        strict=True,
    ):
        assert re.search(f"tests.simulators:Flaky: .*{expected}", detail)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "the simulator failed" in page
    assert "<b>luck" not in page
    assert "known only from the share of cases lost, 0%" in page


def test_what_a_simulator_lacks_is_named_and_never_reads_as_held(tmp_path, monkeypatch, capsys):
    mark, out, name = tmp_path / "mark", tmp_path / "run", "tests.simulators:Bare"
    settings = {"limits.heat_load_j_cm2": 90, "variation.slow_sigma": 0.1}
    flown = fly(out, "Bare", settings | {"allowable.heat_rate_w_cm2": 0.3}, cases=2)
    for column in "peak_heat_rate_w_cm2", "hot_passes", "allowable_exceedances":
        assert np.isnan(flown.cases[column]).all()
    monkeypatch.setenv("MARK_OF_IMPORT", str(mark))
    capsys.readouterr()
    conclude(Run.open(out), as_json=False)
    printed, page = capsys.readouterr().out, (out / "report.html").read_text("utf-8")
    for text in " ".join(printed.split()), page:
        assert "not checked: limits.heat_rate_w_cm2, limits.heat_load_j_cm2, allowable.heat" in text
        assert "these keys do nothing: variation.slow_sigma" in text
        assert "not judged" in text
        assert "one mission is under" not in text
        assert not re.search(r"[ >±]nan\b", re.sub(r"(?s)<script.*?</script>", "", text))
    conclude(Run.open(out), as_json=True)
    (law,) = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["laws"].values()
    assert law["safety"] is None
    assert "hot_passes" not in law["scores"]["means"]

    # Its code runs only where it is named, and naming it as a law does not count.
    with pytest.raises(InputError, match=f"add --truth {name}"):
        aerobrake.resume(out, cases=3, guidance=name)
    with pytest.raises(InputError, match=f"add --truth {name}"):
        replay(Run.open(out), "ppo", 0, "")
    with pytest.raises(InputError, match=f"flown with --truth {name}"):
        aerobrake.resume(out, cases=3, truth="tests.simulators:Steady")
    assert not mark.exists()
    replayed = replay(Run.open(out, [truth_key(name)]), "ppo", 1, "")
    assert mark.exists()
    assert replayed.differences == []
    assert "trajectory.oem" not in [file.name for file in replayed.files]
    assert len(aerobrake.resume(out, cases=3, truth=name, report=False).cases) == 3


def test_its_own_accelerometer_and_temperature_are_used(tmp_path):
    flown = fly(tmp_path, "Instrumented", TIMED | {"limits.panel_temperature_c": 250}, report=True)
    assert flown.passes["peak_panel_temperature_c"].to_pylist() == [100, 200, 300]
    assert flown.cases["outcome"].to_pylist() == ["overheated"]
    measured = flown.passes["felt_drag_mps"][1].as_py()
    assert measured == pytest.approx(1.2 * first(flown, "drag_delta_v_mps"), rel=0.02)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        ("InMetres", {}, "expected the .* that it was given, in km or km/s"),
        ("Rigid", {"settings": STEERED}, "cannot turn the panels, .* `turns_panels = True`"),
        ("Absent", {}, "cannot import it: AttributeError"),
        ("a b", {}, "expected basilisk, or MODULE:NAME"),
        ("Steady", {"faults": ["dust-storm"]}, "dust-storm cannot act"),
        ("Bare", {"settings": {"thermocouple.noise_k": 1}}, "thermocouple nothing to read"),
        ("Steady", {"scenario": "arrival"}, r"no \[arrival\]"),
    ],
)
def test_it_is_refused_before_anything_is_written(tmp_path, truth, options, message):
    with pytest.raises(InputError, match=message):
        fly(tmp_path / "run", truth, **options)
    assert not (tmp_path / "run").exists()


def test_a_start_has_the_published_gravity_field():
    scenario = load_scenario("odyssey", ["truth.gravity_rms=[0,0]"])
    world, published = World(scenario), FIELDS["gmm3"]
    field = start_of(scenario, world.planet_of(1, 0).pointer, world.start(1, 0)).gravity
    for n, cosines, sines in zip((2, 3, 4), published["cosines"], published["sines"], strict=True):
        assert field.coefficients[n, : n + 1] == pytest.approx(
            np.add(cosines, 1j * np.array(sines))
        )
    assert field.coefficients[5:, 0] == pytest.approx(published["zonals"])


@pytest.mark.parametrize("scenario", ["odyssey", "magellan"])
def test_basilisk_agrees_with_our_own_truth(tmp_path, scenario):
    """Radiation pressure, which only Basilisk has, moves these small orbits by a few metres."""
    pytest.importorskip("Basilisk")
    apoapsis_km = {"odyssey": 5300, "magellan": 9000}[scenario]
    settings = {"start.apoapsis_radius_km": apoapsis_km, "limits.max_passes": 2}
    theirs = fly(tmp_path / "a", "basilisk", settings, scenario)
    assert_same_first_pass(theirs, fly(tmp_path / "b", None, settings, scenario), 0.02)
    measured = theirs.passes["felt_drag_mps"][1].as_py()
    assert measured == pytest.approx(first(theirs, "drag_delta_v_mps"), rel=0.03, abs=0.02)


@pytest.mark.parametrize(("truth", "share"), [("Steady", 0.03), ("basilisk", 0.01)])
def test_a_simulator_turns_its_panels_as_the_step_commands(tmp_path, truth, share):
    """The example's panels are approximate, so it gets a wider tolerance."""
    if truth == "basilisk":
        pytest.importorskip("Basilisk")
    settings = STEERED | {"start.apoapsis_radius_km": 6000, "limits.max_passes": 1}
    theirs, ours = (fly(tmp_path / str(each), each, settings) for each in (truth, None))
    assert first(theirs, "peak_panel_heat_rate_w_cm2") < 0.015
    assert first(theirs, "peak_heat_rate_w_cm2") > 0.02
    for column in "drag_delta_v_mps", "peak_heat_rate_w_cm2", "peak_panel_heat_rate_w_cm2":
        assert first(theirs, column) == pytest.approx(first(ours, column), rel=share), column
