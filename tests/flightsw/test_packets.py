import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flightsw import packets
from flightsw.binding import ffi
from flightsw.ccsds import Rejection, decode

COMMAND = packets.COMMAND.encode(5, 1, 7, (1, 4906.0, 10.0))


def test_a_packet_is_laid_out_as_the_standard_says():
    primary, secondary = "1815 c005 001e", "00000001 0000000000000007"
    assert COMMAND[:-2] == bytes.fromhex(f"{primary} {secondary} 01 40b32a{0:010} 4024{0:012}")


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2))
def test_doubles_cross_bit_for_bit(numbers):
    sent = ffi.new(
        "ab_sensors *", {"time_s": numbers[0], "fix": {"orbit": {"aop_deg": numbers[1]}}}
    )
    sent.burn_counts = -1
    data = packets.SENSORS.encode(0, 1, 1, packets.SENSORS_MEMORY.unpack_from(ffi.buffer(sent)))
    received = ffi.new("ab_sensors *")
    packets.SENSORS_MEMORY.pack_into(ffi.buffer(received), 0, *decode(data, packets.UPLINK)[3])
    assert ffi.buffer(received)[:] == ffi.buffer(sent)[:]
    assert packets.read(data)[1]["aop_deg"] == numbers[1]


def test_every_change_to_one_byte_is_rejected():
    for at in range(len(COMMAND)):
        for change in range(1, 256):
            damaged = bytearray(COMMAND)
            damaged[at] ^= change
            with pytest.raises(Rejection):
                decode(bytes(damaged), packets.UPLINK)


def test_the_sequence_count_wraps_without_touching_its_flags():
    words = [
        struct.unpack_from(">H", packets.HELLO.encode(count, 1, 1, [0]), 2)[0]
        for count in (16_383, 16_384, 16_385)
    ]
    assert words == [0xFFFF, 0xC000, 0xC001]


def test_a_packet_that_goes_the_other_way_is_rejected():
    with pytest.raises(Rejection, match="starts 1815"):
        decode(COMMAND, packets.DOWNLINK)
