"""The loop that PPO and Double DQN share: rounds of learning, each logged and some validated."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ground.sim.reward import Rows, Values
from ground.training.learner import Learner, Task
from ground.training.session import Arrays, Session


class Algorithm(ABC):
    """A round is `recipe.horizon` steps of each of `recipe.environments`."""

    optimiser: torch.optim.Optimizer

    def __init__(
        self, task: Task, recipe: Any, reward: Callable[[Rows], Values], session: Session
    ) -> None:
        self.recipe, self.reward, self.session = recipe, reward, session
        self.learner = Learner(task, session, recipe.hidden, recipe.activation)
        self.fleet = task.fleet(recipe.environments)
        self.memory: dict[str, NDArray[Any]] = {"returns": np.zeros(recipe.environments)}
        self._episodes: list[tuple[Values, NDArray[np.int32]]] = []

    @abstractmethod
    def learn(self, left: float) -> dict[str, float]:
        """One round, and what to log of it. `left` is the share of training still to come.

        What must outlive a checkpoint is in `optimiser`, or in an array of `memory`.
        """

    def act(self, actions: torch.Tensor) -> tuple[Values, NDArray[np.bool_]]:
        """Step the fleet. Gives each member's reward, and whether its episode has ended."""
        self.fleet.act(actions.numpy())
        rewards, ended = self.reward(self.fleet.transitions), self.fleet.ended
        returns = self.memory["returns"]
        returns += rewards
        self._episodes.append((returns[ended], self.fleet.scores["passes"][ended]))
        returns[ended] = 0
        return rewards, ended

    def train(self) -> None:
        """Train, or go on from the session's checkpoint, and export the best policy."""
        recipe, size = self.recipe, self.recipe.environments * self.recipe.horizon
        rounds = max(recipe.steps // size, 1)
        steps, saved = self.learner.resume(self.optimiser)
        if saved:
            self._restore(saved)
        for done in range(steps // size, rounds):
            began, steps = time.perf_counter(), (done + 1) * size
            self.optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 - done / rounds)
            learned = self.learn(left=1 - done / rounds)
            row = {"steps": steps} | self._episode_means() | learned
            row["steps_per_s"] = size / (time.perf_counter() - began)
            due = (done + 1) * recipe.validations // rounds > done * recipe.validations // rounds
            if due:
                row |= self.learner.validate(recipe.validation_cases)
            self.session.log(row, show=due)
            if due:
                fleet = self.fleet.snapshot()
                self.learner.save(steps, self.optimiser, fleet=fleet, memory=self.memory)
        self.learner.export()

    def _restore(self, saved: dict[str, Arrays]) -> None:
        self.fleet.restore(saved["fleet"])
        for name, array in self.memory.items():
            array[...] = saved["memory"][name]

    def _episode_means(self) -> dict[str, float]:
        """Of the episodes that have ended since the last call."""
        returns, lengths = map(np.concatenate, zip(*self._episodes, strict=True))
        self._episodes.clear()
        return {"return": returns.mean(), "length": lengths.mean()} if len(returns) else {}
