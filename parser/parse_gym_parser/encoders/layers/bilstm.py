"""A BiLSTM layer over sentences that lie end to end, with the weights of two `nn.LSTM`s."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from parse_gym.jit import vectorized
from parse_gym_parser.compiled import lstm
from parse_gym_parser.encoders.layers.products import operand

HALF, ONE = np.float32(0.5), np.float32(1)


class ReadingOrder:
    """The words that both directions read at each time, from the longest sentence to the shortest.

    Attributes:
        words: One row for each direction.
        time, rank: For each of their columns, the time and the sentence's place in that order.
        times: The stretch of `words` that each time takes.
    """

    def __init__(self, offsets: np.ndarray) -> None:
        lengths = np.diff(offsets)
        longest_first = np.argsort(-lengths, kind="stable")
        time, self.rank = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
        sentence = longest_first[self.rank]
        self.words = np.stack([offsets[sentence] + time, offsets[sentence + 1] - 1 - time])
        self.time, self.sentences = time, len(lengths)
        self.times = list(pairwise([0, *np.cumsum(np.bincount(time)).tolist()]))


def bilstm(ahead: nn.Module, back: nn.Module, vectors: Tensor, order: ReadingOrder) -> Tensor:
    if not vectors.is_cpu:
        return padded_bilstm(ahead, back, vectors, order)
    both: list[Any] = [ahead, back]
    weights = (weight for one in both for weight in (one.weight_ih_l0, one.weight_hh_l0))
    return _BiLSTM.apply(vectors, order, torch.stack([one.bias_ih_l0 + one.bias_hh_l0 for one in both]), *weights)


def padded_bilstm(ahead: nn.Module, back: nn.Module, vectors: Tensor, order: ReadingOrder) -> Tensor:
    """The same by torch's own layers, for any device. Padding always comes last, where it changes nothing."""
    halves = []
    for one, words in zip((ahead, back), order.words, strict=True):
        places = np.empty_like(words)
        places[words] = order.time * order.sentences + order.rank
        index = torch.from_numpy(places).to(vectors.device)
        padded = vectors.new_zeros(len(order.times) * order.sentences, vectors.shape[1]).index_copy(0, index, vectors)
        halves.append(one(padded.view(len(order.times), order.sentences, -1))[0].flatten(0, 1).index_select(0, index))
    return torch.cat(halves, dim=1)


class _BiLSTM(torch.autograd.Function):
    """Arrays are indexed by direction, then by word, or by rank if they hold one time, and last by unit."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, order: ReadingOrder, bias: Tensor, *weights: Tensor) -> Tensor:
        count, units, inputs = len(vectors), weights[1].shape[1], operand(vectors)
        input_weights = [weight.to(inputs.dtype) for weight in weights[::2]]
        recurrent = np.stack([weight.detach().numpy() for weight in weights[1::2]])
        trace = _Trace(np.empty((2, count, 4 * units), np.float32), *np.empty((3, 2, count, units), np.float32))
        for way, weight in enumerate(input_weights):
            torch.from_numpy(trace.gates[way]).copy_((inputs @ weight.T)[:count])
        outputs = np.empty((count, 2, units), np.float32)
        output, cell = np.zeros((2, 2, order.sentences, units), np.float32)
        sums, biases = np.empty((2, order.sentences, 4 * units), np.float32), bias.detach().numpy()
        transposed = np.ascontiguousarray(recurrent.transpose(0, 2, 1))
        for start, end in order.times:
            np.matmul(output[:, : end - start], transposed, out=sums[:, : end - start])
            _step(order.words, start, end, sums, biases, output, cell, outputs, *trace)
        context.kept = order, inputs, input_weights, recurrent, trace
        return torch.from_numpy(outputs).view(count, -1)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        order, inputs, input_weights, recurrent, trace = context.kept
        _, count, units = trace.squashed.shape
        of_outputs = gradients[0].contiguous().numpy().reshape(count, 2, units)
        of_output, of_cell = np.zeros((2, 2, order.sentences, units), np.float32)
        of_gate = np.empty((2, order.sentences, 4 * units), np.float32)
        for start, end in reversed(order.times):
            _step_back(order.words, start, end, of_output, of_cell, of_gate, of_outputs, *trace)
            np.matmul(of_gate[:, : end - start], recurrent, out=of_output[:, : end - start])
        of_gates, of_inputs, of_weights = torch.from_numpy(trace.gates), torch.zeros(count, inputs.shape[1]), []
        for way, weight in enumerate(input_weights):
            of_sums, earlier = operand(of_gates[way]), operand(torch.from_numpy(trace.earlier_outputs[way]))
            of_inputs += (of_sums @ weight)[:count]
            of_weights += [(of_sums.T @ inputs).float(), (of_sums.T @ earlier).float()]
        return of_inputs, None, of_gates.sum(dim=1), *of_weights


class _Trace(NamedTuple):
    """What the way back needs. It overwrites `gates` with their sums' gradients. `squashed` is the cell's tanh."""

    gates: np.ndarray
    earlier_outputs: np.ndarray
    earlier_cells: np.ndarray
    squashed: np.ndarray


@vectorized
def _activate(gates: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> None:
    """From sums to values, in torch's order: enter, keep, new, leave. A sigmoid is a shifted tanh of half its sum."""
    units = len(gates) // 4
    for part in range(4):
        sums, more, shift = gates[part * units :], recurrent[part * units :], bias[part * units :]
        scale = ONE if part == 2 else HALF
        for unit in range(units):
            sums[unit] = scale * lstm.tanh(scale * (sums[unit] + more[unit] + shift[unit])) + (ONE - scale)


