"""What the answer rests on: the values changed, the assumptions, and the physics left out."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ground.schema.bodies import FIELDS
from sil.analysis.page import Block, Cell, Note, Row, Section, Table
from sil.analysis.report.changes import Changes
from sil.analysis.report.figures import counted, date, figure, percent
from sil.analysis.summary import Summary
from sil.bench.results import Run

Values = dict[str, Any]


def basis(run: Run, summary: Summary, changes: Changes) -> Section:
    """From the run's own record, which lacks the keys that its version did not know."""
    values = run.record.scenario
    facts = {
        "Spacecraft": _spacecraft(values),
        "Start": _start(run),
        "Atmosphere": " ".join(_air(values, summary.smooth_air)),
        "Gravity": _gravity(values),
        "Navigation": _navigation(values),
        "Guard": _guard(run),
    }
    lacked = f"It had none of these keys of today's scenario: {', '.join(changes.unknown)}."
    blocks: list[Block] = [
        _changed(changes),
        *[Note("An earlier version flew this run.", lacked, "warn")] * bool(changes.unknown),
        Table("Assumed", [], [list(fact) for fact in facts.items()], words=(0, 1)),
        Note("Left out.", "; ".join(_left_out(values)).capitalize() + "."),
    ]
    text = (
        "These are simulated results, and any interval covers only the luck of the draw. If the "
        "real atmosphere or spacecraft is not as assumed here, the real results are not these. σ "
        "is a standard deviation."
    )
    return Section("What it rests on", text, blocks)


def _changed(changes: Changes) -> Block:
    if not changes.values:
        return Note(f"No value differs from the shipped scenario {changes.shipped}.")
    rows: list[Row] = [
        [Cell(key, style="code"), shipped, Cell(flown, style="warn")]
        for key, (shipped, flown) in changes.values.items()
    ]
    title = f"{counted(len(rows), 'value')} changed from the shipped scenario {changes.shipped}"
    return Table(title, ["Key", "As shipped", "As flown"], rows, words=(0, 1, 2))


def _span(pair: list[float]) -> str:
    return " to ".join(dict.fromkeys(figure(end, 6) for end in pair))


def _spacecraft(values: Values) -> str:
    vehicle = values["vehicle"]
    drag, unsure = vehicle["drag_coefficient"], values["truth"].get("drag_coefficient_sigma")
    coefficient = "a flat plate's drag" if drag == "plate" else f"a drag coefficient of {drag:g}"
    return (
        f"{figure(vehicle['mass_kg'])} kg, of which {figure(vehicle['propellant_kg'])} kg is "
        f"propellant; {figure(vehicle['area_m2'])} m² with {coefficient}. Burns err by "
        f"{percent(values['errors']['burn_share'])}"
        + (f", and the drag coefficient by {percent(unsure)}" if unsure else "")
        + " (1σ)."
    )


def _start(run: Run) -> str:
    start = run.scenario.start
    when = " to ".join(dict.fromkeys(map(date, start.epoch_utc)))
    return (
        f"{when} at {run.scenario.planet.name.title()}, inclined at "
        f"{_span(list(start.inclination_deg))}°, with a periapsis radius of "
        f"{_span(list(start.periapsis_radius_km))} km"
        + " on the hyperbola of arrival" * bool(run.scenario.arrival)
        + "."
    )


def _air(values: Values, smooth: bool) -> Iterator[str]:
    air, variation, truth = values["atmosphere"], values["variation"], values["truth"]
    if air["file"]:
        yield f"The mean is that of {Path(air['file']).name}."
    else:
        yield (
            f"The mean is {figure(air['density_kg_m3'] * 1e9)} kg/km³ at "
            f"{figure(air['reference_altitude_km'])} km, with a scale height of "
            f"{figure(air['scale_height_km'])} km."
        )
    if outside := variation.get("record") or truth.get("atmosphere_file"):
        yield f"It varies as {Path(outside).name} does, which the flight software has not seen."
    elif smooth:
        yield "It has no random change from pass to pass, which every real atmosphere has."
    else:
        yield f"Its logarithm varies from pass to pass with a σ of {variation['white_sigma']:g}."
        if variation.get("roughness_sigma"):
            yield "That σ itself wanders."
    if waves := variation.get("pass_wave_share"):
        yield f"Along a pass it has waves of {percent(waves)}."
    if wind_mps := variation.get("wind_mps"):
        yield f"The wind has a σ of {wind_mps:g} m/s."
    if truth["density_scale"] != [1, 1]:
        yield f"The true mean is {_span(truth['density_scale'])} times that."
    if any(heights := truth.get("scale_height_km") or []):
        yield f"The true scale height is {_span(heights)} km."


def _gravity(values: Values) -> str:
    gravity, truth = values["gravity"], values["truth"]
    degree = f" to degree {gravity['degree']}" if gravity["degree"] else ""
    field = "J2 alone" if gravity["field"] == "j2" else FIELDS[gravity["field"]]["title"] + degree
    known = (Path(gravity["file"]).name + degree if gravity["file"] else field) + (
        ", and the Sun" * gravity["sun"]
    )
    if file := truth.get("gravity_file"):
        return f"{known}. The true field is that of {Path(file).name}."
    drawn = any(truth.get("gravity_rms", []))
    return f"{known}." + " Each case draws further terms, unknown on board." * drawn


def _navigation(values: Values) -> str:
    flight, errors, sensor = values["flight"], values["errors"], values.get("accelerometer", {})
    days, passes = flight.get("fix_interval_days"), flight["fix_interval_passes"]
    intervals = [
        f"{days:g} days" if days else "",
        "orbit" if passes == 1 else f"{passes} orbits" if passes else "",
    ]
    every = " or ".join(filter(None, intervals))
    return (
        "Earth sends a fix, which is the orbit as measured from the ground, "
        + (f"every {every}" if every else "at the start and never again")
        + f". It errs by {errors['apoapsis_km']:g} km in apoapsis and {errors['periapsis_km']:g} "
        "km in periapsis (1σ). "
        + (
            f"The accelerometer has a noise of {sensor['noise_mm_s2']:g} mm/s² and a bias of "
            f"{sensor['bias_mm_s2']:g} mm/s², and the spacecraft keeps its own schedule."
            if sensor.get("count_mm_s")
            else "The spacecraft is handed the drag of each pass, and woken at the true apoapsis."
        )
    )


def _guard(run: Run) -> str:
    what = "The guard is the flight code that overrules a burn that would break a limit."
    if not run.record.guard:
        return f"{what} It was switched off."
    sigmas = run.record.scenario["flight"]["guard_sigmas"]
    how = (
        "spends the accepted chance of a loss over the campaign"
        if sigmas == "risk"
        else f"keeps each pass {sigmas:g}σ of density under the allowable heat rate"
    )
    return f"{what} It {how}. If a policy cannot be trusted, the corridor law is its fallback."


def _left_out(values: Values) -> Iterator[str]:
    yield "lift, and any attitude but the one planned"
    if not values["variation"].get("wind_mps"):
        yield "winds"
    if not values["variation"].get("pass_wave_share"):
        yield "density waves along a pass"
    thermal = "panel_temperature_c" in values["limits"]
    yield "heating that differs across a panel" if thermal else "the panels' temperature"
    yield "the atmosphere's change with local time and season"
    yield "transitional flow, in the deepest passes"
    yield "radiation pressure, moons and tides"
    yield "the length of burns"
    yield "every failure of hardware but the faults that were asked for"
