"""Memory protection in the flight C, and the validation of checkpoints and uploaded tables."""

import math
import struct
from random import Random

import numpy as np
import pytest

from flightsw import images
from flightsw.binding import (
    MODES,
    OUTCOMES,
    REASONS,
    fault_of,
    ffi,
    lib,
    members,
    new_config,
    pointer,
)
from flightsw.uploaded_files import networks_of
from ground.scenario import SHIPPED, load_scenario
from ground.sim.onboard import UNTUNED_CORRIDOR, flight_values
from ground.sim.world import World
from sil.bench.target.tables import config_table, model_table
from tests.flying import setup_of
from tests.native.flight import events_of


class ProtectedFlight:
    """A case in mid-flight, with its memory checked and sealed as the exported C does it."""

    def __init__(self, *settings, passes=12, case=0):
        setup = setup_of("odyssey", *settings)
        self.onboard, self.world = setup.program.onboard(), World(setup.scenario)
        self.memory, self.networks = self.onboard.memory, networks_of(self.onboard)
        self.config, self.built_in = self.memory.config + 0, self.onboard.config
        self.truth, self.decision = self.world.start(4, case), self.onboard.decision
        self.sensors, self.record = ffi.addressof(self.truth, "sensors"), ffi.new("ab_record *")
        self.onboard.start(ffi.addressof(self.truth, "briefing"))
        self.bytes = np.frombuffer(ffi.buffer(self.memory), np.uint8)
        self.fly(passes)

    def decide(self):
        lib.ab_memory_check(self.memory, self.built_in)
        lib.ab_model_decide(
            self.config, self.onboard.state, self.networks, self.sensors, self.decision
        )
        lib.ab_memory_seal(self.memory)
        return ffi.buffer(self.decision)[: ffi.offsetof("ab_decision", "events")]

    def fly(self, passes):
        for _ in range(passes):
            if self.truth.score.outcome == lib.AB_OUTCOME_FLYING:
                self.decide()
                lib.ab_world_step(self.world.pointer, self.truth, self.decision, self.record)

    def wipe(self, member):
        copies = ffi.buffer(getattr(self.memory, member))
        copies[:] = bytes(len(copies))

    altitude_km = property(lambda self: getattr(self.record, "pass").periapsis_altitude_km)
    events = property(lambda self: events_of(self.decision))


