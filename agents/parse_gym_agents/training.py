"""Training an oracle by a recipe: schedules, checks on dev, early stopping, and safety against being stopped."""

import zlib
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.callbacks import BaseCallback

from parse_gym.errors import FileError, ParseGymError, import_extra
from parse_gym.files import StrPath
from parse_gym.oracles.learned.oracle import LearnedOracle
from parse_gym.progress import ReportProgress, notice
from parse_gym.runs.clock import Clock
from parse_gym.runs.compute import check_seed, checked_device, thread_count, torch_threads
from parse_gym.runs.run import Run
from parse_gym.transitions.state import StateBatch
from parse_gym.transitions.system import System, SystemLike, load_system
from parse_gym.treebank.gold_trees import TreesLike, load_trees
from parse_gym.trees.packed import Trees
from parse_gym_agents.checkpoints import Progress, checkpoint_format, oracle_run, restore_checkpoint, save_checkpoint
from parse_gym_agents.dqn import AveragedDuelingDQN
from parse_gym_agents.recipes import FORMAT_1, LONGEST_TREE, OracleRecipe, load_recipe
from parse_gym_agents.training_trees import paper_pool, split_trees, synthetic_trees

DEV_STATES = 2_000
SECONDS_BETWEEN_CHECKS = 60  # under a time budget, should the recipe's own interval take longer


