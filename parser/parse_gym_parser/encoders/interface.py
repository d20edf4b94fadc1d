"""What parsing asks of an encoder, and which backend answers."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.encoder import CompiledEncoder, WordVectors
from parse_gym_parser.model.stored import Model


class Encoder(Protocol):
    def encode(self, sentences: Sequence[Sentence]) -> list[Any]:
        """The inputs and then each layer's outputs: a row a word, in the backend's own kind of array."""

    def project(self, name: str, layers: list[Any], products: np.ndarray) -> None:
        """Write the outputs of one of `Blueprint.projections`, a row a word."""


def open_encoder(model: Model, device: str, vectors: WordVectors | None = None) -> Encoder:
    """`vectors` may stand in for the model's pretrained encoder."""
    if vectors is None and (part := model.blueprint.architecture.pretrained) is not None:
        from parse_gym_parser.encoders.pretrained import PretrainedEncoder

        vectors = PretrainedEncoder(part, device, model.weights_in("tuned"))
    if device == "cpu":
        return CompiledEncoder(model, vectors)
    from parse_gym_parser.encoders.bilstm import TorchEncoder

    return TorchEncoder(model, device, vectors)


def projection(model: Model, encoder: Encoder, name: str, layers: list[Any]) -> np.ndarray:
    products = np.empty((len(layers[0]), len(model.weights[f"{name}.weight"])), np.float32)
    encoder.project(name, layers, products)
    return products


def slot_table(model: Model, encoder: Encoder, layers: list[Any]) -> np.ndarray:
    """The table that `model/features.py` describes."""
    words, learned = len(layers[0]), model.weights["learned_rows"]
    table = np.empty((len(learned) + words * model.blueprint.rows_per_word, learned.shape[1]), np.float32)
    table[: len(learned)] = learned
    encoder.project("slots", layers, table[len(learned) :].reshape(words, -1))
    return table
