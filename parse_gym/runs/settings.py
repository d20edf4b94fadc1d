"""Settings as typed, nested objects, which TOML files, mappings and `KEY=VALUE` strings fill in layers."""

import ast
import difflib
import inspect
import os
import textwrap
import tomllib
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import read_toml

NONE = "none"  # TOML has no null


class Section(BaseModel):
    """A table of settings. The docstring under each attribute is its documentation, which `to_toml` prints."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


SomeSection = TypeVar("SomeSection", bound=Section)
Layer = Section | Mapping[str, Any] | str | os.PathLike[str] | None
"""Some settings: an object, a mapping, whose keys may be dotted, a TOML file, or a string "training.epochs=5"."""


def resolve(kind: type[SomeSection], *layers: Layer) -> SomeSection:
    """The settings that the layers give. A later layer wins, key by key."""
    tables = list(map(as_table, layers))
    try:
        return kind.model_validate(_typed(merged(*tables), kind))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and the misspelling is the better thing to tell.
        fault = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
    keys, cause = _explained(kind, fault)
    givers = [layer for layer, table in zip(layers, tables, strict=True) if keys and _has(table, keys)]
    if givers and _is_file(givers[-1]):
        raise FileError(str(givers[-1]), cause)
    raise ParseGymError(cause)


def as_table(layer: Layer) -> dict[str, Any]:
    """One layer as nested dictionaries, unchecked."""
    if layer is None:
        return {}
    if isinstance(layer, Section):
        return layer.model_dump()
    if isinstance(layer, Mapping):
        return merged(*(_nested(str(key), value) for key, value in layer.items()))
    if not isinstance(layer, str | os.PathLike):
        raise ParseGymError(f"settings are a TOML file, a mapping or a settings object, not a {type(layer).__name__}")
    return read_toml(layer) if _is_file(layer) else assignment(str(layer))


def assignment(text: str) -> dict[str, Any]:
    """The layer that `--set KEY=VALUE` means. The value is TOML, or else a string that needs no quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise ParseGymError(f"a setting is given as KEY=VALUE, such as training.learning_rate=0.002, not '{text}'")
    try:
        return _nested(key, tomllib.loads(f"value = {value}")["value"])
    except tomllib.TOMLDecodeError:
        return _nested(key, value)


def merged(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Nested mappings as one, in which a later value wins."""
    result: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            earlier = result.get(key)
            if isinstance(value, Mapping):
                value = merged(earlier if isinstance(earlier, Mapping) else {}, value)
            result[key] = value
    return result


def to_toml(settings: Section) -> str:
    """Every setting under its documentation, as a file that `resolve` takes back."""
    return "\n".join(_toml_lines(settings, ())).strip() + "\n"


def _toml_lines(section: Section, path: tuple[str, ...]) -> Iterator[str]:
    texts, values = _documentation(type(section)), section.model_dump(mode="json")
    for name in sorted(type(section).model_fields, key=lambda name: isinstance(getattr(section, name), Section)):
        comment = [f"# {line}" for line in textwrap.wrap(" ".join(texts.get(name, "").split()), 100)]
        if isinstance(value := getattr(section, name), Section):
            yield from ["", *comment, f"[{'.'.join((*path, name))}]", *_toml_lines(value, (*path, name))]
        else:
            yield from [*comment, f"{name} = {_toml_value(values[name])}"]


def _documentation(kind: type[Section]) -> dict[str, str]:
    """By attribute. Pydantic can collect these too, but at import, which a parse would have to wait for."""
    texts = {}
    for owner in (one for one in reversed(kind.__mro__) if issubclass(one, Section)):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0]
        for statements in pairwise(definition.body):
            match statements:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    texts[name] = text
    return texts


def _toml_value(value: Any) -> str:
    import tomlkit

    if isinstance(value, dict):
        return "{" + ", ".join(f"{tomlkit.key(key).as_string()} = {_toml_value(value[key])}" for key in value) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    return tomlkit.item(NONE if value is None else value).as_string()


def _is_file(layer: Layer) -> bool:
    if isinstance(layer, str):
        return "=" not in layer or os.path.isfile(layer)  # noqa: PTH113 (Path.is_file fails on a long string)
    return isinstance(layer, os.PathLike)


def _nested(dotted_key: str, value: Any) -> dict[str, Any]:
    first, _, rest = dotted_key.partition(".")
    if rest:
        return {first: _nested(rest, value)}
    if isinstance(value, Section):
        return {first: as_table(value)}
    return {first: value.to_dict() if hasattr(value, "to_dict") else value}  # as a `System` has


def _has(table: Any, keys: list[str]) -> bool:
    return not keys or (isinstance(table, Mapping) and keys[0] in table and _has(table[keys[0]], keys[1:]))


def _members(annotation: Any) -> Iterator[Any]:
    """A type, and all those that it is made of."""
    yield annotation
    for member in get_args(annotation):
        yield from _members(member)


def _section_in(annotation: Any) -> type[Section] | None:
    return next((one for one in _members(annotation) if isinstance(one, type) and issubclass(one, Section)), None)


def _typed(table: Any, kind: type[Section] | None) -> Any:
    """The table with None for "none", wherever a setting can be absent."""
    if kind is None or not isinstance(table, dict):
        return table
    typed = dict(table)
    for name in table.keys() & kind.model_fields.keys():
        annotation = kind.model_fields[name].annotation
        is_absent = isinstance(table[name], str) and table[name] == NONE and type(None) in get_args(annotation)
        typed[name] = None if is_absent else _typed(table[name], _section_in(annotation))
    return typed


def _annotations(kind: type[Section], prefix: str = "") -> dict[str, Any]:
    """The type of each setting, by its dotted key."""
    found = {}
    for name, field in kind.model_fields.items():
        found[prefix + name] = field.annotation
        if inner := _section_in(field.annotation):
            found |= _annotations(inner, f"{prefix}{name}.")
    return found


def _explained(kind: type[Section], fault: Any) -> tuple[list[str], str]:
    """The keys that lead to a fault that pydantic found, and what to tell the user."""
    known, keys = _annotations(kind), list[str]()
    for step in fault["loc"]:  # it also names list items and the members of unions
        if ".".join([*keys, str(step)]) in known:
            keys.append(step)
    key, message = ".".join(keys), fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        keys.append(str(fault["loc"][-1]))
        return keys, f"there is no setting {'.'.join(keys)}: the nearest is {_nearest_key(keys, list(known))}"
    if fault["type"] == "missing":
        return keys, f"the setting {key} is missing"
    if fault["type"] == "model_type" and key:
        example = next(one for one in known if one.startswith(f"{key}."))
        return keys, f"{key} is a table of settings, such as {example}, and cannot be {fault['input']!r}"
    if not key or isinstance(fault["input"], dict):
        return keys, f"{key}: {message}" if key else message
    cause = f"{key} cannot be {fault['input']!r}: {message.replace('Input', 'it', 1)}"
    choices = [str(one) for member in _members(known[key]) if get_origin(member) is Literal for one in get_args(member)]
    nearest = difflib.get_close_matches(str(fault["input"]), choices, n=1)
    return keys, f"{cause}; the nearest is '{nearest[0]}'" if nearest else cause


def _nearest_key(keys: list[str], known: list[str]) -> str:
    """A key may be misspelt, or in the wrong table, so its last part counts most."""

    def likeness(one: str) -> float:
        last = difflib.SequenceMatcher(None, keys[-1], one.rpartition(".")[2]).ratio()
        return 2 * last + difflib.SequenceMatcher(None, ".".join(keys), one).ratio()

    return max(known, key=likeness)
