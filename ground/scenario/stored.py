"""Store a scenario with a run or a model, without local paths, and compare stored ones."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flightsw.errors import read_limited
from ground.scenario.loading import FILE_KEYS, scenario_from_values
from ground.schema.bodies import Values
from ground.schema.scenario import Scenario
from ground.tables import MAX_BYTES

_PATH_KEYS = {"model", *FILE_KEYS}


def with_paths(values: Values, change: Callable[[str, str], str]) -> Values:
    """Replace each file and model path in a scenario's values by `change(dotted_key, path)`."""

    def walk(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: walk(f"{key}.{name}", item) for name, item in value.items()}
        if isinstance(value, list):
            return [walk(key, item) for item in value]
        is_path = key.rpartition(".")[2] in _PATH_KEYS and isinstance(value, str)
        return change(key, value) if is_path else value

    return {key: walk(key, value) for key, value in values.items()}


def is_model(key: str) -> bool:
    return key.rpartition(".")[2] == "model"


def short_name(path: str | Path) -> str:
    """Hide local folders: reduce a path that is absolute, or has `..` or `~/`, to its last part."""
    parts = Path(path).parts
    leaves = Path(path).is_absolute() or ".." in parts or str(path).startswith("~/")
    return parts[-1] if leaves else str(path)


def as_typed(scenario: str, settings: Sequence[str]) -> list[str]:
    """Return the command-line arguments that select this scenario and these settings."""
    words = ["./" * scenario.startswith("-") + scenario]  # "./" stops it looking like an option
    return words + [word for setting in settings for word in ("--set", setting)]


def without_paths(words: Sequence[str]) -> list[str]:
    """Shorten each path in the result of `as_typed`, so that no local folder is stored."""

    def shorten(found: re.Match[str]) -> str:
        return found[1] + short_name(found[2])

    value = rf"""(\b(?:{"|".join(_PATH_KEYS)})\s*=\s*["']?)([^"']+)"""
    return [short_name(words[0]), *(re.sub(value, shorten, word) for word in words[1:])]


def stored(scenario: Scenario) -> Values:
    """Return the values to store with a model. A file's path becomes `<content hash>/<name>`."""

    def label(key: str, path: str) -> str:
        if is_model(key):
            return short_name(path)
        digest = hashlib.sha256(read_limited(Path(path), MAX_BYTES)).hexdigest()
        return f"{digest[:16]}/{Path(path).name}"

    return with_paths(scenario.model_dump(mode="json"), label)


def with_current_defaults(values: Values, source: str) -> Values:
    """Return stored values, with defaults for the keys that the schema has gained since."""
    return scenario_from_values(values, source).model_dump(mode="json")


def changed_keys(values: Values, scenario: Scenario, source: str) -> list[str]:
    """Return the dotted keys in which `scenario` differs from the stored `values`."""
    then, now = flat(with_current_defaults(values, source)), flat(stored(scenario))
    whole_paths = flat(scenario.model_dump(mode="json"))  # as version 0.1.0 stored them
    keys = [key for key in then | now if key != "description"]  # it affects no result
    return [key for key in keys if then.get(key) not in (now.get(key), whole_paths.get(key))]


def flat(values: Values) -> Values:
    """Flatten `{table: {key: value}}` to `{"table.key": value}`."""
    dotted: Values = {}
    for name, value in values.items():
        table = isinstance(value, dict)
        dotted |= {f"{name}.{key}": item for key, item in value.items()} if table else {name: value}
    return dotted
