"""A sentence that remembers every cell it was read from."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import index as as_integer
from typing import TYPE_CHECKING, NamedTuple

from parse_gym.errors import FileError, ParseGymError
from parse_gym.treebank.conllu import spacing
from parse_gym.treebank.conllu.rows import (
    DEPREL,
    DEPS,
    FEATS,
    FORM,
    HEAD,
    ID,
    LEMMA,
    MISC,
    NUMERALS,
    TOO_MANY_WORDS,
    UPOS,
    WIDTH,
    XPOS,
    OtherRows,
    RowError,
    excerpt,
    row_of_word,
    sent_id_in,
    split_rows,
    with_sent_id,
)
from parse_gym.treebank.conllu.text import encoding_fault
from parse_gym.trees.heads import MAX_WORDS, out_of_range, tree_fault

if TYPE_CHECKING:
    from conllu import TokenList

SYNTHETIC_COMMENT = "# synthetic = yes"
CONFIDENCE_KEY = "ArcConfidence"
HEAD_OF_CELL = {cell: head for head, cell in enumerate(NUMERALS)}
CELL_OF_HEAD: dict[int | None, str] = {None: "_"} | dict(enumerate(NUMERALS))


class Word(NamedTuple):
    """A word's ten cells, and the parser's confidence in its arc."""

    id: int
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: int | None
    deprel: str
    deps: str
    misc: str
    confidence: float | None


class Token(NamedTuple):
    """What stands in the text for one or more words, whose indices are `words`."""

    form: str
    misc: str
    words: range


@dataclass(slots=True, repr=False, eq=False)
class Sentence:
    """One sentence. Get one from `read_sentences`, `from_words` or `from_tokenlist`, and treat it as read-only.

    The lists have one item a word: multiword tokens and empty nodes are kept for writing, but are not words.
    Iterating gives a `Word` for each, so `pandas.DataFrame(sentence)` makes a table.

    Attributes:
        heads: `heads[i]` is the head of word i + 1, 0 for the root, or None where HEAD names no word.
        comments: The lines above the first word, each with its "#".
        confidences: A parser's probability for each arc, or None.
        source: The file that the sentence came from, or None.
        line: The line at which it starts there, comments included.
    """

    forms: list[str]
    upos: list[str]
    feats: list[str]
    heads: list[int | None]
    deprels: list[str]
    comments: Sequence[str]
    _cells: list[str]  # ten a word; where the lists above differ, they win
    _other_rows: OtherRows = ()
    confidences: list[float] | None = None
    source: str | None = None
    line: int | None = None
    _first_row_line: int = 0
    _closing_comments: str = ""  # those that end the file, after this sentence

    @classmethod
    def from_words(
        cls, forms: Iterable[str], upos: Iterable[str] | None = None, feats: Iterable[str] | None = None
    ) -> Sentence:
        """A sentence with no tree. `feats` are CoNLL-U strings, such as "Case=Nom|Number=Sing"."""
        words = _column("forms", forms)
        if not words:
            raise ParseGymError("a sentence needs at least one word")
        if len(words) > MAX_WORDS:
            raise ParseGymError(TOO_MANY_WORDS)
        if not all(map(str.strip, words)):
            raise ParseGymError(f"word {[word.strip() for word in words].index('') + 1} is empty or only white space")
        count = len(words)
        tags, features = (
            ["_"] * count if cells is None else _filled_column(name, cells, count)
            for name, cells in [("upos", upos), ("feats", feats)]
        )
        cells = ["_"] * (WIDTH * count)
        cells[ID::WIDTH] = NUMERALS[1 : count + 1]
        return cls(words, tags, features, [None] * count, ["_"] * count, (), cells)

    @classmethod
    def from_tokenlist(cls, tokens: TokenList) -> Sentence:
        """Convert from the `conllu` package. Tokens need only a form."""
        from parse_gym.treebank.conllu.tokenlists import lines_of_tokenlist

        comments, rows = lines_of_tokenlist(tokens)
        try:
            return cls._from_rows(comments, rows)
        except RowError as error:
            raise ParseGymError(f"token {error.index + 1} of the TokenList: {error.cause}") from None

    @classmethod
    def _from_rows(
        cls,
        comments: Sequence[str],
        rows: Sequence[str],
        source: str | None = None,
        line: int | None = None,
        first_row_line: int = 0,
        compact: bool = False,
    ) -> Sentence:
        """`compact` shares equal cells between sentences: slower to read, but a fraction of the memory."""
        cells, others = split_rows(rows, comments)
        if compact:
            cells = list(map(sys.intern, cells))
        heads = list(map(HEAD_OF_CELL.get, cells[HEAD::WIDTH]))
        if max(filter(None, heads), default=0) > len(heads):
            heads = [None if head and head > len(heads) else head for head in heads]
        forms, upos, feats, deprels = cells[FORM::WIDTH], cells[UPOS::WIDTH], cells[FEATS::WIDTH], cells[DEPREL::WIDTH]
        return cls(
            forms, upos, feats, heads, deprels, tuple(comments), cells, others, None, source, line, first_row_line
        )

    def __len__(self) -> int:
        return len(self.forms)

    def __iter__(self) -> Iterator[Word]:
        columns = self.forms, self.lemmas, self.upos, self.xpos, self.feats, self.heads, self.deprels, self.deps
        sureness: Sequence[float | None] = self.confidences or [None] * len(self)
        return map(Word._make, zip(range(1, len(self) + 1), *columns, self.misc, sureness, strict=True))

    def __repr__(self) -> str:
        return f"Sentence(forms={self.forms}, heads={self.heads}, deprels={self.deprels})"

    def _repr_svg_(self) -> str:
        from parse_gym.pictures.diagram import sentence_diagram
        from parse_gym.pictures.svg import diagram_svg

        return diagram_svg(sentence_diagram(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sentence) and self.to_conllu(confidences=True) == other.to_conllu(confidences=True)

    @property
    def synthetic(self) -> bool:
        """Whether a generator made the sentence."""
        return SYNTHETIC_COMMENT in self.comments

    @property
    def sent_id(self) -> str | None:
        return sent_id_in(self.comments)

    @property
    def lemmas(self) -> list[str]:
        return self._cells[LEMMA::WIDTH]

    @property
    def xpos(self) -> list[str]:
        return self._cells[XPOS::WIDTH]

    @property
    def deps(self) -> list[str]:
        return self._cells[DEPS::WIDTH]

    @property
    def misc(self) -> list[str]:
        return self._cells[MISC::WIDTH]

    @property
    def multiword_tokens(self) -> list[tuple[int, int, str]]:
        """The first word's ID, the last word's ID and the form of each multiword token."""
        rows = (row.split("\t", 2) for _, row in self._other_rows)
        return [(int(span[0]), int(span[1]), form) for ids, form, _ in rows if len(span := ids.split("-")) == 2]

    @property
    def offsets(self) -> list[tuple[int, int] | None]:
        """For each word, where its token starts and ends in the text, in characters, if MISC has a TokenRange."""
        return [spacing.token_range(token.misc) for token in self._tokens() for _ in token.words]

    @property
    def original_text(self) -> str:
        """The sentence as it was written, with the white space after it. Joined, these give back the whole text."""
        return spacing.original_text((token.form, token.misc) for token in self._tokens())

    def _tokens(self) -> list[Token]:
        tokens = [Token(*cells, range(at, at + 1)) for at, cells in enumerate(zip(self.forms, self.misc, strict=True))]
        for cells in (row.split("\t") for _, row in reversed(self._other_rows)):
            if "-" in cells[ID]:
                first, last = map(int, cells[ID].split("-"))
                tokens[first - 1 : last] = [Token(cells[FORM], cells[MISC], range(first - 1, last))]
        return tokens

    def with_tree(
        self, heads: Iterable[int], deprels: Iterable[str], confidences: Iterable[float] | None = None
    ) -> Sentence:
        """A copy in which only HEAD and DEPREL differ."""
        count = len(self.forms)
        new_heads = list(map(as_integer, heads))
        if len(new_heads) != count or min(new_heads) < 0 or max(new_heads) > count:
            raise ParseGymError(f"{count} words need {count} heads, each from 0 to {count}")
        labels = _column("deprels", deprels, count)
        sureness = None if confidences is None else list(map(float, confidences))
        if sureness is not None and len(sureness) != count:
            raise ParseGymError(f"{count} words need {count} confidences, not {len(sureness)}")
        return self._with_tree(list(new_heads), labels, sureness)

    def _with_tree(self, heads: list[int | None], labels: list[str], sureness: list[float] | None) -> Sentence:
        """Unchecked, for a parser's own output."""
        return Sentence(
            self.forms,
            self.upos,
            self.feats,
            heads,
            labels,
            self.comments,
            self._cells,
            self._other_rows,
            sureness,
            self.source,
            self.line,
            self._first_row_line,
            self._closing_comments,
        )

    def with_columns(
        self,
        *,
        forms: Iterable[str] | None = None,
        lemmas: Iterable[str] | None = None,
        upos: Iterable[str] | None = None,
        xpos: Iterable[str] | None = None,
        feats: Iterable[str] | None = None,
        heads: Iterable[int | None] | None = None,
        deprels: Iterable[str] | None = None,
        deps: Iterable[str] | None = None,
        misc: Iterable[str] | None = None,
    ) -> Sentence:
        """A copy with other cells in these columns, one a word. An empty cell is "_" or "", or None in `heads`."""
        count, changed = len(self.forms), replace(self, _cells=self._cells.copy())
        if forms is not None:
            changed.forms = Sentence.from_words(_column("forms", forms, count)).forms
        for name, cells in [("upos", upos), ("feats", feats), ("deprels", deprels)]:
            if cells is not None:
                setattr(changed, name, _filled_column(name, cells, count))
        for name, place, cells in [
            ("lemmas", LEMMA, lemmas),
            ("xpos", XPOS, xpos),
            ("deps", DEPS, deps),
            ("misc", MISC, misc),
        ]:
            if cells is not None:
                changed._cells[place::WIDTH] = _filled_column(name, cells, count)
        if heads is not None:
            changed.heads = [None if head is None else as_integer(head) for head in heads]
            if len(changed.heads) != count or not all(0 <= (head or 0) <= count for head in changed.heads):
                raise ParseGymError(f"{count} words need {count} heads, each None or from 0 to {count}")
        if heads is not None or deprels is not None:
            changed.confidences = None
        return changed

    def to_conllu(self, *, confidences: bool = False) -> str:
        """The sentence's lines and the blank one after them. `confidences` adds ArcConfidence= to MISC."""
        return "\n".join([*self.comments, *self._rows(confidences), "", self._closing_comments])

    def to_tokenlist(self) -> TokenList:
        """Convert to the `conllu` package's form, multiword tokens and empty nodes included."""
        from parse_gym.treebank.conllu.tokenlists import tokenlist_of_lines

        return tokenlist_of_lines(self.comments, self._rows())

    def require_tree(self, *, partial: bool = False) -> None:
        """Raise, naming the line of the word at fault, unless the heads form a tree with one root.

        With `partial`, a HEAD may be "_", as long as some tree has all the other arcs.
        """
        for word, cell in enumerate(self._cells[HEAD::WIDTH]) if None in self.heads else ():
            is_sound = cell == "_" or HEAD_OF_CELL.get(cell, MAX_WORDS + 1) <= len(self)
            if self.heads[word] is None and not (partial and is_sound):
                raise self.error_at(word, _head_fault("_" if is_sound else cell, len(self)))
        if fault := tree_fault(self.heads):
            raise self.error_at(*fault)

    def error_at(self, word: int, cause: str) -> ParseGymError:
        """An error that points at the word with index `word`: by file and line, if the sentence has them."""
        cause = with_sent_id(cause, self.comments)
        if self.source is None:
            return ParseGymError(f"word {word + 1} of {excerpt(' '.join(self.forms))}: {cause}")
        return FileError(self.source, cause, self._line_of(word))

    def _line_of(self, word: int) -> int | None:
        return self._first_row_line + row_of_word(word, self._other_rows) if self._first_row_line else self.line

    def _rows(self, confidences: bool = False) -> list[str]:
        cells = self._cells.copy()
        cells[FORM::WIDTH], cells[UPOS::WIDTH], cells[FEATS::WIDTH] = self.forms, self.upos, self.feats
        cells[HEAD::WIDTH], cells[DEPREL::WIDTH] = map(CELL_OF_HEAD.__getitem__, self.heads), self.deprels
        if confidences and self.confidences is not None:
            cells[MISC::WIDTH] = map(_with_confidence, cells[MISC::WIDTH], self.confidences)
        rows = list(map("\t".join, zip(*[iter(cells)] * WIDTH, strict=True)))
        for words_before, row in reversed(self._other_rows):
            rows.insert(words_before, row)
        return rows


