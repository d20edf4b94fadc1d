"""Is one system better than another? A paired bootstrap over the gold sentences."""

from typing import Any

import numpy as np
from scipy import stats

from parse_gym.treebank.scoring.judgement import Judgement

RESAMPLES, SENTENCES_AT_ONCE = 10_000, 1_000_000


def paired_bootstrap(a: Judgement, b: Judgement, seed: int) -> dict[str, dict[str, Any]]:
    """For UAS and LAS: both scores, B's lead, its 95% percentile interval, and a two-sided p-value."""
    sizes = np.array(list(map(len, a.gold)))
    words = [sizes + one.system_words_by_sentence() for one in (a, b)]
    return {
        "uas": _bootstrap([a.by_sentence(a.has_head), b.by_sentence(b.has_head)], words, seed),
        "las": _bootstrap([a.by_sentence(a.has_arc), b.by_sentence(b.has_arc)], words, seed),
    }


def _bootstrap(correct: list[np.ndarray], words: list[np.ndarray], seed: int) -> dict[str, Any]:
    def f1(side: int, sample: np.ndarray) -> np.ndarray:
        return 200 * correct[side][sample].sum(axis=-1) / words[side][sample].sum(axis=-1)

    def lead(sample: np.ndarray, axis: int = -1) -> np.ndarray:
        return f1(1, sample.astype(int)) - f1(0, sample.astype(int))

    everything = np.arange(len(words[0]))
    difference = float(lead(everything))
    found = {"a": float(f1(0, everything)), "b": float(f1(1, everything)), "difference": difference}
    if len(everything) < 2:
        return found | {"interval": None, "p_value": None}
    batch, rng = SENTENCES_AT_ONCE // len(everything) + 1, np.random.default_rng(seed)
    result = stats.bootstrap(
        [everything], lead, n_resamples=RESAMPLES, batch=batch, method="percentile", random_state=rng
    )
    as_far = int((abs(result.bootstrap_distribution - difference) >= abs(difference)).sum())
    return found | {"interval": list(map(float, result.confidence_interval)), "p_value": (as_far + 1) / (RESAMPLES + 1)}
