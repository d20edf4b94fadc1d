"""A predicted tree, judged against the gold one for a picture."""

from dataclasses import replace

from parse_gym.pictures.diagram import Diagram, sentence_diagram
from parse_gym.pictures.tones import Tone
from parse_gym.treebank.conllu.rows import excerpt
from parse_gym.treebank.conllu.sentence import Sentence
from parse_gym.treebank.scoring.metrics import same_label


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
