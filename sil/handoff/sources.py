"""The hand-off's c/ folder: the sources that we fly, and the constants made for them."""

import fnmatch
import zlib
from pathlib import Path

from flightsw.binding import lib
from flightsw.model import Model, parse_model
from flightsw.network import Network
from flightsw.pilot import Pilot
from ground.scenario import Scenario
from sil.handoff.legend import NATIVE
from sil.handoff.literals import Source, plain
from sil.handoff.logs import Campaign
from sil.handoff.vectors import NETWORKS, Vectors

_FIXED = Path(__file__).parent / "c"
# The files that are made for each hand-off.
CONSTANTS = (
    *(f"model/{name}.c" for name in ("config", *NETWORKS)),
    "test/vectors.c",
    "test/campaigns.c",
)


def write_sources(
    folder: Path,
    pilot: Pilot,
    scenario: Scenario,
    models: dict[str, Model],
    vectors: dict[str, Vectors],
    campaigns: list[Campaign],
) -> None:
    generated = {
        "model/config.c": _config(pilot, scenario),
        **{f"model/{name}.c": _weights(name, model) for name, model in models.items()},
        "test/vectors.c": _vectors(vectors),
        "test/campaigns.c": _campaigns(campaigns),
    }
    texts = {name: constants.text().encode() for name, constants in generated.items()}
    write_files(folder, code_files() | texts)


def code_files() -> dict[str, bytes]:
    """All of c/ but the constants: the same in every hand-off of one version."""
    files = {}
    for source, target in (_FIXED, ""), (NATIVE / "orbit", "orbit"), (NATIVE / "flight", "flight"):
        for path in source.rglob("*"):
            if path.is_file() and path.stem != "x86":
                files[(target / path.relative_to(source)).as_posix()] = path.read_bytes()

    def listed(*patterns: str) -> str:
        names = sorted([*files, *CONSTANTS])
        return " \\\n\t".join(name for each in patterns for name in fnmatch.filter(names, each))

    library = listed("aerobrake.c", "model/*.c", "flight/*.c", "orbit/*.c")
    return files | {"sources.mk": f"SOURCES = {library}\nTESTS = {listed('test/*.c')}\n".encode()}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _config(pilot: Pilot, scenario: Scenario) -> Source:
    config = plain(pilot.config[0])
    config["planet"]["isa"] = lib.AB_ISA_PORTABLE
    floor, top = scenario.limits.corridor_w_cm2
    briefing = {
        "mass_kg": scenario.vehicle.mass_kg,
        "propellant_kg": scenario.vehicle.propellant_kg,
        "target_radius_km": scenario.target.apoapsis_radius_km,
        "tolerance_km": scenario.target.tolerance_km,
        "corridor_floor_w_cm2": floor,
        "corridor_top_w_cm2": top,
        "density_scale": 1.0,
    }
    source = Source("What the flight side knows of its scenario.", "aerobrake.h")
    source.define("const ab_flight_config aerobrake_config", config)
    source.define("const ab_briefing aerobrake_briefing", briefing)
    return source


def _weights(name: str, model: Model) -> Source:
    network = Network.read(parse_model(model.data, model.name))
    _, arrays = network.to_c()
    crc32 = zlib.crc32(b"".join(array.tobytes() for array in arrays))
    values = {
        "network": network.c_values() | {"isa": lib.AB_ISA_PORTABLE},
        "crc32": f"{crc32:#010x}u",
    }
    source = Source(f"The weights of {name}.onnx.", "aerobrake.h")
    source.define(f"const aerobrake_model aerobrake_{name}", values)
    return source


def _vectors(vectors: dict[str, Vectors]) -> Source:
    source = Source("The contents of ../../vectors.", "test/selftest.h")
    for name, sets in vectors.items():
        values = {
            "name": f'"{name}"',
            "model": f"&aerobrake_{name}",
            "rows": sets.inputs[..., 0].size,
            "tolerance": sets.tolerance,
            "inputs": sets.inputs,
            "outputs": sets.outputs,
        }
        source.define(f"const vector_set {name}_vectors", values)
    return source


def _campaigns(campaigns: list[Campaign]) -> Source:
    source = Source("What the Python executive was sent, and decided.", "test/selftest.h")
    table = []
    for number, campaign in enumerate(campaigns):
        source.define(f"static const log_entry log_{number}[]", campaign.entries)
        names = {"name": f'"{campaign.name}"', "entries": f"log_{number}"}
        table.append(names | {"briefing": campaign.briefing, "length": len(campaign.entries)})
    source.define("const campaign campaigns[]", table)
    source.define("const int32_t campaign_count", len(campaigns))
    return source
