"""Opening the parser that a command's `--parser` names."""

from typing import TYPE_CHECKING

from parse_gym.errors import ParseGymError

if TYPE_CHECKING:
    from parse_gym_parser.parser import Parser


def load_parser(path: str, system: str | None) -> "Parser":
    """If the command was given a `system` too, it must be the parser's."""
    from parse_gym.transitions.system import load_system
    from parse_gym_parser.parser import Parser

    parser = Parser.load(path)
    if system is not None and not load_system(system).has_moves_of(parser.system):
        raise ParseGymError(f"the parser in {path} uses the system {parser.system.name}, not {system}")
    return parser
