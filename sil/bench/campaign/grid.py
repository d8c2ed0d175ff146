"""Build a sweep's grid points from the values given for each key."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from flightsw.errors import InputError
from ground.scenario import Scenario, load_scenario
from ground.scenario.loading import parse_value
from ground.scenario.stored import as_typed, without_paths
from sil.bench.campaign.request import Request
from sil.bench.results.sweep import MAX_POINTS, Value

Grid = Mapping[str, Sequence[str]]  # each key's values, as `--set` takes them

_NO_EFFECT = ("format", "name", "description", "training", "reward.loss", "reward.lowering_mps")


class Variant(NamedTuple):
    values: dict[str, Value]  # the varied keys' values, as the sweep's table shows them
    scenario: Scenario
    settings: list[str]  # this point's overrides, applied after those of the request


def parse_grid(options: Iterable[str]) -> Grid:
    grid: dict[str, list[str]] = {}
    for option in options:
        key, equals, text = (part.strip() for part in option.partition("="))
        if not equals:
            raise InputError(
                f"--vary {option[:80]}: expected KEY=V1,V2,..., such as vehicle.mass_kg=400,500"
            )
        if key in grid:
            raise InputError(f"--vary {key}: given twice; expected all its values in one list")
        grid[key] = _split(text)
    return grid


def variants_of(request: Request, grid: Grid) -> Iterator[Variant]:
    """Yield every combination of values, with the last key changing fastest."""
    _check(request, grid)
    columns = [_column(key, texts) for key, texts in grid.items()]
    for cells in itertools.product(*(column.items() for column in columns)):
        values, texts = zip(*cells, strict=True)
        settings = [f"{key}={text}" for key, text in zip(grid, texts, strict=True)]
        try:
            scenario = load_scenario(request.scenario, [*request.settings, *settings])
        except InputError as error:
            raise InputError(_as_varied(str(error), grid)) from None
        yield Variant(dict(zip(grid, values, strict=True)), scenario, settings)


def _split(text: str) -> list[str]:
    """Split at each comma that is outside brackets and quotes."""
    values, depth = [""], 0
    for token in re.findall(r""""[^"]*"|'[^']*'|.""", text):
        depth += (token in "[{") - (token in "]}")
        if token == "," and depth == 0:
            values.append("")
        else:
            values[-1] += token
    return [value.strip() for value in values]


def _check(request: Request, grid: Grid) -> None:
    if not grid:
        raise InputError("nothing to sweep; expected --vary KEY=V1,V2,...")
    if (points := math.prod(map(len, grid.values()))) > MAX_POINTS:
        sizes = " × ".join(str(len(texts)) for texts in grid.values())
        raise InputError(
            f"--vary: a grid of {points:,} points ({sizes}); expected at most {MAX_POINTS:,}"
        )
    fixed = {setting.partition("=")[0].strip() for setting in request.settings}
    for key, texts in grid.items():
        if {key, key.partition(".")[0]} & {*_NO_EFFECT}:
            raise InputError(f"--vary {key}: it changes no flight, so takes no range of values")
        if key in fixed:
            raise InputError(f"--vary {key}: --set gives it too; expected one or the other")
        if not texts or not all(texts):
            raise InputError(f"--vary {key}: a value is empty; expected values between commas")
        for text in texts:
            if re.fullmatch(r"-?[\d.]*\d *(:|\.\.\.?|-|–| to ) *-?[\d.]+(:[\d.]+)?", text):
                raise InputError(f"--vary {key}={text}: expected each value, between commas")


def _column(key: str, texts: Sequence[str]) -> dict[Value, str]:
    """Map each value shown in the sweep's table to its `--vary` text. All get the same type."""
    try:
        values = [parse_value(text) for text in texts]
    except RecursionError:
        raise InputError(f"--vary {key}: arrays or tables are nested too deeply") from None
    kinds = set(map(type, values))
    if kinds == {int, float}:
        values = list(map(float, values))
    elif kinds not in ({int}, {float}, {bool}):
        words = (v if isinstance(v, str) else text for v, text in zip(values, texts, strict=True))
        shorts = [_without_paths(key, word) for word in words]
        clash = len(set(shorts)) < len(set(texts))  # same file name in different folders
        values = [f"{short} ({n})" if clash else short for n, short in enumerate(shorts, 1)]
    column = dict(zip(values, texts, strict=True))
    if len(column) < len(texts):
        raise InputError(f"--vary {key}: a value is repeated; expected each once")
    return column


def _without_paths(key: str, word: str) -> str:
    return without_paths(as_typed("-", [f"{key}={word}"]))[-1].partition("=")[2]


def _as_varied(message: str, grid: Grid) -> str:
    for key in grid:
        message = message.replace(f"--set {key}=", f"--vary {key}=")
    return message
