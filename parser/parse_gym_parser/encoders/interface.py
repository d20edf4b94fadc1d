"""What parsing asks of an encoder, and which backend answers."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.encoder import CompiledEncoder
from parse_gym_parser.model.stored import Model


class Encoder(Protocol):
    def encode(self, sentences: Sequence[Sentence]) -> Any:
        """A vector for each word, end to end, in the backend's own kind of array."""

    def project(self, vectors: Any, products: np.ndarray) -> None:
        """Write the vectors' products with the model's `slots.weight`, one row a word."""


def open_encoder(model: Model, device: str) -> Encoder:
    if device == "cpu":
        return CompiledEncoder(model)
    from parse_gym_parser.encoders.bilstm import TorchEncoder

    return TorchEncoder(model, device)


def slot_table(model: Model, encoder: Encoder, sentences: Sequence[Sentence]) -> np.ndarray:
    """The table that `model/features.py` describes."""
    vectors, learned = encoder.encode(sentences), model.weights["learned_rows"]
    table = np.empty((len(learned) + len(vectors) * model.blueprint.rows_per_word, learned.shape[1]), np.float32)
    table[: len(learned)] = learned
    encoder.project(vectors, table[len(learned) :].reshape(len(vectors), -1))
    return table
