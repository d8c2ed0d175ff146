"""The stress test's off-nominal atmospheres, each a variation on the user's scenario."""

import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flightsw.errors import InputError
from ground.scenario import Scenario, load_scenario
from ground.scenario.loading import settings_of
from ground.scenario.stored import short_name
from sil.bench.campaign.grid import Variant
from sil.bench.campaign.request import Request
from sil.bench.unlinked import fly_scores

# The true scale height is set to these multiples of the on-board model's. From 7 km they give 5 and
# 11 km, near the 5th and 95th percentiles of Mars-GRAM runs. The other factors are our own choice.
SCALE_HEIGHT_FACTORS = 5 / 7, 11 / 7
FACTORS = 0.5, 2  # multipliers of the pass-to-pass variability and, separately, of the density
WAVE_FACTOR = 3
STUDENT_DEGREES = 5
PACING_CASES = 9  # cases flown first to find the halfway pass, where one test doubles σ


def atmospheres_of(
    request: Request, records: Sequence[Path], atmospheres: Sequence[Path]
) -> tuple[list[Variant], dict[str, str]]:
    """Return the atmospheres that apply to this scenario, and why each other was skipped."""
    given = load_scenario(request.scenario, request.settings)
    off_nominal, skipped = [Variant({"air": "as given"}, given, [])], {}
    for name, key, value in _standard(request, given):
        settings = settings_of({key: value})
        try:
            scenario = load_scenario(given, settings)
        except InputError as error:
            skipped[name] = (
                str(error).partition(f"{settings[0]}: ")[2].removesuffix("; leave it out")
            )
            continue
        if scenario == given:
            skipped[name] = f"{key} would be just as given"
        else:
            off_nominal.append(Variant({"air": name}, scenario, settings))
    for kind, key, files in (
        ("record", "variation.record", records),
        ("atmosphere", "truth.atmosphere_file", atmospheres),
    ):
        for file in dict.fromkeys(files):
            name, settings = f"{kind} {short_name(file)}", settings_of({key: file})
            if any(variant.values["air"] == name for variant in off_nominal):
                name += f" ({len(off_nominal) + 1})"
            off_nominal.append(Variant({"air": name}, load_scenario(given, settings), settings))
    return off_nominal, skipped


def _standard(request: Request, given: Scenario) -> Iterator[tuple[str, str, Any]]:
    truth, variation = given.truth, given.variation
    for factor in FACTORS:
        scaled = [factor * end for end in truth.variation_scale]
        yield f"roughness × {factor}", "truth.variation_scale", scaled
    for factor in SCALE_HEIGHT_FACTORS:
        height_km = round(factor * given.atmosphere.scale_height_km, 3)
        yield f"scale height {height_km:.3g} km", "truth.scale_height_km", height_km
    waves = round(WAVE_FACTOR * variation.pass_wave_share, 9)
    yield f"waves × {WAVE_FACTOR}", "variation.pass_wave_share", waves
    for factor in FACTORS:
        scaled = [factor * end for end in truth.density_scale]
        yield f"density × {factor}", "truth.density_scale", scaled
    yield f"Student's t, {STUDENT_DEGREES} degrees", "variation.student_degrees", STUDENT_DEGREES
    passes = fly_scores(request.setups(given)[0], range(PACING_CASES))["passes"]
    halfway = max(int(statistics.median(passes.tolist())) // 2, 1)
    yield f"σ doubles at pass {halfway}", "variation.doubling_pass", halfway
