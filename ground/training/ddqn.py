"""Double DQN (van Hasselt et al. 2016), with a replay buffer and n-step returns."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from ground.training.learner import Activation, Learner
from ground.training.session import Session
from ground.training.task import Task


@dataclass(frozen=True)
class Recipe:
    steps: int
    hidden: tuple[int, ...] = (128, 128, 128)
    activation: Activation = "relu"
    environments: int = 64  # spacecraft flown together; one gradient step follows each fleet step
    horizon: int = 64  # steps of each environment between two rows of the log
    replay_steps: int = 256_000
    minibatch: int = 256
    learning_rate: float = 1e-3  # decays linearly to zero
    discount: float = 0.99
    return_steps: int = 3
    target_rate: float = 0.02  # the Polyak averaging rate of the target network, per update
    first_epsilon: float = 0.5
    last_epsilon: float = 0.02
    exploring: float = 0.3  # the share of training over which epsilon falls
    gradient_norm: float = 1.0
    validations: int = 10  # each validation also writes a checkpoint
    validation_cases: int = 256


class Replay:
    """A ring buffer of transitions, with a row per fleet step and a column per spacecraft."""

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
        """Return inputs, actions, n-step returns, the inputs n steps on, and their discount."""
        added = int(self.added)
        first = torch.randint(max(added - self.rows, 0), added - steps, (count,))
        rows = (first + torch.arange(steps + 1)[:, None]) % self.rows
        members = torch.randint(self.members, (count,))
        inputs, actions, rewards, ended = (part[rows, members] for part in self.columns.values())
        weights = (discount * ~ended[:-1]).cumprod(0)
        earned = rewards[0] + (weights[:-1] * rewards[1:-1]).sum(0)
        return inputs[0], actions[0], earned, inputs[-1], weights[-1]


def train(task: Task, recipe: Recipe, session: Session) -> None:
    """Alternate ε-greedy steps with gradient steps towards the Double DQN target."""
    learner = Learner(task, recipe, session)
    online = learner.network
    target = copy.deepcopy(online).requires_grad_(False)
    optimiser = torch.optim.Adam(online.parameters(), fused=True)
    rows = recipe.replay_steps // recipe.environments
    replay = Replay(rows, recipe.environments, len(learner.task.features))
    epsilons = recipe.first_epsilon, recipe.last_epsilon

    lasting = replay.columns | target.state_dict() | {"added": replay.added}
    for left, log in learner.rounds(optimiser, lasting):
        epsilon, losses = float(np.interp(1 - left, (0, recipe.exploring), epsilons)), []
        for _ in range(recipe.horizon):
            explore(learner, replay, epsilon)
            if replay.added <= recipe.return_steps:
                continue
            loss = temporal_difference_loss(online, target, replay, recipe)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(online.parameters(), recipe.gradient_norm)
            optimiser.step()
            for following, leading in zip(target.parameters(), online.parameters(), strict=True):
                following.lerp_(leading.detach(), recipe.target_rate)
            losses.append(loss.item())
        log |= {"loss": float(np.mean(losses)), "epsilon": epsilon}
    learner.export()


@torch.no_grad()
def explore(learner: Learner, replay: Replay, epsilon: float) -> None:
    fleet = learner.fleet
    inputs = learner.normalised(fleet.inputs)
    best = learner.network(inputs).argmax(1)
    random = torch.randint(fleet.action_count, (fleet.size,))
    actions = torch.where(torch.rand(fleet.size) < epsilon, random, best)
    fleet.act(actions.numpy())
    rewards = torch.from_numpy(learner.rewards(fleet.transitions[:, None])[:, 0])
    replay.add(inputs=inputs, actions=actions, rewards=rewards, ended=torch.from_numpy(fleet.ended))


def temporal_difference_loss(
    online: nn.Module, target: nn.Module, replay: Replay, recipe: Recipe
) -> Tensor:
    batch = replay.sample(recipe.minibatch, recipe.return_steps, recipe.discount)
    inputs, actions, earned, later, weight = batch
    with torch.no_grad():
        goal = earned + weight * double_q(online(later), target(later))
    value = online(inputs).gather(1, actions[:, None])[:, 0]
    return nn.functional.huber_loss(value, goal)


def double_q(online: Tensor, target: Tensor) -> Tensor:
    """Value the online network's best action with the target network, to avoid overestimates."""
    return target.gather(1, online.argmax(1, keepdim=True))[:, 0]