def test_no_single_bit_of_the_memory_changes_the_decision():
    flight = ProtectedFlight()
    before = flight.bytes.copy()
    clean, scrubbed = flight.decide(), 0
    for bit in range(8 * len(before)):
        flight.bytes[:] = before
        flight.bytes[bit // 8] ^= 1 << bit % 8
        assert flight.decide() == clean, bit
        scrubbed += flight.decision.events >> lib.AB_EVENT_MEMORY_MENDED & 1
    assert scrubbed == 8 * 2 * (ffi.sizeof("ab_flight_config") + ffi.sizeof("ab_flight_state") + 8)


@pytest.mark.parametrize("member", ["state", "config"])
def test_with_both_copies_gone_it_climbs_out_of_the_air_and_stays(member):
    for case in range(10):
        flight = ProtectedFlight(passes=1 + 11 * case, case=case)
        flight.wipe(member)
        flight.fly(1)
        assert ("memory_lost" in flight.events, MODES[flight.decision.mode]) == (True, "safe")
        flight.fly(5)
        assert OUTCOMES[flight.truth.score.outcome] == "flying"
        assert flight.altitude_km > flight.built_in.limits.highest_altitude_km


def test_a_memory_of_zeros_makes_no_burn_whatever_the_sensors_read():
    flight = ProtectedFlight(passes=0)
    flight.bytes[:] = 0
    for _ in range(3):
        flight.decide()
        assert (flight.decision.delta_v_mps, MODES[flight.decision.mode]) == (0, "safe")


def test_a_checkpoint_is_big_endian_and_restores_the_flight_or_nothing():
    flight, other = ProtectedFlight(), ProtectedFlight(passes=0, case=1)
    image = images.save(flight.memory)
    assert struct.unpack_from(">4sI4xI", image) == (b"ABCK", 2, len(image))
    mass_at = 16 + images.packed_bytes("ab_flight_config")
    assert struct.unpack_from(">d", image, mass_at) == (flight.onboard.state.briefing.mass_kg,)
    before = other.bytes.copy()
    swapped = np.frombuffer(image, np.uint32).byteswap().tobytes()
    upset = [image[:at] + bytes([image[at] ^ 4]) + image[at + 1 :] for at in range(len(image))]
    for bad in (bytes(len(image)), swapped, image[:-4], b"", *upset):
        assert fault_of(lib.aerobrake_restore(other.memory, bad, len(bad)))
    assert np.array_equal(other.bytes, before)
    assert not fault_of(lib.aerobrake_restore(other.memory, image, len(image)))
    other.sensors = flight.sensors
    assert other.decide() == flight.decide()


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_scenario_passes_the_checks(name):
    scenario = load_scenario(name)
    config = new_config(flight_values(scenario, UNTUNED_CORRIDOR, True))
    truth = World(scenario).start(0, 0)
    fault = lib.ab_memory_start(ffi.new("ab_memory *"), config, ffi.addressof(truth, "briefing"))
    assert not fault_of(fault)


def test_every_member_of_the_configuration_and_the_briefing_has_a_range():
    flight = ProtectedFlight(passes=0)
    for ctype, good in (
        ("ab_flight_config", flight.built_in[0]),
        ("ab_briefing", flight.truth.briefing),
    ):
        for member in members(ctype):
            for value in (-2, 2**31 - 1) if member.code == "i" else (math.nan, -math.inf):
                bad = ffi.new(f"{ctype} *", good)
                last = member.offset + (member.length - 1) * struct.calcsize(member.code)
                struct.pack_into(member.code, ffi.buffer(bad), last, value)
                pair = (
                    (flight.built_in, bad)
                    if ctype == "ab_briefing"
                    else (bad, ffi.addressof(flight.truth, "briefing"))
                )
                assert fault_of(lib.ab_memory_start(flight.memory, *pair)) == member.path


def load_model(flight, table):
    image = np.frombuffer(table, np.float32).copy()
    model = ffi.new("ab_model *")
    words = pointer("float", image)
    fault = lib.ab_load_model(images.LAYOUTS, flight.memory, words, len(table), model)
    return fault_of(fault), model, image  # the image holds the weights, so it must stay alive


def test_a_loaded_model_decides_as_its_file_does_and_any_flipped_bit_is_seen():
    flight, other = ProtectedFlight(), ProtectedFlight()
    fault, model, image = load_model(flight, model_table(flight.onboard))
    flight.networks = model.copies
    flight.fly(20)
    other.fly(20)
    assert (fault, flight.decision.source) == ("", lib.AB_SOURCE_POLICY)
    assert flight.truth.score.delta_v_mps == pytest.approx(other.truth.score.delta_v_mps)
    structure = np.frombuffer(ffi.buffer(model), np.uint8)
    weights = np.frombuffer(ffi.buffer(model.copies[0].policy.layers[1].weights, 4 * 64), np.uint8)
    for memory in structure, weights:
        for bit in range(8 * len(memory)):
            memory[bit // 8] ^= 1 << bit % 8
            assert not lib.ab_model_intact(model)
            memory[bit // 8] ^= 1 << bit % 8
    assert lib.ab_model_intact(model) and len(image)


def test_no_table_with_a_good_checksum_harms_the_loader():
    """Only a valid model may be accepted. Under the sanitizers, this also finds bad reads."""
    flight, random, faults = ProtectedFlight(), Random(1), set()
    networks = model_table(flight.onboard)[len(config_table(flight.onboard)) - 4 : -4]
    words = np.frombuffer(networks, ">u4")
    sizes = np.flatnonzero(words <= 64)
    for _ in range(600):
        changed = words.copy()
        changed[random.choice(sizes[words[sizes] > 0])] = random.choice(
            [0, 1, 16, 1024, 2**14, 2**31]
        )
        more = changed[: random.choice([len(words), random.randrange(len(words))])].tobytes()
        fault, model, _image = load_model(
            flight, images.table(lib.AB_IMAGE_MODEL, flight.built_in, more)
        )
        faults.add(fault)
        assert fault or lib.ab_model_intact(model)
    assert {"inputs", "layer_count", "layer.outputs", "check vectors", "size"} <= faults


def test_a_loaded_configuration_is_the_one_that_flies():
    flight, wanted = (
        ProtectedFlight(passes=0),
        ProtectedFlight("limits.loss_chance=1e-5", "estimator.initial_sigma=0.6"),
    )
    table = config_table(wanted.onboard)
    assert not fault_of(lib.ab_load_config(images.LAYOUTS, flight.memory, table, len(table)))
    flight.fly(12)
    assert flight.decision.heat_limit_w_cm2 == pytest.approx(wanted.decision.heat_limit_w_cm2)
    assert flight.decision.heat_limit_w_cm2 < 0.9 * ProtectedFlight().decision.heat_limit_w_cm2


@pytest.mark.parametrize("work_cap", [1, 3000, 6000, 9000])
def test_a_decision_that_meets_the_work_cap_climbs_out_of_the_air(work_cap):
    for case in range(5):
        flight = ProtectedFlight(passes=1 + 20 * case, case=case)
        flight.memory.config[0].work_cap = work_cap
        lib.ab_memory_seal_config(flight.memory)
        flight.fly(1)
        assert "work_capped" in flight.events
        assert MODES[flight.decision.mode] == "safe"
        assert REASONS[flight.decision.reason] == "work_capped"
        flight.fly(5)
        assert OUTCOMES[flight.truth.score.outcome] == "flying"
        assert flight.altitude_km > flight.built_in.limits.highest_altitude_km
