"""The `tuned` recipe's DQN: the rules are known, so each update backs up every legal action of a state."""

from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.save_util import load_from_pkl, save_to_pkl
from stable_baselines3.common.type_aliases import GymEnv
from torch.nn.functional import huber_loss

from parse_gym.envs.vector import ParseVectorEnv
from parse_gym.oracles.learned.pricing import FREE, OUTPUT_GROUPS
from parse_gym.transitions.outlook import certain_losses
from parse_gym.transitions.state import StateBatch, children_of, rows_of
from parse_gym.transitions.system import SHIFT
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.policies import AveragedDuelingPolicy
from parse_gym_agents.replay import Priorities
from parse_gym_agents.vec_env import Sb3VecEnv

ARCS, EFFORT = range(2)
VALUE_WEIGHT = 1.0
EFFORT_WEIGHT = 0.2
HUBER = 0.5
UNSHIFT_EFFORT = 0.5  # as much as a swap's


class StateReplay:
    """States and their observations. Actions and rewards need no storing: the kernel gives them again."""

    def __init__(self, size: int, alpha: float, rows: np.ndarray, observations: np.ndarray) -> None:
        self.rows = np.zeros((size, rows.shape[1]), rows.dtype)
        self.observations = np.zeros((size, observations.shape[1]), observations.dtype)
        self.priorities, self._added = Priorities(size, alpha), 0

    def add(self, rows: np.ndarray, observations: np.ndarray) -> None:
        if (missing := rows.shape[1] - self.rows.shape[1]) > 0:
            self.rows = np.pad(self.rows, [(0, 0), (0, missing)])
        items = (self._added + np.arange(len(rows))) % len(self.rows)
        self.rows[items, : rows.shape[1]], self.observations[items] = rows, observations
        self.priorities.admit(items)
        self._added += len(rows)


