"""Each fault, and the response to it, over the real link."""

import numpy as np
import psutil
import pytest

from flightsw.binding import EVENTS, MODES, OUTCOMES, REASONS, SOURCES
from flightsw.errors import InputError
from ground.scenario.operations import FAULTS
from sil.bench.cues import Cues
from sil.bench.harness import Harness
from tests.flying import events_of, fly, same_flight, setup_of

AT = 30  # the pass; its row in the records is one less


@pytest.fixture(scope="module")
def clean():
    return fly(setup_of("odyssey"))[0]


def scheduled(*faults, **options):
    tables = ", ".join(f"{{at_pass={AT}, name={fault}}}" for fault in faults)
    return setup_of("odyssey", f"faults=[{tables}]", **options)


def reached(result):
    return OUTCOMES[result.score["outcome"]] == "reached"


def telemetry(result, name, words):
    return [words[value] for value in result.records["decision"][name]]


def noticed(result, event):
    """The passes before which the flight C noticed it."""
    return np.flatnonzero(result.records["decision"]["events"] >> EVENTS.index(event) & 1) + 1


def test_a_random_start_depends_on_the_seed_the_case_and_the_fault_alone():
    def starts(**options):
        cues = Cues(setup_of(**options))
        return [cue.below_km for k in range(9) for cue in cues.of(k) if cue.fault.name == "hang"]

    assert starts(faults=("hang",)) == starts(guidance="corridor", guard=False, faults=FAULTS)
    assert len(set(starts(faults=("hang",)))) == 9


def test_a_random_start_falls_in_every_case_and_anywhere_in_it():
    results = fly(setup_of("reference", faults=("missed-burn",)), range(30))
    shares = [event.pass_number / len(r.records) for r in results for event in r.events]
    assert len(shares) == 30
    assert np.histogram(shares, [0, 0.25, 0.5, 0.75, 1.1])[0].min() > 2


def test_a_lossy_link_changes_nothing(clean):
    (result,) = fly(setup_of("odyssey", 'faults=[{name="lossy-link", at_pass=1}]'))
    assert same_flight(result, clean)
    sent, *fates = [int(word) for word in result.events[-1].detail.split() if word.isdigit()]
    assert min(fates) > 0
    assert 0.05 < sum(fates) / sent < 0.15


def test_reboots_change_nothing_even_on_a_lossy_link(clean):
    reboots = ", ".join(f'{{name="reboot", at_pass={at}}}' for at in (1, 30, 31, 60))
    setup = setup_of("odyssey", f'faults=[{reboots}, {{name="lossy-link", at_pass=25}}]')
    with Harness(setup) as harness:
        first = psutil.Process(harness.flight.process.pid)
        result = harness.fly(0)
        assert not first.is_running()
    assert same_flight(result, clean)
    assert "restarted" in [name for _, name in events_of(result, "response")]


def test_a_hang_costs_that_orbits_burn_and_then_a_restart(clean):
    at = AT + np.flatnonzero(clean.records["decision"]["delta_v_mps"][AT - 1 :])[0]
    (result,) = fly(setup_of("odyssey", f'faults=[{{name="hang", at_pass={at}}}]'))
    assert np.array_equal(result.records[: at - 1], clean.records[: at - 1])
    assert result.records["delivered_delta_v_mps"][at - 1] == 0
    assert events_of(result, "response") == [(at, "watchdog"), (at, "restarted")]
    assert telemetry(result, "reason", REASONS).count("inhibited") == 1
    assert reached(result)


def test_a_hang_after_a_missed_exit_burn_still_exits(clean):
    last = len(clean.records) + 1
    faults = f'faults=[{{name="missed-burn", at_pass={last}}}, {{name="hang", at_pass={last + 1}}}]'
    (result,) = fly(setup_of("odyssey", faults))
    assert (last + 1, "watchdog") in events_of(result, "response")
    assert result.score["exit_delta_v_mps"] > 10


@pytest.mark.parametrize("scores", ["nan", "dive", "random"])
def test_a_bad_policy_is_overridden_and_then_replaced(scores):
    (result,) = fly(scheduled(f'"bad-policy", scores="{scores}"'))
    (handover,) = noticed(result, "handover")
    assert handover >= AT
    assert not {"policy", "guard"} & set(telemetry(result, "source", SOURCES)[handover:])
    assert reached(result)


def test_a_diving_policy_is_fatal_without_the_guard():
    (result,) = fly(scheduled('"bad-policy", scores="dive"', guard=False))
    assert OUTCOMES[result.score["outcome"]] == "overheated"


@pytest.mark.parametrize("backend", ["onnxruntime", "native"])
def test_a_flipped_bit_is_caught_before_it_is_flown(clean, backend):
    (result,) = fly(scheduled('"bit-flip"', backend=backend))
    assert events_of(result, "response") == [(AT, "reloaded")]
    assert result.score == clean.score


@pytest.mark.parametrize(
    ("fault", "event"),
    [("nav-dropout", "no_fix"), ("stuck-accelerometer", "accelerometer_stuck")],
)
def test_a_lost_sensor_leads_to_safe_mode_and_back(clean, fault, event):
    (result,) = fly(scheduled(f'"{fault}"'))
    assert noticed(result, event).tolist() == list(range(AT + 1, AT + 21))
    modes, decisions = telemetry(result, "mode", MODES), result.records["decision"]
    safe = modes.index("safe")
    assert AT + 1 < safe < AT + 10
    assert decisions["density_sigma"][AT] > clean.records["decision"]["density_sigma"][AT]
    assert result.records["pass"]["periapsis_altitude_km"][safe] > 135
    assert modes[-1] == "main"
    assert reached(result)


def test_a_missed_burn_is_noticed_on_the_next_orbit():
    (result,) = fly(scheduled('"missed-burn"'))
    asked, given = (
        result.records["decision"]["delta_v_mps"],
        result.records["delivered_delta_v_mps"],
    )
    (missed,) = np.flatnonzero((asked != 0) & (given == 0)) + 1
    assert noticed(result, "missed_burn").tolist() == [missed + 1]
    assert reached(result)


def test_the_estimator_follows_a_dust_storm(clean):
    (result,) = fly(scheduled('"dust-storm"'))
    peak = slice(AT + 8, AT + 18)
    true, believed = (
        result.records["true_density_scale"],
        result.records["decision"]["density_scale"],
    )
    assert true[peak].mean() > 1.7 * clean.records["true_density_scale"][peak].mean()
    assert believed[peak].mean() == pytest.approx(true[peak].mean(), rel=0.25)
    assert reached(result)


@pytest.mark.parametrize(
    ("table", "words"),
    [('name="rebot"', "'rebot': expected 'lossy-link'"), ('name="hang", passes=3', "takes no")],
)
def test_a_badly_scheduled_fault_is_named(table, words):
    with pytest.raises(InputError, match=words):
        setup_of("odyssey", f"faults=[{{{table}}}]")