@vectorized
def _step(
    words: np.ndarray,
    start: int,
    end: int,
    sums: np.ndarray,
    biases: np.ndarray,
    output: np.ndarray,
    cell: np.ndarray,
    outputs: np.ndarray,
    gates: np.ndarray,
    earlier_outputs: np.ndarray,
    earlier_cells: np.ndarray,
    squashed: np.ndarray,
) -> None:
    units = cell.shape[2]
    for way in range(2):
        for rank in range(end - start):
            word = words[way, start + rank]
            values, memory, result, tanh = gates[way, word], cell[way, rank], output[way, rank], squashed[way, word]
            _activate(values, sums[way, rank], biases[way])
            enter, keep, new, leave = values[:units], values[units:], values[2 * units :], values[3 * units :]
            lstm.copy(result, earlier_outputs[way, word])
            lstm.copy(memory, earlier_cells[way, word])
            for unit in range(units):
                memory[unit] = keep[unit] * memory[unit] + enter[unit] * new[unit]
            for unit in range(units):
                tanh[unit] = lstm.tanh(memory[unit])
            for unit in range(units):
                result[unit] = leave[unit] * tanh[unit]
            lstm.copy(result, outputs[word, way])


@vectorized
def _step_back(
    words: np.ndarray,
    start: int,
    end: int,
    of_output: np.ndarray,
    of_cell: np.ndarray,
    of_gate: np.ndarray,
    of_outputs: np.ndarray,
    gates: np.ndarray,
    _earlier_outputs: np.ndarray,
    earlier_cells: np.ndarray,
    squashed: np.ndarray,
) -> None:
    """Each loop writes one array, or else it would not vectorize."""
    units = of_cell.shape[2]
    for way in range(2):
        for rank in range(end - start):
            word = words[way, start + rank]
            values, earlier, tanh = gates[way, word], earlier_cells[way, word], squashed[way, word]
            enter, keep, new, leave = values[:units], values[units:], values[2 * units :], values[3 * units :]
            of_result, of_memory, sums = of_output[way, rank], of_cell[way, rank], of_gate[way, rank]
            of_enter, of_keep, of_new, of_leave = sums[:units], sums[units:], sums[2 * units :], sums[3 * units :]
            from_above = of_outputs[word, way]
            for unit in range(units):
                of_result[unit] += from_above[unit]
            for unit in range(units):
                of_leave[unit] = of_result[unit] * tanh[unit] * leave[unit] * (ONE - leave[unit])
            for unit in range(units):
                of_memory[unit] += of_result[unit] * leave[unit] * (ONE - tanh[unit] * tanh[unit])
            for unit in range(units):
                of_enter[unit] = of_memory[unit] * new[unit] * enter[unit] * (ONE - enter[unit])
            for unit in range(units):
                of_keep[unit] = of_memory[unit] * earlier[unit] * keep[unit] * (ONE - keep[unit])
            for unit in range(units):
                of_new[unit] = of_memory[unit] * enter[unit] * (ONE - new[unit] * new[unit])
            for unit in range(units):
                of_memory[unit] *= keep[unit]
            lstm.copy(sums, values)
