"""The env of ladder 2: its steps are counted, its reward may come late, and its infos tell nothing of the gold tree."""

from collections.abc import Sequence
from typing import Any, Self

import gymnasium as gym
import numpy as np

from parse_gym.envs.infos import InfoKeys
from parse_gym.envs.single import ParseEnv
from parse_gym.envs.task import WordsTask
from parse_gym.envs.vector import ParseVectorEnv
from parse_gym.ladder.meter import Meter
from parse_gym.transitions.state import StateBatch
from parse_gym.treebank import Sentence
from parse_gym.trees.packed import Trees

ENV_ID = "ParseWords-Ladder2-v0"
INFO_KEYS = InfoKeys(always=("illegal",))


class LadderTask(WordsTask):
    """Rewards are paid at every `delay`-th step of an episode, and at its end. An illegal action's comes at once."""

    def __init__(self, *, delay: int = 1, meter: Meter | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.delay, self.meter, self.revises_steps = delay, meter, True
        self.pays_late |= delay > 1

    def revise(self, records: np.ndarray, before: StateBatch, actions: np.ndarray, after: StateBatch) -> None:
        super().revise(records, before, actions, after)
        if self.meter is not None:
            self.meter.count(len(records), self.expert is not None)
        held = np.where(records["illegal"], 0, records["reward"])
        owed = records["cost"] + held  # only the text task has another use for the cost
        is_due = records["terminated"] | records["truncated"] | (records["steps"] % self.delay == 0)
        records["reward"] += owed * is_due - held
        records["cost"] = np.where(is_due, 0, owed)

    def on(self, trees: Trees, sentences: Sequence[Sentence] | None, policy: Any = None) -> Self:
        task = super().on(trees, sentences, policy)
        task.meter = None  # being scored takes nothing from the budget
        return task


class LadderEnv(ParseEnv):
    task_type = LadderTask

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._keys = INFO_KEYS


class LadderVectorEnv(ParseVectorEnv):
    task_type = LadderTask

    def __init__(self, num_envs: int = 1, **arguments: Any) -> None:
        super().__init__(num_envs, **arguments)
        self._keys = INFO_KEYS


gym.register(
    ENV_ID,
    entry_point=f"{__name__}:LadderEnv",
    vector_entry_point=f"{__name__}:LadderVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
