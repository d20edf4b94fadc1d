"""The served models, by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from parse_gym.errors import ParseGymError
from parse_gym_parser import Parser


@dataclass(frozen=True, eq=False)
class ServedModel:
    name: str
    source: str
    parser: Parser

    @cached_property
    def credits(self) -> list[str]:
        return [f"Trained on {one['name']} ({one['licence'] or 'licence unknown'})" for one in self.parser.treebanks]

    @cached_property
    def components(self) -> list[str]:
        has = {"tokenizer": self.parser.reads_text, "tagger": bool(self.parser.tag_columns), "parser": True}
        return [component for component in has if has[component]]


class Models:
    def __init__(self, sources: Sequence[str], device: str) -> None:
        names = [PurePath(source).name or "model" for source in sources]
        if len(set(names)) < len(names):
            raise ParseGymError("a model is served under its folder's name, and two of these have the same name")
        self.all = [
            ServedModel(name, source, _ready(Parser.load(source, device=device)))
            for name, source in zip(names, sources, strict=True)
        ]
        self.default = self.all[0]

    def named(self, name: str) -> ServedModel:
        """As in UDPipe, the first words of a name will do, and no name means the default model."""
        found = [one for one in self.all if one.name == name]
        found += [one for one in self.all if not name or one.name.startswith(f"{name}-")]
        if not found:
            raise ParseGymError(f"there is no model {name!r}; there is {', '.join(one.name for one in self.all)}")
        return found[0]


def _ready(parser: Parser) -> Parser:
    """With its kernels compiled, so that the first request does not wait for them."""
    (sentence,) = parser.parse([["A", "b"]], tag=bool(parser.tag_columns), beam=2)  # a greedy parse would need none
    parser.parse([sentence], keep=True)
    if parser.reads_text:
        parser.parse_text("A b.")
    return parser
