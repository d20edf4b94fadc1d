"""A frozen transformer's linear layers in 16-bit fixed point, which a CPU computes faster than floats."""

import numpy as np
import torch
from torch import Tensor, nn

from parse_gym_parser.compiled import fixed_point

INPUT_BOUND = 8.0  # each row is scaled to this, which leaves 13 bits for it and about as many for the weights


class FixedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._matrix = fixed_point.pack(linear.weight.numpy(force=True), None, INPUT_BOUND)
        self._bias = torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach().clone()
        self.weight = torch.empty(0)  # some models ask for its type

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).contiguous().numpy()
        fixed, scales = np.empty(rows.shape, np.int16), np.empty((len(rows), 1), np.float32)
        fixed_point.scale_rows(rows, INPUT_BOUND, fixed, scales)
        outputs = torch.from_numpy(fixed_point.product(fixed, self._matrix))
        return torch.addcmul(self._bias, outputs, torch.from_numpy(scales), out=outputs).view(*inputs.shape[:-1], -1)


def use_fixed_point(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and not (
                child.in_features % 2 or child.out_features % fixed_point.TILE_COLUMNS
            ):
                setattr(parent, name, FixedLinear(child))
