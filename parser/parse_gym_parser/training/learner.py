"""A network in training: each step adds up the heads' losses, and updates the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from parse_gym.oracles.base import Oracle
from parse_gym.treebank import Sentence
from parse_gym_parser.compiled.network import WordVectors
from parse_gym_parser.encoders.torch_network import TorchNetwork
from parse_gym_parser.heads.step import Step
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.settings import ParserSettings
from parse_gym_parser.training.examples import Batch

SHORT_RUN = 2_500  # steps; in longer runs the weights decay as much in all, and so less each step
SAMPLED_SENTENCES = 200  # for the mean and the spread of pretrained vectors
MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Learner:
    """A network with its optimizer and the running average of its weights.

    Args:
        steps: How many are planned.
        vectors: Those of the blueprint's pretrained encoder.
        word_vectors: A fixed vector for each row of the forms' embeddings.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        settings: ParserSettings,
        oracle: Oracle,
        steps: int,
        device: torch.device,
        vectors: WordVectors | None = None,
        word_vectors: np.ndarray | None = None,
    ) -> None:
        self._blueprint, self._settings, self._oracle, self.vectors = blueprint, settings, oracle, vectors
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self._network = TorchNetwork(blueprint, device, word_vectors=word_vectors)
        self._weights = self._network.weights
        self._averages = {name: weight.detach().clone() for name, weight in self._weights.items()}
        self._old: dict[str, np.ndarray] = {}
        self._new_rows: dict[str, Tensor] = {}
        self._optimizer = torch.optim.AdamW(
            self._weights.values(),
            betas=(0.9, settings.training.adam_beta2),
            weight_decay=settings.training.weight_decay * min(1.0, SHORT_RUN / steps),
            fused=device.type in ("cpu", "cuda"),
        )

    def start_from(self, weights: Mapping[str, np.ndarray]) -> None:
        """Take the weights of a trained parser that has grown to this blueprint. The rows that it gained are zero."""
        self._set(weights)
        outputs = self._blueprint.output_labels
        for name in self._weights.keys() & weights.keys():
            layer, _, part = name.partition(".")
            if layer not in outputs:  # were an output layer drawn back, a new label could never overtake an old one
                self._old[name] = weights[name]
            elif part == "weight":
                is_new = ~weights[name].any(axis=1)
                self._new_rows[name] = torch.from_numpy(np.flatnonzero(is_new)).to(self._network.device)

    def standardize_vectors(self, sentences: Sequence[Sentence]) -> None:
        """Before the first step, fit the shift and the scale of a pretrained encoder's vectors."""
        if self.vectors is not None:
            sample = self.vectors(sentences[:: -(-len(sentences) // SAMPLED_SENTENCES)])
            self._set({"pretrained.mean": sample.mean(axis=0), "pretrained.scale": 1 / (sample.std(axis=0) + 0.01)})

    def learn(
        self, batch: Batch, number: int, rate: float, may_explore: bool, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take step `number` at the learning rate `rate`. Returns the loss a word and the oracle's seconds."""
        words = batch.words if self.vectors is None else replace(batch.words, vectors=self.vectors(batch.sentences))
        step, losses = Step(self._network, words, batch.trees, self._settings, self._oracle, may_explore, rng), []
        for head in self._blueprint.heads:
            weight = getattr(self._settings.loss, head.weight) if isinstance(head.weight, str) else head.weight
            if weight and (loss := head.loss(step, batch.targets[head.name])) is not None:
                losses.append(weight * loss)
        total = torch.stack(losses).sum() / len(batch.trees)
        self._optimizer.zero_grad()
        total.backward()
        self._update(number, rate)
        return total.item(), step.rollout.oracle_seconds

    def averaged_weights(self, blueprint: Blueprint) -> dict[str, np.ndarray]:
        """Those that a model of this blueprint needs, rounded as in its file, so that dev scores are that file's."""
        averages = self._network.without_word_vectors(self._averages)
        weights = {name: averages[name].cpu().numpy() for name in blueprint.weight_shapes}
        for name, old in self._old.items():
            weights[name] = weights[name] + self._settings.continuing.old_weight_share * (old - weights[name])
        return {name: weight.astype(np.float16).astype(np.float32) for name, weight in weights.items()}

    def state(self) -> dict[str, np.ndarray]:
        """All that a resumed run needs."""
        tensors: dict[str, Tensor] = {}
        for name, weight in self._weights.items():
            tensors |= {f"weight/{name}": weight, f"average/{name}": self._averages[name]}
            tensors |= {f"{key}/{name}": value for key, value in self._optimizer.state.get(weight, {}).items()}
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    @torch.no_grad()
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        def stored(key: str, name: str) -> Tensor:
            shape = () if key == "step" else self._weights[name].shape
            return torch.tensor(state[f"{key}/{name}"], device=self._network.device).view(shape)

        for name, weight in self._weights.items():
            weight.copy_(stored("weight", name))
            self._averages[name].copy_(stored("average", name))
            if f"step/{name}" in state:
                self._optimizer.state[weight] = {key: stored(key, name) for key in MOMENTS}

    @torch.no_grad()
    def _set(self, weights: Mapping[str, np.ndarray]) -> None:
        self._network.load(weights)
        for name, average in self._averages.items():
            average.copy_(self._weights[name])

    @torch.no_grad()
    def _update(self, number: int, rate: float) -> None:
        training, weights = self._settings.training, self._weights
        if training.gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(weights.values(), training.gradient_norm)
        self._optimizer.param_groups[0]["lr"] = rate
        before = {name: weights[name][rows] for name, rows in self._new_rows.items()}
        self._optimizer.step()
        for name, rows in self._new_rows.items():
            weights[name][rows] = before[name].lerp(weights[name][rows], self._settings.continuing.new_output_rate)
        for name, average in self._averages.items():
            average.lerp_(weights[name], 1 / (1 + training.averaging * number))
