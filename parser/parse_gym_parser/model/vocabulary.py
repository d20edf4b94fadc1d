"""From the strings of a sentence to rows of embedding tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, count, repeat
from struct import Struct
from typing import Any
from unicodedata import normalize

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.model.lexicon import LEXICON_KEYS, Lexicon
from parse_gym_parser.model.network import Inputs, Network
from parse_gym_parser.model.spelling import PLAIN_MARKS

NOTHING = 0  # the row of whatever is unknown, missing or hidden; it stays zero
NO_LABEL = -100  # the target of a word that teaches nothing
FORM_KEY = "="  # what the key of a whole form starts with
WHOLE_FORM = "whole form"  # in a training batch: the row of the form, even if it is hidden for being rare
MAX_FEATURES = 16  # of one word
MAX_CHARACTERS = 30  # of one word, for the character CNN
CHARACTER_GAP = 4  # between words, so that the widest filter sees only one
CACHED_STRINGS = 60_000  # for each table
AFFIX_KEYS, LONG_AFFIX_KEYS = 8, 11


def _whole(text: str) -> list[str]:
    return [text]


def _tag(text: str) -> list[str]:
    return [] if text == "_" else [text]


def _features(feats: str) -> list[str]:
    return [] if feats == "_" else feats.split("|")[:MAX_FEATURES]


def _affixes(form: str) -> list[str]:
    """The form comes first, because training hides it. A key's first character says what kind it is."""
    low = form.lower()
    shape = "s0" if form[:1].isdigit() else "sA" if form.isupper() else "sAa" if form[:1].isupper() else "sa"
    shape = shape if form.isalpha() else shape + "-"
    return [
        FORM_KEY + low,
        "p" + low[:2],
        "q" + low[:4],
        "1" + low[-1:],
        "2" + low[-2:],
        "3" + low[-3:],
        "4" + low[-4:],
        shape,
    ]


def _long_affixes(lexicon: Lexicon | None, form: str) -> list[str]:
    """Curly quotes and long dashes are also read as straight and short ones."""
    low, keys = form.lower(), _affixes(form if form.isalnum() else form.translate(PLAIN_MARKS))
    keys += "5" + low[-5:], "r" + low[:3], "t" + low[:6]
    return keys if lexicon is None else keys + lexicon.keys_of(low)


def _characters(form: str) -> list[str]:
    half = MAX_CHARACTERS // 2
    return ["<w>", *(form if len(form) <= MAX_CHARACTERS else form[:half] + form[-half:]), "</w>"]


@dataclass(frozen=True)
class Channel:
    """One embedding table: the column that it reads, and how a cell becomes at most `width` keys."""

    column: str
    split: Callable[[str], list[str]]
    width: int
    min_count: int = 1

    def keys_of(self, cell: str) -> list[str]:
        return self.split(normalize("NFC", cell))  # some editors and PDFs store accents apart from their letters


def _channels(inputs: Inputs, lexicon: Lexicon | None) -> dict[str, Channel]:
    upos = Channel("upos", _tag, 1)
    if inputs == "characters":
        form, characters = Channel("forms", _whole, 1), Channel("forms", _characters, MAX_CHARACTERS + 2)
        return {"form": form, "upos": upos, "feats": Channel("feats", _tag, 1), "characters": characters}
    if inputs == "affixes":
        form = Channel("forms", _affixes, AFFIX_KEYS, min_count=2)
    else:
        width = LONG_AFFIX_KEYS if lexicon is None else LONG_AFFIX_KEYS + LEXICON_KEYS
        form = Channel("forms", partial(_long_affixes, lexicon), width, min_count=2)
    return {"form": form, "upos": upos, "feats": Channel("feats", _features, MAX_FEATURES)}


@dataclass(frozen=True)
class Words:
    """What a network reads of some sentences, end to end.

    In the table `name`, word i has the rows `rows[name][types[name][i]]`. `vectors` are a pretrained encoder's.
    """

    offsets: np.ndarray
    types: dict[str, np.ndarray]
    rows: dict[str, np.ndarray]
    vectors: np.ndarray | None = None

    def rows_by_word(self, table: str) -> np.ndarray:
        return self.rows[table][self.types[table]]


