"""One chunk of sentences through the model: encode, tag, search, label, and judge each arc."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym.trees.heads import UNKNOWN
from parse_gym_parser.compiled.scorer import Scorer, action_scorer
from parse_gym_parser.decoding import confidence
from parse_gym_parser.decoding.beam import beam_search
from parse_gym_parser.decoding.greedy import greedy_search
from parse_gym_parser.decoding.head_picker import HeadPicker, arc_scores, head_picker
from parse_gym_parser.decoding.keeping import known_heads, with_known_heads
from parse_gym_parser.decoding.labels import best_labels, label_names, label_scores, rule_out_second_roles
from parse_gym_parser.decoding.replay import Derivations, replay
from parse_gym_parser.encoders.interface import Encoder, projection, slot_table
from parse_gym_parser.model.stored import Model
from parse_gym_parser.model.vocabulary import column
from parse_gym_parser.text.tagger import Tagger

USUAL_BEAM = 8
WIDENINGS = 3  # how often a beam that ended with too few distinct trees is doubled


class Analysis(NamedTuple):
    """`signals` are what the confidences were computed from."""

    sentences: list[Sentence]
    derivations: Derivations
    signals: np.ndarray


class ScoredParse(NamedTuple):
    """`score` is the sum of the log-probabilities of the parse's moves and of its arcs."""

    sentence: Sentence
    score: float


class Choices(NamedTuple):
    """The arguments of `Parser.parse`."""

    tag: bool = False
    beam: int = 1
    keep: bool = False
    single_roles: bool = False


class Encoded(NamedTuple):
    sentences: Sequence[Sentence]
    offsets: np.ndarray
    scorer: Scorer
    picker: HeadPicker


class Analyser:
    """It changes no state of its own, so threads may share it."""

    def __init__(self, model: Model, encoder: Encoder) -> None:
        self.model, self.encoder, tagset = model, encoder, model.blueprint.tagset
        self._tagger = None if tagset is None else Tagger(model, tagset)

    def parse(self, sentences: Sequence[Sentence], choices: Choices) -> list[Sentence]:
        """A sentence with no head to keep is searched as it would be without `keep`."""
        if not choices.keep:
            return self.analyse(sentences, choices).sentences
        is_open = [max(known_heads(one)) == UNKNOWN for one in sentences]
        parsed = {}
        for kind in set(is_open):
            own = [one for one, flag in zip(sentences, is_open, strict=True) if flag == kind]
            beam = choices.beam if kind else max(choices.beam, USUAL_BEAM)
            parsed[kind] = iter(self.analyse(own, choices._replace(beam=beam)).sentences)
        return [next(parsed[kind]) for kind in is_open]

    def analyse(self, sentences: Sequence[Sentence], choices: Choices = Choices()) -> Analysis:  # noqa: B008
        encoded, blueprint = self.encode(sentences, choices.tag), self.model.blueprint
        known = np.concatenate(list(map(known_heads, sentences))) if choices.keep else None
        if choices.beam == 1:
            return self.finish(encoded, greedy_search(blueprint, encoded.scorer, encoded.offsets), choices, known)
        (best,) = beam_search(blueprint, encoded.scorer, encoded.picker, encoded.offsets, choices.beam, known=known)
        return self.finish(encoded, best.derivations, choices, known)

    def k_best(
        self, sentences: Sequence[Sentence], k: int, choices: Choices, widenings: int = WIDENINGS
    ) -> list[list[ScoredParse]]:
        encoded, blueprint = self.encode(sentences, choices.tag), self.model.blueprint
        found: list[list[ScoredParse]] = [[] for _ in sentences]
        for rank in beam_search(blueprint, encoded.scorer, encoded.picker, encoded.offsets, choices.beam, k):
            parsed = self.finish(encoded, rank.derivations, choices).sentences
            for own, sentence, score in zip(found, parsed, rank.scores.tolist(), strict=True):
                own += [ScoredParse(sentence, score)] * (score > -np.inf)
        short = [index for index, own in enumerate(found) if len(own) < k]
        if short and widenings:
            wider = choices._replace(beam=2 * choices.beam)
            again = self.k_best([sentences[index] for index in short], k, wider, widenings - 1)
            for index, own in zip(short, again, strict=True):
                found[index] = max(own, found[index], key=len)
        return found

    def encode(self, sentences: Sequence[Sentence], tag: bool) -> Encoded:
        model, layers, offsets = self.model, self.encoder.encode(sentences), np.cumsum([0, *map(len, sentences)])
        scorer = action_scorer(model.blueprint, model.weights.__getitem__, slot_table(model, self.encoder, layers))
        pairs = np.empty((offsets[-1], 0), np.float32)
        if model.blueprint.architecture.head_picker is not None:
            pairs = projection(model, self.encoder, "pairs", layers)
        if tag and self._tagger is not None:
            sentences = self._tagger.fill(sentences, projection(model, self.encoder, "tagging", layers))
        return Encoded(sentences, offsets, scorer, head_picker(pairs, offsets))

    def finish(
        self, encoded: Encoded, derivations: Derivations, choices: Choices, known: np.ndarray | None = None
    ) -> Analysis:
        """From the moves that a search chose to labelled sentences."""
        model, (sentences, offsets, scorer, picker) = self.model, encoded
        arcs, vocabulary = replay(model.blueprint, derivations, offsets), model.blueprint.vocabulary
        given = ["_"] * offsets[-1] if known is None else column(sentences, "deprels")
        if known is not None:
            is_no_root = ~np.isin(given, ["_", *vocabulary.root_labels])
            arcs = arcs._replace(heads=with_known_heads(arcs.heads, known, is_no_root, picker, offsets))
        scores = label_scores(model, scorer, arcs, offsets)
        if choices.single_roles:
            parents = np.where(
                arcs.heads, np.repeat(offsets[:-1], np.diff(offsets)) + arcs.heads, -np.arange(len(given))
            )
            rule_out_second_roles(scores, vocabulary, parents, given)
        labels = best_labels(scores)
        signals = confidence.signals(model.blueprint, arcs, labels, arc_scores(picker, arcs.heads, offsets), offsets)
        deprels = label_names(vocabulary, labels.numbers, arcs.heads)
        sureness = confidence.confidences(signals, model.calibration)
        if known is not None:
            has_label = np.array(given) != "_"
            sureness = np.where(
                known == UNKNOWN, sureness, np.where(has_label | (known == 0), 1, np.exp(labels.scores))
            )
            deprels = np.where(has_label, np.array(given, object), deprels)
        heads, names, sure = arcs.heads.tolist(), deprels.tolist(), sureness.tolist()
        parsed = [
            sentence._with_tree(heads[start:end], names[start:end], sure[start:end])
            for sentence, (start, end) in zip(sentences, pairwise(offsets.tolist()), strict=True)
        ]
        return Analysis(parsed, derivations, signals)
