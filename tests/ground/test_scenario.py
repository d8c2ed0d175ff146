import json
import re
from pathlib import Path

import pytest

from flightsw.binding import fault_of, lib, new_config
from flightsw.errors import InputError
from ground.scenario import SHIPPED, load_scenario, scenario_from_values, to_toml
from ground.schema.scenario import KEYS, TABLES
from ground.sim.onboard import UNTUNED_CORRIDOR, flight_values

KEY_PAGE = Path(__file__).parents[2] / "docs" / "scenario-keys.md"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_printed_or_recorded_scenario_reads_back_the_same(name, tmp_path):
    scenario = load_scenario(name)
    (tmp_path / "copy.toml").write_text(to_toml(scenario))
    assert load_scenario(tmp_path / "copy.toml") == scenario
    assert scenario_from_values(json.loads(scenario.model_dump_json()), "run.json") == scenario


def test_a_file_extends_another_with_a_bom_and_crlf_line_ends(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "odyssey"\n[vehicle]\nmass_kg = 500\n')
    text = 'extends = "base.toml"\n[start]\naop_deg = 80\nepoch_utc = "18 Dec 2001 17:00"\n'
    (tmp_path / "mine.toml").write_text(text, "utf-8-sig", newline="\r\n")
    scenario = load_scenario(tmp_path / "mine.toml", ["vehicle.area_m2=12"])
    assert (scenario.name, scenario.start.aop_deg) == ("mine", (80, 80))
    assert (scenario.vehicle.mass_kg, scenario.vehicle.area_m2) == (500, 12)
    assert scenario.start.epoch_utc[0].isoformat() == "2001-12-18T17:00:00+00:00"


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("vehicle.mas_kg=5", "unknown key vehicle.mas_kg = 5; did you mean vehicle.mass_kg?"),
        ("vehicle.mass_kg=nan", "vehicle.mass_kg = nan: expected a finite number"),
        ("vehicle.mass_kg=true", "vehicle.mass_kg = True"),
        ("vehicle.mass_kg=40", "expected less than vehicle.mass_kg"),
        ("vehicle.drag_coefficient=-1", "vehicle.drag_coefficient = -1"),
        ("start.apoapsis_radius_km=10038000", "is it in metres?"),
        ("start.periapsis_radius_km=110", "not an altitude"),
        ("start.apoapsis_radius_km=3400", "expected above start.periapsis_radius_km"),
        ("start.aop_deg=[90, 70]", "start.aop_deg = [90, 70]: the range is reversed"),
        ("start.aop_deg=[1, 2, 3]", "one value or a [low, high] range"),
        ("start.inclination_deg=200", "expected 0 to 179.9"),
        ("target.apoapsis_radius_km=12000", "expected between the exit periapsis"),
        ("limits.corridor_w_cm2=[0.1, 0.5]", "at most limits.heat_rate_w_cm2"),
        ("flight.actions_mps=[1, 0, -1]", "ascending order"),
        ("vehicle.area_m2=1e-320", "vehicle.area_m2 = 1e-320: expected greater than"),
        ("start.aop_deg=70,90", "a range is written [low, high]"),
        ("start=3", "start = 3: expected a table"),
        ("gravity.degree=20", "[gravity]: degree = 20, but the built-in field ends at degree 4"),
        ("format=2", "format = 2: expected 1"),
        ("vehicle.mass_kg", "expected KEY=VALUE"),
    ],
)
def test_a_mistake_is_named(setting, words):
    with pytest.raises(InputError) as caught:
        load_scenario("odyssey", [setting])
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "odysey"', "no such scenario"),
        ("[vehicle]\nmass_kg = 5", "begin the file with extends"),
        ("mass = 1,4", "line 1"),
        ("#" * (1 << 21), "expected at most 1,048,576"),
    ],
    ids=range(5),
)
def test_a_bad_file_exits_2(text, words, tmp_path, aerobrake):
    (tmp_path / "mine.toml").write_text(text)
    result = aerobrake("scenarios", tmp_path / "mine.toml")
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_paths_are_found_beside_the_scenario_or_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned" / "corridor.json").touch()
    text = 'extends = "odyssey"\nmodel = "tuned"\natmosphere.file = "~/air.csv"'
    (tmp_path / "mine.toml").write_text(text)
    scenario = load_scenario(tmp_path / "mine.toml")
    assert scenario.model == str(tmp_path / "tuned")
    assert scenario.atmosphere.file == tmp_path / "home" / "air.csv"


def on_board(*changes):
    return flight_values(load_scenario("odyssey", changes), UNTUNED_CORRIDOR, True)


def test_nothing_of_the_true_atmosphere_goes_on_board():
    hidden = ["truth.density_scale=2", "variation.white_sigma=0.5", "truth.scale_height_km=6"]
    assert on_board(*hidden, "atmosphere.latitude_factor=[1,1,1,1,1,1,1,1,2]") == on_board()


def test_an_error_of_the_spacecraft_goes_on_board_only_as_an_uncertainty():
    high = on_board("truth.mass_scale=2", "errors.periapsis_bias_km=1")
    assert high == on_board("truth.mass_scale=0.5", "errors.periapsis_bias_km=-1") != on_board()


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 2000 + "]" * 2000, "a." * 2000 + "a = 1", f"vehicle.mass_kg = {[1] * 50_000}"],
    ids=["arrays", "tables", "long"],
)
def test_a_huge_or_deeply_nested_value_gets_a_short_message(text, tmp_path):
    (tmp_path / "mine.toml").write_text(f'extends = "odyssey"\n{text}')
    for arguments in [(tmp_path / "mine.toml",), ("odyssey", [text])]:
        with pytest.raises(InputError) as caught:
            load_scenario(*arguments)
        assert len(str(caught.value)) < 400


def test_the_key_reference_is_what_the_command_prints(aerobrake):
    """To update the page: aerobrake scenarios --keys > docs/scenario-keys.md"""
    assert aerobrake("scenarios", "--keys").stdout == KEY_PAGE.read_text("utf-8")


def test_the_key_reference_has_one_row_for_each_key():
    rows = re.findall(r"^\| `([\w.]+)` \| \w", KEY_PAGE.read_text("utf-8"), re.MULTILINE)
    assert sorted(rows) == sorted([*KEYS.keys() - TABLES.keys(), "extends", "start.file"])


@pytest.mark.parametrize(
    ("key", "accepted", "refused", "bound"),
    [
        ("flight.max_burn_mps", 1000, 1000.5, "less than or equal to 1000"),
        ("vehicle.isp_s", 1e300, 0, "greater than 0"),
        ("limits.lifetime_h", 48, 48.5, "less than or equal to 48"),
        ("accelerometer.noise_mm_s2", 100, 100.5, "less than or equal to 100"),
        ("flight.work_cap", 10**9, 10**9 + 1, "less than or equal to 1000000000"),
        ("limits.safe_days", 365, 365.5, "less than or equal to 365"),
    ],
)
def test_a_bound_from_the_flight_software_holds_in_the_keys_own_unit(key, accepted, refused, bound):
    config = new_config(on_board(f"{key}={accepted}"))
    assert fault_of(lib.ab_config_fault(config)) == ""
    with pytest.raises(InputError, match=f"{key} = {refused}: expected {bound}$"):
        load_scenario("odyssey", {key: refused})
