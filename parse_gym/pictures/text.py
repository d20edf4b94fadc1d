"""Users' words, made fit to be shown."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from rich.cells import cell_len, set_cell_size

from parse_gym.escaping import terminal_text

LONGEST_WORD = 40  # in terminal cells

# Upper bounds for common sans-serif fonts, in ems. An SVG cannot know the font that will show it.
NARROW, BROAD = "fijlrt.,:;!'|()[] ", "mwMW@%&—…шщжюфыШЩЖЮФЫæœÆŒسشصض"
NARROW_EMS, USUAL_EMS, CAPITAL_EMS, BROAD_EMS = 0.4, 0.62, 0.75, 1.0


def printable(text: str, cells: int = LONGEST_WORD) -> str:
    """At most `cells` wide, with control characters spelled out."""
    shown = terminal_text(unicodedata.normalize("NFC", text[: 8 * cells]))
    if shown and unicodedata.category(shown[0]).startswith("M"):
        shown = "◌" + shown  # a lone mark would join whatever stands before it
    is_whole = len(text) <= 8 * cells and cell_len(shown) <= cells
    return shown if is_whole else set_cell_size(shown, cells - 1).rstrip() + "…"


def runs_right_to_left(words: Iterable[str], default: bool = False) -> bool:
    """Whether most words with letters are in a right-to-left script. Without any letters, `default`."""
    votes = Counter(
        next((kind for kind in map(unicodedata.bidirectional, word) if kind in ("L", "R", "AL")), None)
        for word in words
    )
    leftward = votes["R"] + votes["AL"]
    return leftward >= votes["L"] if leftward or votes["L"] else default


def text_width(text: str, size: float) -> float:
    """About how wide `text` is in a sans-serif font of this size."""
    return size * sum(map(_ems, text))


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if character in NARROW:
        return NARROW_EMS
    # From Devanagari on, most scripts have broad letters.
    if character in BROAD or "\u0900" <= character < "\u1e00" or character >= "\u2100":
        return BROAD_EMS
    return CAPITAL_EMS if character.isupper() or character in "<>=+#~" else USUAL_EMS
