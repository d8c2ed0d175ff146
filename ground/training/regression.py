"""Fit a small tanh network to high precision.

First-order methods stall on such a fit, and Gauss-Newton steps are expensive. So each round factors
the Gauss-Newton matrix of a subsample once, to precondition L-BFGS on all the data."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

CURVATURE_ROWS = 1500
STEPS_PER_ROUND = 40
FIRST_DAMPING, LAST_DAMPING = 1e-2, 1e-7  # as shares of the matrix's mean diagonal


class TanhNetwork:
    """Dense layers stored in one flat vector. Each layer's last column is its bias."""

    def __init__(self, widths: Sequence[int], generator: torch.Generator) -> None:
        self.shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(widths)]
        layers = [
            torch.randn(shape, generator=generator) / shape[1] ** 0.5 for shape in self.shapes
        ]
        self.weights = 0.5 * torch.cat([layer.flatten() for layer in layers])

    def layers(self, weights: Tensor) -> list[Tensor]:
        parts = torch.split(weights, [rows * columns for rows, columns in self.shapes])
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def activations(self, weights: Tensor, inputs: Tensor) -> list[Tensor]:
        """Return the input of each layer, followed by the network's output."""
        values = [inputs]
        for depth, layer in enumerate(self.layers(weights), start=1):
            sums = torch.addmm(layer[:, -1], values[-1], layer[:, :-1].T)
            values.append(sums if depth == len(self.shapes) else sums.tanh())
        return values

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.activations(self.weights, inputs)[-1]


def gauss_newton_matrix(network: TanhNetwork, inputs: Tensor, emphasis: Tensor) -> Tensor:
    """Return the mean of JᵀJ over the rows, where J is the Jacobian of `emphasis` × outputs.

    For one sample and layer, J = (∂output/∂pre-activation) ⊗ (layer input). Each block of JᵀJ is
    therefore a Kronecker product of two small matrices, and J is never formed."""
    weights = network.weights.double()  # in float32 the result may not be positive definite
    layers, values = network.layers(weights), network.activations(weights, inputs.double())[:-1]
    sensitivities = [torch.diag(emphasis.double()).expand(len(inputs), -1, -1)]
    for layer, value in zip(layers[:0:-1], values[:0:-1], strict=True):
        sensitivities.insert(0, sensitivities[0] @ layer[:, :-1] * (1 - value**2)[:, None])
    values = [torch.nn.functional.pad(value, (0, 1), value=1.0) for value in values]

    def block(first: int, second: int) -> Tensor:
        backward = sensitivities[first].mT @ sensitivities[second]
        forward = values[first][:, :, None] * values[second][:, None, :]
        return torch.einsum("nab,nij->aibj", backward, forward).reshape(layers[first].numel(), -1)

    depths = range(len(layers))
    lower = {(k, j): block(k, j) for k in depths for j in depths if j <= k}
    rows = [
        torch.cat([lower[k, j] if j <= k else lower[j, k].T for j in depths], 1) for k in depths
    ]
    return torch.cat(rows) / len(inputs)


def _descend(
    network: TanhNetwork, inputs: Tensor, targets: Tensor, emphasis: Tensor, factor: Tensor
) -> None:
    step = torch.zeros_like(network.weights, requires_grad=True)
    optimiser = torch.optim.LBFGS([step], max_iter=STEPS_PER_ROUND, line_search_fn="strong_wolfe")

    def weights() -> Tensor:
        change: Tensor = torch.linalg.solve_triangular(factor.T, step[:, None], upper=True)
        return network.weights + change[:, 0]

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = (network.activations(weights(), inputs)[-1] - targets) * emphasis
        value = errors.square().sum() / (2 * len(inputs))
        torch.autograd.backward(value)
        return value

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    network.weights = weights().detach()


def fit(
    network: TanhNetwork,
    inputs: Tensor,
    targets: Tensor,
    good_enough: Tensor,
    rounds: int,
    generator: torch.Generator,
) -> None:
    """Fit the network, weighting each output by 1 / √(its mean square error + `good_enough`²)."""
    for damping in np.geomspace(FIRST_DAMPING, LAST_DAMPING, rounds):
        emphasis = ((network(inputs) - targets).square().mean(0) + good_enough**2).rsqrt()
        rows = torch.randperm(len(inputs), generator=generator)[:CURVATURE_ROWS]
        matrix = gauss_newton_matrix(network, inputs[rows], emphasis)
        matrix.diagonal().add_(damping * matrix.diagonal().mean())
        _descend(network, inputs, targets, emphasis, torch.linalg.cholesky(matrix).float())
