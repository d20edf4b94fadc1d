"""Word vectors from a pretrained encoder's table of pieces. They train a parser that then needs no encoder."""

from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym_parser.encoders import hugging_face
from parse_gym_parser.model.vocabulary import FORM_KEY, Vocabulary

MOST_WORDS = 30_000  # the first in the tokenizer, which are as a rule the commonest


class WordTable(NamedTuple):
    """For each key of a whole form, a standardized vector."""

    keys: list[str]
    vectors: np.ndarray

    def by_row(self, vocabulary: Vocabulary) -> np.ndarray:
        """A vector for each row of the forms' embedding table: zero, unless the row is one of these words'."""
        numbers = {key: number for number, key in enumerate(self.keys, 1)}
        rows = [0, *(numbers.get(key, 0) for key in vocabulary.keys["form"])]
        return np.pad(self.vectors, [(1, 0), (0, 0)])[rows]


def read_word_table(source: str, vocabulary: Vocabulary) -> WordTable:
    """Of the words that are one piece to the encoder, those in the letters of the treebank's own words."""
    tokenizer, embeddings = hugging_face.load_embeddings(source)
    letters = set("".join(key[1:] for key in vocabulary.keys["form"] if key.startswith(FORM_KEY)))
    words = [word.strip() for word in tokenizer.batch_decode([[piece] for piece in range(len(tokenizer))])]
    words = [word for word in dict.fromkeys(words) if word.isalnum() and letters.issuperset(word.lower())]
    pieces: dict[str, int] = {}
    for word, ids in zip(words, tokenizer(words or [""], add_special_tokens=False)["input_ids"], strict=False):
        key = FORM_KEY + normalize("NFC", word).lower()
        if len(ids) == 1 and ids[0] != tokenizer.unk_token_id and len(pieces) < MOST_WORDS:
            pieces.setdefault(key, ids[0])
    if not pieces:
        raise ParseGymError(f"cannot take word vectors from {source}: it has no word in the treebank's letters")
    vectors = embeddings[list(pieces.values())]
    vectors = vectors - vectors.mean(axis=0)
    return WordTable(list(pieces), vectors / (vectors.std(axis=1, keepdims=True) + 1e-6))
