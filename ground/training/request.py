"""From what `train` was asked for to a folder that holds all that it needs to fly."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flightsw.errors import InputError
from flightsw.model import Model, read_model
from ground.models.guidance import model_folder, read_corridor
from ground.scenario import Scenario
from ground.training.corridor import tune_corridor
from ground.training.session import Session

# A surrogate serves any scenario that agrees with its own in these tables.
SURROGATE_TABLES = ("planet", "gravity", "atmosphere", "vehicle", "start", "target", "limits")


@dataclass(frozen=True)
class Request:
    kind: str  # surrogate, ppo, ddqn or corridor
    scenario: Scenario
    recipe: str = "flight"
    physics: str | None = None  # integrator or surrogate; None leaves it to the recipe
    steps: int | None = None
    seed: int = 0
    changes: tuple[str, ...] = ()  # the `--set`s that made the scenario, for the record

    def settings(self) -> dict[str, Any]:
        """The record that goes into the model: enough to make it again."""
        words = ["aerobrake", "train", self.kind, self.scenario.name]
        recipe = self.recipe if self.kind in ("ppo", "ddqn") else None
        options = {
            "recipe": recipe,
            "physics": self.physics,
            "steps": self.steps,
            "seed": self.seed,
        }
        for option, value in options.items():
            words += [f"--{option}", str(value)] if value is not None else []
        words += [word for change in self.changes for word in ("--set", change)]
        scenario = self.scenario.model_dump(mode="json")
        return {"command": shlex.join(words), "seed": self.seed, "scenario": scenario}


def make_model(
    request: Request, out: Path, resume: bool = False, lender: Path | None = None
) -> None:
    """The surrogate is that of the folder `lender`, or else of the default model, if it serves."""
    scenario = request.scenario
    if request.kind == "surrogate" and (request.steps or request.physics):
        raise InputError("a surrogate is fitted, not flown: --steps and --physics do not apply")
    if request.kind == "corridor" and request.physics:
        raise InputError("the corridor law is tuned on the integrator: --physics does not apply")
    if request.kind == "corridor":
        session = Session(out, request.settings(), resume)
        tune_corridor(scenario, request.seed, request.steps or scenario.training.steps, session)
        return

    import torch

    from ground.training.policies import PLANS
    from ground.training.surrogate import train_surrogate

    torch.set_num_threads(1)  # so that a seed gives one model on any number of cores
    default = model_folder(scenario.model)
    read_corridor(default)  # refuse a damaged one before anything is written
    training = (
        PLANS[request.kind, request.recipe](scenario, request.steps)
        if request.kind != "surrogate"
        else None
    )
    session = Session(out, request.settings() | (training.settings() if training else {}), resume)
    shutil.copyfile(default / "corridor.json", out / "corridor.json")
    surrogate, lent = out / "surrogate.onnx", (lender or default) / "surrogate.onnx"
    if training and _serves(lent, scenario):
        shutil.copyfile(lent, surrogate)
    elif not surrogate.exists():
        print("Fitting the surrogate", flush=True)
        train_surrogate(scenario, request.seed, surrogate)
    if training:
        training.run(scenario, request.seed, request.physics, session)


def _serves(surrogate: Path, scenario: Scenario) -> bool:
    if not surrogate.exists():
        return False
    metadata = Model(read_model(surrogate), "native", str(surrogate)).metadata
    fitted, wanted = metadata.recipe.get("scenario", {}), scenario.model_dump(mode="json")
    same_actions = tuple(metadata.actions_mps) == scenario.flight.actions_mps
    return same_actions and all(fitted.get(table) == wanted[table] for table in SURROGATE_TABLES)
