"""The character CNN. A filter's response to a character at each place is computed once, so a window only adds rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from parse_gym.jit import compiled, vectorized
from parse_gym_parser.model.vocabulary import NOTHING, word_lengths


def convolve(embeddings: Tensor, banks: Iterable[Any], rows: np.ndarray) -> Tensor:
    """Each filter's largest response within each word, rectified. `rows` are the words' characters."""
    window = max(bank.weight.shape[2] for bank in banks)
    filters = torch.cat([functional.pad(bank.weight, ((window - bank.weight.shape[2]) // 2,) * 2) for bank in banks])
    used = np.flatnonzero(np.bincount(rows.ravel()))
    characters = functional.embedding(torch.from_numpy(used).to(embeddings.device), embeddings, NOTHING)
    responses = (characters @ filters.permute(1, 2, 0).flatten(1)).view(len(used), window, -1)
    largest = _LargestWindow.apply(responses.cpu(), np.searchsorted(used, rows), word_lengths(rows))
    return torch.relu(largest.to(embeddings.device) + torch.cat([bank.bias for bank in banks]))


class _LargestWindow(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, responses: Tensor, rows: np.ndarray, lengths: np.ndarray) -> Tensor:
        largest, centres = _largest_windows(responses.detach().numpy(), rows, lengths)
        context.kept = responses.shape, rows, lengths, centres
        return torch.from_numpy(largest)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shape, rows, lengths, centres = context.kept
        of_responses = torch.zeros(shape)
        _spread(gradients[0].contiguous().numpy(), rows, lengths, centres, of_responses.numpy())
        return of_responses, None, None


@compiled
def _largest_windows(responses: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    reach, filters = responses.shape[1] // 2, responses.shape[2]
    largest, centres = np.full((len(rows), filters), -np.inf, np.float32), np.zeros((len(rows), filters), np.int32)
    total = np.empty(filters, np.float32)
    for word in range(len(rows)):
        best, where = largest[word], centres[word]
        for centre in range(lengths[word]):
            total[:] = 0
            for place in range(max(0, centre - reach), min(lengths[word], centre + reach + 1)):
                response = responses[rows[word, place], place - centre + reach]
                for unit in range(filters):
                    total[unit] += response[unit]
            for unit in range(filters):
                where[unit] = centre if total[unit] > best[unit] else where[unit]
            for unit in range(filters):
                best[unit] = max(best[unit], total[unit])
    return largest, centres


@vectorized
def _spread(
    gradient: np.ndarray, rows: np.ndarray, lengths: np.ndarray, centres: np.ndarray, of_responses: np.ndarray
) -> None:
    reach = of_responses.shape[1] // 2
    for word in range(len(rows)):
        for unit in range(gradient.shape[1]):
            share, centre = gradient[word, unit], centres[word, unit]
            if share != 0:
                for place in range(max(0, centre - reach), min(lengths[word], centre + reach + 1)):
                    of_responses[rows[word, place], place - centre + reach, unit] += share
