"""Two libraries that we did not write read our packets."""

import re
from pathlib import Path

import pytest
import space_packet_parser
from spacepackets.ccsds import PacketType, SequenceFlags, SpacePacketHeader
from spacepackets.ecss import check_pus_crc

from flightsw import packets
from sil.bench.dictionary import markdown, xtce
from sil.bench.harness import Harness
from tests.flying import setup_of

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "packets.md").read_text("utf-8")


@pytest.fixture(scope="module")
def stream():
    """A recording with every kind of packet in it, and text in some."""
    commands = (
        'commands=[{name="set-target", at_pass=2, apoapsis_radius_km=1},'
        '{name="load-model", at_pass=3, model="odyssey"}]'
    )
    with Harness(setup_of("odyssey", commands, 'faults=[{name="bit-flip", at_pass=9}]')) as harness:
        harness.flight.link.log = log = []
        harness.flight._configure()
        recorded = [*log, *harness.fly(0, log=True).packets]
    assert {packets.read(data)[0] for data in recorded} == set(packets.TABLE)
    return recorded


@pytest.fixture
def dictionary(tmp_path):
    (path := tmp_path / "packets.xml").write_text(xtce(), "utf-8")
    return path


def test_spacepackets_reads_the_same_headers(stream):
    for data in stream:
        kind, header = packets.read(data)[0], SpacePacketHeader.unpack(data)
        assert (header.apid, header.packet_len) == (kind.apid, len(data))
        assert header.packet_type == (PacketType.TC if kind.uplink else PacketType.TM)
        assert header.sec_header_flag
        assert header.seq_flags == SequenceFlags.UNSEGMENTED
        assert check_pus_crc(data)
    sensors = [data for data in stream if packets.read(data)[0] is packets.SENSORS]
    assert [SpacePacketHeader.unpack(data).seq_count for data in sensors] == [*range(len(sensors))]


def test_space_packet_parser_reads_the_same_values_by_the_dictionary(stream, dictionary):
    definition = space_packet_parser.load_xtce(dictionary)
    split = space_packet_parser.ccsds_generator(b"".join(stream))
    for data, theirs in zip(stream, map(definition.parse_bytes, split), strict=True):
        kind, ours = packets.read(data)
        assert {name: theirs[f"{kind.name}_{name}"] for name in ours} == ours
        assert theirs["CRC"].to_bytes(2) == data[-2:]


def test_the_dictionary_is_valid_xtce_1_2(dictionary):
    schema = Path(space_packet_parser.__file__).parent / "xtce" / "schemas" / "SpaceSystem.xsd"
    result = space_packet_parser.validate_xtce(
        dictionary, local_xsd=schema, allow_schema_download=False, print_results=False
    )
    assert result.valid


def test_the_interface_page_is_current():
    assert PAGE.endswith(markdown()), "`aerobrake dictionary --markdown` prints the page's end"


def test_each_flight_requirement_names_a_real_test():
    page = (TESTS.parent / "docs" / "flight-software.md").read_text("utf-8")
    named = re.findall(r"^\| \d+ \| .* \| `(.*)::(.*)` \|$", page, re.MULTILINE)
    assert named
    for file, test in named:
        assert f"def {test}(" in (TESTS / file).read_text("utf-8")
