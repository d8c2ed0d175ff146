"""`requirements [N...]`: break each one in a copy of the source, and see its test fail."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "flight-software.md").read_text("utf-8")
TESTS = dict(re.findall(r"^\| (\d+) \| .* \| `(\S+::\w+)` \|$", PAGE, re.MULTILINE))

# For each, a file, a pattern in it, and what takes its place.
BREAKS = {
    "1": ("native/flight/limits.c", r"top_w_cm2 \* exp\(-fmin", "top_w_cm2 * 1.1 * exp(-fmin"),
    "2": ("native/flight/limits.c", r"exp\(-margin - ", "exp(-1 - 0 * margin - "),
    "3": (
        "native/flight/propellant.c",
        r"RESERVE = 1.2, LEAST_RESERVE = 1.1",
        "RESERVE = 0, LEAST_RESERVE = 0",
    ),
    "4": ("native/flight/guard.c", r"state->distrusted = 1", "state->distrusted = 0"),
    "5": ("native/flight/flight.c", r"if \(!ab_inside_envelope\(config, state\)\)", "if (0)"),
    "6": (
        "native/flight/navigation.c",
        r"const bool works = ab_read_pass",
        "const bool works = 1 | ab_read_pass",
    ),
    "7": ("native/flight/modes.c", r"state->mode = sure \?", "state->mode = 1 ?"),
    "8": ("native/flight/guard.c", r"= ab_capped_mps\(config, state, burn_mps\)", "= burn_mps"),
    "9": ("flightsw/ccsds.py", r"if crc_hqx\(data, _CRC_START\):", "if False:"),
    "10": ("flightsw/executive.py", r"if data == self._request:", "if False:"),
    "11": ("flightsw/mission.py", r"pilot.state\[0\] = saved.state\[0\]", "pass"),
    "12": (
        "native/flight/commands.c",
        r"(    if \(!\(floor > 0)",
        r"    briefing->corridor_floor_w_cm2 = 0.2;\n\1",
    ),
    "13": ("flightsw/model.py", r"if not self.self_test\(\):", "if False:"),
    "14": ("flightsw/mission.py", r"if self._scrub:", "if False:"),
    "15": ("flightsw/mission.py", r"if not self._allow_faults:", "if False:"),
    "16": ("flightsw/keys.py", r"return key == self._key", "return True"),
    "17": (
        "native/truth/world.c",
        r"briefing.mass_kg = draws",
        "briefing.mass_kg = draws[AB_DRAW_MASS_SCALE] * draws",
    ),
    "18": (
        "flightsw/pilot.py",
        r"(        if self.tamper is not None:)",
        r"        self._scores.flat[6] += 1\n\1",
    ),
    "19": (
        "native/flight/guard.c",
        r"const bool checked = config->guard",
        "const bool checked = 0",
    ),
    "20": ("native/flight/navigation.c", r"state->risk_spent \+= state->pass_risk", ""),
    "21": ("native/flight/orbit_filter.c", r"FIX_GATE = 50", "FIX_GATE = 1e30"),
    "22": (
        "native/flight/modes.c",
        r"return fmax\(ab_burn_for_altitude_mps\(config, &state->prediction, altitude_km\), 0\)",
        "return 0",
    ),
    "23": ("native/truth/world.c", r"\? decision->wake_time_s", "? truth->time_s - 600"),
    "24": ("native/flight/memory.c", r"if \(!first_whole\)", "if (0)"),
    "25": ("native/flight/memory.c", r"ab_take_first_fix\(state, &lifeline->fix\)", "(void)0"),
    "26": ("native/flight/flight.c", r"ab_climb_if_capped\(config, state, decision\)", "(void)0"),
    "27": (
        "native/orbit/segment.c",
        r"s->work_left -= AB_WORK_FIELD",
        "s->work_left += AB_WORK_FIELD",
    ),
    "28": ("native/flight/checks.c", r"REAL\(max_burn_mps, TINY, 1e3\),", ""),
    "29": ("native/flight/image.c", r"\? NULL : .checksum.", "? NULL : NULL"),
}


def run(copy, *arguments):
    environment = os.environ | {"PYTHONPATH": str(copy), "CFLAGS": "-O1"}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=copy, env=environment, capture_output=True
    )
    return done.returncode


def fails_when_broken(number):
    name, pattern, replacement = BREAKS[number]
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "copy"
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "runs"))
        broken, count = re.subn(pattern, replacement, (copy / name).read_text("utf-8"))
        assert count == 1, f"{name} has {pattern} {count} times"
        (copy / name).write_text(broken, "utf-8")
        if name.startswith("native/"):
            assert run(copy, "setup.py", "-q", "build_ext", "--inplace") == 0
        return run(copy, "-m", "pytest", "-qx", f"tests/{TESTS[number]}") == 1


def main(*numbers):
    assert TESTS.keys() == BREAKS.keys()
    passed = []
    for number in numbers or TESTS:
        caught = fails_when_broken(number)
        print(f"{number:>2} {'caught' if caught else 'NOT CAUGHT'} by {TESTS[number]}", flush=True)
        passed += [number] * (not caught)
    sys.exit(bool(passed))


if __name__ == "__main__":
    main(*sys.argv[1:])
