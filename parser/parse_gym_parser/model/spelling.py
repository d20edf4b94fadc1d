"""Characters that look alike."""

from unicodedata import normalize

PLAIN_MARKS = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛‹›ʼ´`", "'") | dict.fromkeys("‐‑‒–—―−", "-") | {"…": "..."}
)


def folded(text: str) -> str:
    """In lower case, with composed accents, and with straight quotes and plain dashes."""
    return text.lower() if text.isascii() and "`" not in text else normalize("NFC", text).lower().translate(PLAIN_MARKS)
