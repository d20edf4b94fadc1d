"""A treebank's licence, as its own files state it."""

import re
from pathlib import Path

from parse_gym.escaping import terminal_text

LICENCE_FILE = "LICENSE.txt"
README_FILES = ("README.md", "README.txt")


def licence_in(folder: Path) -> str:
    """The README's License field, or else how the licence file starts."""
    texts = {
        name: (folder / name).read_text("utf-8", "replace")
        for name in (*README_FILES, LICENCE_FILE)
        if (folder / name).is_file()
    }
    fields = re.findall(r"^License: *(\S.*)", "\n".join(texts.get(name, "") for name in README_FILES), re.MULTILINE)
    summary = fields[-1] if fields else texts.get(LICENCE_FILE, "").strip().partition("\n\n")[0]
    printable = terminal_text(" ".join(summary.split())[:300])
    if not printable:
        return "not stated in its files; see universaldependencies.org before you use it"
    return f"{printable} (see {LICENCE_FILE})" if LICENCE_FILE in texts else printable
