"""The settings of a segmenter's training."""

from typing import Annotated

from pydantic import Field, PositiveInt

from parse_gym.runs.settings import Section

Abbreviations = tuple[Annotated[str, Field(pattern=r"[^\W_]")], ...]


class SegmenterSettings(Section):
    abbreviations: Abbreviations = ()
    """Such as "Prof.". The model keeps each as one token, and ends no sentence after it."""
    final_abbreviations: Abbreviations = ()
    """Such as "No." and "etc.", which may end a sentence, though not before a number or a small letter."""
    invented_abbreviations: Annotated[float, Field(ge=0, le=1)] = 0.3
    """This share of the sentences is also shown with a made-up abbreviation, or a name that looks like one."""
    max_words: PositiveInt = 300_000
    """Of a larger treebank, the segmenter learns from a sample of about this size."""
