"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ground.sim.reward import Rows, Values
from ground.training.algorithm import Algorithm
from ground.training.learner import Activation, Task, mlp
from ground.training.session import Session

FORBIDDEN = -50.0  # added to the logit of a masked action; much less would underflow, slowly


@dataclass(frozen=True)
class Recipe:
    """PPO's settings. They are stored in the model that they make."""

    steps: int
    hidden: tuple[int, ...] = (64, 64)
    activation: Activation = "tanh"
    critic_hidden: tuple[int, ...] = (64, 64)
    environments: int = 512
    horizon: int = 32  # steps of each environment in a batch
    epochs: int = 2
    minibatch: int = 1024
    learning_rate: float = 3e-3  # it falls evenly to zero, and so does `entropy`
    discount: float = 1.0
    trace_decay: float = 0.8  # the λ of the advantage estimate
    clip: float = 0.2
    entropy: float = 0.01
    gradient_norm: float = 1.0
    burn_prior: float = 3.0  # the first logits are minus this for the largest burn
    masked: bool = True  # explore only what the guard would pass, and learn to avoid the rest
    mask_loss: float = 1.0
    bfloat16: bool = False  # for the policy's products: worth it only on a wide network
    validations: int = 10  # each is a checkpoint too
    validation_cases: int = 256


class Batch(NamedTuple):
    """A row for each step."""

    inputs: Tensor
    mask: Tensor
    actions: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor


class Ppo(Algorithm):
    recipe: Recipe

    def __init__(
        self, task: Task, recipe: Recipe, reward: Callable[[Rows], Values], session: Session
    ) -> None:
        super().__init__(task, recipe, reward, session)
        widths = len(task.features), *recipe.critic_hidden, 1
        self.critic = mlp(widths, "tanh", last_gain=0.1)
        burns = torch.tensor(task.scenario.flight.actions_mps).abs()
        self.learner.network[-1].get_parameter("bias").data -= (
            recipe.burn_prior * burns / burns.max()
        )
        weights = [*self.learner.network.parameters(), *self.critic.parameters()]
        self.optimiser = torch.optim.Adam(weights, eps=1e-5, fused=True)

    def learn(self, left: float) -> dict[str, float]:
        return self.improve(self.collect(), left)

    def logits(self, inputs: Tensor) -> Tensor:
        """A column for each row of inputs: torch vectorises a softmax down so short a column."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self.recipe.bfloat16):
            logits: Tensor = self.learner.network(inputs)
        return logits.float().T.contiguous()

    @torch.no_grad()
    def collect(self) -> Batch:
        """Fly `horizon` steps, sampling the softmax."""
        recipe, fleet = self.recipe, self.fleet
        steps, results = [], []
        for chance in torch.rand(recipe.horizon, fleet.size):
            inputs = self.learner.normalised(fleet.inputs)
            mask = torch.from_numpy(~fleet.allowed & recipe.masked) * FORBIDDEN
            chances = (self.logits(inputs) + mask.T).softmax(0)
            below = chances.cumsum(0)
            actions = (below < chance * below[-1]).sum(0)
            steps.append((inputs, mask, actions, chances.gather(0, actions[None])[0]))
            results.append(self.act(actions))

        inputs, mask, actions, chances = map(torch.cat, zip(*steps, strict=True))
        values = self.critic(torch.cat([inputs, self.learner.normalised(fleet.inputs)]))
        values = values.view(recipe.horizon + 1, fleet.size)
        rewards, ends = map(np.stack, zip(*results, strict=True))
        advantages = self.advantages(rewards, ends, values.numpy())
        returns = advantages + values[:-1].flatten()
        log_chances = chances.clamp_min(1e-30).log()
        return Batch(inputs, mask, actions, log_chances, advantages, returns)

    def advantages(self, rewards: Values, ends: Values, values: Values) -> Tensor:
        """A timeout is a failure of the mission, not a cut in it, so no ending is bootstrapped."""
        onward = self.recipe.discount * (1 - ends)
        advantages = rewards + onward * values[1:] - values[:-1]
        for step in reversed(range(len(rewards) - 1)):
            advantages[step] += self.recipe.trace_decay * onward[step] * advantages[step + 1]
        return torch.from_numpy(advantages).float().flatten()

    def improve(self, batch: Batch, left: float) -> dict[str, float]:
        """Some epochs of the clipped objective. `left` is the share of training still to come."""
        recipe, advantages = self.recipe, batch.advantages
        explained = 1 - advantages.var() / batch.returns.var()
        batch = batch._replace(
            advantages=(advantages - advantages.mean()) / (advantages.std() + 1e-8)
        )
        ratios = []
        for _ in range(recipe.epochs):
            for rows in torch.split(torch.randperm(len(advantages)), recipe.minibatch):
                loss, ratio = self.loss(
                    Batch(*(column.index_select(0, rows) for column in batch)), left
                )
                self.optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                for network in (self.learner.network, self.critic):
                    torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.gradient_norm)
                self.optimiser.step()
                ratios.append(ratio.detach())
        ratio = torch.cat(ratios)
        return {
            "kl": float((ratio - 1 - ratio.log()).mean()),
            "clip_fraction": float(((ratio - 1).abs() > recipe.clip).float().mean()),
            "explained_variance": float(explained),
        }

    def loss(self, batch: Batch, left: float) -> tuple[Tensor, Tensor]:
        """The loss, and each action's chance now over its chance when it was drawn."""
        recipe = self.recipe
        free = self.logits(batch.inputs).log_softmax(0)
        log_chances = (free + batch.mask.T).log_softmax(0)
        taken = log_chances.gather(0, batch.actions[None])[0]
        ratio = (taken - batch.log_chances).exp()
        clipped = ratio.clamp(1 - recipe.clip, 1 + recipe.clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        entropy = -(log_chances.exp() * log_chances).sum(0).mean()
        # Masking raised every allowed action's log chance by -ln(the chance of them all).
        unsafe = (taken - free.gather(0, batch.actions[None])[0]).mean()
        error = (self.critic(batch.inputs)[:, 0] - batch.returns).square().mean() / 2
        return error - gain - recipe.entropy * left * entropy + recipe.mask_loss * unsafe, ratio
