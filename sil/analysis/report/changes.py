"""How a run's scenario differs from the shipped one that it is nearest to."""

from dataclasses import dataclass
from typing import Any

from ground.epoch import parse_utc
from ground.scenario import SHIPPED, load_scenario
from ground.scenario.stored import flat
from sil.analysis.report.figures import date

_LABELS = ("name", "description")  # these keys affect no result, so are not listed as changes


@dataclass(frozen=True)
class Changes:
    shipped: str
    values: dict[str, tuple[str, str]]  # by key: (the shipped scenario's value, the run's value)
    unknown: list[str]  # keys that the shipped scenario sets, but that the run's version lacked
    description: str  # "" if the run changed a shipped scenario's values but kept its description


def changes_of(scenario: dict[str, Any]) -> Changes:
    """Compare a run's stored `scenario` with the shipped one that differs in the fewest keys."""
    flown = flat(scenario)
    shipped = {name: flat(load_scenario(name).model_dump(mode="json")) for name in SHIPPED}
    differing = {
        name: [key for key in values | flown if values.get(key) != flown.get(key)]
        for name, values in shipped.items()
    }
    nearest = min(differing, key=lambda name: len(differing[name]))
    values = {
        key: (_text(key, shipped[nearest].get(key)), _text(key, flown.get(key)))
        for key in differing[nearest]
        if key in flown and key not in _LABELS
    }
    unknown = [key for key, value in shipped[nearest].items() if value and key not in flown]
    inherited = flown["name"] in SHIPPED and "description" not in differing[flown["name"]]
    return Changes(nearest, values, unknown, "" if values and inherited else flown["description"])


def _text(key: str, value: Any) -> str:
    match value:
        case None | []:
            return "none"
        case bool():
            return str(value).lower()
        case [low, high] if low == high and not isinstance(low, dict):
            return _text(key, low)
        case [dict(), *_]:
            return "; ".join(_text(key, item) for item in value)
        case list():
            return f"[{', '.join(_text(key, item) for item in value)}]"
        case dict():
            given = {name: item for name, item in value.items() if item is not None}
            return ", ".join(f"{name} = {_text(name, item)}" for name, item in given.items())
        case float():
            return str(value).removesuffix(".0")
    return date(parse_utc(value)) if key.endswith("_utc") else str(value)
