"""One training step: encode, roll out with the oracle, take the loss, update."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from parse_gym.oracles.base import Oracle
from parse_gym.transitions.kernel import NONE
from parse_gym.treebank import Sentence
from parse_gym.trees.heads import UNKNOWN
from parse_gym_parser.compiled.encoder import WordVectors
from parse_gym_parser.compiled.scorer import action_scorer
from parse_gym_parser.decoding.completion import complete_tree, root_first
from parse_gym_parser.encoders.bilstm import Dropout, no_dropout
from parse_gym_parser.encoders.pretrained import PretrainedEncoder
from parse_gym_parser.model import parts
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.vocabulary import NO_LABEL
from parse_gym_parser.training.examples import Batch
from parse_gym_parser.training.growing import output_rows
from parse_gym_parser.training.losses import LOSSES
from parse_gym_parser.training.network import Network
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.rollout import Policy, Rollout, roll_out
from parse_gym_parser.training.tagging import hidden_tag_loss, tagger_loss

SHORT_RUN = 2_500  # steps; in longer runs the weights decay as much in all, and so less each step
SAMPLED_SENTENCES = 200  # for the mean and the spread of pretrained vectors
MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Learner:
    """A network with its optimizer and the running average of its weights.

    Args:
        vectors: Those of a frozen pretrained encoder. One that is fine-tuned is loaded here.
    """

    def __init__(
        self,
        blueprint: Blueprint,
        recipe: Recipe,
        oracle: Oracle,
        steps: int,
        seed: int,
        device: torch.device,
        vectors: WordVectors | None = None,
    ) -> None:
        self.recipe, self.oracle, self.blueprint, self.vectors = recipe, oracle, blueprint, vectors
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = Network(blueprint, auxiliary=bool(recipe.tag_weight or recipe.head_weight)).to(device)
        own, part = dict(self.network.named_parameters()), blueprint.architecture.pretrained
        self._tuned = PretrainedEncoder(part, str(device), None) if part and part.fine_tuned else None
        tuned = {f"tuned.{name}": one for name, one in self._tuned.tunable_weights().items()} if self._tuned else {}
        self._parameters, self._stored = own | tuned, [*blueprint.weight_shapes, *tuned]
        self._averages = {name: weight.detach().clone() for name, weight in self._parameters.items()}
        self._old: Mapping[str, np.ndarray] = {}
        self._new_rows: dict[str, Tensor] = {}
        self._optimizer = torch.optim.AdamW(
            [{"params": list(group.values())} for group in (own, tuned) if group],
            betas=(0.9, recipe.adam_beta2),
            weight_decay=recipe.weight_decay * min(1.0, SHORT_RUN / steps),
            fused=device.type in ("cpu", "cuda"),
        )

    @torch.no_grad()
    def start_from(self, weights: Mapping[str, np.ndarray]) -> None:
        """Take the weights of a trained parser with the same blueprint."""
        self._old = weights
        for name, old in weights.items():
            self._parameters[name].copy_(torch.from_numpy(old))
            self._averages[name].copy_(self._parameters[name])
        for name in (f"{layer}.weight" for layer in output_rows(self.blueprint)):
            if name in weights:
                self._new_rows[name] = self.network.tensor(np.flatnonzero(~weights[name].any(axis=1)))

    @torch.no_grad()
    def standardize_vectors(self, sentences: Sequence[Sentence]) -> None:
        """Before the first step, fit the shift and the scale of a pretrained encoder's vectors."""
        if self.blueprint.architecture.pretrained is not None:
            vectors = self._pretrained_vectors(sentences[:: -(-len(sentences) // SAMPLED_SENTENCES)])
            for name, value in [
                ("mean", vectors.mean(dim=0)),
                ("scale", 1 / (vectors.std(dim=0, correction=0) + 0.01)),
            ]:
                for weights in self._parameters, self._averages:
                    weights[f"encoder.vector_{name}"].copy_(value)

    def learn(
        self, batch: Batch, step: int, rate: float, may_explore: bool, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take one step at the learning rate `rate`. Returns the loss a word and the oracle's seconds."""
        recipe, network = self.recipe, self.network
        runs = np.diff(batch.offsets) if recipe.variational_dropout else None
        projected = None
        if self.blueprint.architecture.pretrained is not None:
            projected = network.encoder.project(
                self._pretrained_vectors(batch.sentences), self._dropout(recipe.vector_dropout, rng)
            )
            projected = projected * network.tensor(rng.random((len(projected), 1)) >= recipe.channel_dropout)
        layers = network.encoder(batch.rows, batch.offsets, projected, self._dropout(recipe.dropout, rng, runs))
        table, known = network.table(layers[-1]), batch.heads
        picks = self._pick_heads(batch, layers[-1]) if recipe.head_weight else None
        if picks is not None and recipe.guesses_heads and UNKNOWN in known:
            batch = replace(batch, heads=_completed(batch, picks.detach().log_softmax(dim=1).cpu().numpy()))
        scorer = action_scorer(self.blueprint, network.weight, table.detach().cpu().numpy())
        exploration = recipe.exploration if may_explore and self.oracle.dynamic else 0.0
        policy = Policy(recipe.uses_advice, exploration, recipe.temperature)
        rollout = roll_out(self.oracle, scorer, batch.heads, batch.offsets, policy, rng)
        loss = self._parsing_loss(batch, table, rollout, self._dropout(recipe.hidden_dropout, rng))
        if recipe.tag_weight:
            loss = loss + recipe.tag_weight * hidden_tag_loss(network, layers[1], batch.rows["upos"], batch.tags)
        if batch.targets is not None and (tagset := self.blueprint.tagset) is not None:
            hidden = self._dropout(recipe.hidden_dropout, rng)(network.tagging(torch.cat(layers, dim=1)).relu())
            loss = loss + recipe.tagger_weight * tagger_loss(
                network, tagset, hidden, batch.targets, recipe.label_smoothing
            )
        if picks is not None:
            loss = loss + recipe.head_weight * self._head_loss(picks, known, batch.offsets)
        loss = loss / len(batch.heads)
        self._optimizer.zero_grad()
        loss.backward()
        self._update(step, rate)
        return loss.item(), rollout.oracle_seconds

    def averaged_weights(self) -> dict[str, np.ndarray]:
        """Rounded as in a parser file, so that dev scores are those of the saved model."""
        weights = {name: self._averages[name].cpu().numpy() for name in self._stored}
        outputs = output_rows(self.blueprint)
        for name, old in self._old.items():
            if name.partition(".")[0] not in outputs:  # or a new output could never overtake an old one
                weights[name] = weights[name] + self.recipe.loyalty * (old - weights[name])
        return {name: weight.astype(np.float16).astype(np.float32) for name, weight in weights.items()}

    def state(self) -> dict[str, np.ndarray]:
        """All that a resumed run needs."""
        tensors: dict[str, Tensor] = {}
        for name, weight in self._parameters.items():
            tensors |= {f"weight/{name}": weight, f"average/{name}": self._averages[name]}
            tensors |= {f"{key}/{name}": value for key, value in self._optimizer.state.get(weight, {}).items()}
        return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}

    @torch.no_grad()
    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, weight in self._parameters.items():
            weight.copy_(torch.from_numpy(state[f"weight/{name}"]).view_as(weight))
            self._averages[name].copy_(torch.from_numpy(state[f"average/{name}"]).view_as(weight))
            if f"step/{name}" in state:
                moments = {key: self.network.tensor(state[f"{key}/{name}"]).clone() for key in MOMENTS}
                self._optimizer.state[weight] = {
                    key: value.view(() if key == "step" else weight.shape) for key, value in moments.items()
                }

    def _parsing_loss(self, batch: Batch, table: Tensor, rollout: Rollout, drop: Dropout) -> Tensor:
        network = self.network
        hidden = drop(network.state_layer(table, rollout.features))
        action_loss = LOSSES[self.recipe.loss](network.actions(hidden), network.tensor(rollout.margins))
        if self.blueprint.architecture.labeller.name == parts.FROM_STATE:
            right = np.flatnonzero(rollout.attached_words != NONE)
            inputs = network.with_actions(hidden.index_select(0, network.tensor(right)), rollout.actions[right])
            labels = network.tensor(batch.labels[rollout.attached_words[right]])
        else:
            arcs = describe_arcs(batch.heads, batch.offsets, self.blueprint.rows_per_word)
            inputs, labels = (
                drop(network.arc_layer(table, arcs)),
                network.tensor(np.where(batch.heads == UNKNOWN, NO_LABEL, batch.labels)),
            )
        label_loss = functional.cross_entropy(
            network.labels(inputs),
            labels,
            ignore_index=NO_LABEL,
            reduction="sum",
            label_smoothing=self.recipe.label_smoothing,
        )
        return action_loss + self.recipe.label_weight * label_loss

    def _pretrained_vectors(self, sentences: Sequence[Sentence]) -> Tensor:
        if self._tuned is not None:
            return self._tuned.vectors(sentences)
        assert self.vectors is not None
        return self.network.tensor(self.vectors(sentences))

    def _pick_heads(self, batch: Batch, vectors: Tensor) -> Tensor:
        """Picking each word's head from its whole sentence teaches the encoder about pairs that no state shows."""
        first = np.repeat(batch.offsets[:-1], np.diff(batch.offsets))
        dependents, heads = self.network.pairs(vectors).chunk(2, dim=1)
        is_elsewhere = self.network.tensor(first[:, None] != first)
        return (dependents @ heads.T * parts.PAIR_SCALE).masked_fill(is_elsewhere, -torch.inf)

    def _head_loss(self, picks: Tensor, heads: np.ndarray, offsets: np.ndarray) -> Tensor:
        first = np.repeat(offsets[:-1], np.diff(offsets))
        targets = np.where(heads == 0, np.arange(len(first)), first + heads - 1)  # the root picks itself
        targets[heads == UNKNOWN] = NO_LABEL
        return functional.cross_entropy(picks, self.network.tensor(targets), ignore_index=NO_LABEL, reduction="sum")

    @torch.no_grad()
    def _update(self, step: int, rate: float) -> None:
        recipe, weights = self.recipe, list(self._parameters.values())
        if recipe.gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(weights, recipe.gradient_norm)
        for group, share in zip(self._optimizer.param_groups, (1, recipe.fine_tuning_share), strict=False):
            group["lr"] = rate * share
        before = {name: self._parameters[name][rows] for name, rows in self._new_rows.items()}
        self._optimizer.step()
        for name, rows in self._new_rows.items():
            self._parameters[name][rows] = before[name].lerp(self._parameters[name][rows], recipe.new_output_pace)
        for average, weight in zip(self._averages.values(), weights, strict=True):
            average.lerp_(weight, 1 / (1 + recipe.averaging * step))

    def _dropout(self, rate: float, rng: np.random.Generator, runs: np.ndarray | None = None) -> Dropout:
        """Masks come from NumPy, which draws them several times faster than torch, and from the step's own seed.

        `runs` are the lengths of stretches of rows that share a mask.
        """

        def drop(values: Tensor) -> Tensor:
            draws = rng.random((len(values if runs is None else runs), values.shape[1]), np.float32)
            masks = (draws >= rate) * np.float32(1 / (1 - rate))
            return values * self.network.tensor(masks if runs is None else masks.repeat(runs, axis=0))

        return drop if rate else no_dropout


def _completed(batch: Batch, picks: np.ndarray) -> np.ndarray:
    spans = (slice(start, end) for start, end in pairwise(batch.offsets))
    return np.concatenate([complete_tree(batch.heads[own], root_first(picks[own, own])) for own in spans])
