"""A few sentences are parsed sooner by plain Python than Numba is loaded, let alone done compiling.

The kernels of a greedy parse give the same bits either way, since they round every operation as it is written.
"""

from contextlib import AbstractContextManager

from parse_gym.jit import interpreted

INTERPRETED_WORDS = 100

_words_parsed = 0  # by this process


def interpreted_at_first(words: int) -> AbstractContextManager[None]:
    global _words_parsed
    _words_parsed += words
    return interpreted(_words_parsed <= INTERPRETED_WORDS)
