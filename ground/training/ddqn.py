"""Double DQN (van Hasselt et al. 2016): replay, a target network, and returns over a few steps."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ground.sim.reward import Rows, Values
from ground.training.algorithm import Algorithm
from ground.training.learner import Activation, Task
from ground.training.session import Session


@dataclass(frozen=True)
class Recipe:
    """Double DQN's settings. They are stored in the model that they make."""

    steps: int
    hidden: tuple[int, ...] = (128, 128, 128)
    activation: Activation = "relu"
    environments: int = 64  # there is one update for each step of them all
    horizon: int = 64  # steps of each environment between two rows of the log
    replay_steps: int = 256_000
    minibatch: int = 256
    learning_rate: float = 1e-3  # it falls evenly to zero
    discount: float = 0.99
    return_steps: int = 3
    target_rate: float = 0.02  # the share of the way that the target network follows an update
    first_epsilon: float = 0.5
    last_epsilon: float = 0.02
    exploring: float = 0.3  # the share of training over which epsilon falls
    gradient_norm: float = 1.0
    validations: int = 10  # each is a checkpoint too
    validation_cases: int = 256


class Replay:
    """A ring of the latest steps: a row for each step of the fleet, a column for each member."""

    def __init__(self, rows: int, members: int, features: int) -> None:
        self.rows, self.members, self.added = rows, members, torch.tensor(0)
        self.columns = {
            "inputs": torch.zeros(rows, members, features),
            "actions": torch.zeros(rows, members, dtype=torch.int64),
            "rewards": torch.zeros(rows, members),
            "ended": torch.zeros(rows, members, dtype=torch.bool),
        }

    def add(self, **row: Tensor) -> None:
        for name, values in row.items():
            self.columns[name][int(self.added) % self.rows] = values
        self.added += 1

    def sample(self, count: int, steps: int, discount: float) -> tuple[Tensor, ...]:
        """Inputs, actions, the rewards over `steps`, the inputs then, and those inputs' weight."""
        added = int(self.added)
        first = torch.randint(max(added - self.rows, 0), added - steps, (count,))
        rows = (first + torch.arange(steps + 1)[:, None]) % self.rows
        members = torch.randint(self.members, (count,))
        inputs, actions, rewards, ended = (part[rows, members] for part in self.columns.values())
        weights = (discount * ~ended[:-1]).cumprod(0)
        earned = rewards[0] + (weights[:-1] * rewards[1:-1]).sum(0)
        return inputs[0], actions[0], earned, inputs[-1], weights[-1]


def double_q(online: Tensor, target: Tensor) -> Tensor:
    """One network picks the action and the other values it, so that noise is not taken for gain."""
    return target.gather(1, online.argmax(1, keepdim=True))[:, 0]


class DoubleDqn(Algorithm):
    recipe: Recipe

    def __init__(
        self, task: Task, recipe: Recipe, reward: Callable[[Rows], Values], session: Session
    ) -> None:
        super().__init__(task, recipe, reward, session)
        self.online = self.learner.network
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimiser = torch.optim.Adam(self.online.parameters(), fused=True)
        rows = recipe.replay_steps // recipe.environments
        self.replay = Replay(rows, recipe.environments, len(task.features))
        lasting = self.replay.columns | self.target.state_dict() | {"added": self.replay.added}
        self.memory |= {name: tensor.numpy() for name, tensor in lasting.items()}

    def learn(self, left: float) -> dict[str, float]:
        recipe, losses = self.recipe, []
        epsilons = recipe.first_epsilon, recipe.last_epsilon
        epsilon = float(np.interp(1 - left, (0, recipe.exploring), epsilons))
        for _ in range(recipe.horizon):
            self.explore(epsilon)
            if self.replay.added > recipe.return_steps:
                losses.append(self.update())
        return {"loss": float(np.mean(losses)), "epsilon": epsilon}

    @torch.no_grad()
    def explore(self, epsilon: float) -> None:
        """One epsilon-greedy step of the fleet, into the replay buffer."""
        fleet = self.fleet
        inputs = self.learner.normalised(fleet.inputs)
        best = self.online(inputs).argmax(1)
        random = torch.randint(fleet.action_count, (fleet.size,))
        actions = torch.where(torch.rand(fleet.size) < epsilon, random, best)
        rewards, ended = map(torch.from_numpy, self.act(actions))
        self.replay.add(inputs=inputs, actions=actions, rewards=rewards, ended=ended)

    def update(self) -> float:
        recipe = self.recipe
        batch = self.replay.sample(recipe.minibatch, recipe.return_steps, recipe.discount)
        inputs, actions, earned, later, weight = batch
        with torch.no_grad():
            goal = earned + weight * double_q(self.online(later), self.target(later))
        value = self.online(inputs).gather(1, actions[:, None])[:, 0]
        loss = torch.nn.functional.huber_loss(value, goal)
        self.optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.online.parameters(), recipe.gradient_norm)
        self.optimiser.step()
        for following, leading in zip(
            self.target.parameters(), self.online.parameters(), strict=True
        ):
            following.lerp_(leading.detach(), recipe.target_rate)
        return loss.item()
