"""A start for PPO: copy the corridor law.

In rough air a pass's luck is many times what one burn is worth, so from nothing a policy takes
tens of millions of steps to learn to keep near the guard's limit.
"""

import numpy as np
import torch

from flightsw.binding import lib
from ground.training.learner import IMITATION, Learner

MEMBERS, BATCH, EPOCHS, LEARNING_RATE = 128, 512, 12, 5e-3
NEIGHBOUR_WEIGHT = 0.2  # of each action beside the law's, and so on outward: room to explore


def imitate(learner: Learner, tuning: dict[str, float], steps: int) -> None:
    fleet, inputs, burns = learner.task.fleet(MEMBERS, IMITATION), [], []
    for config in fleet.configs:
        config.corridor = tuning
    for _ in range(max(steps // MEMBERS, 1)):
        seen = fleet.inputs.copy()
        fleet.step(None)
        made = fleet.transitions
        by_law = (made["source"] == lib.AB_SOURCE_CORRIDOR) & (made["heat_rate_w_cm2"] > 0)
        inputs.append(seen[by_law])
        burns.append(made["chosen_mps"][by_law])
    rows = learner.normalised(np.concatenate(inputs))
    chosen = abs(np.concatenate(burns)[:, None] - learner.task.burns).argmin(axis=1)
    away = torch.from_numpy(chosen)[:, None] - torch.arange(fleet.action_count)
    wanted = torch.nn.functional.normalize(NEIGHBOUR_WEIGHT ** away.abs(), p=1)

    optimiser = torch.optim.Adam(learner.network.parameters(), fused=True)
    for epoch in range(EPOCHS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / EPOCHS)
        for batch in torch.split(torch.randperm(len(rows)), BATCH):
            optimiser.zero_grad()
            loss = torch.nn.functional.cross_entropy(learner.network(rows[batch]), wanted[batch])
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
