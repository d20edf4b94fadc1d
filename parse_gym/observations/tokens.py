"""Observations as a fixed row of tokens. Each token is a slot of the state, and has a few categorical fields."""

from abc import abstractmethod

import numpy as np
from gymnasium import spaces

from parse_gym.jit import hot, lean
from parse_gym.observations.observer import RowObserver
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE

EMPTY = 0  # in every field, for a slot that holds no word
MASK_KEY = "action_mask"
MOST_DEPENDENTS = 3  # counts stop here

WINDOW = 10
# The values of the field "heads". FIRST_SLOT + i says that the gold head is in slot i.
ATTACHED, NOWHERE, DEEPER, PASSED, FURTHER, FIRST_SLOT = range(1, 7)


class TokenObserver(RowObserver):
    """A `Dict` with an array for each field, one number a slot, and the legal actions."""

    def __init__(self, slots: list[str], sizes: dict[str, int], actions: int) -> None:
        self.slots, self._fields = tuple(slots), tuple(sizes)
        fields = {field: spaces.MultiDiscrete([size] * len(slots), np.int32) for field, size in sizes.items()}
        self.space = spaces.Dict({**fields, MASK_KEY: spaces.MultiBinary(actions)})

    def __call__(self, rows: np.ndarray, sentences: np.ndarray, masks: np.ndarray) -> dict[str, np.ndarray]:
        tokens = np.empty((len(self._fields), len(rows), len(self.slots)), np.int32)
        self._write(rows, sentences, tokens)
        return {MASK_KEY: masks.copy(), **dict(zip(self._fields, tokens, strict=True))}

    @abstractmethod
    def _write(self, rows: np.ndarray, sentences: np.ndarray, tokens: np.ndarray) -> None:
        """Fill `tokens[field, state, slot]`."""


class GoldTreeTokens(TokenObserver):
    """For the top of the stack and the front of the buffer: where a word's gold head is, and its open dependents."""

    def __init__(self, actions: int) -> None:
        slots = [f"{side}{index}" for side in "sb" for index in range(WINDOW)]
        super().__init__(slots, {"heads": FIRST_SLOT + len(slots), "open": MOST_DEPENDENTS + 2}, actions)

    def _write(self, rows: np.ndarray, sentences: np.ndarray, tokens: np.ndarray) -> None:
        _write_gold_tree(rows, tokens)


@hot
def _head_token(row: np.ndarray, word: int) -> int:
    place = kernel.place_of(row, kernel.gold_head(row, word))
    top, front = kernel.stack_size(row) - 1, kernel.buffer_front(row)
    if kernel.head_of(row, word) != NONE:
        return ATTACHED
    if place == NONE:
        return NOWHERE
    if place <= top:
        return FIRST_SLOT + top - place if top - place < WINDOW else DEEPER
    if place < front:
        return PASSED
    return FIRST_SLOT + WINDOW + place - front if place - front < WINDOW else FURTHER


@lean
def _write_gold_tree(rows: np.ndarray, tokens: np.ndarray) -> None:
    for index in range(len(rows)):
        row = rows[index]
        for slot in range(2 * WINDOW):
            word = kernel.slot_word(row, slot if slot < WINDOW else WINDOW - 1 - slot)
            tokens[0, index, slot] = tokens[1, index, slot] = EMPTY
            if word != NONE:
                tokens[0, index, slot] = _head_token(row, word)
                tokens[1, index, slot] = 1 + min(kernel.open_dependents(row, word), MOST_DEPENDENTS)
