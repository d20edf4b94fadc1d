"""The settings that decide which layers a parser has."""

from typing import Literal

from pydantic import Field

from parse_gym.runs.settings import Section

Inputs = Literal["characters", "affixes", "long-affixes", "affixes-and-stems"]


class Network(Section):
    """The compiled backend works on tiles, so sizes are multiples of small numbers."""

    inputs: Inputs = "affixes-and-stems"
    """How a form is read: whole and by a CNN over its "characters"; with its shape and "affixes"; with "long-affixes"
    too; or, as "affixes-and-stems", also with the known stem at its start and the known word at its end."""
    table_rows: int = Field(default=60_000, gt=0)
    """The most keys, such as forms and affixes, that an embedding table takes from a treebank. The rarest go."""
    word_vectors: str | None = None
    """A pretrained encoder's name or folder. The forms' embeddings learn from its table of pieces, and so know words
    that the treebank lacks. Only training needs it."""
    form_units: int = Field(default=128, gt=0, multiple_of=2)
    """The size of a form's embedding."""
    upos_units: int = Field(default=32, gt=0, multiple_of=2)
    """The size of a UPOS tag's embedding."""
    feats_units: int = Field(default=64, gt=0, multiple_of=2)
    """The size of the embedding of a word's features."""
    pretrained_units: int = Field(default=256, gt=0, multiple_of=16)
    """The size to which the vectors of a pretrained encoder are projected."""
    bidirectional: bool = True
    """Whether the LSTM also reads from right to left. If it does not, the parser is incremental."""
    lstm_units: int = Field(default=128, gt=0, multiple_of=4)
    """The size of the LSTM, in each direction."""
    lstm_layers: int = Field(default=2, ge=1, le=32)
    """The number of LSTM layers."""
    state_facts: bool = True
    """Whether a state shows distances, valencies and the last move, besides the words s0, s1, s2 and b0."""
    further_slots: bool = True
    """Whether it also shows s3 where a move uses that word, and b1 to an incremental parser whose arcs join b0."""
    hidden_units: int = Field(default=128, gt=0, multiple_of=8)
    """The size of the hidden layers that score moves and labels."""
    hidden_layers: int = Field(default=1, ge=1, le=2)
    """The number of hidden layers that score moves."""
    labels_from: Literal["arc", "state"] = "arc"
    """Whether a label is scored from the finished "arc", or from the "state" that made the arc and its move."""
    confidence_from_arcs: bool = True
    """Whether a confidence rests on the probabilities of the arc and its label too, besides the moves' scores."""
    heads: list[Literal["head_picker", "upos", "xpos", "feats", "tag_combinations", "lemmas", "graph"]] = Field(
        default=["head_picker", "upos", "xpos", "feats", "tag_combinations", "lemmas", "graph"]
    )
    """What is predicted besides moves and labels. A head is left out if the treebank lacks its column."""
    tagger_units: int = Field(default=128, gt=0, multiple_of=2)
    """The size of the hidden layer from which tags and lemmas are scored."""
    segmenter: bool = True
    """Whether the parser also learns to split raw text."""
