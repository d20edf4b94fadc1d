"""From the strings of a sentence to rows of embedding tables."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, count
from unicodedata import normalize

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.treebank import Sentence
from parse_gym.trees.heads import MAX_WORDS
from parse_gym_parser.model import parts
from parse_gym_parser.model.lexicon import LEXICON_KEYS, Lexicon
from parse_gym_parser.model.spelling import PLAIN_MARKS

ROOT_LABEL = "root"
NOTHING = 0  # the row of whatever is unknown, missing or hidden; it stays zero
MAX_KEYS = 60_000  # in one table
MAX_FEATURES = 16  # of one word
MAX_CHARACTERS = 30  # of one word, for the character CNN
CHARACTER_GAP = 4  # between words, so that the widest filter sees only one
CACHED_STRINGS = 20_000  # for each table
NO_LABEL = -100

RowsOf = Callable[[list[str]], np.ndarray]
"""From cells to their rows in an embedding table."""


def _whole(text: str) -> list[str]:
    return [text]


def _tag(text: str) -> list[str]:
    return [] if text == "_" else [text]


def _features(feats: str) -> list[str]:
    return [] if feats == "_" else feats.split("|")[:MAX_FEATURES]


def shape_of(form: str) -> str:
    shape = "0" if form[:1].isdigit() else "A" if form.isupper() else "Aa" if form[:1].isupper() else "a"
    return shape if form.isalpha() else shape + "-"


def plain_form(form: str) -> str:
    return form if form.isalnum() else form.translate(PLAIN_MARKS)


def _form_and_affixes(form: str) -> list[str]:
    """The form comes first, because training hides it. A key's first character says what kind it is."""
    low = form.lower()
    affixes = ["p" + low[:2], "q" + low[:4], "1" + low[-1:], "2" + low[-2:], "3" + low[-3:], "4" + low[-4:]]
    return ["=" + low, *affixes, "s" + shape_of(form)]


def _form_and_more_affixes(form: str) -> list[str]:
    low = form.lower()
    return [*_form_and_affixes(plain_form(form)), "5" + low[-5:], "r" + low[:3], "t" + low[:6]]


def _affixes_and_stem(lexicon: Lexicon, form: str) -> list[str]:
    return _form_and_more_affixes(form) + lexicon.keys_of(form.lower())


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


def _channels(inputs: str, lexicon: Lexicon | None) -> dict[str, Channel]:
    upos = Channel("upos", _tag, 1)
    if inputs == parts.CHARACTERS:
        form, characters = Channel("forms", _whole, 1), Channel("forms", _characters, MAX_CHARACTERS + 2)
        return {"form": form, "upos": upos, "feats": Channel("feats", _tag, 1), "characters": characters}
    split, width = (_form_and_affixes, 8) if inputs == parts.AFFIXES else (_form_and_more_affixes, 11)
    if lexicon is not None:
        split, width = partial(_affixes_and_stem, lexicon), width + LEXICON_KEYS
    form = Channel("forms", split, width, min_count=2)
    return {"form": form, "upos": upos, "feats": Channel("feats", _features, MAX_FEATURES)}


@dataclass(frozen=True)
class Words:
    """Some sentences' words, end to end. In the table `name`, word i has the rows `rows[name][types[name][i]]`."""

    offsets: np.ndarray
    types: dict[str, np.ndarray]
    rows: dict[str, np.ndarray]


