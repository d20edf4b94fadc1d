"""A trained parser as plain data, and its file."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from parse_gym.errors import FileError
from parse_gym.files import StrPath
from parse_gym.model_files import ModelFormat
from parse_gym.transitions.system import System
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.lexicon import Lexicon
from parse_gym_parser.model.migration import migrate
from parse_gym_parser.model.parts import AFFIXES_AND_STEMS, Architecture
from parse_gym_parser.model.segmentation import DECISIONS, Segmentation
from parse_gym_parser.model.tagset import Tagset
from parse_gym_parser.model.vocabulary import ROOT_LABEL, Vocabulary

PARSER_FORMAT = ModelFormat("parser")
PARSER_FILE = "parser.safetensors"


@dataclass(frozen=True)
class Model:
    """Weights under torch's names, the coefficients of the confidence model, and how the parser was trained."""

    blueprint: Blueprint
    weights: dict[str, np.ndarray]
    calibration: np.ndarray
    training: dict[str, Any] = field(default_factory=dict)
    segmentation: Segmentation | None = None

    def weights_in(self, part: str) -> dict[str, np.ndarray]:
        """Those of the "encoder", or the "tuned" ones of a pretrained encoder."""
        return {name.partition(".")[2]: one for name, one in self.weights.items() if name.startswith(f"{part}.")}

    def save(self, folder: StrPath) -> None:
        blueprint = self.blueprint
        description = {
            "system": blueprint.system.to_dict(),
            "parts": asdict(blueprint.architecture),
            "keys": blueprint.vocabulary.keys,
            "lexicon": blueprint.vocabulary.lexicon and vars(blueprint.vocabulary.lexicon),
            "labels": blueprint.vocabulary.labels,
            "root_labels": blueprint.vocabulary.root_labels,
            "segmentation": self.segmentation and self.segmentation.to_dict(),
            "tagset": blueprint.tagset and asdict(blueprint.tagset),
            "calibration": self.calibration.tolist(),
            "training": self.training,
        }
        tables = (
            {f"segmenter.{name}": self.segmentation.weights[name] for name in DECISIONS} if self.segmentation else {}
        )
        halves = {name: weight.astype(np.float16) for name, weight in (self.weights | tables).items()}
        PARSER_FORMAT.write(Path(folder, PARSER_FILE), halves, description)

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """From a parser's folder, or from the file in it."""
        if not Path(path).exists():
            raise FileError(path, "no such parser; parse-gym parser train makes one")
        with PARSER_FORMAT.read(Path(path, PARSER_FILE) if Path(path).is_dir() else path) as (tensors, description):
            migrate(tensors, description)
            architecture = Architecture.from_dict(description["parts"])
            inputs, root_labels = architecture.inputs.name, description.get("root_labels", [ROOT_LABEL])
            lexicon = Lexicon.from_dict(description["lexicon"]) if inputs == AFFIXES_AND_STEMS else None
            vocabulary = Vocabulary(inputs, description["keys"], description["labels"], root_labels, lexicon)
            tagset = Tagset.from_dict(description["tagset"]) if architecture.tagger else None
            blueprint = Blueprint(System.from_dict(description["system"]), architecture, vocabulary, tagset)
            weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
            blueprint.check(weights)
            segmentation = None
            if architecture.segmenter is not None:
                tables = {name: weights.pop(f"segmenter.{name}") for name in DECISIONS}
                segmentation = Segmentation.from_dict(description["segmentation"], tables)
            calibration = np.array(description["calibration"], float)
            if calibration.shape != (blueprint.signals,) or not np.isfinite(calibration).all():
                raise ValueError(f"its calibration is not {blueprint.signals} finite numbers")
            return cls(blueprint, weights, calibration, dict(description["training"]), segmentation)
