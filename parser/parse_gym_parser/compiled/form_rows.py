"""The embedding rows of forms, for the inputs `affixes-3`. `model/vocabulary.py` and its lexicon are the reference."""

from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from parse_gym.jit import hot, lean, merged
from parse_gym_parser.compiled.string_table import (
    ABSENT,
    EMPTY,
    Strings,
    find,
    joined,
    string_at,
    string_table,
    with_letter,
    with_letters,
)
from parse_gym_parser.model.lexicon import (
    FIRST_TAIL,
    LEXICON_KEYS,
    LONG,
    LONGEST_PART,
    SHORTEST_STEM,
    SHORTEST_TAIL,
    Lexicon,
)
from parse_gym_parser.model.vocabulary import distinct, plain_form, shape_of

AFFIX_KINDS = tuple(b"=pq1234s5rt")  # a key's first letter
LENGTHS, TAGGED_REST, REST, STEM, TAIL = b"LREST"
SPACE, ZERO = b" 0"


class Tables(NamedTuple):
    """A word has its own UPOS, its stem's size and that stem's UPOS. Each UPOS is an index into `upos`."""

    keys: np.ndarray
    stems: np.ndarray
    words: np.ndarray
    by_stem: np.ndarray
    by_word: np.ndarray
    upos: Strings


class FormRows:
    """Called with forms, it gives the embedding rows of each."""

    def __init__(self, keys: Sequence[str], lexicon: Lexicon) -> None:
        own, sizes, of_stems = zip(*lexicon.words.values(), strict=True) if lexicon.words else ((), (), ())
        upos, numbers = distinct([*own, *of_stems, *lexicon.stems.values()])
        own_numbers, stem_numbers, by_stem = np.split(numbers, [len(own), 2 * len(own)])
        by_word = np.column_stack([own_numbers, np.array(sizes, np.int64), stem_numbers])
        stems, words = string_table(lexicon.stems), string_table(lexicon.words)
        self._tables = Tables(string_table(keys), stems, words, by_stem, by_word, joined(upos))

    def __call__(self, forms: list[str]) -> np.ndarray:
        forms = [normalize("NFC", form) for form in forms]
        plain, rows = list(map(plain_form, forms)), np.zeros((len(forms), len(AFFIX_KINDS) + LEXICON_KEYS), np.int64)
        views = map(str.lower, forms), map(str.lower, plain), map(shape_of, plain)
        _look_up(self._tables, *(joined(list(view)) for view in views), rows)
        return rows


@hot
def _key(kind: int) -> np.uint64:
    return with_letter(EMPTY, kind)


@hot
def _with_count(state: np.uint64, count: int) -> np.uint64:
    return with_letter(with_letter(state, SPACE), ZERO + count)


@lean
def _look_up(tables: Tables, lows: Strings, plains: Strings, shapes: Strings, rows: np.ndarray) -> None:
    for index in range(len(rows)):
        low, plain, row = string_at(lows, index), string_at(plains, index), rows[index]
        parts = plain, plain[:2], plain[:4], plain[-1:], plain[-2:], plain[-3:], plain[-4:], string_at(shapes, index)
        longer = low[-5:], low[:3], low[:6]
        for place, part in enumerate(parts + longer):
            row[place] = find(tables.keys, _key(AFFIX_KINDS[place]), part) + 1
        _look_up_lexicon(tables, low, row[len(AFFIX_KINDS) :])


@merged
def _look_up_lexicon(tables: Tables, low: np.ndarray, row: np.ndarray) -> None:
    keys, (size, upos) = tables.keys, _stem(tables, low)
    if size:
        tag, rest = string_at(tables.upos, upos), low[size:]
        lengths = _with_count(_with_count(with_letters(_key(LENGTHS), tag), min(size, LONG - 1)), min(len(rest), LONG))
        row[0] = find(keys, lengths, low[:0]) + 1
        row[1] = find(keys, with_letter(with_letters(_key(TAGGED_REST), tag), SPACE), rest) + 1
        row[2] = find(keys, _key(REST), rest) + 1
        row[3] = find(keys, _key(STEM), low[:size]) + 1
    for start in range(max(FIRST_TAIL, len(low) - LONGEST_PART), len(low) - SHORTEST_TAIL + 1):
        tail = find(tables.words, EMPTY, low[start:])
        if tail != ABSENT:
            tagged = with_letters(_key(TAIL), string_at(tables.upos, tables.by_word[tail, 0]))
            row[4 if size else 0] = find(keys, _with_count(tagged, min(len(low) - start, LONG)), low[:0]) + 1
            break


@merged
def _stem(tables: Tables, low: np.ndarray) -> tuple[int, int]:
    word = find(tables.words, EMPTY, low)
    if word != ABSENT:
        return tables.by_word[word, 1], tables.by_word[word, 2]
    for size in range(min(len(low), LONGEST_PART), SHORTEST_STEM - 1, -1):
        stem = find(tables.stems, EMPTY, low[:size])
        if stem != ABSENT:
            return size, tables.by_stem[stem]
    return 0, 0
