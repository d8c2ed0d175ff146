import socket
import struct
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flightsw import packets
from flightsw.binding import ffi
from flightsw.ccsds import Rejection, decode, time_code
from flightsw.streams import Stream, framed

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
        struct.unpack_from(">H", packets.HELLO.encode(count, 1, 1, [0, 0]), 2)[0]
        for count in (16_383, 16_384, 16_385)
    ]
    assert words == [0xFFFF, 0xC000, 0xC001]


def test_a_packet_that_goes_the_other_way_is_rejected():
    with pytest.raises(Rejection, match="starts 1815"):
        decode(COMMAND, packets.DOWNLINK)


def test_the_time_code_counts_tai_from_1958():
    j2000_in_tai = datetime(2000, 1, 1, 11, 59, 27, 816_000) - datetime(1958, 1, 1)
    assert int.from_bytes(time_code(0)) / 2**16 == pytest.approx(
        j2000_in_tai.total_seconds(), abs=2e-5, rel=0
    )
    assert time_code(1e11) == time_code(float("nan")) == bytes(6)


@given(st.lists(st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdda"), min_size=1).map(bytes), max_size=4))
def test_slip_carries_any_bytes_and_starts_afresh_after_noise(sent):
    assert framed(b"\xc0\xdb") == bytes.fromhex("c0 dbdc dbdd c0")
    one, other = socket.socketpair()
    with one, other:
        one.sendall(b"noise" + framed(b"first") + b"".join(map(framed, sent)))
        stream = Stream(other.fileno())
        assert list(iter(lambda: stream.receive(0), None)) == [b"noise", b"first", *sent]
