"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ground.models.guidance import read_corridor
from ground.scenario.schema import Training
from ground.sim.reward import Values
from ground.training.imitation import imitate
from ground.training.learner import Activation, Learner, Task, mlp
from ground.training.session import Session

SHORT_TRAINING = 500_000  # steps; below this, small batches learn more from each step
LONG_TRAINING = 8_000_000  # from here on, larger batches pay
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
    imitation_steps: int = 0  # of the corridor law, which the policy first learns to copy
    bfloat16: bool = False  # for the policy's products: worth it only on a wide network
    validations: int = 10  # each is a checkpoint too
    validation_cases: int = 256


def flight_recipe(steps: int, training: Training) -> Recipe:
    """A small network, in batches that suit the length of the training."""
    size = 1 if steps < LONG_TRAINING else 2
    recipe = Recipe(
        steps,
        environments=512 * size,
        minibatch=1024 * size,
        entropy=0.03,
        validation_cases=256 * size**2,
        discount=training.discount,
        imitation_steps=0 if training.model else round(training.imitation_share * steps),
    )
    if recipe.imitation_steps or training.model:  # it must not be shaken off so good a start
        recipe = replace(recipe, learning_rate=1.5e-3, entropy=0.005)
    if steps < SHORT_TRAINING:
        return replace(recipe, environments=128, horizon=16, minibatch=512)
    return recipe


class Batch(NamedTuple):
    """A row for each step."""

    inputs: Tensor
    mask: Tensor
    actions: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor


def train(task: Task, recipe: Recipe, session: Session) -> None:
    """The paper's Algorithm 1: fly the policy, estimate advantages, and climb the objective."""
    learner = Learner(task, recipe, session)
    actor = learner.network
    critic = mlp((len(learner.task.features), *recipe.critic_hidden, 1), "tanh", last_gain=0.1)
    if learner.is_new:
        burns = torch.tensor(task.burns).abs()
        actor[-1].get_parameter("bias").data -= recipe.burn_prior * burns / burns.max()
        if recipe.imitation_steps:
            imitate(learner, read_corridor(session.folder), recipe.imitation_steps)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], eps=1e-5, fused=True)

    for left, log in learner.rounds(optimiser):
        batch = collect(learner, critic, recipe)
        advantages = batch.advantages
        standard = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch, ratios = batch._replace(advantages=standard), []
        for _ in range(recipe.epochs):
            for rows in torch.split(torch.randperm(len(advantages)), recipe.minibatch):
                minibatch = Batch(*(column.index_select(0, rows) for column in batch))
                loss, ratio = clipped_loss(actor, critic, minibatch, recipe, left)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                for network in (actor, critic):
                    nn.utils.clip_grad_norm_(network.parameters(), recipe.gradient_norm)
                optimiser.step()
                ratios.append(ratio.detach())
        ratio = torch.cat(ratios)
        log["kl"] = float((ratio - 1 - ratio.log()).mean())
        log["clip_fraction"] = float(((ratio - 1).abs() > recipe.clip).float().mean())
        log["explained_variance"] = float(1 - advantages.var() / batch.returns.var())
    learner.export()


@torch.no_grad()
def collect(learner: Learner, critic: nn.Module, recipe: Recipe) -> Batch:
    """Fly `horizon` steps, sampling the softmax."""
    fleet, steps, results = learner.fleet, [], []
    for chance in torch.rand(recipe.horizon, fleet.size):
        inputs = learner.normalised(fleet.inputs)
        mask = torch.from_numpy(~fleet.allowed & recipe.masked) * FORBIDDEN
        chances = (logits(learner.network, inputs, recipe) + mask.T).softmax(0)
        below = chances.cumsum(0)
        actions = (below < chance * below[-1]).sum(0)
        steps.append((inputs, mask, actions, chances.gather(0, actions[None])[0]))
        results.append(learner.act(actions))

    inputs, mask, actions, chances = map(torch.cat, zip(*steps, strict=True))
    values = critic(torch.cat([inputs, learner.normalised(fleet.inputs)]))
    values = values.view(recipe.horizon + 1, fleet.size)
    rewards, ends = map(np.stack, zip(*results, strict=True))
    advantages = generalised_advantages(rewards, ends, values.numpy(), recipe)
    returns = advantages + values[:-1].flatten()
    return Batch(inputs, mask, actions, chances.clamp_min(1e-30).log(), advantages, returns)


def generalised_advantages(rewards: Values, ends: Values, values: Values, recipe: Recipe) -> Tensor:
    """A timeout is a failure of the mission, not a cut in it, so no ending is bootstrapped."""
    onward = recipe.discount * (1 - ends)
    advantages = rewards + onward * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += recipe.trace_decay * onward[step] * advantages[step + 1]
    return torch.from_numpy(advantages).float().flatten()


def clipped_loss(
    actor: nn.Module, critic: nn.Module, batch: Batch, recipe: Recipe, left: float
) -> tuple[Tensor, Tensor]:
    """The loss, and each action's chance now over its chance when it was drawn."""
    free = logits(actor, batch.inputs, recipe).log_softmax(0)
    log_chances = (free + batch.mask.T).log_softmax(0)
    taken = log_chances.gather(0, batch.actions[None])[0]
    ratio = (taken - batch.log_chances).exp()
    clipped = ratio.clamp(1 - recipe.clip, 1 + recipe.clip)
    gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
    entropy = -(log_chances.exp() * log_chances).sum(0).mean()
    # Masking raised every allowed action's log chance by -ln(the chance of them all).
    unsafe = (taken - free.gather(0, batch.actions[None])[0]).mean()
    error = (critic(batch.inputs)[:, 0] - batch.returns).square().mean() / 2
    return error - gain - recipe.entropy * left * entropy + recipe.mask_loss * unsafe, ratio


def logits(actor: nn.Module, inputs: Tensor, recipe: Recipe) -> Tensor:
    """A column for each row of inputs: torch vectorises a softmax down so short a column."""
    with torch.autocast("cpu", torch.bfloat16, enabled=recipe.bfloat16):
        rows: Tensor = actor(inputs)
    return rows.float().T.contiguous()
