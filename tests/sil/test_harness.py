import os
import signal
import struct
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from flightsw import packets
from flightsw.binding import OUTCOMES
from flightsw.errors import InputError
from flightsw.model import Model
from ground.sim.fleet import Fleet
from sil.bench.harness import Harness
from tests.flying import SEED, events_of, fly, has_ended, same_flight, setup_of

FLY_FOR_EVER = """
from sil.bench.harness import Harness
from tests.flying import setup_of
with Harness(setup_of("reference", 'faults=[{name="reboot", at_pass=999}]')) as harness:
    print(harness.flight.process.address, flush=True)
    while True:
        harness.fly(0)
"""


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.mark.parametrize("scenario", ["reference", "odyssey"])
def test_the_link_and_the_training_fleet_choose_the_same_burns(scenario):
    setup = setup_of(scenario, backend="native")
    (linked,) = fly(setup)
    policy = Model(setup.guidance.policy, "native")
    fleet = Fleet(
        setup.scenario,
        1,
        SEED,
        policy.metadata.features,
        guard=True,
        corridor=setup.guidance.corridor,
        aims=policy.metadata.aims,
    )
    burns = []
    for _ in linked.records:
        fleet.step(policy.evaluate(fleet.inputs))
        burns.append(fleet.members["record"]["decision"]["delta_v_mps"][0])
    fleet.step(policy.evaluate(fleet.inputs))
    assert np.count_nonzero(burns) > 3
    assert burns == linked.records["decision"]["delta_v_mps"].tolist()
    assert fleet.scores["apoapsis_error_km"][0] == linked.score["apoapsis_error_km"]
    assert OUTCOMES[linked.score["outcome"]] == "reached"


def test_a_case_does_not_depend_on_those_before_it():
    commands = 'commands=[{name="load-model", at_pass=50, model="reference"}]'
    setup = setup_of("odyssey", commands, faults=("bad-policy", "lossy-link", "dust-storm"))
    first, other, again = fly(setup, [3, 4, 3])
    assert same_flight(first, again)
    assert first.events == again.events
    assert not same_flight(first, other)


# Truth dispersions. Hardware error sizes are left out, because the flight software is given them.
OTHER_TRUTH = (
    "truth.density_scale=1.3",
    "truth.latitude_strength=0.5",
    "truth.scale_height_km=11",
    "truth.gravity_rms=[1e-4, 2e-4]",
    "variation.white_sigma=0.3",
    "variation.slow_sigma=0.05",
    "variation.roughness_sigma=0.1",
    "variation.wave_amplitude=0.2",
)


def test_the_flight_side_is_told_nothing_of_the_truth():
    """The uplink is independent of the truth until the first pass, and of the seed until START."""

    def sent(setup):
        with Harness(setup) as harness:
            harness.flight.link.log = log = []
            harness.flight._configure()
            process = psutil.Process(harness.flight.process.pid)
            started_with = process.cmdline()[:5], process.cmdline()[6:], process.environ()
            flight = harness.fly(0, log=True)
        kinds = {packets.read(data)[0] for data in flight.packets[::2]}
        assert kinds == {packets.START, packets.SENSORS}
        went_up = b"".join(flight.packets[::2])
        true_values = [*flight.records["orbit"][1].item(), *flight.records["true_density_scale"]]
        for value in [*true_values, *flight.draws[:6]]:
            assert struct.pack(">d", value) not in went_up
        return log, started_with, flight.packets[:3]

    usual, other = sent(setup_of("odyssey")), setup_of("odyssey", *OTHER_TRUTH)
    assert sent(other) == usual
    assert sent(setup_of("odyssey", "truth.mass_scale=0.9"))[2][0] == usual[2][0]  # START
    assert sent(replace(other, seed=99))[:2] == usual[:2]


def test_no_timestamp_tells_of_the_true_orbit():
    """After the first fix, each uplinked time is one that the flight software scheduled."""
    (flight,) = fly(setup_of("odyssey", 'faults=[{name="bad-burn", at_pass=9}]'), log=True)
    log = [packets.read(data)[1] for data in flight.packets[2:]]
    assert any(sensors["burn_alarm"] for sensors in log[2::2])
    for decision, sensors in zip(log[1::2], log[2::2], strict=False):
        assert (sensors["fix_kind"], sensors["apoapsis_time_s"]) == ("none", 0)
        if sensors["burn_alarm"]:
            assert sensors["time_s"] == decision["burn_time_s"] + 10
        else:
            assert sensors["time_s"] == decision["wake_time_s"]
            assert sensors["record_start_s"] == decision["drag_start_s"]
            assert sensors["record_seconds"] == decision["drag_end_s"] - decision["drag_start_s"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP])
def test_a_real_crash_or_hang_is_an_error_and_the_next_case_flies(stop):
    with Harness(setup_of("reference")) as harness:
        process = psutil.Process(harness.flight.process.pid)
        process.send_signal(stop)
        harness.flight.link.tries = 2
        failed, next_one = harness.fly(0), harness.fly(0)
        assert has_ended(process)
    assert OUTCOMES[failed.score["outcome"]] == "error"
    assert events_of(failed, "error") == [(1, "software")]
    assert OUTCOMES[next_one.score["outcome"]] == "reached"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_or_socket_outlives_the_harness(stop):
    command, pipe = [sys.executable, "-c", FLY_FOR_EVER], subprocess.PIPE
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=pipe, text=True) as parent:
        socket = Path(parent.stdout.readline().strip().removeprefix("ipc://"))
        children = psutil.Process(parent.pid).children()
        was_there = socket.is_socket()
        parent.send_signal(stop)
    assert was_there
    assert len(children) == 2  # the active executive and the standby
    wait_until(lambda: all(map(has_ended, children)))
    assert not socket.parent.exists()


def test_the_simulation_and_the_executive_share_one_core():
    cores = os.sched_getaffinity(0)
    with Harness(setup_of("reference"), max(cores)) as harness:
        pair = os.getpid(), harness.flight.process.pid
        assert [os.sched_getaffinity(pid) for pid in pair] == [{max(cores)}] * 2
    assert os.sched_getaffinity(0) == cores


def test_a_user_law_is_guarded_and_its_exception_is_logged(tmp_path, monkeypatch, capfd):
    (tmp_path / "their_law.py").write_text(
        "def burn(features):\n"
        "    print('thinking')\n"
        "    return 0.0 if features['distance_km'] > 4000 else features['typo']\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    (result,) = fly(setup_of("reference", guidance="their_law:burn"))
    assert OUTCOMES[result.score["outcome"]] == "reached"
    assert 0 < result.score["fallback_passes"] < result.score["passes"]
    assert [event[2:] for event in result.events] == [("law_failed", "KeyError: 'typo'")]
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"faults": ("lossy",)}, "--fault lossy: expected one of lossy-link"),
        ({"backend": "gpu"}, "--backend gpu"),
        ({"keys": Path("keys")}, "expected --flight"),
    ],
)
def test_a_bad_setup_is_rejected_on_construction(options, words):
    with pytest.raises(InputError, match=words):
        setup_of("reference", **options)
