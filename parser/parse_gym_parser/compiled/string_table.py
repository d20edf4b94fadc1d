"""Looking up parts of strings without making them: by 64-bit hashes of their code points."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from parse_gym.jit import hot, inner, lean, merged

ABSENT, MIXER = -1, np.uint64(0x9E3779B97F4A7C15)
EMPTY = np.uint64(0x243F6A8885A308D3)  # the hash of no letters
ROOM = 2  # a table has at least so many places for each string


class Strings(NamedTuple):
    """End to end, as code points."""

    letters: np.ndarray
    offsets: np.ndarray


def joined(strings: Collection[str]) -> Strings:
    letters = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
    return Strings(letters, np.cumsum([0, *map(len, strings)]))


@merged  # a function that counts no references cannot return a view
def string_at(strings: Strings, index: int) -> np.ndarray:
    return strings.letters[strings.offsets[index] : strings.offsets[index + 1]]


@hot
def with_letter(state: np.uint64, letter: int) -> np.uint64:
    mixed = (state ^ np.uint64(letter)) * MIXER
    return mixed ^ (mixed >> np.uint64(32))


@inner
def with_letters(state: np.uint64, letters: np.ndarray) -> np.uint64:
    for index in range(len(letters)):
        state = with_letter(state, letters[index])
    return state


def string_table(strings: Collection[str]) -> np.ndarray:
    """Each row has a string's hash and its index, or else is free."""
    table = np.full((1 << (ROOM * len(strings)).bit_length(), 2), ABSENT)
    _insert(joined(strings), table)
    return table


@hot
def _place(table: np.ndarray, state: np.uint64) -> np.int64:
    place = np.int64(state) & (len(table) - 1)
    while table[place, 1] != ABSENT and table[place, 0] != np.int64(state):
        place = (place + 1) & (len(table) - 1)
    return place


@lean
def _insert(strings: Strings, table: np.ndarray) -> None:
    for index in range(len(strings.offsets) - 1):
        state = with_letters(EMPTY, string_at(strings, index))
        place = _place(table, state)
        table[place, 0], table[place, 1] = np.int64(state), index


@inner
def find(table: np.ndarray, state: np.uint64, letters: np.ndarray) -> int:
    """The index of the string that starts with what `state` has hashed and ends with `letters`, or ABSENT."""
    return table[_place(table, with_letters(state, letters)), 1]
