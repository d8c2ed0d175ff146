"""The parent watchdog, which ends a flight process when the harness that started it ends.

It waits for end of file on standard input: a pipe from the harness, closed even by `kill -9`."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from flightsw.checkpoint import Checkpoint


class ParentWatchdog:
    def __init__(self, address: str, checkpoint: Checkpoint | None) -> None:
        self._socket, self._checkpoint = Path(address.removeprefix("ipc://")), checkpoint

    def wait_for_go(self) -> None:
        """Block until the harness, which may start this process ahead of need, sends one byte."""
        if not os.read(0, 1):
            self._leave()

    def watch(self) -> None:
        threading.Thread(target=self._wait_for_end, daemon=True).start()

    def _wait_for_end(self) -> None:
        while os.read(0, 1):
            pass
        self._leave()

    def _leave(self) -> NoReturn:
        with suppress(OSError):
            if self._checkpoint is not None:
                self._checkpoint.erase()
            if self._socket.is_socket():
                self._socket.unlink()
            self._socket.parent.rmdir()
        os._exit(0)
