"""Stable-Baselines3 agents that learn dynamic oracles."""

from parse_gym.lazy import lazy_exports

_EXPORTS = {
    "AveragedDuelingDQN": "dqn",
    "FullBackupDQN": "full_backup",
    "make_vec_env": "vec_env",
    "train_oracle": "training",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
