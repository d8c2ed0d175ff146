"""From what `train` was asked for to a folder that holds all that it needs to fly."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from flightsw.errors import InputError
from flightsw.model import Model, read_model
from ground.models.guidance import model_folder, read_corridor
from ground.scenario import Scenario
from ground.scenario.stored import as_typed, changed_keys, stored, without_paths
from ground.sim.reward import Cost
from ground.training.corridor import tune_corridor
from ground.training.features import flight_features
from ground.training.session import SETTINGS, Session, Settings, unequal

SURROGATE = "surrogate.onnx"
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
    source: str | None = None  # the scenario as it was typed, if that is not its name

    def settings(self) -> Settings:
        """The record that goes into the model: enough to make it again."""
        name, *changes = without_paths(as_typed(self.source or self.scenario.name, self.changes))
        words = ["aerobrake", "train", self.kind, name]
        recipe = self.recipe if self.kind in ("ppo", "ddqn") else None
        options = {
            "recipe": recipe,
            "physics": self.physics,
            "steps": self.steps,
            "seed": self.seed,
        }
        for option, value in options.items():
            words += [f"--{option}", str(value)] if value is not None else []
        command = shlex.join(words + changes)
        return {"command": command, "seed": self.seed, "scenario": stored(self.scenario)}

    def session(self, out: Path, resume: bool, recipe: Settings | None = None) -> Session:
        """Only what can be typed must agree to resume: the `recipe` is then the folder's own."""

        def changes(before: Settings, now: Settings) -> Iterator[str]:
            yield from unequal(before, {key: now[key] for key in ("format", "seed")})
            if _options(before["command"]) != _options(now["command"]):
                yield f"command than `{before['command']}`"
            yield from changed_keys(before["scenario"], self.scenario, str(out / SETTINGS))

        return Session(out, self.settings() | (recipe or {}), resume, changes)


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
        steps = request.steps or scenario.training.steps
        tune_corridor(scenario, request.seed, steps, request.session(out, resume))
        return

    import torch

    from ground.training.surrogate import train_surrogate

    torch.set_num_threads(1)  # so that a seed gives one model on any number of cores
    default = model_folder(scenario.model)
    read_corridor(default)  # refuse a damaged one before anything is written
    learns = request.kind != "surrogate"
    session = request.session(out, resume, _recipe(request) if learns else None)
    if not session.holds("corridor.json"):
        session.write("corridor.json", (default / "corridor.json").read_bytes())
    if not session.holds(SURROGATE):
        if learns and _serves(lent := (lender or default) / SURROGATE, scenario):
            session.write(SURROGATE, lent.read_bytes())
        else:
            print("Fitting the surrogate", flush=True)
            alone = replace(request, kind="surrogate", physics=None, steps=None)
            command = alone.settings()["command"]
            train_surrogate(scenario, request.seed, out / SURROGATE, command)
    if learns:
        _train_policy(request, session)


def _recipe(request: Request) -> Settings:
    """The algorithm's settings, and any weights of the reward that are not in the scenario."""
    from ground.training import ddqn, ppo, study

    published = request.recipe == "study"
    recipe: Any
    if request.kind == "ddqn":
        recipe = ddqn.Recipe(request.steps or study.STEPS)
    elif published:
        recipe = study.recipe(request.steps or study.STEPS)
    else:
        asked = request.scenario.training
        steps = request.steps or asked.steps
        recipe = ppo.flight_recipe(steps, asked.imitation_share, asked.discount)
    weights = {"reward": asdict(study.Weights())} if published else {}
    return {"steps": recipe.steps, "settings": asdict(recipe) | weights}


def _train_policy(request: Request, session: Session) -> None:
    """The flight recipe learns on features of the predicted passes, over widely varied cases. The
    published one learns on the five state values, in the surrogate."""
    from ground.training import ddqn, ppo, study
    from ground.training.learner import Task

    scenario, published = request.scenario, request.recipe == "study"
    algorithm: Any = {"ppo": ppo, "ddqn": ddqn}[request.kind]
    try:
        settings = session.settings["settings"]
        recipe = TypeAdapter(algorithm.Recipe).validate_python(settings)
        weights = TypeAdapter(study.Weights).validate_python(settings.get("reward", {}))
    except (KeyError, ValidationError):
        raise InputError(f"{session.folder / SETTINGS}: its `settings` are damaged") from None
    surrogate = Model(read_model(session.folder / SURROGATE), "native", SURROGATE)
    physics = request.physics or ("surrogate" if published else "integrator")
    task = Task(
        scenario,
        request.seed,
        study.STATE if published else flight_features(scenario),
        study.StudyReward(scenario, weights) if published else Cost(scenario).reward,
        randomised=not published,
        surrogate=surrogate.network if physics == "surrogate" else None,
    )
    algorithm.train(task, recipe, session)


def _options(command: str) -> list[str]:
    """A recorded command less its scenario, which is compared by its values."""
    _, _, kind, _, *options = shlex.split(command)
    return [kind, *takewhile(lambda word: word != "--set", options)]


def _serves(surrogate: Path, scenario: Scenario) -> bool:
    if not surrogate.exists():
        return False
    metadata = Model(read_model(surrogate), "native", str(surrogate)).metadata
    if tuple(metadata.actions_mps) != scenario.flight.actions_mps:
        return False
    fitted = metadata.recipe.get("scenario", {})
    if not fitted.keys() >= set(SURROGATE_TABLES):
        return False
    tables = {table: fitted[table] for table in SURROGATE_TABLES}
    try:
        return not changed_keys(stored(scenario) | tables, scenario, str(surrogate))
    except InputError:  # its tables and the rest of this scenario do not even make one together
        return False
