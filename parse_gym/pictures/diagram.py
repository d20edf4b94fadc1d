"""What a picture shows: a row of words, with one tree above it and perhaps the gold tree below."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from parse_gym.pictures.text import printable, runs_right_to_left
from parse_gym.pictures.tones import Tone
from parse_gym.treebank.conllu.rows import excerpt
from parse_gym.treebank.scoring.metrics import same_label

if TYPE_CHECKING:
    from parse_gym.transitions.state import State
    from parse_gym.treebank.conllu.sentence import Sentence

ROOT = "root"


class Word(NamedTuple):
    text: str
    tag: str = ""
    tone: Tone = Tone.PLAIN


class Arc(NamedTuple):
    head: int
    dependent: int
    label: str = ""
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Diagram:
    """`words[0]` is the root. All text in it is printable."""

    words: Sequence[Word]
    above: Sequence[Arc]
    below: Sequence[Arc] = ()
    right_to_left: bool = False


def sentence_diagram(sentence: Sentence) -> Diagram:
    """The arcs that a sentence has, whether or not they form a tree."""
    words = [Word(printable(form), _optional(tag)) for form, tag in zip(sentence.forms, sentence.upos, strict=True)]
    arcs = [
        Arc(head, word, _optional(label))
        for word, (head, label) in enumerate(zip(sentence.heads, sentence.deprels, strict=True), 1)
        if head is not None
    ]
    return Diagram([Word(ROOT, tone=Tone.QUIET), *words], arcs, right_to_left=runs_right_to_left(sentence.forms))


def comparison_diagram(gold: Sentence, predicted: Sentence) -> Diagram:
    """The predicted tree above and the gold tree below. A missing gold head, or a missing label, is not judged."""
    _require_same_words(gold, predicted)
    diagram = sentence_diagram(gold)
    verdicts = [Tone.QUIET, *map(_verdict, gold.heads, gold.deprels, predicted.heads, predicted.deprels)]
    gold_tones = {Tone.CORRECT: Tone.QUIET, Tone.WRONG_HEAD: Tone.LOST, Tone.WRONG_LABEL: Tone.WRONG_LABEL}
    return replace(
        diagram,
        words=[
            word._replace(tone=Tone.PLAIN if verdict is Tone.CORRECT else verdict)
            for word, verdict in zip(diagram.words, verdicts, strict=True)
        ],
        above=[arc._replace(tone=verdicts[arc.dependent]) for arc in sentence_diagram(predicted).above],
        below=[arc._replace(tone=gold_tones[verdicts[arc.dependent]]) for arc in diagram.above],
    )


def state_diagram(state: State) -> Diagram:
    """The arcs made so far above, and the gold tree below. A state has no forms, so its words are numbers."""
    heads, gold, lost = state.heads, state.gold_heads, words_with_lost_heads(state)
    places = dict.fromkeys(state.stack, Tone.STACK) | dict.fromkeys(state.buffer, Tone.BUFFER)
    words = [Word(word_number(word), tone=places.get(word, Tone.ATTACHED)) for word in range(state.length + 1)]
    made = [
        Arc(head, word, tone=Tone.WRONG_HEAD if word in lost else Tone.CORRECT)
        for word, head in enumerate(heads, 1)
        if head is not None
    ]
    wanted = [
        Arc(head, word, tone=Tone.LOST if word in lost else Tone.QUIET if word in places else Tone.FADED)
        for word, head in enumerate(gold, 1)
    ]
    return Diagram(words, made, wanted)


def word_number(word: int) -> str:
    return str(word) if word else ROOT


def words_with_lost_heads(state: State) -> set[int]:
    """The words behind `state.arcs_lost`: attached wrongly, or still pending after their gold head has left."""
    heads = [None, *state.heads]
    return {
        word
        for word, gold in enumerate(state.gold_heads, 1)
        if (heads[gold] is not None if heads[word] is None else heads[word] != gold)
    }


def _optional(cell: str) -> str:
    return "" if cell == "_" else printable(cell)


def _verdict(gold_head: int | None, gold_label: str, head: int | None, label: str) -> Tone:
    if gold_head is None:
        return Tone.PLAIN
    if head != gold_head:
        return Tone.WRONG_HEAD
    return Tone.CORRECT if "_" in (gold_label, label) or same_label(gold_label, label) else Tone.WRONG_LABEL


def _require_same_words(gold: Sentence, predicted: Sentence) -> None:
    rule = "two trees can be drawn together only over the same words"
    for word, (expected, found) in enumerate(zip(gold.forms, predicted.forms, strict=False)):
        if expected != found:
            raise predicted.error_at(word, f"{excerpt(found)} stands for the gold word {excerpt(expected)}; {rule}")
    if len(gold) != len(predicted):
        cause = f"the sentence has {len(predicted)} words and the gold one has {len(gold)}; {rule}"
        raise predicted.error_at(len(predicted) - 1, cause)