@dataclass(frozen=True)
class InvalidSentence:
    """A sentence that was refused. `write_sentences` passes it through, with `text` as its lines."""

    error: FileError
    text: str

    def to_conllu(self, *, confidences: bool = False) -> str:
        return self.text


def _column(name: str, values: Iterable[str], count: int | None = None) -> list[str]:
    if isinstance(values, str | bytes):
        raise ParseGymError(f"{name} must be a list with one string a word, not a single string")
    cells = list(values)
    if count is not None and len(cells) != count:
        raise ParseGymError(f"{count} words need {count} {name}, not {len(cells)}")
    try:
        joined = "".join(cells)
    except TypeError as error:
        raise ParseGymError(f"{name} must be strings: {error}") from None
    if "\t" in joined or "\n" in joined or "\r" in joined or encoding_fault(joined):
        raise ParseGymError(f"{name} cannot hold a tab, a line break, NUL or a surrogate: {excerpt(' '.join(cells))}")
    return cells


def _filled_column(name: str, values: Iterable[str], count: int) -> list[str]:
    return [cell or "_" for cell in _column(name, values, count)]


def _with_confidence(misc: str, confidence: float) -> str:
    kept = [item for item in misc.split("|") if item != "_" and not item.startswith(CONFIDENCE_KEY + "=")]
    return "|".join([*kept, f"{CONFIDENCE_KEY}={confidence:.3f}"])


def _head_fault(cell: str, words: int) -> str:
    if cell == "_":
        return "HEAD is missing, and a head for every word is needed here"
    if cell.isascii() and cell.removeprefix("-").isdigit() and not cell.startswith("0"):
        return out_of_range(excerpt(cell), words)
    return f"HEAD {excerpt(cell)} is not an integer"
