"""Losses over action scores, summed over states. An illegal action has the margin inf, and the best has 0."""

import torch
from torch import Tensor


def multi_margin_loss(scores: Tensor, margins: Tensor) -> Tensor:
    """Section 2.4 of the paper: the best action must lead each other one by that action's margin.

    Of several best actions, the one that the parser scores highest counts.
    """
    legal = margins.isfinite()
    best = scores.masked_fill(margins > 0, -torch.inf).max(dim=1, keepdim=True).values
    return (torch.relu(scores - best + margins.masked_fill(~legal, 0)) * legal).sum()


def softmax_margin_loss(scores: Tensor, margins: Tensor, scale: float, tolerance: float) -> Tensor:
    """Gimpel and Smith (2010), where any action with a margin up to `tolerance` is right."""
    right = margins <= tolerance
    handicaps = torch.where(margins.isfinite(), scale * margins.masked_fill(right, 0), -torch.inf)
    return ((scores + handicaps).logsumexp(dim=1) - scores.masked_fill(~right, -torch.inf).logsumexp(dim=1)).sum()


def other_loss(kind, scores, margins, scale, tolerance):
    legal = margins.isfinite()
    logp = scores.masked_fill(~legal, -1e4).log_softmax(1)
    if kind == "soft":
        return -((-scale * margins).softmax(1) * logp).sum()
    if kind == "latent":
        return -(logp - scale * margins.clamp(max=1e3)).logsumexp(1).sum()
    if kind == "hinge":
        return multi_margin_loss(scores, margins * scale)
