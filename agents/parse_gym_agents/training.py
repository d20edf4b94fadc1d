"""Training an oracle by a recipe: schedules, checks on dev, early stopping, and safety against being stopped."""

import zlib
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback

from parse_gym.errors import FileError, import_extra
from parse_gym.files import StrPath
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.progress import ReportProgress, notice
from parse_gym.runs.clock import Clock
from parse_gym.runs.compute import checked_device, thread_count, torch_threads
from parse_gym.runs.recipes import Config, dotted
from parse_gym.runs.run import Run
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System, SystemLike
from parse_gym.transitions.walk import finish
from parse_gym.treebank.gold_trees import TreesLike
from parse_gym.trees.packed import Trees
from parse_gym_agents.checkpoints import Progress, oracle_run, restore_checkpoint, save_checkpoint
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.full_backup import FullBackupDQN
from parse_gym_agents.masked_dqn import MaskedDQN
from parse_gym_agents.migrations import Record, checkpoint_record, oracle_record, stored_settings
from parse_gym_agents.settings import LONGEST_TREE, OracleSettings, given_settings, oracle_settings, system_of
from parse_gym_agents.training_trees import chosen_trees, hide_heads, split_trees, synthetic_trees
from parse_gym_agents.vec_env import make_vec_env

DEV_STATES = 2_000
SECONDS_BETWEEN_CHECKS = 60  # under a time budget, should the recipe's own interval take longer


