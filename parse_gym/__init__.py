"""Dependency parsing as a Gymnasium environment. Importing this package registers the environment ids."""

import signal
import sys
from pathlib import PurePath

# The command imports this package before its own code runs. Until then, Ctrl-C ends it with no traceback.
if PurePath(*sys.argv[:1]).name in ("parse-gym", "parse-gym.exe") and callable(signal.getsignal(signal.SIGINT)):
    signal.signal(signal.SIGINT, signal.SIG_DFL)

import lazy_loader

from parse_gym.envs import register_ids

# The names are in __init__.pyi, and load on first use: an import costs neither numba nor torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_ids()
