"""What `--threads` and `--device` mean."""

import os
from typing import Any

from parse_gym.errors import ParseGymError


def thread_count(threads: int) -> int:
    """0 stands for all the cores that this process may use."""
    return threads or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def prepare_torch(torch: Any, threads: int, device: str) -> None:
    """Set the threads and try the device. The caller brings `torch`, which this package never imports."""
    torch.set_num_threads(thread_count(threads))
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ParseGymError(f"the device {device!r} cannot be used: {str(error).splitlines()[0]}") from error