def train_oracle(
    system: SystemLike | None = None,
    treebank: TreesLike | None = None,
    *,
    dev: TreesLike | None = None,
    pool: bool | None = None,
    config: Config = None,
    recipe: str | None = None,
    size: str | None = None,
    seed: int | None = None,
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
    """Train a DQN and return its oracle: the last, or under the paper's recipe the best on `dev` if that is given.

    Args:
        system: A name, a TOML file or a `System`. By default, swap.
        treebank: Gold trees, as an environment takes them. By default, generated ones.
        dev: Trees to check the oracle on. By default, a part of `treebank` is held out.
        pool: Whether `treebank` pools several treebanks, as it does by default if it lists several paths. The paper's
            recipe then keeps only the non-projective trees, and tops them up with generated ones.
        config: Settings: a TOML file, a mapping, an `OracleSettings`, or a list of those. `system`, `recipe`, `size`,
            `seed` and `updates` override them.
        recipe: "tuned", which is the default, or "paper".
        size: "base", which is the default, or under the tuned recipe "small": faster, and slower to learn.
        updates: The number of mini-batches, if not the recipe's.
        minutes: Speed up the schedules so as to end within this time.
        out: An oracle file that always holds the oracle so far, with a checkpoint beside it until the end.
        resume: Go on from that checkpoint and with its settings, if there is one.
        overwrite: Replace an oracle or a checkpoint that is already at `out`.
        progress: Called now and then with the share done and a line of status.
    """
    given = given_settings(system, recipe, size, seed, updates)
    Clock(minutes)  # refuses a bad budget before any work is done
    threads = thread_count(threads)
    if pool is None:
        paths = treebank if isinstance(treebank, list | tuple) else ()
        pool = treebank is None or sum(isinstance(path, str | PathLike) for path in paths) > 1
    if tensorboard is not None:
        import_extra("tensorboard", "tensorboard")
    checked_device(torch, device)
    if out is not None and Path(out).is_dir():
        raise FileError(out, "is a folder; name a file to write")
    claim = nullcontext() if out is None else oracle_run(out).claim(resume=resume, overwrite=overwrite)
    with claim as run, torch_threads(torch, threads):  # the first weights depend on the threads too
        record = _record_of(run)
        settings = oracle_settings(record.settings, config, given)
        system, trees = system_of(settings), chosen_trees(treebank, settings.trees, pool, settings.seed)
        train_trees, dev_trees = split_trees(trees, dev, settings.seed)
        known = dotted(settings.model_dump(mode="json", exclude={"system"}))
        known["moves"] = [list(effect) for effect in system.effects]
        known["treebank"] = zlib.crc32(train_trees.heads.tobytes() + dev_trees.heads.tobytes())
        if run is not None:
            run.settings = known
            run.require_settings(record.known)
            if run.is_finished:
                return LearnedOracle.load(run.result, system)
        about = {"seed": settings.seed, "trees": len(train_trees), "generated_trees": treebank is None}
        agent = make_agent(settings, train_trees, device, tensorboard)
        unseen = synthetic_trees(settings.seed, DEV_STATES) if dev_trees is train_trees else dev_trees
        dev_states, patience = _dev_states(system, unseen), None if dev is None else settings.training.patience
        trainer = _Trainer(settings, patience, dev_states, Clock(minutes), run, about | {"settings": known}, progress)
        return trainer.train(agent)


def make_agent(settings: OracleSettings, trees: Trees, device: str, tensorboard: StrPath | None = None) -> MaskedDQN:
    """An untrained agent in an env of these trees. Its schedules are left to the caller."""
    episodes, replay, training = settings.episodes, settings.replay, settings.training
    env = make_vec_env(
        "ParseEnv-v0",
        episodes.envs,
        system=system_of(settings),
        treebank=hide_heads(trees, settings.trees.partial_share, settings.seed),
        features=settings.network.features,
        fork=episodes.fork,
        mid_start=episodes.mid_start,
        max_episode_steps=episodes.max_steps,
    )
    arguments: dict[str, Any] = {
        "policy_kwargs": {"net_arch": list(settings.network.layers), "optimizer_kwargs": {"fused": True}},
        "buffer_size": replay.size,
        "learning_starts": replay.warm_up,
        "priority_alpha": replay.priority_alpha,
        "priority_beta": replay.priority_beta,
        "batch_size": training.batch_size,
        "gamma": training.discount,
        "n_averaged": training.target_networks,
        "target_update_interval": training.updates_per_target * episodes.envs,
        "train_freq": 1,
        "gradient_steps": 1,
        "seed": settings.seed,
        "device": device,
        "tensorboard_log": tensorboard and str(tensorboard),
    }
    if training.algorithm == "FullBackupDQN":
        return FullBackupDQN("MlpPolicy", env, lazy=episodes.lazy_share, **arguments)
    return AveragedDuelingDQN("MlpPolicy", env, n_steps=1, sparsity=0, **arguments)


def agent_from_oracle(oracle: LearnedOracle, trees: Trees, seed: int, device: str) -> MaskedDQN:
    """An agent with the weights and the settings of an oracle that a recipe trained, to learn from its first step."""
    agent = make_agent(oracle_settings(stored_settings(oracle), {"seed": seed, "replay.warm_up": 0}), trees, device)
    agent.start_from(oracle)
    return agent


def _record_of(run: Run | None) -> Record:
    """What is known of the run that is taken up again, if one is."""
    if run is not None and run.is_stopped:
        with run.read_checkpoint() as (arrays, about):
            return checkpoint_record(arrays, about)
    return oracle_record(LearnedOracle.load(run.result)) if run is not None and run.is_finished else Record({})


def _dev_states(system: System, trees: Trees) -> StateBatch:
    envs: Any = gym.make_vec(
        "ParseEnv-v0", DEV_STATES, system=system, treebank=trees.select(trees.up_to(LONGEST_TREE)), mid_start=0.8
    )
    envs.reset(seed=0)
    return envs.state


def dev_loss(oracle: LearnedOracle, starts: StateBatch) -> float:
    """The mean number of arcs that the oracle loses on its way from these states to the end. No exact costs needed."""
    ends = finish(starts, lambda states, _: oracle.best_actions(states))
    return float(np.mean(ends.arcs_lost - starts.arcs_lost))


class _Trainer(BaseCallback):
    """Drives an agent's schedules, checks it on dev and saves it. `about` goes into the oracle's file."""

    model: Any

    def __init__(
        self,
        settings: OracleSettings,
        patience: int | None,
        dev_states: StateBatch,
        clock: Clock,
        run: Run | None,
        about: dict[str, Any],
        report: ReportProgress | None,
    ) -> None:
        super().__init__()
        self.settings, self.patience, self.dev_states = settings, patience, dev_states
        self.clock, self.run = clock, run
        self.about, self.report, self.progress = about, report, Progress()
        self.best: LearnedOracle | None = None

    def train(self, agent: MaskedDQN) -> LearnedOracle:
        training, episodes = self.settings.training, self.settings.episodes
        run, system = self.run, self.dev_states.system
        epsilons = (0, episodes.epsilon_decay_share), (episodes.first_epsilon, episodes.last_epsilon)
        agent.lr_schedule = lambda _: training.learning_rate * (1 - self._share_done())
        agent.exploration_schedule = lambda _: float(np.interp(self._share_done(), *epsilons))
        if run is not None and run.is_stopped:
            self.progress = progress = restore_checkpoint(run, agent)
            self.best = None if progress.best_dev_loss is None else LearnedOracle.load(run.result, system)
            self.clock.add(progress.seconds / 60, progress.cpu_seconds / 60)
            agent.num_timesteps, agent._n_updates = progress.transitions, progress.updates
            agent.learning_starts += agent.num_timesteps
            agent.set_random_seed((self.settings.seed + agent.num_timesteps) % 2**32)  # or it meets the same sentences
        # One call, and the callback ends it: SB3 would restart or stretch its own schedules if it were called in parts.
        agent.learn(2**62, self, log_interval=2**62, tb_log_name=system.name, reset_num_timesteps=False)
        if run is not None:
            run.finish()
        if self._share_done() == 1 and (done := self.progress.updates) < training.updates:
            notice(f"The time budget cut the oracle's training short, at {done:,} of {training.updates:,} updates.")
        assert self.best is not None
        return self.best

    def _share_done(self) -> float:
        return self.clock.share_done(self.progress.updates / self.settings.training.updates)

    def _on_training_start(self) -> None:
        self._save_checkpoint()  # an unwritable `out` fails now, not after the training

    def _on_step(self) -> bool:
        progress, clock = self.progress, self.clock
        progress.updates, progress.transitions = self.model._n_updates, self.num_timesteps
        progress.seconds, progress.cpu_seconds, done = 60 * clock.minutes, 60 * clock.cpu_minutes, self._share_done()
        is_due = progress.updates - self._saved.updates >= self.settings.training.updates_per_check
        is_late = clock.budget is not None and progress.seconds - self._saved.seconds > SECONDS_BETWEEN_CHECKS
        if is_due or is_late or done == 1:
            self._check()
        goes_on = done < 1 and progress.checks_since_best != self.patience
        if self.report is not None:
            best = "" if progress.best_dev_loss is None else f", {progress.best_dev_loss:.3f} arcs lost a dev state"
            self.report(done if goes_on else 1, f"{progress.updates} updates{best}")
        return goes_on

    def _check(self) -> None:
        progress, oracle = self.progress, self.model.to_oracle().with_half_precision()
        loss, best = dev_loss(oracle, self.dev_states), progress.best_dev_loss
        progress.checks_since_best = 0 if best is None or loss < best else progress.checks_since_best + 1
        # Without early stopping the latest oracle is kept: dev loss bottoms out long before the costs are learned.
        if self.patience is None or best is None or loss <= best:
            progress.best_dev_loss, self.best, oracle.recipe = loss, oracle, self.settings.recipe
            oracle.training |= self.about | {"dev_loss": loss}
            if self.run is not None:
                oracle.save(self.run.result)
        self._save_checkpoint()
        self.logger.record("dev/arcs_lost", loss)
        self.model.dump_logs()

    def _save_checkpoint(self) -> None:
        self._saved = replace(self.progress)
        if self.run is not None:
            save_checkpoint(self.run, self.model, self.progress)
