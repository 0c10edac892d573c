"""Gradual pruning to a number of weights, as each weight that is not zero costs an adder in the fabric."""

import torch
from torch import nn

_START, _END = 0.15, 0.7  # of training
_EVERY = 25  # steps
_LARGE = 0.6  # of the largest weight into a channel


class Pruner:
    """Holds pruned weights at zero. With a number to `keep`, it also prunes down to that along a cubic.

    A `quantised` network's large weights are spared: clipping hides their gradients, so they look harmless.
    """

    def __init__(self, network: nn.Module, keep: int, *, quantised: bool) -> None:
        self._quantised = quantised
        self._weights = [
            module.weight
            for name, module in network.named_modules()
            if isinstance(module, nn.Conv2d) and not name.endswith("head")
        ]
        self._masks = [(weight != 0).float() for weight in self._weights]
        self._total = sum(weight.numel() for weight in self._weights)
        self._keep = min(keep, self._total)

    @torch.no_grad()
    def after_step(self, step: int, steps: int, optimizer: torch.optim.Optimizer) -> None:
        last = int(_END * steps)
        if self._keep and _START * steps <= step <= last and (last - step) % _EVERY == 0:
            remaining = (last - step) / ((_END - _START) * steps)
            self._prune(self._keep + int((self._total - self._keep) * remaining**3), optimizer)
        torch._foreach_mul_(self._weights, self._masks)

    def _prune(self, keep: int, optimizer: torch.optim.Optimizer) -> None:
        # Adam's second moment estimates the loss's curvature, so this is the loss that zeroing would add.
        # Unlike bare size, it compares across layers and through BatchNorm.
        harms = [
            torch.where(mask > 0, weight**2 * optimizer.state[weight]["exp_avg_sq"], -1)
            for weight, mask in zip(self._weights, self._masks, strict=True)
        ]
        if self._quantised:
            for harm, size in zip(harms, map(torch.abs, self._weights), strict=True):
                harm[size > _LARGE * size.amax((1, 2, 3), keepdim=True)] = torch.inf
        least = torch.cat([harm.flatten() for harm in harms]).topk(keep).values[-1].clamp(min=0)
        self._masks = [(harm >= least).float() for harm in harms]