class Vocabulary:
    """The keys of each embedding table, the labels of words below the root, and those of the root's word."""

    def __init__(
        self,
        inputs: str,
        keys: Mapping[str, Sequence[str]],
        labels: Sequence[str],
        root_labels: Sequence[str] = (ROOT_LABEL,),
        lexicon: Lexicon | None = None,
    ) -> None:
        self.inputs, self.lexicon, self.root_labels = inputs, lexicon, list(root_labels)
        self.channels = _channels(inputs, lexicon)
        self.keys, self.labels = {name: list(keys[name]) for name in self.channels}, list(labels)
        self._look_up = {name: _cached_look_up(channel, keys[name]) for name, channel in self.channels.items()}
        if not self.root_labels or not all(isinstance(label, str) for label in self.labels + self.root_labels):
            raise ValueError("a label is no text")

    def __reduce__(self) -> tuple[type, tuple]:
        """The caches cannot be pickled."""
        return Vocabulary, (self.inputs, self.keys, self.labels, self.root_labels, self.lexicon)

    @classmethod
    def collect(
        cls, inputs: str, sentences: Sequence[Sentence], as_in_format_1: bool = False, lexicon: Lexicon | None = None
    ) -> "Vocabulary":
        """Format 1 took "_" for a label, and learned none for the root's word."""
        if inputs == parts.AFFIXES_AND_STEMS and lexicon is None:
            cells = (column(sentences, name) for name in ("forms", "lemmas", "upos"))
            lexicon = Lexicon.collect(zip(*cells, strict=True))
        keys = {}
        for name, channel in _channels(inputs, lexicon).items():
            counts: Counter[str] = Counter()
            for cell, times in Counter(column(sentences, channel.column)).items():
                for key in channel.keys_of(cell):
                    counts[key] += times
            keys[name] = [key for key, times in counts.most_common(MAX_KEYS) if times >= channel.min_count]
        arcs = {(label, head == 0) for one in sentences for label, head in zip(one.deprels, one.heads, strict=True)}
        used = sorted(arc for arc in arcs if (not arc[1] if as_in_format_1 else arc[0] != "_"))
        labels = [label for label, is_root in used if not is_root and not is_root_label(label)]
        root_labels = [label for label, is_root in used if is_root]
        return cls(inputs, keys, labels or ["dep"], root_labels or [ROOT_LABEL], lexicon)

    def grown(self, sentences: Sequence[Sentence]) -> "Vocabulary":
        """With their keys and labels after its own. The lexicon stays, so that each word keeps the keys that it had."""
        new = Vocabulary.collect(self.inputs, sentences, lexicon=self.lexicon)
        keys = {name: list(dict.fromkeys(own + new.keys[name])) for name, own in self.keys.items()}
        labels, root_labels = self.labels + new.labels, self.root_labels + new.root_labels
        return Vocabulary(self.inputs, keys, [*dict.fromkeys(labels)], [*dict.fromkeys(root_labels)], self.lexicon)

    @property
    def scored_labels(self) -> list[tuple[str, bool]]:
        """The labeller's outputs, each with whether it is for the root's word. A single root label needs none."""
        of_root = self.root_labels if len(self.root_labels) > 1 else []
        return [(label, False) for label in self.labels] + [(label, True) for label in of_root]

    def table_size(self, name: str) -> int:
        return len(self.keys[name]) + 1

    def encode(self, sentences: Sequence[Sentence], form_rows: RowsOf | None = None) -> Words:
        """`form_rows` may stand in for the look-up of forms."""
        if not all(1 <= len(one.forms) == len(one.upos) == len(one.feats) <= MAX_WORDS for one in sentences):
            raise ParseGymError(
                f"a sentence needs 1 to {MAX_WORDS:,} forms, and as many upos and feats: one was edited"
            )
        columns = {name: distinct(column(sentences, name)) for name in ("forms", "upos", "feats")}
        types, rows = {}, {}
        for name, channel in self.channels.items():
            cells, types[name] = columns[channel.column]
            rows[name] = (form_rows if form_rows and name == "form" else self._look_up[name])(cells)
        return Words(np.cumsum([0, *map(len, sentences)]), types, rows)

    def label_numbers(self, sentences: Sequence[Sentence], heads: np.ndarray) -> np.ndarray:
        numbers, arcs = (
            dict(zip(self.scored_labels, count())),
            zip(column(sentences, "deprels"), heads == 0, strict=True),
        )
        return np.array([numbers.get(arc, NO_LABEL) for arc in arcs])


def is_root_label(label: str) -> bool:
    return label.partition(":")[0] == ROOT_LABEL


def word_lengths(rows: np.ndarray) -> np.ndarray:
    """In characters. Unknown ones look like padding, but the end mark is always known."""
    return rows.shape[1] - np.argmax(rows[:, ::-1] != NOTHING, axis=1)


def character_line(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All words' characters in one line with gaps, and for each place its word, or -1 in a gap."""
    lengths = word_lengths(rows)
    places = np.arange(rows.shape[1] + CHARACTER_GAP)
    kept = places < lengths[:, None] + CHARACTER_GAP
    owners = np.where(places < lengths[:, None], np.arange(len(rows))[:, None], -1)
    return np.pad(rows, [(0, 0), (0, CHARACTER_GAP)])[kept], owners[kept]


def column(sentences: Iterable[Sentence], name: str) -> list[str]:
    """The sentences' cells, end to end."""
    return list(chain.from_iterable(getattr(sentence, name) for sentence in sentences))


def distinct(cells: list[str]) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and each cell's number among them."""
    numbers = dict(zip(dict.fromkeys(cells), count()))
    return list(numbers), np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))


def _cached_look_up(channel: Channel, keys: Sequence[str]) -> RowsOf:
    numbers, padding = dict(zip(keys, count(1))), (NOTHING,) * channel.width

    @lru_cache(CACHED_STRINGS)
    def look_up(cell: str) -> tuple[int, ...]:
        keys = channel.keys_of(cell)
        return tuple(map(numbers.get, keys, padding)) + padding[len(keys) :]

    def rows_of(cells: list[str]) -> np.ndarray:
        found = chain.from_iterable(map(look_up, cells))
        return np.fromiter(found, np.int64, len(cells) * channel.width).reshape(-1, channel.width)

    return rows_of
