"""The binary features of Yu, Vu and Kuhn (2018), section 2.2."""

import numpy as np

from parse_gym.jit import hot, lean
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import GOLD, NONE, OPEN, ORDER, PLACE, get
from parse_gym.transitions.system import System

WINDOW = 10
DEEPER, FURTHER, LOST, COMPLETE, SLOT_BITS = range(2 * WINDOW, 2 * WINDOW + 5)
HISTORY_START = 2 * WINDOW * SLOT_BITS


def names(system: System) -> list[str]:
    slots = [f"{side}{index}" for side in "sb" for index in range(WINDOW)]
    facts = [*(f"head={place}" for place in [*slots, "deeper", "further", "lost"]), "complete"]
    return [
        *(f"{slot}.{fact}" for slot in slots for fact in facts),
        *(f"action-{age + 1}={name}" for age in range(kernel.HISTORY_LENGTH) for name in system.action_names),
        *(f"legal={name}" for name in system.action_names),
    ]


@hot
def _describe(row: np.ndarray, word: int, bits: np.ndarray, first: int, top: int, front: int) -> None:
    bits[np.uint64(first + COMPLETE)] = get(row, OPEN, word) == 0
    place = get(row, PLACE, max(get(row, GOLD, word), 0))
    # Selects, not branches: where a head lies is what a processor cannot guess.
    in_stack = top - place if top - place < WINDOW else DEEPER
    in_buffer = WINDOW + place - front if place - front < WINDOW else FURTHER
    pending = in_stack if place <= top else in_buffer
    bits[np.uint64(first + (LOST if place == NONE else pending))] = word != 0


@lean
def write(table: np.ndarray, rows: np.ndarray, observations: np.ndarray) -> None:
    actions = len(table)
    for index in range(len(rows)):
        row, bits = rows[index], observations[index]
        top, front = row[kernel.STACK_SIZE] - 1, np.int64(row[kernel.BUFFER_FRONT])
        for slot in range(min(top + 1, WINDOW)):
            _describe(row, get(row, ORDER, top - slot), bits, slot * SLOT_BITS, top, front)
        for slot in range(min(kernel.buffer_size(row), WINDOW)):
            _describe(row, get(row, ORDER, front + slot), bits, (WINDOW + slot) * SLOT_BITS, top, front)
        for age in range(kernel.HISTORY_LENGTH):
            action = row[kernel.HISTORY + age]
            bits[np.uint64(HISTORY_START + age * actions + max(action, 0))] = action != NONE
        for action in range(actions):
            bits[len(bits) - actions + action] = kernel.is_legal(table, row, action)