class Vocabulary:
    """The keys of each embedding table."""

    def __init__(self, inputs: Inputs, keys: Mapping[str, Sequence[str]], lexicon: Lexicon | None = None) -> None:
        self.inputs, self.lexicon, self.channels = inputs, lexicon, _channels(inputs, lexicon)
        self.keys = {name: list(keys[name]) for name in self.channels}
        self._look_up = {name: _cached_look_up(channel, keys[name]) for name, channel in self.channels.items()}

    def __reduce__(self) -> tuple[type, tuple]:
        """The caches cannot be pickled."""
        return Vocabulary, (self.inputs, self.keys, self.lexicon)

    @classmethod
    def collect(cls, network: Network, sentences: Sequence[Sentence], lexicon: Lexicon | None = None) -> "Vocabulary":
        inputs = network.inputs
        if inputs == "affixes-and-stems" and lexicon is None:
            tagged = [sentence for sentence in sentences if sentence.is_annotated("upos")] or sentences
            lexicon = Lexicon.collect(zip(*(column(tagged, name) for name in ("forms", "lemmas", "upos")), strict=True))
        keys = {}
        for name, channel in _channels(inputs, lexicon).items():
            counts: Counter[str] = Counter()
            for cell, times in Counter(column(sentences, channel.column)).items():
                for key in channel.keys_of(cell):
                    counts[key] += times
            keys[name] = [key for key, times in counts.most_common(network.table_rows) if times >= channel.min_count]
        return cls(inputs, keys, lexicon)

    def grown(self, new: Mapping[str, Sequence[str]]) -> "Vocabulary":
        """With these keys after its own. The lexicon stays, so that each word keeps the keys that it had."""
        keys = {name: list(dict.fromkeys([*own, *new.get(name, ())])) for name, own in self.keys.items()}
        return Vocabulary(self.inputs, keys, self.lexicon)

    def table_size(self, name: str) -> int:
        return len(self.keys[name]) + 1

    def encode(self, sentences: Sequence[Sentence], vectors: np.ndarray | None = None) -> Words:
        columns = {name: distinct(column(sentences, name)) for name in ("forms", "upos", "feats")}
        types, rows = {}, {}
        for name, channel in self.channels.items():
            cells, types[name] = columns[channel.column]
            packed = b"".join(map(self._look_up[name], cells))
            rows[name] = np.frombuffer(packed, np.int32).reshape(-1, channel.width).astype(np.int64)
        return Words(word_offsets(sentences), types, rows, vectors)


def _cached_look_up(channel: Channel, keys: Sequence[str]) -> Callable[[str], bytes]:
    """From a cell to its rows, as bytes, since those of many cells are joined far faster than lists of numbers."""
    number_of, unknown = dict(zip(keys, count(1))).get, repeat(NOTHING)
    packers = [Struct(f"{size}i{4 * (channel.width - size)}x").pack for size in range(channel.width + 1)]

    @lru_cache(CACHED_STRINGS)
    def look_up(cell: str) -> bytes:
        keys = channel.keys_of(cell)
        return packers[len(keys)](*map(number_of, keys, unknown))

    return look_up


def character_line(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All words' characters in one line with gaps, which places hold one, and where each word starts among those."""
    # Unknown characters look like padding, but the end mark is always known.
    lengths = rows.shape[1] - np.argmax(rows[:, ::-1] != NOTHING, axis=1)
    past_end = np.arange(rows.shape[1] + CHARACTER_GAP) - lengths[:, None]
    kept = past_end < CHARACTER_GAP
    return (
        np.pad(rows, [(0, 0), (0, CHARACTER_GAP)])[kept],
        np.flatnonzero(past_end[kept] < 0),
        lengths.cumsum() - lengths,
    )


def column(sentences: Iterable[Sentence], name: str) -> list[Any]:
    """The sentences' cells, end to end."""
    return list(chain.from_iterable(getattr(sentence, name) for sentence in sentences))


def distinct(cells: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and each cell's number among them."""
    numbers = dict(zip(dict.fromkeys(cells), count()))
    return list(numbers), np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))


def word_offsets(sentences: Sequence[Sentence]) -> np.ndarray:
    """Where each sentence starts among the words, and where the last one ends."""
    return np.cumsum([0, *map(len, sentences)])


def first_words(offsets: np.ndarray) -> np.ndarray:
    """For each word, where its sentence starts."""
    return np.repeat(offsets[:-1], np.diff(offsets))


def head_places(heads: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Where each word's head is among the words. The root's word stands for its own head."""
    return np.where(heads == 0, np.arange(len(heads)), first_words(offsets) + heads - 1)
