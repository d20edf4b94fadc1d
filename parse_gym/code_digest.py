"""A digest of a function and of all that it refers to, so that it changes whenever the function's meaning does."""

import hashlib
import inspect
import pkgutil
from collections.abc import Iterator
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy"}  # known by name: Numba's cache notes its own version


def code_digest(*values: Any) -> str:
    """Functions count with their callees and with the constants that they read, in whatever module those are."""
    reached: list[FunctionType] = []
    digest = hashlib.sha256(_described(values, reached).encode())
    for function in reached:  # which grows meanwhile
        description, callees = _function_described(function)
        digest.update(f"{description} {[_place(callee, reached) for callee in callees]}".encode())
    return digest.hexdigest()[:16]


def is_library(module: str) -> bool:
    return module.partition(".")[0] in LIBRARIES


def compiled_form(value: Any) -> Any:
    """What compiled code gets for a value: see `jit.compiled_as`."""
    other = getattr(value, "compiled_as", value) if isinstance(value, FunctionType) else value
    return pkgutil.resolve_name(other) if other is not value and isinstance(other, str) else other


def _place(function: FunctionType, functions: list[FunctionType]) -> int:
    if function not in functions:
        functions.append(function)
    return functions.index(function)


def _described(value: Any, functions: list[FunctionType]) -> str:
    """Text that is the same in every process, in which a function stands as its place in `functions`."""
    if isinstance(value, tuple | list):
        return f"{getattr(value, '_fields', '')}[{', '.join(_described(item, functions) for item in value)}]"
    if isinstance(value, dict):
        return _described(list(value.items()), functions)
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.tolist()}"
    if isinstance(value, CodeType):
        return _described((value.co_code, value.co_names, value.co_argcount, value.co_consts), functions)
    if isinstance(value, ModuleType | type):
        return f"{value.__name__} {getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')}"
    if callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        if is_library(function.__module__):
            return function.__qualname__
        return f"function {_place(function, functions)} {getattr(value, 'jit_options', '')}"
    # Any other object's text may hold its address, which costs a compilation and does no harm.
    return repr(value) if isinstance(value, str | Enum) else f"{type(value).__name__} {value}"


@cache
def _function_described(function: FunctionType) -> tuple[str, list[FunctionType]]:
    callees: list[FunctionType] = []
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    read = list(_read_from(function.__globals__, sorted(names_in(function.__code__))))
    return _described((function.__code__, function.__defaults__, enclosed, read), callees), callees


def names_in(code: CodeType) -> set[str]:
    """Those of the globals and of the attributes that the code uses."""
    return set(code.co_names).union(*(names_in(one) for one in code.co_consts if isinstance(one, CodeType)))


def _read_from(namespace: dict[str, Any], names: list[str], opened: tuple[Any, ...] = ()) -> Iterator[Any]:
    """What the names mean in a namespace, and in each module or class that they reach from there."""
    for value in (compiled_form(namespace[name]) for name in names if name in namespace):
        yield value
        if isinstance(value, ModuleType | type) and value not in opened:
            home = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if not is_library(home):
                yield from _read_from(dict(vars(value)), names, (*opened, value))
