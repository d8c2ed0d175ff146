import os
import subprocess
import sys
from pathlib import Path

import pytest

from sil import __version__

ROOT = Path(__file__).parents[2]


def test_the_version_is_printed(aerobrake):
    done = aerobrake("--version")
    assert (done.returncode, done.stdout) == (0, f"aerobrake {__version__}\n")


def test_a_path_that_the_system_refuses_is_named(aerobrake, tmp_path):
    (tmp_path / "file").touch()
    done = aerobrake("train", "corridor", "--out", "file/model", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "aerobrake: file/model: Not a directory\n")


def test_a_refused_training_leaves_no_folder(aerobrake, tmp_path):
    missing = "atmosphere.file=atmosphere.csv"
    done = aerobrake("train", "corridor", "--set", missing, "--out", "model", cwd=tmp_path)
    assert done.returncode == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("own", "arguments"),
    [
        ("ground.py", ["study.py"]),
        ("sil.py", ["study.py"]),
        ("ground.py", ["ground.py"]),
        ("ground.py", ["-m", "sil", "scenarios"]),
    ],
)
def test_a_user_module_that_shadows_our_package_is_reported(tmp_path, own, arguments):
    for name in own, "study.py":
        (tmp_path / name).write_text("import aerobrake\naerobrake.load_scenario('odyssey')\n")
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"{own} hides aerobrake's own package" in done.stderr
