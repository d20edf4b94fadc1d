"""Seeded synthetic trees, without words, that are shaped like those of real treebanks."""

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.jit import below, inner, lean, random_streams, uniform
from parse_gym.trees.heads import MAX_WORDS
from parse_gym.trees.packed import Trees

# Each tree draws the share of its words that it displaces: from English-like up to Ancient Greek.
DISPLACEMENT_RATES = (0.0, 0.0, 0.04, 0.08, 0.15, 0.35)


def generate_trees(
    count: int,
    seed: int = 0,
    *,
    median_length: float = 16,
    max_length: int = 120,
    displacement_rates: tuple[float, ...] = DISPLACEMENT_RATES,
) -> Trees:
    """Random trees with log-normal lengths. `displacement_rates=(0,)` gives only projective ones."""
    if not 1 <= max_length <= MAX_WORDS:
        raise ParseGymError(f"max_length must be from 1 to {MAX_WORDS}, not {max_length}")
    if not median_length > 0:
        raise ParseGymError(f"median_length must be above 0, not {median_length}")
    rng = np.random.default_rng(seed)
    lengths = np.clip(np.rint(rng.lognormal(np.log(median_length), 0.65, count)), 1, max_length).astype(np.int64)
    heads, offsets = np.zeros(lengths.sum(), np.int16), np.concatenate([[0], lengths.cumsum()])
    rates = rng.choice(np.array(displacement_rates, dtype=float), count)
    phrases = np.empty((max_length, 3), np.int64)
    _fill(heads, offsets, rates, random_streams(rng, 1)[0], np.empty(max_length + 1, np.int64), phrases)
    return Trees(heads, offsets)


@inner
def _grow_projective(heads: np.ndarray, phrases: np.ndarray, stream: np.ndarray) -> None:
    """Split the sentence into phrases, top down. `heads[0]` is the root's and stays unused."""
    length = len(heads) - 1
    head_last = uniform(stream)  # 0 is like Arabic, 1 like Korean
    flatness = 0.15 + 0.45 * uniform(stream)
    ends_in_punctuation = length > 1 and uniform(stream) < 0.7
    phrases[0, 0], phrases[0, 1], phrases[0, 2], waiting = 1, length - ends_in_punctuation, 0, 1
    while waiting:
        waiting -= 1
        first, last, parent = phrases[waiting, 0], phrases[waiting, 1], phrases[waiting, 2]
        size = last - first + 1
        if uniform(stream) < 0.25:
            head = first + below(stream, size)
        elif uniform(stream) < head_last:
            head = last - (min(size - 1, below(stream, 3)) if uniform(stream) < 0.3 else 0)
        else:
            head = first + min(size - 1, below(stream, 4))  # after its function words
        heads[head] = parent
        if parent == 0 and ends_in_punctuation:
            heads[length] = head
        for begin, end in ((first, head - 1), (head + 1, last)):
            while begin <= end:
                draw, room = uniform(stream), end - begin + 1
                width = 1 if draw < flatness else room if draw > 0.7 else 1 + below(stream, room)
                if uniform(stream) < 0.5:
                    start, begin = begin, begin + width
                else:
                    start, end = end - width + 1, end - width
                phrases[waiting, 0], phrases[waiting, 1], phrases[waiting, 2] = start, start + width - 1, head
                waiting += 1


@inner
def _random_dependent(heads: np.ndarray, head: int, excluded: int, stream: np.ndarray) -> int:
    """A dependent of `head` other than `excluded`, or `head` itself if it has none."""
    chosen, seen = head, 0
    for word in range(1, len(heads)):
        if heads[word] == head and word != excluded:
            seen += 1
            if below(stream, seen) == 0:
                chosen = word
    return chosen


@inner
def _displace(heads: np.ndarray, word: int, stream: np.ndarray) -> None:
    """Give a word a head inside another phrase, as extraposition and free word order do."""
    head = heads[word]
    while heads[head] > 0 and uniform(stream) < 0.2:
        head = heads[head]
    head = _random_dependent(heads, head, word, stream)
    while uniform(stream) < 0.3:
        head = _random_dependent(heads, head, word, stream)
    heads[word] = head


@lean
def _fill(
    all_heads: np.ndarray,
    offsets: np.ndarray,
    rates: np.ndarray,
    stream: np.ndarray,
    room: np.ndarray,
    phrases: np.ndarray,
) -> None:
    for tree in range(len(rates)):
        heads = room[: offsets[tree + 1] - offsets[tree] + 1]
        _grow_projective(heads, phrases, stream)
        for word in range(1, len(heads)):
            if heads[word] != 0 and uniform(stream) < rates[tree]:
                _displace(heads, word, stream)
        for word in range(1, len(heads)):
            all_heads[offsets[tree] + word - 1] = heads[word]
