"""The shipped bodies (Mars and Venus), and the values that a scenario gets by naming one."""

import math
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

Values = dict[str, Any]

FOLDER = Path(__file__).parent / "shipped_bodies"
BODIES: dict[str, Values] = {
    path.stem: tomllib.loads(path.read_text("utf-8")) for path in sorted(FOLDER.glob("*.toml"))
}
FIELDS: dict[str, Values] = {body["field"]["name"]: body["field"] for body in BODIES.values()}

USUAL, UNNAMED = "mars", "planet"  # default planet.name: USUAL if Mars-sized, else UNNAMED

_WHOLE_TABLES = "planet", "gravity", "atmosphere"
_TRUTH_KEYS = BODIES[USUAL]["truth"].keys()
# These keys of [variation] describe the old body's atmosphere alone.
_OWN_VARIATION = "night_white_sigma", "high_white_sigma", "high_above_radius_km"
_SIZE_TOLERANCE = 0.02  # relative, on μ and the equatorial radius


def is_body(name: str, planet: Values) -> bool:
    """Whether `planet`'s μ and radius are within 2% of the named body's. A missing one passes."""
    known = BODIES[name]["planet"]
    return all(
        not isinstance(value := planet.get(key), int | float)
        or math.isclose(value, known[key], rel_tol=_SIZE_TOLERANCE)
        for key in ("mu_km3_s2", "equatorial_radius_km")
    )


def name_of(planet: Values) -> str:
    return str(planet.get("name", USUAL if is_body(USUAL, planet) else UNNAMED)).strip().lower()


def at_body(base: Values, changes: Values) -> Values:
    """If `changes` name a different planet, return `base` without the old planet's values.

    If the new one is a shipped body, its values replace them. A [truth] dispersion or a
    [variation] term that is zero in `base` stays off."""
    old, new = base.get("planet"), changes.get("planet")
    if not (isinstance(new, dict) and "name" in new):
        return base
    if isinstance(old, dict) and name_of(old) == name_of(new):
        return base
    body = BODIES.get(name_of(new), {})
    moved = base | {table: dict(body.get(table, {})) for table in _WHOLE_TABLES}
    if not body:
        from_file = isinstance(gravity := changes.get("gravity"), dict) and "file" in gravity
        moved["gravity"] = {"field": "j2"} | ({"j2": 0} if from_file else {})
    for table in ("limits", "flight", "target", "estimator"):
        if isinstance(values := base.get(table, {}), dict):
            moved[table] = values | body.get(table, {})
    if isinstance(truth := base.get("truth"), dict):
        drawn = {key: body["truth"][key] for key in _TRUTH_KEYS if body and np.any(truth.get(key))}
        dropped = (*_TRUTH_KEYS, "gravity_file", "gravity_degree", "atmosphere_file")
        moved["truth"] = {key: truth[key] for key in truth if key not in dropped} | drawn
    if isinstance(panel := base.get("panel"), dict):
        moved["panel"] = panel | {"rest_temperature_k": "sunlight"}
    if isinstance(variation := base.get("variation"), dict):
        moved["variation"] = _variation_at(body, variation)
    return moved


def _variation_at(body: Values, old: Values) -> Values:
    is_on = old | {"night_white_sigma": old.get("white_sigma")}
    new = {key: value for key, value in body.get("variation", {}).items() if is_on.get(key)}
    return {key: old[key] for key in old if key not in _OWN_VARIATION} | new
