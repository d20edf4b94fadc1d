"""A trained parser as plain data, and its file."""

from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from parse_gym.errors import FileError
from parse_gym.files import StrPath
from parse_gym.model_files import ModelFormat
from parse_gym.transitions.system import System
from parse_gym_parser.compiled import scorer as scoring
from parse_gym_parser.decoding import confidence
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.training.recipes import Architecture

PARSER_FORMAT = ModelFormat("parser", version=1)
PARSER_FILE = "parser.safetensors"
CHARACTER_DIMENSION = 32
FILTER_WIDTHS = (3, 5, 7, 9)
FILTERS = 32  # of each width
DIRECTIONS = ("ahead", "back")


@dataclass(frozen=True)
class Blueprint:
    """All that fixes the names and shapes of a parser's weights."""

    system: System
    architecture: Architecture
    vocabulary: Vocabulary

    @property
    def input_widths(self) -> dict[str, int]:
        """The parts of a word's vector, in order."""
        shape = self.architecture
        characters = {"characters": FILTERS * len(FILTER_WIDTHS)} if shape.paper else {}
        return {"form": shape.form, **characters, "upos": shape.upos, "feats": shape.feats}

    @property
    def rows_per_word(self) -> int:
        return scoring.STATE_SLOTS + (0 if self.architecture.paper else scoring.ARC_SLOTS)

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """What parsing needs, under torch's names."""
        shape, widths, actions = self.architecture, self.input_widths, len(self.system.moves)
        shapes: dict[str, tuple[int, ...]] = {
            f"embeddings.{name}": (self.vocabulary.table_size(name), width)
            for name, width in (widths | {"characters": CHARACTER_DIMENSION}).items()
            if name in widths
        }
        for layer, way in product(range(shape.layers), DIRECTIONS):
            for part, inputs in ("ih", 2 * shape.lstm if layer else sum(widths.values())), ("hh", shape.lstm):
                shapes[f"lstms.{way}{layer}.weight_{part}_l0"] = 4 * shape.lstm, inputs
                shapes[f"lstms.{way}{layer}.bias_{part}_l0"] = (4 * shape.lstm,)
        layers: dict[str, tuple[int, ...]] = {
            "actions": (actions, shape.hidden),
            "labels": (len(self.vocabulary.labels), shape.hidden + (actions if shape.paper else 0)),
        }
        if shape.paper:
            layers["deep"] = shape.hidden, shape.hidden
            for bank, width in enumerate(FILTER_WIDTHS):
                layers[f"filters.{bank}"] = FILTERS, CHARACTER_DIMENSION, width
        for name, sizes in layers.items():
            shapes |= {f"{name}.weight": sizes, f"{name}.bias": sizes[:1]}
        return shapes | {
            "slots.weight": (self.rows_per_word * shape.hidden, 2 * shape.lstm),
            "learned_rows": (scoring.LEARNED_ROWS, shape.hidden),
            "state_bias": (shape.hidden,),
        }

    def scorer(self, weights: dict[str, np.ndarray], table: np.ndarray) -> scoring.Scorer:
        paper = self.architecture.paper
        return scoring.Scorer(
            self.system.table,
            table,
            self.rows_per_word,
            0 if paper else scoring.STATE_FACTS,
            weights["state_bias"],
            np.ascontiguousarray(weights["deep.weight"].T) if paper else np.empty((0, 0), np.float32),
            weights["deep.bias"] if paper else np.empty(0, np.float32),
            weights["actions.weight"],
            weights["actions.bias"],
        )


@dataclass(frozen=True)
class Model:
    """Weights under torch's names, the coefficients of the confidence model, and how the parser was trained."""

    blueprint: Blueprint
    weights: dict[str, np.ndarray]
    calibration: np.ndarray
    training: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: StrPath) -> None:
        blueprint = self.blueprint
        description = {
            "system": blueprint.system.to_dict(),
            "architecture": asdict(blueprint.architecture),
            "keys": blueprint.vocabulary.keys,
            "labels": blueprint.vocabulary.labels,
            "calibration": self.calibration.tolist(),
            "training": self.training,
        }
        halves = {name: weight.astype(np.float16) for name, weight in self.weights.items()}
        PARSER_FORMAT.write(Path(folder, PARSER_FILE), halves, description)

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        """From a parser's folder, or from the file in it."""
        if not Path(path).exists():
            raise FileError(path, "no such parser; parse-gym parser train makes one")
        with PARSER_FORMAT.read(Path(path, PARSER_FILE) if Path(path).is_dir() else path) as (tensors, description):
            architecture = Architecture(**description["architecture"])
            vocabulary = Vocabulary(architecture.paper, description["keys"], description["labels"])
            blueprint = Blueprint(System.from_dict(description["system"]), architecture, vocabulary)
            weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
            model = cls(blueprint, weights, np.array(description["calibration"], float), dict(description["training"]))
            model._check()
            return model

    def _check(self) -> None:
        """Compiled code checks no index, so a damaged file must not reach it."""
        shapes = self.blueprint.weight_shapes | {"calibration": (confidence.SIGNALS,)}
        arrays = self.weights | {"calibration": self.calibration}
        for name, shape in shapes.items():
            if arrays[name].shape != shape:
                raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
            if not np.isfinite(arrays[name]).all():
                raise ValueError(f"{name} has numbers that are not finite")
