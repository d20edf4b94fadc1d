"""One training step: encode, roll out with the oracle, take the loss, update."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from parse_gym.oracles.base import Oracle
from parse_gym.transitions.kernel import NONE
from parse_gym_parser.compiled.scorer import action_scorer
from parse_gym_parser.encoders.bilstm import Dropout, no_dropout
from parse_gym_parser.model import parts
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.features import describe_arcs
from parse_gym_parser.model.vocabulary import NO_LABEL
from parse_gym_parser.training.examples import Batch
from parse_gym_parser.training.losses import LOSSES
from parse_gym_parser.training.network import Network
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.rollout import Policy, Rollout, roll_out

SHORT_RUN = 2_500  # steps; in longer runs the weights decay as much in all, and so less each step
MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Learner:
    """A network with its optimizer and the running average of its weights."""

    def __init__(
        self, blueprint: Blueprint, recipe: Recipe, oracle: Oracle, steps: int, seed: int, device: torch.device
    ) -> None:
        self.recipe, self.oracle, self.blueprint = recipe, oracle, blueprint
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = Network(blueprint, auxiliary=bool(recipe.tag_weight or recipe.head_weight)).to(device)
        self._parameters = dict(self.network.named_parameters())
        self._averages = {name: weight.detach().clone() for name, weight in self._parameters.items()}
        self._optimizer = torch.optim.AdamW(
            self._parameters.values(),
            betas=(0.9, recipe.adam_beta2),
            weight_decay=recipe.weight_decay * min(1.0, SHORT_RUN / steps),
            fused=device.type in ("cpu", "cuda"),
        )

    def learn(
        self, batch: Batch, step: int, rate: float, may_explore: bool, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take one step at the learning rate `rate`. Returns the loss a word and the oracle's seconds."""
        recipe, network = self.recipe, self.network
        runs = np.diff(batch.offsets) if recipe.variational_dropout else None
        layers = network.encoder(batch.rows, batch.offsets, self._dropout(recipe.dropout, rng, runs))
        table = network.table(layers[-1])
        scorer = action_scorer(self.blueprint, network.weight, table.detach().cpu().numpy())
        exploration = recipe.exploration if may_explore and self.oracle.dynamic else 0.0
        policy = Policy(recipe.uses_advice, exploration, recipe.temperature)
        rollout = roll_out(self.oracle, scorer, batch.heads, batch.offsets, policy, rng)
        loss = self._parsing_loss(batch, table, rollout, self._dropout(recipe.hidden_dropout, rng))
        if recipe.tag_weight:
            loss = loss + recipe.tag_weight * self._tag_loss(batch, layers[0])
        if recipe.head_weight:
            loss = loss + recipe.head_weight * self._head_loss(batch, layers[-1])
        loss = loss / len(batch.heads)
        self._optimizer.zero_grad()
        loss.backward()
        self._update(step, rate)
        return loss.item(), rollout.oracle_seconds

    def averaged_weights(self) -> dict[str, np.ndarray]:
        """Rounded as in a parser file, so that dev scores are those of the saved model."""
        return {name: self._averages[name].half().float().cpu().numpy() for name in self.blueprint.weight_shapes}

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
            inputs, labels = drop(network.arc_layer(table, arcs)), network.tensor(batch.labels)
        label_loss = functional.cross_entropy(network.labels(inputs), labels, ignore_index=NO_LABEL, reduction="sum")
        return action_loss + self.recipe.label_weight * label_loss

    def _tag_loss(self, batch: Batch, vectors: Tensor) -> Tensor:
        """Guessing the hidden tags teaches the first layer to do without them."""
        network = self.network
        hidden = np.flatnonzero(batch.rows["upos"][:, 0] != batch.tags["upos"][:, 0])
        scores = network.tagger(vectors.index_select(0, network.tensor(hidden)))
        tags = self.blueprint.vocabulary.table_size("upos")
        features = torch.zeros_like(scores[:, tags:]).scatter_(1, network.tensor(batch.tags["feats"][hidden]), 1.0)
        upos = functional.cross_entropy(
            scores[:, :tags], network.tensor(batch.tags["upos"][hidden, 0]), reduction="sum"
        )
        return upos + functional.binary_cross_entropy_with_logits(
            scores[:, tags + 1 :], features[:, 1:], reduction="sum"
        )

    def _head_loss(self, batch: Batch, vectors: Tensor) -> Tensor:
        """Picking each word's head from its whole sentence teaches the encoder about pairs that no state shows."""
        network, lengths = self.network, np.diff(batch.offsets)
        first = np.repeat(batch.offsets[:-1], lengths)
        dependents, heads = network.pairs(vectors).chunk(2, dim=1)
        scores = (dependents @ heads.T / 4).masked_fill(network.tensor(first[:, None] != first), -torch.inf)
        targets = np.where(batch.heads == 0, np.arange(len(first)), first + batch.heads - 1)  # the root picks itself
        return functional.cross_entropy(scores, network.tensor(targets), reduction="sum")

    @torch.no_grad()
    def _update(self, step: int, rate: float) -> None:
        recipe, weights = self.recipe, list(self._parameters.values())
        if recipe.gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(weights, recipe.gradient_norm)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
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
