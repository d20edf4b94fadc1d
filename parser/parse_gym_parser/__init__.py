"""A transition-based dependency parser that any oracle can teach. Parsing needs no torch; training does."""

from parse_gym.lazy import lazy_exports

_EXPORTS = {"Parser": "parser", "TrainingReport": "report", "train_parser": "training"}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
