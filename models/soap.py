"""The SOAP optimiser of Vyas and others (2024): Adam, in the eigenbasis of each layer's gradients.

The fabric's networks are so small that this costs a few percent a step, and they learn in fewer steps.
"""

from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.99
_STEPS_PER_BASIS = 40


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    direction = _direction(weight.grad, self.state[weight])
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    """Update a parameter's state, and return the step to take against it at a rate of 1."""
    matrix = gradient.reshape(len(gradient) if gradient.ndim else 1, -1)
    # A bias, a scale or a norm's gain takes plain Adam steps.
    covariances = {"rows": matrix @ matrix.T, "columns": matrix.T @ matrix} if matrix.shape[1] > 1 else {}
    if not state:
        state |= {
            "step": torch.zeros(()),
            "mean": torch.zeros_like(matrix),
            "square": torch.zeros_like(matrix),
        }
        state |= {side: torch.zeros_like(covariance) for side, covariance in covariances.items()}
    step = int(state["step"].add_(1))
    for side, covariance in covariances.items():
        state[side].lerp_(covariance, 1 - _MEMORY)
        # The first estimates rest on few gradients, so they are renewed sooner.
        if step % _STEPS_PER_BASIS == 0 or step in (1, 4, 16):
            state[f"{side} basis"] = torch.linalg.eigh(state[side].double()).eigenvectors.float().contiguous()

    def rotated(values: Tensor) -> Tensor:
        return state["rows basis"].T @ values @ state["columns basis"] if covariances else values

    mean = rotated(state["mean"].lerp_(matrix, 1 - _MOMENTUM)) / (1 - _MOMENTUM**step)
    square = state["square"].lerp_(rotated(matrix) ** 2, 1 - _MEMORY) / (1 - _MEMORY**step)
    direction = mean / (square.sqrt() + 1e-8)
    if covariances:
        direction = state["rows basis"] @ direction @ state["columns basis"].T
    return direction.view(gradient.shape)
