"""A transition-based dependency parser that any oracle can teach. Parsing needs no torch; training does."""

import lazy_loader

# The names are in __init__.pyi, and load on first use: an import costs neither numba nor torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
