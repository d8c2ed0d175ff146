"""The ground's ZeroMQ socket."""

from collections.abc import Callable
from pathlib import Path

import zmq

from flightsw.keys import read_keys
from flightsw.sockets import open_socket, send_frame
from sil.bench.link import WAIT_S


def _set_curve_keys(socket: zmq.Socket[bytes], folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey, socket.curve_serverkey = read_keys(
        folder, "ground"
    )


class GroundEnd:
    """A DEALER socket. Each receive timeout calls `on_silence`, which may raise to give up."""

    def __init__(
        self,
        address: str,
        keys: Path | None,
        on_silence: Callable[[], None] = lambda: None,
        wait_s: float = WAIT_S,
    ) -> None:
        self.wait_s = wait_s
        self._socket = open_socket(zmq.DEALER, address, keys, _set_curve_keys)
        self._socket.rcvtimeo, self._socket.sndtimeo = round(wait_s * 1000), 0
        self._on_silence = on_silence

    def send(self, data: bytes) -> None:
        try:
            send_frame(self._socket, data)
        except zmq.Again:  # ZeroMQ cannot queue after a refused handshake, so drop the packet
            return

    def receive(self) -> bytes | None:
        try:
            return self._socket.recv()
        except zmq.Again:
            self._on_silence()
            return None

    def close(self) -> None:
        self._socket.context.destroy()
