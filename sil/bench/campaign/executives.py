"""Reconcile the requested guidance with a compiled executive, which has its model built in."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from flightsw.errors import InputError
from ground.models.guidance import Guidance
from sil.bench.case import ExecutiveIdentity, Setup
from sil.bench.remote_executive import RemoteExecutive, identity_of
from sil.bench.target.toolchains import require_tools


def as_flown(setups: Sequence[Setup], law_was_chosen: bool) -> list[Setup]:
    """Return `setups`. If the `--flight` executive has another model built in, use that one.
    Raise `InputError` instead if the user asked for a specific law (`law_was_chosen`)."""
    first = setups[0]
    if first.target is not None:
        require_tools(first.target)
        for setup in setups:
            setup.program.onboard()  # rejects a model that the C cannot run
    if first.flight is None:
        return list(setups)
    with closing(RemoteExecutive(first, configure=False)) as flight:
        found = flight.compiled
    if found is None:
        return list(setups)
    side = replace(found, foreign=tuple(_mismatches(found, identity_of(first.program.origin()))))
    if len(setups) > 1 or ("model" in side.foreign and law_was_chosen):
        raise InputError(
            f"--flight {first.flight}: it holds {side.name}, and flies nothing else; expected "
            "--guidance to name that model alone, or to be left out"
        )
    guidance = first.guidance
    if "model" in side.foreign:
        name = side.name or "compiled"
        guidance = Guidance(name, None, None, guidance.corridor, None, side.hashes)
    return [replace(first, guidance=guidance, backend="native", side=side)]


def _mismatches(found: ExecutiveIdentity, wanted: ExecutiveIdentity) -> Iterator[str]:
    if found.hashes != wanted.hashes:
        yield "model"
    if found.config_checksum != wanted.config_checksum:
        yield "configuration"
