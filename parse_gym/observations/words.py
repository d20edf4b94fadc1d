"""What a parser may know: the words and tags around the stack's top, and the arcs so far. No gold head is read."""

from collections.abc import Sequence

import numpy as np

from parse_gym.jit import compiled, fill, hot, inner
from parse_gym.observations.tokens import EMPTY, MOST_DEPENDENTS, TokenObserver
from parse_gym.observations.vocabulary import FIRST_ITEM, Vocabulary, lower_forms, numbered
from parse_gym.transitions import kernel
from parse_gym.transitions.kernel import NONE
from parse_gym.transitions.system import BOTTOM_UP, System
from parse_gym.treebank import Sentence

STACK_SLOTS, LOOKAHEAD = 4, 3
FARTHEST = 6  # distances stop here

PARENTS = ("s0", "s1", "b0")  # whose outermost dependents are shown

# Rows of scratch, by word + 1: its first and its last dependent, and 1 + how many it has.
FIRST, LAST, COUNT, SCRATCH_ROWS = range(4)


class WordTokens(TokenObserver):
    """The top of the stack, `lookahead` words of the buffer, and the outermost dependents of s0, s1 and b0."""

    def __init__(
        self, system: System, sentences: Sequence[Sentence], vocabulary: Vocabulary, lookahead: int, actions: int
    ) -> None:
        slots = [*(f"s{depth}" for depth in range(STACK_SLOTS)), *(f"b{depth}" for depth in range(lookahead))]
        slots += [f"{parent}.{side}" for parent in PARENTS for side in ("left", "right")]
        slots += ["s0.head", "b0.head"] if system.family != BOTTOM_UP else []
        sizes = {
            "words": FIRST_ITEM + len(vocabulary.words),
            "tags": FIRST_ITEM + len(vocabulary.tags),
            "distances": 2 * FARTHEST + 2,
            "dependents": MOST_DEPENDENTS + 2,
        }
        super().__init__(slots, sizes, actions)
        self._lookahead = lookahead
        forms = numbered(vocabulary.words, map(lower_forms, sentences))
        self._text = forms, numbered(vocabulary.tags, (sentence.upos for sentence in sentences))
        self._starts = np.cumsum([0, *(len(sentence) + 2 for sentence in sentences)])

    def _write(self, rows: np.ndarray, sentences: np.ndarray, tokens: np.ndarray) -> None:
        _write(rows, self._starts[sentences], self._text, self._lookahead, tokens)


@hot
def _list_dependents(row: np.ndarray, first: np.ndarray, last: np.ndarray, count: np.ndarray) -> None:
    """`first` and `last` are left as they were for a word without dependents."""
    length = kernel.length(row)
    fill(count[: length + 2], 1)
    for word in range(1, length + 1):
        cell, backward = np.uint64(kernel.head_of(row, word) + 1), length + 1 - word
        last[cell], first[np.uint64(kernel.head_of(row, backward) + 1)] = word, backward
        count[cell] += 1
    count[0] = EMPTY


@hot
def _list_slots(row: np.ndarray, lookahead: int, scratch: np.ndarray, words: np.ndarray) -> None:
    for depth in range(STACK_SLOTS):
        words[depth] = kernel.slot_word(row, depth)
    for depth in range(lookahead):
        words[np.uint64(STACK_SLOTS + depth)] = kernel.slot_word(row, -1 - depth)
    relatives, b0 = words[STACK_SLOTS + lookahead :], kernel.slot_word(row, -1)
    for index in range(len(PARENTS)):
        word = words[index] if index < 2 else b0
        cell = np.uint64(word + 1)
        first, last, has_any = scratch[FIRST, cell], scratch[LAST, cell], scratch[COUNT, cell] > 1
        relatives[2 * index] = first if has_any & (first < word) else NONE
        relatives[2 * index + 1] = last if has_any & (last > word) else NONE
    if len(relatives) > 2 * len(PARENTS):
        relatives[-2], relatives[-1] = kernel.head_of(row, words[0]), NONE if b0 == NONE else kernel.head_of(row, b0)


@inner
def _write_all(
    rows: np.ndarray,
    starts: np.ndarray,
    text: tuple[np.ndarray, np.ndarray],
    lookahead: int,
    tokens: np.ndarray,
    scratch: np.ndarray,
    words: np.ndarray,
) -> None:
    # Cell 0 of the scratch and of a sentence's text stands for no word, so that an empty slot takes no branch.
    (all_forms, all_tags), count = text, scratch[COUNT]
    for index in range(len(rows)):
        kernel.prefetch_state(rows, index)
        _list_dependents(rows[index], scratch[FIRST], scratch[LAST], count)
        _list_slots(rows[index], lookahead, scratch, words)
        forms, tags, distances, dependents = tokens[0, index], tokens[1, index], tokens[2, index], tokens[3, index]
        start, s0 = starts[index], words[0]
        for slot in range(len(words)):
            word = words[slot]
            forms[slot], tags[slot] = all_forms[np.uint64(start + word + 1)], all_tags[np.uint64(start + word + 1)]
            distances[slot] = (word != NONE) * (1 + FARTHEST + max(-FARTHEST, min(word - s0, FARTHEST)))
            dependents[slot] = min(count[np.uint64(word + 1)], 1 + MOST_DEPENDENTS)


@compiled
def _write(
    rows: np.ndarray, starts: np.ndarray, text: tuple[np.ndarray, np.ndarray], lookahead: int, tokens: np.ndarray
) -> None:
    scratch = np.empty((SCRATCH_ROWS, kernel.capacity(rows) + 2), np.int64)
    _write_all(rows, starts, text, lookahead, tokens, scratch, np.empty(tokens.shape[2], np.int64))
