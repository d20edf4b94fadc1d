"""Dependency parsing as a Gymnasium environment. Importing this package registers the environment ids."""

from parse_gym.envs import register_ids
from parse_gym.lazy import lazy_exports

_EXPORTS = {
    "ForkEpisodes": "envs.forking",
    "IllegalActionError": "transitions.state",
    "Move": "transitions.system",
    "Oracle": "oracles.base",
    "ParseGymError": "errors",
    "Sentence": "treebank",
    "State": "transitions.state",
    "StateBatch": "transitions.state",
    "System": "transitions.system",
    "Treebank": "treebank",
    "evaluate_oracle": "oracles.measure",
    "generate_trees": "treebank.generate",
    "load_oracle": "oracles.loading",
    "load_system": "transitions.system",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)

register_ids()
