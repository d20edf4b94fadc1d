"""Training the segmenter. The same treebank always gives the same one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from random import Random
from typing import TypeVar

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.model.segmentation import DECISIONS, Segmentation
from parse_gym_parser.model.spelling import folded
from parse_gym_parser.text.atoms import join_atoms
from parse_gym_parser.text.encoded_text import EncodedText, ReadText
from parse_gym_parser.text.gap_features import SENTENCE_TEMPLATES, TOKEN_TEMPLATES
from parse_gym_parser.text.gap_scorer import GapScorer, Questions, opinions
from parse_gym_parser.text.multiword import SPLIT_FEATURES
from parse_gym_parser.text.segmenter import choose_ends
from parse_gym_parser.text.settings import SegmenterSettings
from parse_gym_parser.training.invented_abbreviations import Abbreviator
from parse_gym_parser.training.regression import Answers, as_stored, fit, fit_hashes, fit_vectors
from parse_gym_parser.training.written_text import (
    GoldText,
    Written,
    as_written,
    collect_cuts,
    collect_lexicon,
    collect_splits,
    gold_text,
    typeset,
)

USUAL_SETTINGS = SegmenterSettings()
FOLDS = 8
RIDGES = {"tokens": 0.3, "sentences": 1.0, "splits": 0.3}
VECTOR_RIDGES = {"tokens": 1500.0, "sentences": 600.0, "splits": 600.0}
MOST_KINDS = 64  # of one decision
MIX_RIDGE, EVEN_MIX = 3.0, [0.5, 0.5, 0.0]
ENCODED_WORDS, ENCODED_DEV_WORDS = 30_000, 10_000  # the encoder reads samples of about these sizes
THRESHOLDS = (0.0, -0.5, 0.5, -1.0, -1.5, -2.0)
FEWEST_DEV_SENTENCES, CLEAR_GAIN = 50, 0.005  # the gain is in F1, for each unit that the threshold moves from 0

Sampled = TypeVar("Sampled", Sentence, Written)
Examples = dict[str, tuple[Questions, Answers]]


def train_segmenter(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    old: Segmentation | None = None,
    settings: SegmenterSettings = USUAL_SETTINGS,
    read_text: ReadText | None = None,
) -> Segmentation:
    """`old` is a segmenter to go on from, and `read_text` is the model's encoder.

    Each stretch of the treebank is seen with the lexicon of the other stretches, so that it has unknown words too.
    """
    train = _sample(train, settings.max_words)
    written = list(map(as_written, train))
    if all(all(one.spaces) for one in written) and old is None:
        written = [typeset(one) if index % 4 else one for index, one in enumerate(written)]
    old = old or Segmentation(
        {}, {}, [], False, 0.0, [], len(TOKEN_TEMPLATES), len(SENTENCE_TEMPLATES), {}, SPLIT_FEATURES
    )
    splits = [one._replace(before=tuple(one.before), after=tuple(one.after)) for one in old.splits]
    learned = replace(
        old,
        lexicon=collect_lexicon(train) | dict(old.lexicon),
        cuts=collect_cuts(written) | dict(old.cuts),
        splits=[*old.splits, *(one for one in collect_splits(written) if one not in splits)],
        spaces_in_words=old.spaces_in_words or any(" " in form for one in written for form in one.forms),
        abbreviations=sorted({*old.abbreviations, *settings.abbreviations}),
        final_abbreviations=sorted({*old.final_abbreviations, *settings.final_abbreviations}),
    )
    abbreviator = Abbreviator(written, learned.lexicon, random := Random(0))
    folds, rng = [], np.random.default_rng(0)
    for start, end in pairwise(np.unique(np.linspace(0, len(train), FOLDS + 1).astype(int)).tolist()):
        lexicon = collect_lexicon([*train[:start], *train[end:]]) | dict(old.lexicon)
        # In another order, sentences meet other neighbours, and also meet where each is a paragraph.
        shuffled = [written[at]._replace(starts_paragraph=False) for at in rng.permutation(np.arange(start, end))]
        varied = [
            abbreviator.vary(one) if random.random() < settings.invented_abbreviations else one for one in shuffled
        ]
        folds.append(_examples(GapScorer(learned, lexicon), gold_text([*written[start:end], *varied], learned.cuts)))
    weights = dict(old.weights)
    for name in DECISIONS:
        own = [fold[name] for fold in folds if fold[name][0].hashes.size] or [folds[0][name]]
        hashes = np.hstack([questions.hashes for questions, _ in own])
        answers = Answers(*np.hstack([answers for _, answers in own]))
        weights[name] = fit_hashes(hashes, answers, RIDGES[name], old.weights.get(name))
    learned = replace(learned, weights=weights)
    if old.weights and not old.kinds:  # a few new sentences could not teach it to use the encoder
        read_text = None
    if read_text:
        learned = _with_encoder(learned, _running(learned, _sample(written, ENCODED_WORDS, run=10)), read_text)
    if old.weights or len(dev) < FEWEST_DEV_SENTENCES:
        return learned
    dev = _sample(dev, ENCODED_DEV_WORDS if read_text else settings.max_words)
    text = _running(learned, list(map(as_written, dev)))
    return _tuned(learned, text, EncodedText(text.atoms, read_text) if read_text and learned.kinds else None)


def adopted_segmenter(starter: Segmentation, train: Sequence[Sentence]) -> Segmentation:
    """Without the tokens of several words, or the words with spaces, that only the starter's treebanks have."""
    splits = starter.splits if collect_splits(map(as_written, train)) else []
    return replace(starter, lexicon={**starter.lexicon, **collect_lexicon(train)}, splits=splits, spaces_in_words=False)


