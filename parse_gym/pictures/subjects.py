"""What pictures read of the things that they show. Those things draw themselves, so pictures cannot import them."""

from collections.abc import Sequence
from typing import Any, Protocol


class Sentence(Protocol):
    forms: list[str]
    upos: list[str]
    heads: list[int | None]
    deprels: list[str]


class State(Protocol):
    @property
    def system(self) -> Any: ...
    @property
    def stack(self) -> Sequence[int]: ...
    @property
    def buffer(self) -> Sequence[int]: ...
    @property
    def heads(self) -> Sequence[int | None]: ...
    @property
    def gold_heads(self) -> Sequence[int | None]: ...
    @property
    def lost_words(self) -> frozenset[int]: ...
    @property
    def history(self) -> Sequence[int]: ...
    @property
    def action_mask(self) -> Any: ...
