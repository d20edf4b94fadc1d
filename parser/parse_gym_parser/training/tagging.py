"""The losses for tags and lemmas. `text/tagger.py` computes the same scores without torch."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from parse_gym_parser.model.tagset import NO_SCRIPT, Tagset, TagTargets
from parse_gym_parser.model.vocabulary import NO_LABEL
from parse_gym_parser.training.network import Network


def tagger_loss(network: Network, tagset: Tagset, hidden: Tensor, targets: TagTargets, smoothing: float) -> Tensor:
    """A softmax for each column and for a lemma's capitals, and one over the edit scripts that fit the form."""
    scores, classes = network.tags(hidden), network.tensor(targets.classes)
    losses = [
        functional.cross_entropy(
            scores[:, start:end], classes[:, part], ignore_index=NO_LABEL, reduction="sum", label_smoothing=smoothing
        )
        for part, (start, end) in enumerate(pairwise(tagset.bounds))
    ]
    if len(words := np.flatnonzero(targets.scripts != NO_LABEL)):
        candidates = targets.candidates[words]
        used, places = np.unique(np.maximum(candidates, 0).astype(np.int64), return_inverse=True)
        weights, bias = (one.index_select(0, network.tensor(used)) for one in network.scripts.parameters())
        scores = functional.linear(hidden.index_select(0, network.tensor(words)), weights, bias)
        scores = scores.gather(1, network.tensor(places)).masked_fill(
            network.tensor(candidates == NO_SCRIPT), -torch.inf
        )
        losses.append(functional.cross_entropy(scores, network.tensor(targets.scripts[words]), reduction="sum"))
    return torch.stack(losses).sum()


def hidden_tag_loss(network: Network, vectors: Tensor, shown: np.ndarray, tags: dict[str, np.ndarray]) -> Tensor:
    """Guessing the hidden UPOS, and each feature by itself, teaches the first layer to do without them."""
    hidden = np.flatnonzero(shown[:, 0] != tags["upos"][:, 0])
    scores = network.tagger(vectors.index_select(0, network.tensor(hidden)))
    count = network.blueprint.vocabulary.table_size("upos")
    features = torch.zeros_like(scores[:, count:]).scatter_(1, network.tensor(tags["feats"][hidden]), 1.0)
    upos = functional.cross_entropy(scores[:, :count], network.tensor(tags["upos"][hidden, 0]), reduction="sum")
    return upos + functional.binary_cross_entropy_with_logits(scores[:, count + 1 :], features[:, 1:], reduction="sum")