def _sample(sentences: Sequence[Sampled], max_words: int, run: int = 50) -> list[Sampled]:
    """Of a large treebank, runs of sentences from all over it."""
    step = -(-sum(len(one.forms) for one in sentences) // max_words)
    return [one for index, one in enumerate(sentences) if index // run % step == 0]


def _running(learned: Segmentation, sentences: Sequence[Written]) -> GoldText:
    """Where most sentences are paragraphs, they are joined, or no gap would end a sentence."""
    if 2 * sum(one.starts_paragraph for one in sentences) > len(sentences):
        sentences = [one._replace(starts_paragraph=False) for one in sentences]
    return gold_text(sentences, learned.cuts)


def _examples(scorer: GapScorer, gold: GoldText, encoded: EncodedText | None = None) -> Examples:
    atoms = scorer.atom_questions(gold.atoms, encoded)
    gaps, splits, candidates = scorer.token_questions(join_atoms(gold.atoms, gold.is_last), encoded)
    is_right = [list(map(folded, one.words)) == list(map(folded, gold.words[at] or ())) for at, one in candidates]
    truths = gold.is_last[atoms.indexes], gold.is_end[gaps.indexes], np.array(is_right, bool)
    return {
        one.decision: (one, Answers(is_true, np.diff(one.indexes, prepend=-1) == 0))
        for one, is_true in zip((atoms, gaps, splits), truths, strict=True)
    }


def _with_encoder(learned: Segmentation, text: GoldText, read_text: ReadText) -> Segmentation:
    """The vectors get regressions of their own, since hashed features would learn the answers by heart."""
    encoded = EncodedText(text.atoms, read_text)
    moments = as_stored(np.array([encoded.vectors.mean(axis=0), encoded.vectors.std(axis=0) + 0.01]))
    weights = {"moments": moments, "mix": np.array([EVEN_MIX] * len(DECISIONS), np.float32), **learned.weights}
    rows = dict(zip(learned.kinds, weights.get("kinds", ()), strict=True))
    zeros = np.zeros(3 * moments.shape[1] + 1, np.float32)
    for name, (questions, answers) in _examples(GapScorer(learned), text, encoded).items():
        if (pairs := questions.pairs) and (kinds := pairs.commonest_kinds(MOST_KINDS)):
            inputs, prior = pairs.inputs(kinds, weights["moments"]), [rows.get(kind, zeros) for kind in kinds]
            rows |= zip(kinds, fit_vectors(inputs, answers, VECTOR_RIDGES[name], np.array(prior)), strict=True)
    return replace(learned, kinds=list(rows), weights=weights | {"kinds": np.array(list(rows.values()), np.float32)})


def _tuned(learned: Segmentation, dev: GoldText, encoded: EncodedText | None) -> Segmentation:
    """With the mix of the regressions that fits dev, and the threshold that gives the best F1 of whole sentences."""
    scorer, tokens = GapScorer(learned), join_atoms(dev.atoms, dev.is_last)
    if encoded:
        examples = _examples(scorer, dev, encoded).values()
        mix = [fit(opinions(learned, own), answers, MIX_RIDGE, np.array(EVEN_MIX)) for own, answers in examples]
        learned = replace(learned, weights={**learned.weights, "mix": np.array(mix)})
        scorer = GapScorer(learned)
    log_odds = scorer.score_tokens(tokens, encoded)[0]

    def spans(ends: np.ndarray) -> set[tuple[int, int]]:
        return set(pairwise([-1, *np.flatnonzero(ends | tokens.ends).tolist()]))

    def f1(threshold: float) -> float:
        gold, found = spans(dev.is_end), spans(choose_ends(log_odds, threshold))
        return 2 * len(gold & found) / (len(gold) + len(found))

    return replace(learned, sentence_threshold=max(THRESHOLDS, key=lambda one: f1(one) - CLEAR_GAIN * abs(one)))
