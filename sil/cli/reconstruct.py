"""`aerobrake reconstruct`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Annotated

import typer

from flightsw.errors import InputError
from sil.cli.options import DEFAULT_SCENARIO, Json, ScenarioOption

if TYPE_CHECKING:
    from ground.flown.reconstruction import Arc
    from ground.scenario import Scenario

_STATES = (
    "Columns after_periapsis, elapsed_s, x_m, y_m, z_m, vx_mps, vy_mps and vz_mps, from the "
    "planet's centre on Earth-equator J2000 axes. Without the two files, Mars Odyssey's are used."
)
_BURNS = "Columns after_periapsis and dv_mps: burns at apoapsis, positive to raise periapsis."


def reconstruct(
    states: Annotated[Path | None, typer.Argument(metavar="STATES.csv", help=_STATES)] = None,
    burns: Annotated[Path | None, typer.Argument(metavar="BURNS.csv", help=_BURNS)] = None,
    scenario: ScenarioOption = DEFAULT_SCENARIO,
    epoch: Annotated[
        str | None,
        typer.Option(metavar="UTC", help="The time of elapsed_s = 0. Default: from the states."),
    ] = None,
    gravity: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Gravity field: PDS, Tudat, GMAT or ICGEM.")
    ] = None,
    degree: Annotated[
        int | None, typer.Option(metavar="N", help="Truncate the gravity field to this degree.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit the density to a flown mission's states and burns, and print the residuals."""
    from ground.epoch import parse_utc, seconds_since_j2000
    from ground.flown import mission, odyssey, reconstruction
    from ground.scenario import load_scenario

    if states and not burns:
        raise InputError(f"{states}: expected BURNS.csv after it; a header alone means no burns")
    try:
        epoch_s = seconds_since_j2000(parse_utc(epoch or odyssey.EPOCH_UTC))
    except ValueError as error:
        raise InputError(f"--epoch {epoch}: {error}") from None
    dated_s = mission.read_epoch_s(states) if states and not epoch else None
    epoch_s = epoch_s if dated_s is None else dated_s
    chosen = load_scenario(scenario)
    chosen = load_scenario(chosen, _gravity_settings(chosen, gravity, degree))
    if not states and chosen.planet.name != "mars":
        raise InputError(f"{scenario} is not at Mars, where Odyssey flew; expected STATES.csv")
    arcs = reconstruction.reconstruct(
        chosen, states or odyssey.STATES, burns or odyssey.BURNS, epoch_s
    )
    if states and not epoch and dated_s is None:
        print(f"No --epoch: elapsed_s counts from Odyssey's, {odyssey.EPOCH_UTC}.", file=sys.stderr)
    summary = {
        "median_periapsis_error_km": median(abs(arc.periapsis_error_km) for arc in arcs),
        "worst_inclination_error_deg": max(abs(arc.inclination_error_deg) for arc in arcs),
    }
    if as_json:
        print(json.dumps({"arcs": [asdict(arc) for arc in arcs], **summary}, indent=1))
    else:
        _print_table(arcs, reconstruction.density_altitude_km(chosen), *summary.values())


def _gravity_settings(scenario: "Scenario", file: Path | None, degree: int | None) -> list[str]:
    from ground.schema.bodies import BODIES

    cut = [] if degree is None else [f"gravity.degree={degree}"]
    if file:
        return [f"gravity.file={json.dumps(str(file), ensure_ascii=False)}", *cut]
    if cut and not scenario.gravity.file and (body := BODIES.get(scenario.planet.name)):
        return [f"gravity.field={body['field']['name']}", *cut]
    return cut


def _print_table(
    arcs: list["Arc"], at_km: float, periapsis_km: float, inclination_deg: float
) -> None:
    print(f"      periapsis   density at {at_km:3.0f} km   trend in   periapsis   inclination")
    print("   from      to              kg/km3   ln, /arc   error, km    error, deg")
    for arc in arcs:
        left = f"{arc.apoapsis_error_km:+.2f} km in apoapsis, {arc.time_error_s:+.0f} s"
        print(
            f"{arc.from_periapsis:7}{arc.to_periapsis:8}{arc.density_kg_km3:20.1f}"
            f"{arc.density_trend:+11.2f}{arc.periapsis_error_km:+12.3f}"
            f"{arc.inclination_error_deg:+14.4f}" + ("" if arc.fitted else f"   no fit: {left}")
        )
    print(
        f"\nModel minus flight: a median of {periapsis_km:.2f} km in periapsis radius, "
        f"and at worst {inclination_deg:.3f} deg in inclination."
    )
