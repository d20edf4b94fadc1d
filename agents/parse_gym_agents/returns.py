"""Multi-step returns, by Watkins's Q(λ), which is sound on data of any age."""

import numpy as np

DECAY = 0.3  # the estimates soon become better than a noisy sum of rewards


def watkins_traces(rewards: np.ndarray, stays_greedy: np.ndarray) -> np.ndarray:
    """A trace decays only at a reward, so it spans any wait. It ends before an action that is not greedy now."""
    return np.where(rewards != 0, DECAY, 1) * stays_greedy


def lambda_returns(
    rewards: np.ndarray, discounts: np.ndarray, next_values: np.ndarray, traces: np.ndarray
) -> np.ndarray:
    """The λ-return of every step. The first axis is time, and the last step bootstraps."""
    returns = rewards + discounts * next_values
    for step in reversed(range(len(returns) - 1)):
        returns[step] += discounts[step] * traces[step] * (returns[step + 1] - next_values[step])
    return returns
