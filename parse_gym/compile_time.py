"""The seconds that this process has spent compiling our kernels."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

from parse_gym.progress import notice


class CompileTime:
    def __init__(self) -> None:
        self.wall = self.cpu = 0.0

    @contextmanager
    def counting(self) -> Iterator[None]:
        """It also says why the wait comes."""
        if not self.wall:
            notice("Compiling parse-gym's kernels for this computer. That takes a moment, the first time only.")
        wall, cpu, collects = time.monotonic(), time.process_time(), gc.isenabled()
        gc.disable()  # collecting among the compiler's many objects would add a tenth to the wait
        yield
        if collects:
            gc.enable()
        self.wall += time.monotonic() - wall
        self.cpu += time.process_time() - cpu


compile_time = CompileTime()