class FullBackupDQN(AveragedDuelingDQN):
    """Learns two undiscounted Q-functions: minus the arcs lost, and, among the best moves, minus the effort.

    It needs an env from `make_vec_env`, and ignores its rewards. In each group of outputs the value is the state's own
    and only the differences between advantages count. Env i of n explores with 2 (i + 1/2) / n times epsilon, so the
    replay holds both clean parses and wrecked ones.

    Args:
        lazy: The share of the envs that shift whenever that seems free. Their deep stacks are what a greedy oracle
            never sees, and other players do.
    """

    unit: ClassVar[str] = "arcs"

    def __init__(
        self, policy: str | type[AveragedDuelingPolicy], env: GymEnv | None, *, lazy: float = 0.0, **arguments: Any
    ) -> None:
        if env is not None and not isinstance(env, Sb3VecEnv):
            raise ValueError("FullBackupDQN needs an env from parse_gym_agents.make_vec_env")
        if env is not None and env.envs.task.features is None:
            raise ValueError("FullBackupDQN needs an env with binary features of the gold tree")
        self.states: StateReplay | None = None
        self.lazy = lazy
        arguments["policy_kwargs"] = (arguments.get("policy_kwargs") or {}) | {"groups": OUTPUT_GROUPS[self.unit]}
        # SB3 insists on a buffer of transitions, which stays empty here.
        defaults: dict[str, Any] = {"gamma": 1.0, "n_averaged": 1, "replay_buffer_class": ReplayBuffer}
        super().__init__(policy, env, **defaults | arguments)

    @property
    def _envs(self) -> ParseVectorEnv:
        assert isinstance(self.env, Sb3VecEnv)
        return self.env.envs

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "states"]

    def save_replay_buffer(self, path: Any) -> None:
        save_to_pkl(path, self.states, self.verbose)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        if not isinstance(states := load_from_pkl(path, self.verbose), StateReplay | None):
            raise ValueError(f"{path} holds no states of a FullBackupDQN")
        self.states = states

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        observations = np.asarray(self._last_obs)
        self._remember(self._envs.state, observations)
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        explores = np.random.random(n_envs) < self.exploration_rate * (2 * np.arange(n_envs) + 1) / n_envs
        with torch.no_grad():
            bits = torch.as_tensor(observations, device=self.device)
            advantages, legal = self.network.outputs(bits)[..., :-1], self.network.legal(bits)
        shift = self._envs.system.effects.index(SHIFT.effect)
        is_lazy = np.diff(np.floor(self.lazy * np.arange(n_envs + 1))) > 0  # spread over all rates of exploration
        may_shift = (_gaps(advantages[:, ARCS], legal)[:, shift] < FREE).numpy(force=True)
        greedy = np.where(is_lazy & may_shift, shift, _choose(advantages, legal).numpy(force=True))
        actions = np.where(explores, self._random_actions(observations, (n_envs,)), greedy)
        return actions, actions

    def _remember(self, states: StateBatch, observations: np.ndarray) -> None:
        rows = rows_of(states, states.system)
        if self.states is None:
            self.states = StateReplay(self.buffer_size, self.priority_alpha * self.prioritized, rows, observations)
        self.states.add(rows, observations)

    def _store_transition(self, replay_buffer: Any, buffer_action: Any, new_obs: Any, *_: Any, **__: Any) -> None:
        self._last_obs = new_obs

    def _backed_up(self, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The target Q-values, as (batch, group, action), and which actions are legal."""
        system = self._envs.system
        states = StateBatch(system, rows)
        legal, children = states.action_masks > 0, children_of(states)
        child_rows, (parents, actions) = rows_of(children, system), legal.nonzero()
        assert self._envs.task.features is not None
        if self._envs.task.features.name == "extended-2":
            # It shows the doomed arcs, so they are charged at once: the sum is the same, and is easier to learn.
            lost = certain_losses(system.table, child_rows) - certain_losses(system.table, rows)[parents]
        else:
            lost = children.arcs_lost - states.arcs_lost[parents]
        bits = torch.as_tensor(self._envs.task.features(child_rows), device=self.device)
        with torch.no_grad():
            values = torch.stack([target.outputs(bits)[..., -1] for target in self.targets]).mean(dim=0)
            values = values.clamp(max=0) * self.network.legal(bits).any(dim=1, keepdim=True)
        targets = np.zeros((*legal.shape, 2), np.float32)
        prices = np.column_stack([lost, _efforts(states, parents, actions)])
        targets[legal] = self.gamma * values.numpy(force=True) - prices
        return torch.as_tensor(targets, device=self.device).transpose(1, 2), torch.as_tensor(legal, device=self.device)

    def _loss(self, batch_size: int) -> torch.Tensor:
        assert self.states is not None
        items, weights = self.states.priorities.draw(batch_size, self.priority_beta)
        targets, legal = self._backed_up(self.states.rows[items])
        outputs = self.network.outputs(torch.as_tensor(self.states.observations[items], device=self.device))
        advantages, values = outputs[..., :-1], outputs[..., -1]

        # The online network picks the action to follow (double Q-learning): a max over noisy, undiscounted
        # targets would drift upward with every step that is left.
        chosen = _choose(advantages.detach(), legal)[:, None, None].expand(-1, 2, 1)
        value_errors = values - targets.gather(2, chosen).squeeze(2)
        counted = torch.stack([legal, _gaps(targets[:, ARCS], legal) < FREE], dim=1)  # effort, of free moves only
        errors = (advantages - targets) * counted
        errors = (errors - errors.sum(2, keepdim=True) / counted.sum(2, keepdim=True)) * counted

        losses = _huber(errors).sum(dim=2) + VALUE_WEIGHT * _huber(value_errors)
        sizes = errors.detach().abs().amax(dim=2) + VALUE_WEIGHT * value_errors.detach().abs() / 2
        self.states.priorities.update(items, (sizes[:, ARCS] + EFFORT_WEIGHT * sizes[:, EFFORT]).numpy(force=True))
        weighted = torch.as_tensor(weights / weights.mean(), device=self.device)
        return (weighted * (losses[:, ARCS] + EFFORT_WEIGHT * losses[:, EFFORT])).mean()


def _efforts(states: StateBatch, parents: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """How far each move's lossless reward falls short of a plain move's. Every parse attaches each word once."""
    moves = states.system.moves
    efforts = np.array([(move.head is not None) - move.lossless_reward for move in moves]).clip(0)[actions]
    if states.system.has_kind("reduce"):
        s0 = states.stacks[:, 0]
        is_headless = states.heads[np.arange(len(states)), s0 - 1] < 0
        unshifts = np.array([move.kind == "reduce" for move in moves])[actions] & is_headless[parents]
        efforts += UNSHIFT_EFFORT * (unshifts & (states.arcs[parents, actions, 1] < 0))
    return efforts


def _huber(errors: torch.Tensor) -> torch.Tensor:
    return huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=HUBER)


def _gaps(values: torch.Tensor, among: torch.Tensor) -> torch.Tensor:
    values = values.masked_fill(~among, -torch.inf)
    return values.amax(dim=1, keepdim=True) - values


def _choose(advantages: torch.Tensor, legal: torch.Tensor) -> torch.Tensor:
    """The action that loses fewest arcs; effort decides where that is close."""
    arcs = _gaps(advantages[:, ARCS], legal)
    return (arcs + 0.3 * _gaps(advantages[:, EFFORT], arcs < FREE).clamp(max=0.5)).argmin(dim=1)
