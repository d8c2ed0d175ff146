"""`python -m flightsw` on its own, over TCP on loopback."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import zmq

import flightsw
from flightsw import packets
from flightsw.__main__ import main
from flightsw.errors import InputError
from flightsw.keys import make_keys, read_keys
from flightsw.sockets import FlightEnd, checked_address
from sil.bench.ground_end import GroundEnd
from sil.bench.link import Link, LinkError
from tests.flying import fly, same_flight, setup_of


def four_dependencies(folder):
    """Fill `folder` with only the flight software and its four libraries."""
    folder.mkdir()
    (folder / "flightsw").symlink_to(Path(flightsw.__file__).parent)
    for name in ("numpy", "cffi", "onnxruntime", "pyzmq"):
        library = metadata.distribution(name)
        for top in {file.parts[0] for file in library.files} - {".."}:
            (folder / top).symlink_to(library.locate_file(top))
    return folder


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Yield a board's address and the keys. The board itself lacks the ground's secret key."""
    home = tmp_path_factory.mktemp("board")
    assert main(["keys", str(home / "keys")]) == 0
    shutil.copytree(home / "keys", home / "own", ignore=lambda *_: ["ground.key_secret"])
    command = [sys.executable, "-S", "-m", "flightsw", "serve", "tcp://127.0.0.1:*", "--keys=own"]
    env = os.environ | {"PYTHONPATH": str(four_dependencies(home / "modules"))}
    with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], home / "keys"
        finally:
            process.kill()


def is_answered(address, keys):
    end = GroundEnd(address, keys)
    link = Link(end, session=7)
    link.tries = 2
    try:
        return bool(link.request(packets.HELLO, [packets.TABLE_CRC, 512]))
    except LinkError:
        return False
    finally:
        end.close()


def test_a_board_flies_the_same_case_and_its_latency_is_recorded(board):
    address, keys = board
    (there,) = fly(setup_of("reference", flight=address, keys=keys))
    assert same_flight(there, *fly(setup_of("reference")))
    assert len(there.decision_us) == there.score["passes"]
    assert ((there.decision_us > 0) & (there.decision_us < there.round_trip_us)).all()
    assert (keys.parent / "flightsw-checkpoint" / "flight.checkpoint").is_file()


def test_a_wrong_key_gets_no_answer(board, tmp_path):
    address, keys = board
    make_keys(tmp_path / "other")
    assert not is_answered(address, None)
    assert not is_answered(address, tmp_path / "other")
    shutil.copy(keys / "flight.key", tmp_path / "other")  # the board's public key is not enough
    assert not is_answered(address, tmp_path / "other")


def test_a_multipart_message_does_not_desynchronise_the_executive(board):
    end = GroundEnd(*board)
    try:
        end._socket.send_multipart([b"one", b"two"])
        assert Link(end, 8).request(packets.HELLO, [packets.TABLE_CRC, 512])[0] is packets.IDENTITY
    finally:
        end.close()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"faults": ("bit-flip",)}, "start it with --allow-faults"),
        ({"guidance": "math:sqrt"}, "start it with --law math:sqrt"),
        ({"faults": ("reboot",)}, "expected no --flight"),
    ],
)
def test_a_board_takes_no_fault_or_law_from_the_ground(board, options, words):
    with pytest.raises(InputError, match=words):
        fly(setup_of("reference", flight=board[0], keys=board[1], **options))


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "eth0", "127.0.0.1.invalid"])
def test_both_ends_refuse_to_leave_loopback_without_keys(host, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(zmq, "Context", lambda: pytest.fail("it went on to make a socket"))
    monkeypatch.chdir(tmp_path)
    assert main(["serve", f"tcp://{host}:5555"]) == 2
    assert "both ends need --keys" in capsys.readouterr().err
    with pytest.raises(InputError, match="off loopback"):
        GroundEnd(f"tcp://{host}:5555", None)


@pytest.mark.parametrize("address", ["5555", "tcp://127.0.0.1", "tcp://127.0.0.1:1;127.0.0.1:2"])
def test_an_address_of_another_form_is_refused(address):
    with pytest.raises(InputError, match="expected tcp://HOST:PORT"):
        checked_address(address, None)


def test_keys_are_private_never_overwritten_and_checked(tmp_path):
    make_keys(keys := tmp_path / "keys")
    assert (keys / "flight.key_secret").stat().st_mode & 0o077 == 0
    assert main(["keys", str(keys)]) == 2
    (keys / "flight.key").write_text('public-key = "short"')
    with pytest.raises(InputError, match=r"flight\.key: missing or damaged"):
        read_keys(keys, "ground")


def test_listening_never_replaces_a_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="a file is there"):
        FlightEnd(f"ipc://{tmp_path}/notes", None)
    assert (tmp_path / "notes").read_text() == "mine"
