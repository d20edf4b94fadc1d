"""Training an oracle by a recipe: schedules, checks on dev, early stopping, and safety against being stopped."""

import time
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from parse_gym.errors import FileError, ParseGymError, import_extra
from parse_gym.files import StrPath
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.oracles.static import plain_play_derives
from parse_gym.progress import ReportProgress
from parse_gym.runs.compute import check_training_options, checked_device, thread_count, torch_threads
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import SYSTEMS, System, SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.generate import generate_trees
from parse_gym.trees.packed import Trees
from parse_gym_agents.checkpoints import Progress, checkpoint_path, restore_checkpoint, save_checkpoint
from parse_gym_agents.recipes import OracleRecipe, load_recipe

GENERATED_TREES = 200_000
DEV_TREES, DEV_STATES = 1_000, 2_000
SECONDS_BETWEEN_CHECKS = 60  # under a time budget, should the recipe's own interval take longer


def train_oracle(
    system: SystemLike = "swap",
    treebank: TreesLike | None = None,
    *,
    dev: TreesLike | None = None,
    recipe: str | OracleRecipe = "tuned",
    seed: int = 0,
    updates: int | None = None,
    minutes: float | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    threads: int = 1,
    device: str = "cpu",
    tensorboard: StrPath | None = None,
    progress: ReportProgress | None = None,
) -> LearnedOracle:
    """Train a DQN and return its oracle: the best on dev under the paper's recipe, else the last.

    Args:
        system: A name, a TOML file or a `System`.
        treebank: Gold trees, as an environment takes them. By default, generated ones.
        dev: Trees for early stopping. By default, a part of `treebank` is held out.
        recipe: "tuned" or "paper".
        updates: The number of mini-batches, if not the recipe's.
        minutes: Speed up the schedules so as to end within this time.
        out: An oracle file that always holds the oracle so far, with a checkpoint beside it until the end.
        resume: Go on from that checkpoint, if there is one.
        overwrite: Replace an oracle or a checkpoint that is already at `out`.
        progress: Called now and then with the share done and a line of status.
    """
    system, recipe, path = load_system(system), load_recipe(recipe), None if out is None else Path(out)
    check_training_options(seed, minutes)
    threads = thread_count(threads)
    if updates is not None:
        if updates < 1:
            raise ParseGymError(f"updates is {updates}, but must be at least 1")
        recipe = replace(recipe, updates=updates)
    resumes = path is not None and resume and checkpoint_path(path).exists()
    if path is not None and not resumes and not overwrite:
        if resume and path.exists():
            return LearnedOracle.load(path, system)  # it had finished
        _refuse_to_replace(path)
    if tensorboard is not None:
        import_extra("tensorboard", "tensorboard")
    checked_device(torch, device)
    train_trees, dev_trees = _split_trees(recipe, treebank, dev, seed)
    settings = {
        "system": [list(effect) for effect in system.effects],
        "recipe": recipe.name,
        "seed": seed,
        "treebank": zlib.crc32(train_trees.heads.tobytes() + dev_trees.heads.tobytes()),
    }
    about = {"seed": seed, "trees": len(train_trees), "generated_trees": treebank is None}
    trainer = _Trainer(recipe, _dev_states(system, dev_trees), minutes, path, settings, about, progress)
    log = None if tensorboard is None else str(tensorboard)
    with torch_threads(torch, threads):  # the first weights depend on the threads too
        agent = recipe.make_agent(system, train_trees, seed, device=device, tensorboard_log=log)
    agent.lr_schedule = lambda _: recipe.learning_rate(trainer.share_done)
    agent.exploration_schedule = lambda _: recipe.epsilon(trainer.share_done)
    if path is not None and resumes:
        trainer.progress = restore_checkpoint(checkpoint_path(path), agent, settings)
        trainer.best = LearnedOracle.load(path, system) if trainer.progress.best_dev_loss is not None else None
        agent.num_timesteps, agent._n_updates = trainer.progress.transitions, trainer.progress.updates
        agent.learning_starts += agent.num_timesteps
        agent.set_random_seed((seed + agent.num_timesteps) % 2**32)  # or it would meet the same sentences again
    # One call, and the callback ends it: SB3 would restart or stretch its own schedules if it were called in parts.
    with torch_threads(torch, threads):
        agent.learn(2**62, trainer, log_interval=2**62, tb_log_name=system.name, reset_num_timesteps=not resumes)
    assert trainer.best is not None
    if path is not None:
        checkpoint_path(path).unlink()
    return trainer.best


def _refuse_to_replace(path: Path) -> None:
    if checkpoint_path(path).exists():
        raise FileError(path, "has an unfinished training: give --resume to go on, or --overwrite to start again")
    if path.exists():
        raise FileError(path, "exists already: name another file, or give --overwrite")


