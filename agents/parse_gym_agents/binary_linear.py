"""A linear layer for binary observations. Few bits are set, so on a CPU it adds rows instead of multiplying."""

from typing import Any

import numpy as np
import torch
from torch import nn

from parse_gym.jit import vectorized
from parse_gym.oracles.learned.network import SPARE, list_positive, rectified_product


class BinaryLinear(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        dense = nn.Linear(inputs, outputs)
        self.weight, self.bias = nn.Parameter(dense.weight.detach().T.contiguous()), dense.bias

    def forward(self, bits: torch.Tensor) -> torch.Tensor:
        if bits.is_cpu and bits.dtype == torch.int8:
            return _SumOfRows.apply(bits.contiguous(), self.weight, self.bias)
        return torch.addmm(self.bias, bits.float(), self.weight)

    @torch.no_grad()
    def shrink(self, amount: float) -> None:
        """The group lasso's step: the root mean square of each bit's weights falls by `amount`, or to 0."""
        norms = self.weight.norm(dim=1, keepdim=True).clamp(min=1e-12)
        self.weight.mul_((1 - amount * self.weight.shape[1] ** 0.5 / norms).clamp(min=0))


class _SumOfRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, bits: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(bits)
        return torch.from_numpy(rectified_product(bits.numpy(), weight.detach().numpy(), bias.detach().numpy()))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor, torch.Tensor]:
        (bits,), (gradient,) = context.saved_tensors, gradients
        of_weight, found = torch.zeros(bits.shape[1], gradient.shape[1]), np.empty(bits.shape[1] + SPARE, np.int64)
        _add_to_rows(bits.numpy(), gradient.contiguous().numpy(), found, of_weight.numpy())
        return None, of_weight, gradient.sum(0)


@vectorized
def _add_to_rows(bits: np.ndarray, gradient: np.ndarray, found: np.ndarray, total: np.ndarray) -> None:
    for index in range(len(bits)):
        addend = gradient[index]
        for bit in range(list_positive(bits[index], found)):
            row = total[found[bit]]
            for unit in range(len(row)):
                row[unit] += addend[unit]
