"""Sizes beyond which input is refused, all far above real data."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_SENTENCE_CHARACTERS = 20_000_000
