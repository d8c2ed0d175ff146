"""ZeroMQ addresses and sockets, and the flight end of the link."""

import re
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket
from typing import NoReturn

import zmq

from flightsw.ccsds import MAX_BYTES
from flightsw.errors import InputError
from flightsw.keys import lock_flight_end

_TCP = re.compile(r"tcp://(?P<host>[\w.-]+|\*|\[[0-9a-fA-F:]+\]):(?P<port>\d{1,5}|\*)")

# Bypass pyzmq's Python wrapper of `send`, and its enums: they cost more than encoding a packet.
send_frame = zmq.backend.Socket.send
_SNDMORE, _RCVMORE = int(zmq.SNDMORE), int(zmq.RCVMORE)


def checked_address(address: str, keys: Path | None) -> str:
    """Return `address` in ZeroMQ's form. Without keys, only a local address is allowed."""
    if address.startswith("ipc://"):
        if Path(address.removeprefix("ipc://")).is_file():  # ZeroMQ would delete it to listen
            raise InputError(f"{address}: a file is there; expected a socket's path")
        return address
    match = _TCP.fullmatch(address.replace("//localhost:", "//127.0.0.1:"))
    if match is None or (match["port"] != "*" and int(match["port"]) > 0xFFFF):
        raise InputError(f"{address}: expected tcp://HOST:PORT, ipc://PATH or serial://DEVICE")
    if keys is None and not is_loopback(match["host"]):
        raise InputError(
            f"{address} is off loopback, so both ends need --keys DIR; "
            "`python -m flightsw keys DIR` makes them"
        )
    return match[0]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False  # a host or interface name could resolve to any address


def open_socket(
    kind: int, address: str, keys: Path | None, lock: Callable[[zmq.Socket[bytes], Path], None]
) -> zmq.Socket[bytes]:
    """Bind a ROUTER or connect a DEALER. With `keys`, first call `lock` to set up encryption."""
    address = checked_address(address, keys)
    socket: zmq.Socket[bytes] = zmq.Context().socket(kind)
    socket.linger, socket.maxmsgsize, socket.ipv6 = 0, 2 * MAX_BYTES, "[" in address
    socket.reconnect_ivl = 5  # ms; short, as the ground may connect before the flight end listens
    try:
        if keys is not None:
            lock(socket, keys)
        (socket.bind if kind == zmq.ROUTER else socket.connect)(address)
    except zmq.ZMQError as error:
        raise InputError(f"{address}: {zmq.strerror(error.errno or 0)}") from None
    return socket


class FlightEnd:
    """A ROUTER socket that sends exactly one reply to each message."""

    def __init__(self, address: str, keys: Path | None) -> None:
        if address.startswith("ipc://"):  # ZeroMQ would silently take over a path that is in use
            with Socket(AF_UNIX) as probe, suppress(OSError):
                probe.connect(address.removeprefix("ipc://"))
                raise InputError(f"{address}: something is listening there already")
        self._socket = open_socket(zmq.ROUTER, address, keys, lock_flight_end)
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def serve(self, answer: Callable[[bytes], bytes]) -> NoReturn:
        socket, receive, option = self._socket, self._socket.recv, self._socket.get
        while True:
            peer, data = receive(), receive()
            while option(_RCVMORE):  # drain extra frames, or one would be read as the next peer
                data = receive()
            reply = answer(data)
            send_frame(socket, peer, _SNDMORE)
            send_frame(socket, reply)