def _split_trees(recipe: OracleRecipe, treebank: Any, dev: Any, seed: int) -> tuple[Trees, Trees]:
    if treebank is None:
        # Longer than usual, since long sentences are the hard ones. The offset keeps clear of every seed in use.
        treebank = generate_trees(GENERATED_TREES, seed=2**32 + seed, median_length=24)
    trees = load_trees(treebank)
    if not len(trees):
        raise ParseGymError("there are no trees to train on")
    if recipe.non_projective_only and (crossing := ~plain_play_derives(SYSTEMS["standard"], trees)).any():
        trees = trees.select(crossing)
    if dev is not None:
        return trees, load_trees(dev)
    order, held_out = np.random.default_rng(seed).permutation(len(trees)), min(len(trees) // 10, DEV_TREES)
    return (trees.select(order[held_out:]), trees.select(order[:held_out])) if held_out else (trees, trees)


def _dev_states(system: System, trees: Trees) -> StateBatch:
    envs: Any = gym.make_vec("ParseEnv-v0", DEV_STATES, system=system, treebank=trees, mid_start=0.8)
    envs.reset(seed=0)
    return envs.state


def dev_loss(oracle: LearnedOracle, starts: StateBatch) -> float:
    """The mean number of arcs that the oracle loses on its way from these states to the end. No exact costs needed."""
    states, lost = starts, -starts.arcs_lost.sum()
    while len(states):
        states = states.apply(oracle.costs(states).argmin(axis=1))
        done = states.done
        lost += states.arcs_lost[done].sum()
        states = states[~done]
    return float(lost / len(starts))


class _Trainer(BaseCallback):
    def __init__(
        self,
        recipe: OracleRecipe,
        dev_states: StateBatch,
        minutes: float | None,
        path: Path | None,
        settings: dict[str, Any],
        about: dict[str, Any],
        report: ReportProgress | None,
    ) -> None:
        super().__init__()
        self.recipe, self.dev_states, self.minutes, self.path = recipe, dev_states, minutes, path
        self.settings, self.about, self.report = settings, about, report
        self.progress, self.best = Progress(), None

    model: Any
    best: LearnedOracle | None

    @property
    def share_done(self) -> float:
        by_time = 0 if self.minutes is None else self.progress.seconds / max(60 * self.minutes, 1e-9)
        return min(max(self.progress.updates / self.recipe.updates, by_time), 1)

    def _on_training_start(self) -> None:
        self._clocks = time.monotonic(), time.process_time()
        self._checked_at = replace(self.progress)
        self._save_checkpoint()  # an unwritable `out` fails now, not after the training

    def _on_step(self) -> bool:
        progress, clocks = self.progress, (time.monotonic(), time.process_time())
        progress.updates, progress.transitions = self.model._n_updates, self.num_timesteps
        progress.seconds += clocks[0] - self._clocks[0]
        progress.cpu_seconds += clocks[1] - self._clocks[1]
        self._clocks = clocks
        is_due = progress.updates - self._checked_at.updates >= self.recipe.updates_per_check
        is_late = self.minutes is not None and progress.seconds - self._checked_at.seconds > SECONDS_BETWEEN_CHECKS
        if is_due or is_late or self.share_done == 1:
            self._check()
        goes_on = self.share_done < 1 and progress.checks_since_best != self.recipe.patience
        if self.report is not None:
            best = "" if progress.best_dev_loss is None else f", {progress.best_dev_loss:.3f} arcs lost a dev state"
            self.report(self.share_done if goes_on else 1, f"{progress.updates} updates{best}")
        return goes_on

    def _check(self) -> None:
        progress, oracle = self.progress, self.model.to_oracle().with_half_precision()
        loss = dev_loss(oracle, self.dev_states)
        progress.checks_since_best += 1
        # Without early stopping the latest oracle is kept: dev loss bottoms out long before the costs are learned.
        if self.recipe.patience is None or progress.best_dev_loss is None or loss <= progress.best_dev_loss:
            progress.checks_since_best *= loss == progress.best_dev_loss
            progress.best_dev_loss, self.best, oracle.recipe = loss, oracle, self.recipe.name
            oracle.training |= self.about | {"dev_loss": loss}
            if self.path is not None:
                oracle.save(self.path)
        self._save_checkpoint()
        self._checked_at = replace(progress)
        self.logger.record("dev/arcs_lost", loss)
        self.model.dump_logs()

    def _save_checkpoint(self) -> None:
        if self.path is not None:
            save_checkpoint(checkpoint_path(self.path), self.model, self.progress, self.settings)
