"""What the Python executive of release 0.2.0 saved, as today's executive would have saved it."""

import json
from hashlib import sha256
from typing import Any

from flightsw.image_upgrade import read_version_1, upgrade_image
from flightsw.member_upgrade import Members, upgraded_config

RELEASED_FORMAT = "2-787511c3"


def upgrade_saved(
    values: dict[str, Any], files: dict[str, bytes]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The last reply is in packets that have changed, so the ground must open a new session."""
    mission, files = dict(values["mission"]), dict(files)
    state: Members = {}
    if mission["state"]:
        image = bytes.fromhex(mission["state"])
        mission["state"], state = upgrade_image(image).hex(), read_version_1(image)[1]
    # Both loadouts name the same configuration. If it is damaged, `Mission.restore` says so.
    if mission["loadouts"] and (name := mission["loadouts"][0][0]) in files:
        config = json.dumps(_upgraded_upload(json.loads(files.pop(name)), state)).encode()
        files[name := sha256(config).hexdigest()] = config
        mission["loadouts"] = [[name, *rest] for _, *rest in mission["loadouts"]]
    closed = {"session": None, "step": 0, "request": "", "reply": ""}
    return values | closed | {"mission": mission}, files


def _upgraded_upload(config: dict[str, Any], state: Members) -> dict[str, Any]:
    """An `ab_flight_config` as nested values, of which any that is left out is zero."""
    for key in ("pause_start_s", "pause_end_s"):
        config["limits"][key] = [config["limits"].get(key, 0)]
    needed = {key: [config.get(key, 0)] for key in ("count_mps", "work_cap")}
    for path, (value,) in upgraded_config(needed, state).items():
        table, _, key = path.rpartition(".")
        (config.setdefault(table, {}) if table else config)[key] = value
    return config
