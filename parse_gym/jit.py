"""Decorators for compiled functions. Numba is imported only once one of them has to be compiled."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np

Compiled = Callable[..., Any]

_is_interpreting = ContextVar("is_interpreting", default=False)


@contextmanager
def interpreted(is_on: bool) -> Iterator[None]:
    """Run kernels that are not loaded yet as Python. It is for small jobs, and for kernels that then give the same."""
    before = _is_interpreting.set(is_on)
    try:
        yield
    finally:
        _is_interpreting.reset(before)


def _marked(**attributes: Any) -> Callable[[Compiled], Compiled]:
    """In Python the function stays as it is. `compiler.py` reads the marks."""

    def decorate(function: Compiled) -> Compiled:
        vars(function).update(attributes)
        return function

    return decorate


def _callee(**options: Any) -> Callable[[Compiled], Compiled]:
    """Let compiled code call a function, or what wraps it."""
    return _marked(jit_options=options)


def _kernel(**options: Any) -> Callable[[Compiled], Compiled]:
    """Compile a function when Python first calls it, by which time all that it refers to is defined."""

    def decorate(function: Compiled) -> Compiled:
        run: Compiled

        def first_call(*arguments: Any) -> Any:
            nonlocal run
            if _is_interpreting.get():
                return function(*arguments)
            from parse_gym.compiler import compile_kernel

            run = compile_kernel(function, arguments, options)
            return run(*arguments)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            return run(*arguments)

        run = first_call
        return _callee(**options)(call)

    return decorate


# `_nrt` is Numba's switch for counting references to arrays, which costs more than a small function's own work.
compiled = _kernel(_nrt=True)
"""For functions that allocate arrays."""

lean = _kernel(_nrt=False)
"""For functions that allocate nothing, and so skip reference counting."""

vectorized = _kernel(_nrt=False, fastmath=True)
"""For floating-point loops that allocate nothing, and meet no infinity or NaN. Rounding varies by processor."""

# The first two, for functions that only compiled code calls, which are quicker to compile.
allocating = _callee(_nrt=True)
inner = _callee(_nrt=False)

hot = _callee(_nrt=False, forceinline=True)
"""Like `inner`, for small functions in inner loops. They are inlined."""

merged = _marked(is_merged=True)
"""For a large function that is compiled as part of its one caller, since each level of calls is optimized anew."""


def compiled_as(other: Compiled | str) -> Callable[[Compiled], Compiled]:
    """Compiled code calls `other` in this function's place. As "module:name", it is imported only then."""
    return _marked(compiled_as=other)


@compiled_as(range)
def elementwise(count: int) -> Iterable[Any]:
    """`range`, for a loop whose rounds are independent. Python does them all at once, with a slice for an index."""
    return [slice(count)]


@compiled_as("parse_gym.simd:prefetch")
def prefetch(address: int) -> None:
    """Ask the processor to load this address into its cache. Any address is safe."""


def random_streams(rng: np.random.Generator, count: int) -> np.ndarray:
    """Independent random streams for compiled code; `streams[i]` goes to `uniform` and `below`."""
    return rng.integers(2**63, size=(count, 1), dtype=np.uint64)


@hot
def uniform(stream: np.ndarray) -> float:
    """The next number in [0, 1), by SplitMix64 (Steele, Lea and Flood 2014)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@hot
def below(stream: np.ndarray, bound: int) -> int:
    return int(uniform(stream) * bound)


@hot
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """`target[: len(source)] = source`, which would take seconds to compile."""
    for index in elementwise(len(source)):
        target[index] = source[index]


@hot
def fill(target: np.ndarray, value: float) -> None:
    for index in range(len(target)):
        target[index] = value
