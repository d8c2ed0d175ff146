"""Each page's `sh` and `python` blocks run, in order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from flightsw.binding import FEATURES
from ground.scenario import Scenario

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if BLOCK.search(text)])
def test_the_commands_run(name, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    for language, code in BLOCK.findall(TEXTS[name]):
        # The same steps, with a short training and few cases.
        code = re.sub(r"--steps \d{7,}", "--steps 4000", code)
        code = re.sub(r"--cases \d{3,}", "--cases 4", code)
        script = f'aerobrake() {{ python -m sil "$@"; }}\n{code}'
        command = ["bash", "-ec", script] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("name", PAGES)
def test_the_links_lead_somewhere(name):
    for target in re.findall(r"\]\((?!http)([^)#]+)", TEXTS[name]):
        assert (PAGES[name].parent / target).exists(), target


def test_every_feature_and_scenario_key_is_described():
    assert [name for name in FEATURES if f"| `{name}` |" not in TEXTS["training.md"]] == []
    tables = Scenario.model_json_schema()["$defs"].values()
    keys = {key for table in tables for key in table.get("properties", ())}
    words = set(re.findall(r"\w+", "".join(TEXTS.values())))
    assert keys - words == set()
