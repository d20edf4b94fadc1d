"""Training the segmenter. It takes seconds, and the same treebank always gives the same one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.model.segmentation import DECISIONS, Segmentation
from parse_gym_parser.model.spelling import folded
from parse_gym_parser.text.gap_features import SENTENCE_TEMPLATES, GapFeatures, feature_hashes, scores
from parse_gym_parser.text.multiword import Splitter
from parse_gym_parser.text.segmenter import choose_ends, join_atoms, token_features
from parse_gym_parser.training import hashed_regression
from parse_gym_parser.training.written_text import (
    Written,
    as_written,
    collect_cuts,
    collect_lexicon,
    collect_splits,
    gold_text,
    typeset,
)

FOLDS = 8
MOST_WORDS = 300_000
RIDGES = {"tokens": 0.3, "sentences": 1.0, "splits": 0.3}
THRESHOLDS = (0.0, -0.5, 0.5, -1.0, -1.5, -2.0)
FEWEST_DEV_SENTENCES, CLEAR_GAIN = 50, 0.005  # the gain is in F1, for each unit that the threshold moves from 0

Examples = dict[str, tuple[np.ndarray, np.ndarray]]


def train_segmenter(
    train: Sequence[Sentence], dev: Sequence[Sentence], old: Segmentation | None = None
) -> Segmentation:
    """`old` is a segmenter to go on from.

    Each stretch of the treebank is seen with the lexicon of the other stretches, so that it has unknown words too.
    """
    train = _sample(train)
    written = list(map(as_written, train))
    if all(all(one.spaces) for one in written) and old is None:
        written = [typeset(one) if index % 4 else one for index, one in enumerate(written)]
    old = old or Segmentation({}, {}, [], False, 0.0, {})
    splits = [(one.front, tuple(one.before), one.back, tuple(one.after)) for one in old.splits]
    learned = replace(
        old,
        lexicon=collect_lexicon(train) | dict(old.lexicon),
        cuts=collect_cuts(written) | dict(old.cuts),
        splits=[*old.splits, *(one for one in collect_splits(written) if one not in splits)],
        spaces_in_words=old.spaces_in_words or any(" " in form for one in written for form in one.forms),
    )
    folds, rng = [], np.random.default_rng(0)
    for start, end in pairwise(np.unique(np.linspace(0, len(train), FOLDS + 1).astype(int)).tolist()):
        lexicon = collect_lexicon([*train[:start], *train[end:]]) | dict(old.lexicon)
        # In another order, sentences meet other neighbours, and also meet where each is a paragraph.
        shuffled = [written[at]._replace(starts_paragraph=False) for at in rng.permutation(np.arange(start, end))]
        folds.append(_examples(learned, lexicon, [*written[start:end], *shuffled]))
    weights = {}
    for name in DECISIONS:
        hashes, answers = zip(*([fold[name] for fold in folds if fold[name][0].size] or [folds[0][name]]), strict=True)
        weights[name] = hashed_regression.fit(
            np.hstack(hashes), np.hstack(answers), RIDGES[name], old.weights.get(name)
        )
    learned = replace(learned, weights=weights)
    if old.weights or len(dev) < FEWEST_DEV_SENTENCES:
        return learned
    return replace(learned, sentence_threshold=_best_threshold(learned, _sample(dev)))


def _sample(sentences: Sequence[Sentence], run: int = 50) -> list[Sentence]:
    """Of a large treebank, runs of sentences from all over it."""
    step = -(-sum(map(len, sentences)) // MOST_WORDS)
    return [one for index, one in enumerate(sentences) if index // run % step == 0]


def _examples(learned: Segmentation, lexicon: Mapping[str, str], sentences: Sequence[Written]) -> Examples:
    gold, features = gold_text(sentences, learned.cuts), GapFeatures(lexicon, learned.cuts)
    gaps, token_hashes = token_features(features, gold.atoms, learned.spaces_in_words)
    tokens = join_atoms(gold.atoms, gold.is_last)
    line, places = features.line_up(tokens.forms, tokens.spaces, tokens.ends)
    candidates, split_hashes = Splitter(learned.splits, lexicon).features(tokens.forms, line, places)
    is_right = [list(map(folded, one.words)) == list(map(folded, gold.words[at] or ())) for at, one in candidates]
    return {
        "tokens": (token_hashes, gold.is_last[gaps]),
        "sentences": (feature_hashes(line, places[~tokens.ends], SENTENCE_TEMPLATES), gold.is_end[~tokens.ends]),
        "splits": (split_hashes, np.array(is_right, bool)),
    }


def _best_threshold(learned: Segmentation, dev: Sequence[Sentence]) -> float:
    """By the F1 of whole sentences."""
    hashes, is_end = _examples(learned, learned.lexicon, list(map(as_written, dev)))["sentences"]
    likelihoods = scores(learned.weights["sentences"], hashes)

    def spans(ends: np.ndarray) -> set[tuple[int, int]]:
        return set(pairwise([-1, *np.flatnonzero(ends).tolist(), len(ends)]))

    def f1(threshold: float) -> float:
        gold, found = spans(is_end), spans(choose_ends(likelihoods, threshold))
        return 2 * len(gold & found) / (len(gold) + len(found))

    return max(THRESHOLDS, key=lambda threshold: f1(threshold) - CLEAR_GAIN * abs(threshold))
