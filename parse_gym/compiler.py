"""Hands the functions that `jit.py` has marked to Numba, with a disk cache that is never stale and is not needed."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import ExitStack, contextmanager
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core import event
from numba.extending import overload

from parse_gym.code_digest import code_digest, compiled_form, is_library, names_in
from parse_gym.compile_time import compile_time
from parse_gym.simd import PROCESSOR_FEATURES

Compiled = Callable[..., Any]

_kernels: set[Compiled] = set()  # the functions that Python has called, as Numba knows them
_is_cached: dict[str, bool] = {}  # by module


def compile_kernel(function: Compiled, arguments: Iterable[Any], options: dict[str, Any]) -> Compiled:
    """What Python calls in the function's place."""
    with _compiler_on():
        # The version that compiled code calls has no entry for Python, so the two must not share a cache file.
        _kernels.add(named := _named_for_cache(function, map(numba.typeof, arguments), options | {"entry": True}))
        return numba.njit(**_with_shared(options, function))(named)


class _WhileCompiling(event.Listener):
    def __init__(self) -> None:
        self._compiling = ExitStack()

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func in _kernels:
            self._compiling.enter_context(compile_time.counting())
            self._compiling.enter_context(_compiler_on())

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"].py_func in _kernels:
            self._compiling.close()


event.register("numba:compile", _WhileCompiling())


@contextmanager
def _compiler_on() -> Any:
    """NUMBA_DISABLE_JIT is for debugging a user's own functions. Ours hold LLVM code, which Python cannot run."""
    disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = disabled


def _named_for_cache(function: Any, argument_types: Iterable[Any], options: dict[str, Any]) -> Compiled:
    """A copy of the function, named after all that its machine code depends on, since the cache file takes that name.

    Numba itself watches only a function's own file. It also numbers the versions of one name without a lock, so that
    two processes, or two computers with one home folder, could each overwrite the other's.
    """
    context = list(map(_layout, argument_types)), options, numba.config.BOUNDSCHECK, PROCESSOR_FEATURES
    named = _linked(function)
    named.__qualname__ = f"{function.__name__}_{code_digest(function, context)}"
    return named


def _layout(kind: Any) -> Any:
    """A type in full: the name of a named tuple's type leaves out its module and its fields."""
    if isinstance(kind, numba.types.BaseTuple):
        items = list(map(_layout, kind.types))
        return (repr(kind.instance_class), kind.fields, items) if hasattr(kind, "fields") else (None, items)
    return str(kind)


def _with_shared(options: dict[str, Any], function: Compiled) -> dict[str, Any]:
    """The options that all functions have. One is cached if Numba finds a writable folder for its module."""
    if function.__module__ not in _is_cached:
        try:
            numba.njit(cache=True)(function)
            _is_cached[function.__module__] = True
        except RuntimeError:
            _is_cached[function.__module__] = False
    shared = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return options | shared | {"cache": _is_cached[function.__module__]}


def _linked(function: Any) -> Compiled:
    """A copy of the function, in which each global name stands for something that Numba can call."""
    others = {name: value for name, value in function.__globals__.items() if value is not function}
    known = function.__globals__ | _for_numba(others, names_in(function.__code__))
    return FunctionType(function.__code__, known, None, function.__defaults__, function.__closure__)


def _for_numba(namespace: dict[str, Any], names: set[str], opened: tuple[ModuleType, ...] = ()) -> dict[str, Any]:
    found = {name: compiled_form(namespace[name]) for name in names & namespace.keys()}
    for name, value in found.items():
        if isinstance(value, ModuleType) and not is_library(value.__name__) and value not in opened:
            found[name] = ModuleType(value.__name__)
            vars(found[name]).update(_for_numba(vars(value), names, (*opened, value)))
        elif isinstance(value, FunctionType):
            found[name] = _callable_by_numba(value)
    return found


@cache
def _callable_by_numba(function: Any) -> Compiled:
    if hasattr(function, "is_merged"):
        return numba.njit(inline="always")(_linked(function))
    if hasattr(function, "jit_options"):
        body, options = inspect.unwrap(function), function.jit_options

        @overload(function, jit_options=_with_shared(options, body), strict=False)
        def implementation(*argument_types: Any) -> Compiled:
            return _named_for_cache(body, argument_types, options)

    return function
