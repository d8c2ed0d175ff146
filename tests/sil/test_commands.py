"""Ground commands, from the scenario to the executive and back."""

import shutil

import numpy as np
import pytest

from flightsw.binding import MODES, OUTCOMES, SOURCES, ffi, lib
from flightsw.errors import InputError
from ground.models.guidance import model_folder
from tests.flying import fly, same_flight, setup_of
from tests.native.flight import Flight


def commanded(*tables, scenario="reference", **options):
    commands = ", ".join(f"{{{table}}}" for table in tables)
    return fly(setup_of(scenario, f"commands=[{commands}]", **options))[0]


def answers(result):
    return [event.detail for event in result.events if event.kind == "command"]


def test_a_new_target_is_flown_to_and_scored():
    result = commanded('name="set-target", at_day=2.5, apoapsis_radius_km=6000')
    (event,) = result.events
    days = result.records["time_s"] / 86_400
    assert days[event.pass_number - 2] < 2.5 <= days[event.pass_number - 1]
    assert result.records["pass"]["next"]["apoapsis_radius_km"][-1] == pytest.approx(6000, abs=10)
    assert OUTCOMES[result.score["outcome"]] == "reached"


def test_a_new_corridor_is_flown_in_and_scored():
    result = commanded(
        'name="set-corridor", at_pass=20, corridor_w_cm2=[0.05, 0.15]', guidance="corridor"
    )
    heat = result.records["pass"]["peak_heat_rate_w_cm2"]
    assert heat[:19].mean() > 0.2
    assert heat[21:].mean() < 0.15
    assert result.score["hot_passes"] == (heat[:19] > 0.25).sum() + (heat[19:] > 0.15).sum()


def test_burns_are_inhibited_and_safe_mode_forced_until_the_ground_cancels_them():
    result = commanded(
        'name="inhibit-burns", at_pass=1',
        'name="allow-burns", at_pass=4',
        'name="enter-safe-mode", at_pass=20',
        'name="leave-safe-mode", at_pass=25',
    )
    decisions = result.records["decision"]
    assert answers(result) == ["accepted"] * 4
    assert not decisions["delta_v_mps"][:3].any()
    assert (np.flatnonzero(decisions["mode"] == MODES.index("safe")) + 1).tolist() == [
        *range(20, 25)
    ]
    assert OUTCOMES[result.score["outcome"]] == "reached"


def test_a_rejected_command_says_why_and_changes_nothing(tmp_path):
    shutil.copytree(model_folder("reference"), damaged := tmp_path / "damaged")
    (damaged / "policy.onnx").write_bytes((damaged / "policy.onnx").read_bytes()[:1000])
    result = commanded(
        'name="set-corridor", at_pass=5, corridor_w_cm2=[0.05, 0.9]',
        'name="set-target", at_pass=6, apoapsis_radius_km=20000',
        f'name="load-model", at_pass=7, model="{damaged}"',
    )
    corridor, target, model = answers(result)
    assert corridor.startswith("rejected (out_of_range): a corridor of 0.05 to 0.9")
    assert target.startswith("rejected (out_of_range): a target of 20000")
    assert model.startswith("rejected (bad_file): policy.onnx: damaged")
    assert same_flight(result, *fly(setup_of("reference")))

    flight = Flight("reference").step(passes=3)
    before = bytes(ffi.buffer(flight.state))
    for command in range(lib.AB_COMMAND_SAFE_MODE + 1):
        assert flight.command(command, 1e9, -1) == lib.AB_VERDICT_OUT_OF_RANGE
        assert bytes(ffi.buffer(flight.state)) == before


def test_a_new_model_flies_from_its_pass_on():
    result = commanded('name="load-model", at_pass=10, model="reference"', guidance="corridor")
    assert answers(result) == ["accepted"]
    by_law = result.records["decision"]["source"] == SOURCES.index("corridor")
    assert np.flatnonzero(by_law).tolist() == [*range(9)]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('name="inhibit-burns"', "either at_pass or at_day"),
        ('name="set-target", at_pass=1', "needs apoapsis_radius_km"),
        ('name="allow-burns", at_pass=1, tolerance_km=1', "takes no tolerance_km"),
        ('name="load-model", at_pass=1, model="nowhere"', "nowhere: no such model"),
    ],
)
def test_a_malformed_command_is_rejected_with_its_cause(table, words):
    with pytest.raises(InputError, match=words):
        commanded(table)
