"""Imports run one way: sil, ground, flightsw, native."""

import ast
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def imported_by(package):
    names = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    return {name.split(".")[0] for name in names} - sys.stdlib_module_names


def test_the_flight_side_needs_only_four_libraries():
    needed = imported_by("flightsw") - {"serial"}  # which is imported only to open a port
    assert needed == {"flightsw", "numpy", "onnxruntime", "zmq"}  # and cffi


def test_the_ground_knows_nothing_of_the_harness():
    assert "flightsw" in imported_by("ground")
    assert "sil" not in imported_by("ground")


@pytest.mark.parametrize(("folder", "may"), [("orbit", {"orbit"}), ("flight", {"orbit", "flight"})])
def test_the_c_that_flies_includes_nothing_of_the_truth(folder, may):
    text = "".join(path.read_text("utf-8") for path in (ROOT / "native" / folder).glob("*.[ch]"))
    assert set(re.findall(r'#include "(\w+)/', text)) == may
