"""CURVE keys: each end of the link holds its own secret and the other's public key."""

from pathlib import Path

import zmq

from flightsw.errors import InputError

ENDS = ("flight", "ground")


def make_keys(folder: Path) -> None:
    """Write `<end>.key` and `<end>.key_secret` for both ends, in a new private folder."""
    from zmq.auth import create_certificates

    try:
        folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; expected a new folder for keys") from None
    for end in ENDS:
        _, secret = create_certificates(folder, end)
        Path(secret).chmod(0o600)


def read_keys(folder: Path, end: str) -> tuple[bytes, bytes, bytes]:
    """This end's public and secret keys, and the other end's public key."""
    (other,) = set(ENDS) - {end}
    public, secret = _read(folder / f"{end}.key_secret")
    if secret is None or len(secret) != len(public) or zmq.curve_public(secret) != public:
        raise InputError(f"{folder / end}.key_secret: expected a public key and its secret key")
    return public, secret, _read(folder / f"{other}.key")[0]


def _read(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate
    from zmq.utils import z85

    try:
        keys = load_certificate(path)
        if all(len(z85.decode(key)) == 32 for key in keys if key is not None):
            return keys
    except (OSError, ValueError, KeyError):
        pass
    raise InputError(f"{path}: missing or damaged; `python -m flightsw keys DIR` makes keys")


def lock_flight_end(socket: zmq.Socket[bytes], folder: Path) -> None:
    """Encrypt, and accept only the ground's key. By default CURVE accepts any client key."""
    from zmq.auth.thread import ThreadAuthenticator

    socket.curve_publickey, socket.curve_secretkey, ground = read_keys(folder, "flight")
    socket.curve_server = True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.configure_curve_callback(credentials_provider=_OneKey(ground))
    authenticator.start()


class _OneKey:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def callback(self, _domain: str, key: bytes) -> bool:
        return key == self._key
