"""The id of a document, from its name."""

import re
from unicodedata import normalize


def document_id(name: str) -> str:
    """The validator allows no white space in an id, and reserves the slash."""
    return re.sub(r"[^\w.@+-]+", "_", normalize("NFC", name)).strip("_") or "text"
