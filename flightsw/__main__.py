"""`python -m flightsw`: the executive as a process of its own, on a board or under the harness."""

import argparse
import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from flightsw.errors import InputError, printable
from flightsw.streams import SERIAL, USUAL_BAUD, Stream, open_port

BOARD_CHECKPOINT = Path("flightsw-checkpoint")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("python -m flightsw", description="The flight executive.")
    commands = top.add_subparsers(dest="command", required=True)
    keys = commands.add_parser("keys", help="make the CURVE keys for both ends of the link")
    keys.add_argument("folder", metavar="DIR", type=Path, help="a new folder")
    option = commands.add_parser("serve", help="answer `aerobrake run --flight`").add_argument
    option("address", metavar="ADDRESS", help="tcp://HOST:PORT, ipc://PATH or serial://DEVICE")
    option("--baud", type=int, default=USUAL_BAUD, help="the serial port's speed")
    option("--keys", metavar="DIR", type=Path, help="CURVE keys; required except on loopback")
    option("--checkpoint", metavar="DIR", type=Path, help=f"default: {BOARD_CHECKPOINT}")
    option("--law", metavar="MODULE:FUNCTION", help="a Python law that the ground may ask for")
    option("--allow-faults", action="store_true", help="let the ground inject faults")
    option("--tethered", action="store_true", help=argparse.SUPPRESS)  # see flightsw.watchdog
    return top


def serve(options: argparse.Namespace) -> None:
    from flightsw.ccsds import Rejection
    from flightsw.checkpoint import Checkpoint
    from flightsw.executive import Executive
    from flightsw.injection import Reset
    from flightsw.sockets import FlightEnd, checked_address
    from flightsw.watchdog import ParentWatchdog

    if not (is_serial := options.address.startswith(SERIAL)):
        checked_address(options.address, options.keys)
    elif options.keys:
        raise InputError(f"--keys {options.keys}: a serial port is not encrypted; expected no keys")
    # Checking the weights' CRC and saving a checkpoint are each slower than a decision, so under
    # the simulation harness (`--tethered`) they need `--allow-faults` and `--checkpoint`.
    on_board = not options.tethered
    folder = options.checkpoint or (BOARD_CHECKPOINT if on_board else None)
    checkpoint = Checkpoint(folder, durable=on_board) if folder else None
    scrub = on_board or options.allow_faults
    executive = Executive(options.law, checkpoint, allow_faults=options.allow_faults, scrub=scrub)
    watchdog = ParentWatchdog(options.address, checkpoint)
    if options.tethered:
        import_module("onnxruntime")
        watchdog.wait_for_go()
    try:
        executive.resume()
    except (InputError, Rejection, OSError) as error:
        print(f"flightsw: starting afresh: {printable(str(error))}", file=sys.stderr)

    def answer(request: bytes) -> bytes:
        try:
            return executive.answer(request)
        except Reset:
            os._exit(1)  # like a processor reset: nothing is flushed or closed

    if is_serial:
        port = open_port(options.address, options.baud)
        print(f"listening on {options.address}", flush=True)
        try:
            Stream(port.fileno()).serve(answer)
        except OSError as error:
            raise InputError(f"{options.address}: {error}") from None
    end = FlightEnd(options.address, options.keys)
    if options.tethered:
        watchdog.watch()
    else:
        print(f"listening on {end.address}", flush=True)
    end.serve(answer)


def main(arguments: list[str] | None = None) -> int:
    options = parser().parse_args(arguments)
    try:
        if options.command == "serve":
            serve(options)
        else:
            from flightsw.keys import make_keys

            make_keys(options.folder)
            print(f"{options.folder}: the board needs only flight.key_secret and ground.key")
    except InputError as error:
        print(f"flightsw: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # safe, since checkpoints are written atomically
    sys.exit(main())
