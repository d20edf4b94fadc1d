"""The parts that a parser is made of. A file names each, and a name ends in the part's version."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from parse_gym.errors import ParseGymError
from parse_gym.model_files import part_name

AFFIXES = "affixes-1"  # a form in lower case, its affixes and shape, UPOS, and each feature by itself
CHARACTERS = "characters-1"  # a whole form, a CNN over its characters, UPOS, and FEATS as a whole
BILSTM = "bilstm-1"
LSTM = "lstm-1"  # from left to right only, which makes a parser incremental
SLOTS = "slots-1"  # the words s0, s1, s2 and b0
SLOTS_AND_FACTS_1 = "slots-and-facts-1"  # also their distances and valencies, and the last move
SLOTS_AND_FACTS = "slots-and-facts-2"  # also which of them have a head, and s3 and b1 where `Blueprint` asks for them
FROM_ARC = "arc-1"  # a label is scored from the finished arc
FROM_STATE = "state-1"  # or from the state that made the arc, and its action
LOGISTIC = "logistic-1"

LOGISTIC_SIGNALS = 17
MOST_LSTM_LAYERS = 32


@dataclass(frozen=True)
class Part:
    """A name. Any further fields are sizes."""

    name: str


@dataclass(frozen=True)
class Inputs(Part):
    """The dimensions of a word's embeddings."""

    form: int
    upos: int
    feats: int


@dataclass(frozen=True)
class Layers(Part):
    """An LSTM has `units` in each direction."""

    units: int
    layers: int


ROLES: dict[str, tuple[type[Part], tuple[str, ...]]] = {
    "inputs": (Inputs, (AFFIXES, CHARACTERS)),
    "encoder": (Layers, (BILSTM, LSTM)),
    "state_features": (Layers, (SLOTS, SLOTS_AND_FACTS_1, SLOTS_AND_FACTS)),
    "labeller": (Part, (FROM_ARC, FROM_STATE)),
    "confidence": (Part, (LOGISTIC,)),
}


@dataclass(frozen=True)
class Architecture:
    """One part for each role. The layers of `state_features` are the hidden ones that score actions."""

    inputs: Inputs
    encoder: Layers
    state_features: Layers
    labeller: Part
    confidence: Part = Part(LOGISTIC)

    def __post_init__(self) -> None:
        for role, sizes in asdict(self).items():
            if (name := sizes.pop("name")) not in ROLES[role][1]:
                raise ParseGymError(f"the {role} is {name!r}, but must be {' or '.join(ROLES[role][1])}")
            if not all(type(size) is int and size > 0 for size in sizes.values()):
                raise ParseGymError(f"the sizes of the {role} must be whole numbers above 0, not {sizes}")
        if self.encoder.layers > MOST_LSTM_LAYERS or self.state_features.layers > 2:
            raise ParseGymError(f"a parser has at most {MOST_LSTM_LAYERS} LSTM layers and 2 hidden layers")
        width = self.inputs.form + self.inputs.upos + self.inputs.feats
        if width % 2 or self.encoder.units % 4 or self.state_features.units % 8:  # to fill the compiled tiles
            raise ParseGymError("a word's dimensions must divide by 2, an LSTM's by 4 and a hidden layer's by 8")

    @classmethod
    def from_dict(cls, parts: Mapping[str, Any]) -> "Architecture":
        for role, (_, names) in ROLES.items():
            part_name({"parts": parts}, role, names)
        found: dict[str, Any] = {role: kind(**parts[role]) for role, (kind, _) in ROLES.items()}
        return cls(**found)
