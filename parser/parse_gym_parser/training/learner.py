"""One training step: encode, roll out with the oracle, take the loss, update."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from parse_gym.oracles.base import Oracle
from parse_gym_parser.compiled import scorer as scoring
from parse_gym_parser.model.stored import Blueprint
from parse_gym_parser.model.vocabulary import NO_LABEL
from parse_gym_parser.training import losses
from parse_gym_parser.training.examples import Batch
from parse_gym_parser.training.network import Dropout, Network
from parse_gym_parser.training.recipes import Recipe
from parse_gym_parser.training.rollout import Policy, Rollout, roll_out

SHORT_RUN = 2_500  # steps; in longer runs the weights decay as much in all, and so less each step
GRADIENT_NORM = 1.0
LABEL_WEIGHT, TAG_WEIGHT, HEAD_WEIGHT = 2.0, 0.5, 0.5  # against the actions' loss
HEAD_START = 2.0  # for each arc of margin
MARGIN_RANGE = (0.4, 1.5)  # in arcs: a mere preference is still taught, and a disaster does not drown the rest
MOMENTS = ("exp_avg", "exp_avg_sq", "step")


class Learner:
    """A network with its optimizer and the running average of its weights."""

    def __init__(
        self, blueprint: Blueprint, recipe: Recipe, oracle: Oracle, steps: int, seed: int, device: torch.device
    ) -> None:
        self.recipe, self.oracle, self._paper = recipe, oracle, recipe.architecture.paper
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = Network(blueprint).to(device)
        self._parameters = dict(self.network.named_parameters())
        self._averages = {name: weight.detach().clone() for name, weight in self._parameters.items()}
        self._optimizer = torch.optim.AdamW(
            self._parameters.values(),
            betas=(0.9, 0.999 if self._paper else 0.95),
            weight_decay=recipe.weight_decay * min(1.0, SHORT_RUN / steps),
            fused=device.type in ("cpu", "cuda"),
        )

    def learn(
        self, batch: Batch, step: int, rate: float, may_explore: bool, rng: np.random.Generator
    ) -> tuple[float, float]:
        """Take one step at the learning rate `rate`. Returns the loss a word and the oracle's seconds."""
        recipe, network = self.recipe, self.network
        runs = None if self._paper else np.diff(batch.offsets)
        layers = network.encode(batch.rows, batch.offsets, self._dropout(recipe.dropout, rng, runs))
        table = network.table(layers[-1])
        scorer = network.blueprint.scorer(network.weights(), table.detach().cpu().numpy())
        exploration = recipe.exploration if may_explore and self.oracle.dynamic else 0.0
        policy = Policy(exploration, recipe.tolerance, recipe.free_shift)
        rollout = roll_out(self.oracle, scorer, batch.heads, batch.offsets, policy, rng)
        if self._paper:
            loss = self._paper_loss(batch, table, rollout)
        else:
            loss = self._tuned_loss(batch, table, rollout, self._dropout(recipe.hidden_dropout, rng))
            loss = (
                loss + TAG_WEIGHT * self._tag_loss(batch, layers[0]) + HEAD_WEIGHT * self._head_loss(batch, layers[-1])
            )
        loss = loss / len(batch.heads)
        self._optimizer.zero_grad()
        loss.backward()
        self._update(step, rate)
        return loss.item(), rollout.oracle_seconds

    def averaged_weights(self) -> dict[str, np.ndarray]:
        """Rounded as in a parser file, so that dev scores are those of the saved model."""
        names = self.network.blueprint.weight_shapes
        return {name: self._averages[name].half().float().cpu().numpy() for name in names}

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

    def _paper_loss(self, batch: Batch, table: Tensor, rollout: Rollout) -> Tensor:
        network = self.network
        hidden = network.state_layer(table, rollout.features)
        action_loss = losses.multi_margin_loss(network.actions(hidden), network.tensor(rollout.margins))
        right = np.flatnonzero(rollout.attached_words != scoring.NO_WORD)
        inputs = network.with_actions(hidden.index_select(0, network.tensor(right)), rollout.actions[right])
        return action_loss + self._label_loss(inputs, batch.labels[rollout.attached_words[right]])

    def _tuned_loss(self, batch: Batch, table: Tensor, rollout: Rollout, drop: Dropout) -> Tensor:
        network = self.network
        scores = network.actions(drop(network.state_layer(table, rollout.features)))
        margins = network.tensor(rollout.margins)
        is_worse = margins.isfinite() & (margins > 0)
        head_starts = torch.where(is_worse, HEAD_START * margins.clamp(*MARGIN_RANGE), margins)
        action_loss = losses.softmax_margin_loss(scores, head_starts)
        arcs = scoring.describe_arcs(batch.heads, batch.offsets, network.blueprint.rows_per_word)
        return action_loss + LABEL_WEIGHT * self._label_loss(drop(network.arc_layer(table, arcs)), batch.labels)

    def _label_loss(self, inputs: Tensor, labels: np.ndarray) -> Tensor:
        scores = self.network.labels(inputs)
        return functional.cross_entropy(scores, self.network.tensor(labels), ignore_index=NO_LABEL, reduction="sum")

    def _tag_loss(self, batch: Batch, vectors: Tensor) -> Tensor:
        """Guessing the hidden tags teaches the first layer to do without them."""
        network = self.network
        hidden = np.flatnonzero(batch.rows["upos"][:, 0] != batch.tags["upos"][:, 0])
        scores = network.tagger(vectors.index_select(0, network.tensor(hidden)))
        tags = len(network.embeddings["upos"])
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
        if not self._paper:
            torch.nn.utils.clip_grad_norm_(weights, GRADIENT_NORM, foreach=True)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        for average, weight in zip(self._averages.values(), weights, strict=True):
            average.lerp_(weight, 1 / (1 + recipe.averaging * step))

    def _dropout(self, rate: float, rng: np.random.Generator, runs: np.ndarray | None = None) -> Dropout:
        """Masks come from NumPy, which draws them several times faster than torch, and from the step's own seed.

        `runs` are the lengths of stretches of rows that share a mask (Gal and Ghahramani 2016).
        """

        def drop(values: Tensor) -> Tensor:
            draws = rng.random((len(values if runs is None else runs), values.shape[1]), np.float32)
            masks = (draws >= rate) * np.float32(1 / (1 - rate))
            return values * self.network.tensor(masks if runs is None else masks.repeat(runs, axis=0))

        return drop
