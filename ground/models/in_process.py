"""Set up a guidance law to run in this process, and choose its default inference back end."""

from collections.abc import Iterable
from contextlib import suppress

from flightsw.errors import InputError
from flightsw.guidance import OnboardGuidance
from flightsw.law import import_law
from flightsw.model import Model, read_model
from ground.models.guidance import Guidance, metadata_of, model_folder
from ground.scenario import Scenario
from ground.sim.onboard import flight_values


def onboard_guidance(
    guidance: Guidance, scenario: Scenario, guard: bool, backend: str
) -> OnboardGuidance:

    def model(data: bytes | None, name: str) -> Model | None:
        return None if data is None else Model(data, backend, f"{guidance.name}: {name}")

    return OnboardGuidance(
        flight_values(scenario, guidance.corridor, guard),
        import_law(guidance.law) if guidance.law else model(guidance.policy, "policy.onnx"),
        model(guidance.surrogate, "surrogate.onnx"),
    )


def usual_backend(laws: Iterable[Guidance], scenario: Scenario) -> str:
    """Choose the C kernel, which is bit-reproducible, unless it cannot run one of the models."""
    files = [data for law in laws for data in (law.policy, law.surrogate) if data]
    obstacles = [metadata_of(data).obstacle for data in files]
    for model in filter(None, (command.model for command in scenario.commands)):
        with suppress(InputError):  # leave a bad upload for the flight software to reject
            obstacles.append(metadata_of(read_model(model_folder(model) / "policy.onnx")).obstacle)
    return "onnxruntime" if any(obstacles) else "native"
