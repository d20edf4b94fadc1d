"""A trained parser as plain data, and its file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.files import StrPath
from parse_gym.model_files import ModelFormat
from parse_gym.transitions.system import System
from parse_gym_parser.heads.built_in import REQUIRED, head_classes
from parse_gym_parser.heads.head import Head
from parse_gym_parser.heads.labels import signal_count
from parse_gym_parser.locations import PARSER_FILE, find_parser
from parse_gym_parser.model.blueprint import Blueprint, TrainedNetwork
from parse_gym_parser.model.lexicon import Lexicon
from parse_gym_parser.model.migration import migrate_parser
from parse_gym_parser.model.network import Network
from parse_gym_parser.model.pretrained import Pretrained
from parse_gym_parser.model.segmentation import Segmentation
from parse_gym_parser.model.vocabulary import Vocabulary

PARSER_FORMAT = ModelFormat("parser", 3, packed=("keys", "lexicon", "heads", "segmentation"))


@dataclass(frozen=True)
class Model(TrainedNetwork):
    """A network, the coefficients of the confidence model, and how the parser was trained.

    Attributes:
        unopened_heads: The fields of those whose classes were not given. The model can be described and saved without.
    """

    calibration: np.ndarray
    training: dict[str, Any] = field(default_factory=dict)
    segmentation: Segmentation | None = None
    unopened_heads: dict[str, Any] = field(default_factory=dict)

    def require_all_heads(self) -> None:
        if self.unopened_heads:
            raise ParseGymError(
                f"this parser has the head {min(self.unopened_heads)!r}, which is not built in. A file brings no "
                "code, so give the head's class in Python, as in Parser.load(path, heads=[MyHead])"
            )

    def save(self, folder: StrPath) -> None:
        blueprint, weights = self.blueprint, dict(self.weights)
        description = {
            "system": blueprint.system.to_dict(),
            "network": blueprint.network.model_dump(),
            "pretrained": blueprint.pretrained and asdict(blueprint.pretrained),
            "keys": blueprint.vocabulary.keys,
            "lexicon": blueprint.vocabulary.lexicon and vars(blueprint.vocabulary.lexicon),
            "heads": {head.name: head.model_dump(mode="json") for head in blueprint.heads} | self.unopened_heads,
            "segmentation": self.segmentation and self.segmentation.to_dict(),
            "calibration": self.calibration.tolist(),
            "training": self.training,
        }
        if self.segmentation is not None:
            weights |= {f"segmenter.{name}": weight for name, weight in self.segmentation.weights.items()}
        halves = {name: weight.astype(np.float16) for name, weight in weights.items()}
        PARSER_FORMAT.write(Path(folder, PARSER_FILE), halves, description)

    @classmethod
    def load(cls, path: StrPath, heads: Sequence[type[Head]] = ()) -> "Model":
        """`path` is what `find_parser` takes. `heads` are the classes of those that are not built in."""
        classes = head_classes(heads)
        with PARSER_FORMAT.read(find_parser(path)) as (tensors, description):
            migrate_parser(tensors, description)
            blueprint = _blueprint(description, classes)
            weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
            blueprint.check(weights)
            segmentation = None
            if blueprint.network.segmenter:
                tables = {
                    name.partition(".")[2]: weights.pop(name) for name in tensors if name.startswith("segmenter.")
                }
                width = blueprint.pretrained.width if blueprint.pretrained else 0
                segmentation = Segmentation.from_dict(description["segmentation"], tables, width)
            calibration = np.array(description["calibration"], float)
            if calibration.shape != (signal_count(blueprint),) or not np.isfinite(calibration).all():
                raise ValueError(f"its calibration is not {signal_count(blueprint)} finite numbers")
            unopened = {name: fields for name, fields in description["heads"].items() if name not in classes}
            return cls(blueprint, weights, calibration, dict(description["training"]), segmentation, unopened)


def _blueprint(description: dict[str, Any], classes: dict[str, type[Head]]) -> Blueprint:
    network, stored = Network.model_validate(description["network"], strict=True), description["heads"]
    lexicon = Lexicon.model_validate(description["lexicon"]) if network.inputs == "affixes-and-stems" else None
    if missing := set(REQUIRED) - set(stored):
        raise ValueError(f"it has no head for {min(missing)}")
    return Blueprint(
        System.from_dict(description["system"]),
        network,
        Vocabulary(network.inputs, description["keys"], lexicon),
        description["pretrained"] and Pretrained(**description["pretrained"]),
        tuple(classes[name].model_validate(fields) for name, fields in stored.items() if name in classes),
    )
