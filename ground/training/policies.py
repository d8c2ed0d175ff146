"""The ways to train a policy, by `train`'s kind and recipe."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from flightsw.model import Model, read_model
from ground.scenario import Scenario
from ground.sim.reward import Cost, Rows, Values
from ground.training import ddqn, study
from ground.training.features import flight_features
from ground.training.learner import Task
from ground.training.ppo import Ppo, Recipe
from ground.training.session import Session

SHORT_TRAINING = 500_000  # below this, small batches learn more from each step
LONG_TRAINING = 8_000_000  # steps; from here on, larger batches pay


@dataclass(frozen=True)
class Plan:
    algorithm: Any  # a class made of (task, recipe, reward, session), with `train()`
    recipe: Any  # that algorithm's dataclass of settings, `steps` among them
    features: tuple[str, ...]
    reward: Callable[[Rows], Values]
    randomised: bool = False
    physics: str = "integrator"
    own_weights: dict[str, Any] = field(default_factory=dict)  # those not in the scenario

    def settings(self) -> dict[str, Any]:
        return {"steps": self.recipe.steps, "settings": asdict(self.recipe) | self.own_weights}

    def run(
        self,
        scenario: Scenario,
        seed: int,
        physics: str | None,
        session: Session,
    ) -> None:
        surrogate = Model(read_model(session.folder / "surrogate.onnx"), "native", "surrogate.onnx")
        network = surrogate.network if (physics or self.physics) == "surrogate" else None
        task = Task(scenario, seed, self.features, self.randomised, network)
        self.algorithm(task, self.recipe, self.reward, session).train()


def flight_plan(scenario: Scenario, steps: int | None) -> Plan:
    """A small network on features of the predicted passes, trained on widely varied cases."""
    steps = steps or scenario.training.steps
    size = 1 if steps < LONG_TRAINING else 2
    recipe = Recipe(
        steps,
        environments=512 * size,
        minibatch=1024 * size,
        entropy=0.03,
        validation_cases=256 * size**2,
    )
    if steps < SHORT_TRAINING:
        recipe = replace(recipe, environments=128, horizon=16, minibatch=512)
    return Plan(Ppo, recipe, flight_features(scenario), Cost(scenario).reward, randomised=True)


def ddqn_flight_plan(scenario: Scenario, steps: int | None) -> Plan:
    recipe = ddqn.Recipe(steps or study.STEPS)
    return replace(flight_plan(scenario, steps), algorithm=ddqn.DoubleDqn, recipe=recipe)


def study_plan(scenario: Scenario, steps: int | None) -> Plan:
    """The published method: a wide network on the five state values, trained on the surrogate."""
    weights = study.Weights()
    return Plan(
        Ppo,
        study.recipe(steps or study.STEPS),
        study.STATE,
        study.StudyReward(scenario, weights),
        physics="surrogate",
        own_weights={"reward": asdict(weights)},
    )


def ddqn_study_plan(scenario: Scenario, steps: int | None) -> Plan:
    recipe = ddqn.Recipe(steps or study.STEPS)
    return replace(study_plan(scenario, steps), algorithm=ddqn.DoubleDqn, recipe=recipe)


PLANS: dict[tuple[str, str], Callable[[Scenario, int | None], Plan]] = {
    ("ppo", "flight"): flight_plan,
    ("ppo", "study"): study_plan,
    ("ddqn", "flight"): ddqn_flight_plan,
    ("ddqn", "study"): ddqn_study_plan,
}
