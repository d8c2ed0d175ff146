"""From what `train` was asked for to a folder that holds all that it needs to fly."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from flightsw.errors import InputError
from flightsw.model import Model, read_model
from flightsw.pilot import check_fit
from ground.models.guidance import metadata_of, model_folder, read_corridor
from ground.scenario import Scenario
from ground.scenario.stored import as_typed, changed_keys, stored, without_paths
from ground.sim.missions import drawn_mission
from ground.sim.reward import Costs
from ground.training.corridor import tune_corridor
from ground.training.features import GENERAL_FEATURES, flight_features
from ground.training.session import SETTINGS, Session, Settings, private_seed, unequal

if TYPE_CHECKING:
    from ground.training.learner import Task

SURROGATE = "surrogate.onnx"
MISSION_PASSES = 150  # at most, in training: a longer one would seldom come to its end-game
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
        tune_corridor(
            training_missions(scenario, request.seed),
            request.seed,
            steps,
            request.session(out, resume),
        )
        return

    import torch

    from ground.training.surrogate import train_surrogate

    torch.set_num_threads(1)  # so that a seed gives one model on any number of cores
    default = model_folder(scenario.model)
    read_corridor(default)  # refuse a damaged one before anything is written
    learns = request.kind != "surrogate"
    task = _task(request) if learns else None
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
    if task:
        _train_policy(request, task, session)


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
        recipe = ppo.flight_recipe(request.steps or asked.steps, asked)
    weights = {"reward": asdict(study.Weights())} if published else {}
    return {"steps": recipe.steps, "settings": asdict(recipe) | weights}


def _task(request: Request) -> "Task":
    """The flight recipe learns on features of the predicted passes, over widely varied cases. The
    published one learns on the five state values."""
    from ground.training import study
    from ground.training.learner import POLICY, Task
    from ground.training.ppo import Recipe

    scenario, published = request.scenario, request.recipe == "study"
    training, missions = scenario.training, training_missions(scenario, request.seed)
    features = study.STATE if published else flight_features(scenario)
    task = Task(missions, request.seed, features, Costs(missions).reward, randomised=not published)
    if not (training.model or training.missions):
        return task
    if published or request.kind != "ppo" or request.physics == "surrogate":
        raise InputError(
            "training.model and training.missions are for PPO's flight recipe on the integrator"
        )
    if not training.model:
        return replace(task, features=GENERAL_FEATURES, general=True)
    path = model_folder(training.model) / POLICY
    first = metadata_of(data := read_model(path), str(path))
    check_fit(first, str(path), "policy", list(task.burns))
    if first.recipe.get("settings", {}).get("hidden") != list(Recipe.hidden):
        raise InputError(f"{path}: training.model is not a policy of PPO's flight recipe")
    return replace(task, general=True, first_policy=data)


def _train_policy(request: Request, task: "Task", session: Session) -> None:
    from ground.training import ddqn, ppo, study

    algorithm: Any = {"ppo": ppo, "ddqn": ddqn}[request.kind]
    try:
        settings = session.settings["settings"]
        recipe = TypeAdapter(algorithm.Recipe).validate_python(settings)
        weights = TypeAdapter(study.Weights).validate_python(settings.get("reward", {}))
    except (KeyError, ValidationError):
        raise InputError(f"{session.folder / SETTINGS}: its `settings` are damaged") from None
    published = request.recipe == "study"
    if published:
        task = replace(task, reward=study.StudyReward(request.scenario, weights))
    if (request.physics or ("surrogate" if published else "integrator")) == "surrogate":
        surrogate = Model(read_model(session.folder / SURROGATE), "native", SURROGATE)
        task = replace(task, surrogate=surrogate.network)
    algorithm.train(task, recipe, session)


def training_missions(scenario: Scenario, seed: int) -> list[Scenario]:
    """The scenario, or the missions drawn round it. Their seed is one that no run can have."""
    numbers = range(scenario.training.missions)
    drawn = [drawn_mission(scenario, private_seed(seed, 0), n, MISSION_PASSES) for n in numbers]
    return drawn or [scenario]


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
