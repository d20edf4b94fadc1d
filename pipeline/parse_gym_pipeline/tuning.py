"""The paper's third setting (section 3.1): an oracle that goes on learning from its parser's mistakes."""

from collections import deque

import numpy as np

from parse_gym.errors import ParseGymError
from parse_gym.oracles.base import Oracle
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.transitions.state import State, StateBatch
from parse_gym.trees.packed import Trees
from parse_gym_agents.recipes import load_recipe

STATES_PER_ROUND = 20_000  # that the parser asks about between two rounds of training
EPISODE_STEPS = 20
CALLS_PER_SAMPLE = 8
LEARNING_RATE, EPSILON = 5e-5, 0.1


class TuningOracle(Oracle):
    """Answers as `current` does. Now and then it trains on episodes that start just after the parser's mistakes."""

    name = "learned, tuned by the parser"

    def __init__(self, oracle: Oracle, trees: Trees, seed: int = 0, device: str = "cpu") -> None:
        if not isinstance(oracle, LearnedOracle) or oracle.recipe not in ("paper", "tuned"):
            raise ParseGymError("only an oracle learned by the paper recipe or the tuned one can be tuned further")
        self.system, self.unit, self.current = oracle.system, oracle.unit, oracle
        self._first = oracle.identity
        self._agent = load_recipe(oracle.recipe).make_agent(
            oracle.system, trees, seed, device=device, learning_starts=0
        )
        self._agent.start_from(oracle)
        self._agent.lr_schedule, self._agent.exploration_schedule = lambda _: LEARNING_RATE, lambda _: EPSILON
        self.forks: deque[State] = deque(maxlen=self._agent.n_envs)
        self._after_a_mistake: set[State] = set()
        self._calls = self._states = 0

    @property
    def identity(self) -> str:
        return f"{self._first}, tuned by the parser"

    def batch_costs(self, states: StateBatch) -> np.ndarray:
        return self.current.batch_costs(states)

    def batch_margins(self, states: StateBatch) -> np.ndarray:
        margins = self.current.batch_margins(states)
        self._collect_forks(states, margins)
        self._states += len(states)
        if self._states >= STATES_PER_ROUND and self.forks:
            self._train()
        return margins

    def _collect_forks(self, states: StateBatch, margins: np.ndarray) -> None:
        """A parser never says what it chose, but the states of its next call show it."""
        if self._after_a_mistake:
            self.forks.extend(state for state in states if state in self._after_a_mistake and not state.done)
            self._after_a_mistake = set()
        self._calls += 1
        if self._calls % CALLS_PER_SAMPLE == 0:
            parents, mistakes = np.nonzero(np.isfinite(margins) & (margins > 0))
            self._after_a_mistake = set(states[parents].apply(mistakes))

    def _train(self) -> None:
        agent, self._states = self._agent, 0
        assert agent.env is not None
        starts = State.batch(self.forks[env % len(self.forks)] for env in range(agent.n_envs))
        agent.env.set_options({"state": starts})
        agent.set_env(agent.env, force_reset=True)
        agent.learn(EPISODE_STEPS * agent.n_envs, reset_num_timesteps=False)
        tuned = agent.to_oracle()
        tuned.recipe = self.current.recipe
        tuned.training = self.current.training | {"tuning_updates": tuned.training["updates"]}
        self.current = tuned
