"""Generate docs/scenario-keys.md from the schema and the meanings in ground/schema/keys.toml."""

import re
import tomllib
from importlib.resources import files
from typing import Any

from ground.scenario.loading import value_text
from ground.scenario.stored import flat
from ground.schema.bodies import BODIES, USUAL, Values
from ground.schema.scenario import KEYS, TABLES, Scenario

_SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
_KINDS = {"boolean": "`true` or `false`", "string": "text", "date-time": "date", "path": "file"}


def key_reference(example: Scenario) -> str:
    """Return the page, with the values of `example` wherever they differ from the defaults."""
    text = tomllib.loads((files("ground.schema") / "keys.toml").read_text("utf-8"))
    values = flat(example.model_dump(mode="json"))
    lines = [text.pop("introduction").strip()]
    for name, entries in text.items():
        schemas = TABLES.get(name, Scenario).model_json_schema()["properties"]
        lines += ["", f"## {name}", "", entries.pop("about").strip(), ""]
        lines += [
            f"| key | meaning | unit | default | `{example.name}` | range |",
            "| --- " * 6 + "|",
        ]
        for last, entry in entries.items():
            key = f"{name}.{last}" if name in TABLES else last
            default, value = entry.get("default") or _default(key), _code(values.get(key))
            allowed = "; ".join(filter(None, [_range(schemas.get(last, {})), entry.get("rule")]))
            shown = value if value not in ("none", default.partition(", or")[0]) else ""
            cells = f"`{key}`", entry["is"], entry.get("unit", ""), default, shown, allowed
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _code(value: Any) -> str:
    return "none" if value is None else re.sub(r"\.0\b", "", f"`{value_text(value)}`")


def _default(key: str) -> str:
    field, from_body = KEYS[key], key in flat(BODIES[USUAL]) and not key.startswith("truth.")
    if field.is_required():
        return "the body's" if from_body else "required"
    return _code(field.default) + ", or the body's" * from_body


def _range(schema: Values) -> str:
    """Describe in words the values that one key's JSON Schema allows."""
    if "anyOf" in schema:
        return ", or ".join(_range(each) for each in schema["anyOf"] if each["type"] != "null")
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(map(_code, choices))
    if items := schema.get("prefixItems"):
        shape = "interval" if schema.get("title") == "interval" else f"list of {len(items)}"
        return f"{shape}: {_range(items[0])}"
    if "items" in schema:
        size = (
            f" of {schema.get('minItems', 0)} to {schema['maxItems']}"
            if "maxItems" in schema
            else ""
        )
        return f"list{size}: {_range(schema['items'])}"
    if "maxLength" in schema:
        return f"{schema.get('minLength', 0)} to {schema['maxLength']:,} characters"
    kind = schema.get("format") or schema.get("type", "")
    bounds = [f"{sign} {schema[word]:,.10g}" for word, sign in _SIGNS.items() if word in schema]
    return f"{_KINDS.get(kind, kind)} {' and '.join(bounds)}".strip()
