"""A scenario as runs and models store it: with no local path, and perhaps by an earlier version."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flightsw.errors import read_limited
from ground.scenario.loading import FILE_KEYS, scenario_from_values
from ground.schema.scenario import Scenario
from ground.tables import MAX_BYTES

Values = dict[str, Any]


_PATH_KEYS = {"model", *FILE_KEYS}


def with_paths(values: Values, change: Callable[[str, str], str]) -> Values:
    """A scenario's values with `change(key, path)` for each file and model. Keys are dotted."""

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
    """A path that stays under the working folder as it is, and of any other only the last part."""
    parts = Path(path).parts
    leaves = Path(path).is_absolute() or ".." in parts or str(path).startswith("~/")
    return parts[-1] if leaves else str(path)


def as_typed(scenario: str, settings: Sequence[str]) -> list[str]:
    """The words that give a command this scenario."""
    words = ["./" * scenario.startswith("-") + scenario]  # or it would be an option
    return words + [word for setting in settings for word in ("--set", setting)]


def without_paths(words: Sequence[str]) -> list[str]:
    """`as_typed`, to be stored."""

    def shorten(found: re.Match[str]) -> str:
        return found[1] + short_name(found[2])

    value = rf"""(\b(?:{"|".join(_PATH_KEYS)})\s*=\s*["']?)([^"']+)"""
    return [short_name(words[0]), *(re.sub(value, shorten, word) for word in words[1:])]


def stored(scenario: Scenario) -> Values:
    """For a model's record. A file is known by the start of its SHA-256, and its name."""

    def label(key: str, path: str) -> str:
        if is_model(key):
            return short_name(path)
        digest = hashlib.sha256(read_limited(Path(path), MAX_BYTES)).hexdigest()
        return f"{digest[:16]}/{Path(path).name}"

    return with_paths(scenario.model_dump(mode="json"), label)


def as_of_today(values: Values, source: str) -> Values:
    """Stored values through today's schema, which gives each newer key its default."""
    return scenario_from_values(values, source).model_dump(mode="json")


def changed_keys(values: Values, scenario: Scenario, source: str) -> list[str]:
    """The dotted keys in which `scenario` differs from one that was stored."""
    then, now = flat(as_of_today(values, source)), flat(stored(scenario))
    whole_paths = flat(scenario.model_dump(mode="json"))  # as version 0.1.0 stored them
    return [key for key in then | now if then.get(key) not in (now.get(key), whole_paths.get(key))]


def flat(values: Values) -> Values:
    """With the keys of each table dotted."""
    dotted: Values = {}
    for name, value in values.items():
        table = isinstance(value, dict)
        dotted |= {f"{name}.{key}": item for key, item in value.items()} if table else {name: value}
    return dotted