def train_oracle(
    system: SystemLike = "swap",
    treebank: TreesLike | None = None,
    *,
    dev: TreesLike | None = None,
    pool: bool | None = None,
    recipe: str | OracleRecipe = "tuned",
    size: str = "base",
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
    """Train a DQN and return its oracle: the last, or under the paper's recipe the best on `dev` if that is given.

    Args:
        system: A name, a TOML file or a `System`.
        treebank: Gold trees, as an environment takes them. By default, generated ones.
        dev: Trees to check the oracle on. By default, a part of `treebank` is held out.
        pool: Whether `treebank` pools several treebanks, as it does by default if it lists several paths. The paper's
            recipe then keeps only the non-projective trees, and tops them up with generated ones.
        recipe: "tuned" or "paper".
        size: "base", or under the tuned recipe "small": faster, and slower to learn.
        updates: The number of mini-batches, if not the recipe's.
        minutes: Speed up the schedules so as to end within this time.
        out: An oracle file that always holds the oracle so far, with a checkpoint beside it until the end.
        resume: Go on from that checkpoint, if there is one.
        overwrite: Replace an oracle or a checkpoint that is already at `out`.
        progress: Called now and then with the share done and a line of status.
    """
    clock, system, plan = Clock(minutes), load_system(system), load_recipe(recipe, size)
    check_seed(seed)
    threads = thread_count(threads)
    if updates is not None and updates < 1:
        raise ParseGymError(f"updates is {updates}, but must be at least 1")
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
        is_format_1 = run is not None and run.is_stopped and checkpoint_format(run) == 1
        plan = FORMAT_1[recipe] if is_format_1 and isinstance(recipe, str) else plan
        plan = replace(plan, updates=updates or plan.updates, patience=None if dev is None else plan.patience)
        trees = synthetic_trees(seed) if treebank is None else load_trees(treebank)
        if not is_format_1:
            trees = trees.select(trees.up_to(LONGEST_TREE))
        if plan.pool_size is not None and (pool or is_format_1):
            trees = paper_pool(trees, plan.pool_size, seed)
        train_trees, dev_trees = split_trees(trees, dev, seed)
        settings = {
            "system": [list(effect) for effect in system.effects],
            "recipe": plan.name,
            "size": size,
            "seed": seed,
            "updates": plan.updates,
            "treebank": zlib.crc32(train_trees.heads.tobytes() + dev_trees.heads.tobytes()),
        }
        about = {"seed": seed, "trees": len(train_trees), "generated_trees": treebank is None, "settings": settings}
        if run is not None:
            run.settings = settings
            if run.is_finished:
                return _finished_oracle(run, system)
        log = None if tensorboard is None else str(tensorboard)
        agent = plan.make_agent(system, train_trees, seed, device=device, tensorboard_log=log)
        return _Trainer(plan, _dev_states(system, dev_trees), clock, run, about, progress).train(agent)


def _finished_oracle(run: Run, system: System) -> LearnedOracle:
    oracle = LearnedOracle.load(run.result, system)
    in_format_1 = {"recipe": oracle.recipe, "seed": oracle.training.get("seed")}
    run.require_settings(oracle.training.get("settings", in_format_1))
    return oracle


def _dev_states(system: System, trees: Trees) -> StateBatch:
    envs: Any = gym.make_vec(
        "ParseEnv-v0", DEV_STATES, system=system, treebank=trees.select(trees.up_to(LONGEST_TREE)), mid_start=0.8
    )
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
    """Drives an agent's schedules, checks it on dev and saves it. `about` goes into the oracle's file."""

    model: Any

    def __init__(
        self,
        recipe: OracleRecipe,
        dev_states: StateBatch,
        clock: Clock,
        run: Run | None,
        about: dict[str, Any],
        report: ReportProgress | None,
    ) -> None:
        super().__init__()
        self.recipe, self.dev_states, self.clock, self.run = recipe, dev_states, clock, run
        self.about, self.report, self.progress = about, report, Progress()
        self.best: LearnedOracle | None = None

    def train(self, agent: AveragedDuelingDQN) -> LearnedOracle:
        recipe, run, system = self.recipe, self.run, self.dev_states.system
        agent.lr_schedule = lambda _: recipe.learning_rate(self._share_done())
        agent.exploration_schedule = lambda _: recipe.epsilon(self._share_done())
        if run is not None and run.is_stopped:
            self.progress = progress = restore_checkpoint(run, agent)
            self.best = None if progress.best_dev_loss is None else LearnedOracle.load(run.result, system)
            self.clock.add(progress.seconds / 60, progress.cpu_seconds / 60)
            agent.num_timesteps, agent._n_updates = progress.transitions, progress.updates
            agent.learning_starts += agent.num_timesteps
            agent.set_random_seed((self.about["seed"] + agent.num_timesteps) % 2**32)  # or it meets the same sentences
        # One call, and the callback ends it: SB3 would restart or stretch its own schedules if it were called in parts.
        agent.learn(2**62, self, log_interval=2**62, tb_log_name=system.name, reset_num_timesteps=False)
        if run is not None:
            run.finish()
        if self._share_done() == 1 and (done := self.progress.updates) < recipe.updates:
            notice(f"The time budget cut the oracle's training short, at {done:,} of {recipe.updates:,} updates.")
        assert self.best is not None
        return self.best

    def _share_done(self) -> float:
        return self.clock.share_done(self.progress.updates / self.recipe.updates)

    def _on_training_start(self) -> None:
        self._save_checkpoint()  # an unwritable `out` fails now, not after the training

    def _on_step(self) -> bool:
        progress, clock = self.progress, self.clock
        progress.updates, progress.transitions = self.model._n_updates, self.num_timesteps
        progress.seconds, progress.cpu_seconds, done = 60 * clock.minutes, 60 * clock.cpu_minutes, self._share_done()
        is_due = progress.updates - self._saved.updates >= self.recipe.updates_per_check
        is_late = clock.budget is not None and progress.seconds - self._saved.seconds > SECONDS_BETWEEN_CHECKS
        if is_due or is_late or done == 1:
            self._check()
        goes_on = done < 1 and progress.checks_since_best != self.recipe.patience
        if self.report is not None:
            best = "" if progress.best_dev_loss is None else f", {progress.best_dev_loss:.3f} arcs lost a dev state"
            self.report(done if goes_on else 1, f"{progress.updates} updates{best}")
        return goes_on

    def _check(self) -> None:
        progress, oracle = self.progress, self.model.to_oracle().with_half_precision()
        loss, best = dev_loss(oracle, self.dev_states), progress.best_dev_loss
        progress.checks_since_best = 0 if best is None or loss < best else progress.checks_since_best + 1
        # Without early stopping the latest oracle is kept: dev loss bottoms out long before the costs are learned.
        if self.recipe.patience is None or best is None or loss <= best:
            progress.best_dev_loss, self.best, oracle.recipe = loss, oracle, self.recipe.name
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
