"""How MISC records the text around and behind a token, so that the original can be rebuilt."""

import re
from collections.abc import Iterable

ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
UNESCAPES = {escape: character for character, escape in ESCAPES.items()}


def escape(text: str) -> str:
    """In plain ASCII, which no normalization changes."""
    return re.sub(r"[^!-\[\]-{}~]", lambda found: ESCAPES.get(found[0]) or _code(ord(found[0])), text)


def unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        return UNESCAPES.get(found[0]) or chr(min(int(found[0][2:], 16), 0x10FFFF))

    return re.sub(r"\\(?:[strnp\\]|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})", character, text)


def _code(point: int) -> str:
    return f"\\u{point:04X}" if point <= 0xFFFF else f"\\U{point:08X}"


def attributes(misc: str) -> dict[str, str]:
    return {key: value for key, _, value in (item.partition("=") for item in misc.split("|"))}


def space_after(misc: str) -> str:
    found = attributes(misc)
    return unescape(found["SpacesAfter"]) if "SpacesAfter" in found else " " * (found.get("SpaceAfter") != "No")


def original_text(tokens: Iterable[tuple[str, str]]) -> str:
    """From each token's FORM and MISC."""
    pieces = []
    for form, misc in tokens:
        found = attributes(misc)
        pieces.append(unescape(found.get("SpacesBefore", "")))
        pieces += [unescape(found["OriginalForm"]) if "OriginalForm" in found else form, space_after(misc)]
    return "".join(pieces)


def token_range(misc: str) -> tuple[int, int] | None:
    found = re.fullmatch(r"([0-9]{1,18}):([0-9]{1,18})", attributes(misc).get("TokenRange", ""))
    return found and (int(found[1]), int(found[2]))
