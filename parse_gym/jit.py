"""Numba compilation with a disk cache that notices edits to callees, and works in a read-only install."""

import gc
import hashlib
import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from parse_gym.progress import notice

Compiled = Callable[..., Any]

_digests: dict[str, str] = {}  # by module: of its source and that of the compiled modules that it imports


class _CompileTime(event.Listener):
    """The seconds that this process has spent compiling. It also says why the wait comes."""

    wall = cpu = 0.0
    _depth = 0  # compiling a function compiles its callees

    def on_start(self, _event: Any) -> None:
        if not self._depth:
            if not self.wall:
                notice("Compiling parse-gym's kernels for this computer. That takes a moment, the first time only.")
            self._started, self._collects = (time.monotonic(), time.process_time()), gc.isenabled()
            gc.disable()  # collecting among the compiler's many objects would add a tenth to the wait
        self._depth += 1

    def on_end(self, _event: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.wall += time.monotonic() - self._started[0]
            self.cpu += time.process_time() - self._started[1]
            if self._collects:
                gc.enable()


compile_time = _CompileTime()
event.register("numba:compile", compile_time)


@cache
def _source(function_file: str) -> bytes:
    return Path(function_file).read_bytes()


def _digest(function: Compiled) -> str:
    """Numba checks only a function's own file, so its cached code would outlive a change in the rules."""
    imported = {
        value.__name__ if inspect.ismodule(value) else value.__module__
        for value in function.__globals__.values()
        if inspect.ismodule(value) or hasattr(value, "py_func")
    }
    callees = [_digests[name] for name in sorted(imported - {function.__module__}) if name in _digests]
    context = f"{callees} {numba.config.BOUNDSCHECK}".encode()
    _digests[function.__module__] = hashlib.sha256(_source(inspect.getfile(function)) + context).hexdigest()[:10]
    return _digests[function.__module__]


def _compiler(*, has_wrapper: bool, **options: Any) -> Callable[[Compiled], Compiled]:
    """The wrapper through which Python calls a function can take longer to compile than the function."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": not has_wrapper}

    def decorate(function: Compiled) -> Compiled:
        function.__qualname__ += f"_{_digest(function)}"  # the cache file takes this name
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no cache folder is writable
            dispatcher._cache = _QuickCache(function)
        if not has_wrapper:
            dispatcher.__class__ = _Unwrapped
        return dispatcher

    return decorate


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import its whole compiler, and SciPy with it, which is a quarter of a short command.

        Only a kernel that hashed a `str` would need a symbol from those imports.
        """
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Unwrapped(CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a function again for each constant that it is called with."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


compiled = _compiler(has_wrapper=True, _nrt=True)
"""For functions that allocate arrays."""

lean = _compiler(has_wrapper=True, _nrt=False)
"""For functions that allocate nothing, and so skip reference counting."""

vectorized = _compiler(has_wrapper=True, _nrt=False, fastmath=True)
"""For floating-point loops that allocate nothing, and meet no infinity or NaN."""

# The same three for functions that only compiled code calls. Called from Python, they run as plain Python.
allocating = _compiler(has_wrapper=False, _nrt=True)
inner = _compiler(has_wrapper=False, _nrt=False)
inner_vectorized = _compiler(has_wrapper=False, _nrt=False, fastmath=True)

merged = _compiler(has_wrapper=False, inline="always")
"""For large functions with one caller, as part of which they are compiled: each level of calls is optimized anew."""

hot = _compiler(has_wrapper=False, _nrt=False, forceinline=True)
"""Like `inner`, for small functions in inner loops. They are inlined."""


@intrinsic
def prefetch(_context: Any, address: Any) -> tuple[Any, Compiled]:
    """Ask the processor to load this address into its cache. Any address is safe."""

    def emit(_target: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [pointer], ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        )
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])  # read, keep, data

    return numba.void(numba.int64), emit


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
    for index in range(len(source)):
        target[index] = source[index]


@hot
def fill(target: np.ndarray, value: float) -> None:
    for index in range(len(target)):
        target[index] = value
