"""Read each loop's largest iteration count from the C source.

A `for` that counts up to a constant or a configuration member is assumed to start at 0. Any
other loop that a decision can reach needs a comment in its heading or on the line before:
`/* at most N */` for each entry to the loop, or `/* in all, at most N */` for a whole decision.

`/* only if config->MEMBER */` on the line before a function says that it is never called while
that member is 0."""

import ast
import operator
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from sil.handoff.bounds.listing import Place, Unbounded

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_STATED = re.compile(r"/\* (in all, )?at most (.+?)(?: on board)? \*/")
_ONLY_IF = re.compile(r"/\* only if config->(.+?) \*/\n[^(]*?(\w+)\(")
_START = re.compile(r"\b(?:for|while|EACH_NODE) ?\(")
_COUNTED = re.compile(
    r"for \([^;]*; (?P<i>\w+) <(?P<equal>=?) (?P<end>[^;&]+)(&&[^;]*)?; (?P=i)(\+\+| \+= \d+)\)"
)
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}


class Loop(NamedTuple):
    place: Place
    most: str  # the iteration bound as a C expression; empty if the source gives none
    in_all: bool = False


class Sources:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._loops, self._constants = cache(self._read_loops), cache(self._read_constants)

    def loop_at(self, place: Place) -> Loop | None:
        return self._loops(place[0]).get(place[1])

    def trips(self, loop: Loop, values: Mapping[str, int]) -> int:
        """Evaluate the loop's bound. `values` supplies the names that are not C constants."""
        file, line = loop.place
        known: dict[str, str | int] = {
            **self._headers,
            **self._constants(self._folder / file),
            **values,
        }
        try:
            return _value(loop.most, known)
        except (KeyError, SyntaxError):
            raise Unbounded(f"the loop at {Path(file).name}:{line} needs /* at most N */") from None

    def never_called(self, config: Mapping[str, float]) -> Iterator[str]:
        """Yield each function whose `/* only if config->MEMBER */` names a member that is 0."""
        texts = [path.read_text("utf-8") for path in self._folder.glob("*/*.c")]
        for member, name in _ONLY_IF.findall("\n".join(texts)):
            if sum(f" {name}(" in text for text in texts) > 1:
                raise Unbounded(f"{name} has /* only if */, so it must be private to one file")
            if config[member] == 0:
                yield name

    @cached_property
    def _headers(self) -> dict[str, str]:
        headers = map(self._constants, self._folder.glob("*/*.h"))
        return {name: text for constants in headers for name, text in constants.items()}

    def _read_loops(self, file: str) -> dict[int, Loop]:
        text = (self._folder / file).read_text("utf-8")
        code = _COMMENT.sub(lambda comment: re.sub(r".", " ", comment[0]), text)
        lines, loops = text.splitlines(), dict[int, Loop]()
        for start in _START.finditer(code):
            heading = _heading(code, start.start())
            first = code.count("\n", 0, start.start())
            last = first + heading.count("\n")
            own_line = lines[first - 1].lstrip().startswith("/*")
            stated = _STATED.search(" ".join(" ".join(lines[first - own_line : last + 1]).split()))
            most = stated[2] if stated else _counted(" ".join(heading.split()))
            loop = Loop((file, first + 1), most, bool(stated and stated[1]))
            loops |= dict.fromkeys(range(first + 1, last + 2), loop)
        return loops

    def _read_constants(self, path: Path) -> dict[str, str]:
        code = _COMMENT.sub("", path.read_text("utf-8"))
        defined = dict(re.findall(r"^#define (\w+) +(.+)$", code, re.MULTILINE))
        return defined | {
            name: text
            for body in re.findall(r"enum {(.*?)}", code, re.DOTALL)
            for name, text in _enumerated(body)
        }


def _heading(code: str, start: int) -> str:
    depth = 0
    for end in range(code.index("(", start), len(code)):
        depth += {"(": 1, ")": -1}.get(code[end], 0)
        if depth == 0:
            break
    return code[start : end + 1]


def _counted(heading: str) -> str:
    if heading.startswith("EACH_NODE"):
        return "AB_NODES"
    counted = _COUNTED.fullmatch(heading)
    return f"{counted['end']} + {len(counted['equal'])}" if counted else ""


def _enumerated(body: str) -> Iterator[tuple[str, str]]:
    implied = "0"
    for member in filter(str.strip, body.split(",")):
        name, _, value = map(str.strip, member.partition("="))
        yield name, value or implied
        implied = f"{name} + 1"


def _value(expression: str | int, known: Mapping[str, str | int]) -> int:
    def of(node: ast.expr) -> int:
        if isinstance(node, ast.BinOp):
            return int(_OPERATORS[type(node.op)](of(node.left), of(node.right)))
        if isinstance(node, ast.Constant) and isinstance(node.value, int):
            return node.value
        return _value(known[ast.unparse(node)], known)

    return of(ast.parse(str(expression).strip().replace("->", "."), mode="eval").body)
