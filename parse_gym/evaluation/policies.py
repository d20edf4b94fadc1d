"""Calling a user's policy, whatever its kind, and finding the task that it was made for."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from parse_gym.envs.task import TOKENS, Task, WordsTask, described_task
from parse_gym.errors import ParseGymError
from parse_gym.observations.features import MODULES
from parse_gym.observations.observer import map_arrays
from parse_gym.transitions.state import as_actions
from parse_gym.transitions.system import System, SystemLike, load_system

Choose = Callable[[Any, np.ndarray], np.ndarray]
"""From a batch of observations and their boolean masks to one action each."""

MASK_PARAMETERS = ("action_masks", "action_mask", "masks", "mask")


def as_chooser(policy: Any) -> Choose:
    """For anything with Stable-Baselines3's `predict`, a torch module or a function."""
    if callable(getattr(policy, "predict", None)):
        keywords = ["action_masks"] if "action_masks" in inspect.signature(policy.predict).parameters else []
        return lambda observations, masks: _actions(
            policy.predict(observations, deterministic=True, **dict.fromkeys(keywords, masks))[0], masks
        )
    if not callable(policy) or inspect.isclass(policy):
        kinds = "an Oracle, a function, a torch module or a policy with `predict`"
        raise TypeError(f"expected {kinds}, not {type(policy).__name__}")
    torch: Any = sys.modules.get("torch")  # if the policy is a module, its maker has imported torch
    if torch is not None and isinstance(policy, torch.nn.Module):
        call = _with_masks(policy, policy.forward)
        return lambda observations, masks: _actions(_run_module(torch, policy, call, observations, masks), masks)
    call = _with_masks(policy, policy)
    return lambda observations, masks: _actions(call(observations, masks), masks)


def _with_masks(policy: Any, signed: Any) -> Callable[[Any, Any], Any]:
    """The masks go to a parameter that is named for them, or to a second one that needs a value."""
    _, *others = inspect.signature(signed).parameters.values()
    for index, one in enumerate(others):
        if one.kind is one.KEYWORD_ONLY or one.default is not one.empty:
            if one.name in MASK_PARAMETERS:
                return lambda observations, masks, name=one.name: policy(observations, **{name: masks})  # type: ignore[misc]
        elif index == 0 and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            return policy
    return lambda observations, masks: policy(observations)


def _run_module(torch: Any, module: Any, call: Callable[[Any, Any], Any], observations: Any, masks: np.ndarray) -> Any:
    like = next(module.parameters(), torch.zeros(()))

    def as_tensor(array: np.ndarray) -> Any:
        is_category = array.dtype.kind in "iu" and array.itemsize > 1  # embeddings take integers, and all else floats
        return torch.as_tensor(array).to(like.device, torch.long if is_category else like.dtype)

    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            return call(map_arrays(as_tensor, observations), torch.as_tensor(masks, device=like.device))
    finally:
        for part, mode in modes.items():
            part.training = mode


def _actions(result: Any, masks: np.ndarray) -> np.ndarray:
    """A policy gives actions, or a score for every action, of which the best legal one is taken."""
    array = result.numpy(force=True) if hasattr(result, "detach") else np.asarray(result)
    if array.shape == masks.shape:
        scores = np.where(masks, np.maximum(array.astype(float), np.finfo(float).min), -np.inf)
        if np.isnan(scores).any():
            raise ParseGymError("the policy gave a legal action the score NaN")
        return scores.argmax(axis=1)
    if array.shape != masks.shape[:1]:
        raise ParseGymError(
            f"a policy is given a batch of observations, here {len(masks)}, and must give an action for each or "
            f"scores of shape {masks.shape}, not {array.shape}"
        )
    return as_actions(array, len(masks))


def task_for(policy: Any, system: SystemLike | None, features: str | None, env: Any, is_toy: bool) -> Task:
    """The task of the env, or else the one that our agent remembers, or else the one that fits the policy's spaces.

    `is_toy` says that no treebank is named, so that a policy which sees words may be taken to know the toy's.
    """
    description = getattr(policy, "task", None)
    description = description if isinstance(description, Mapping) else None
    if env is not None:
        task = getattr(getattr(env, "unwrapped", None), "task", None)
        if not isinstance(task, Task):
            raise ParseGymError("env must be a parse-gym environment from gym.make or gym.make_vec")
        if features is not None:
            raise ParseGymError("give features or env, not both")
        if description is not None and description.get("words") != task.description().get("words"):
            raise ParseGymError("the env has another vocabulary, lookahead or labels than this agent learned with")
    elif description is not None and features in (None, description["features"]):
        if description.get("wrapped"):
            raise ParseGymError("this agent learned under an observation wrapper: give an env that has it as env=")
        task = described_task(dict(description))
    elif system is None:
        raise ParseGymError("name the system that this policy plays, such as system='swap', or give its env=")
    else:
        task = _fitting_task(policy, load_system(system), features, is_toy)
    if system is not None and (named := load_system(system)).effects != task.system.effects:
        owner = "this agent" if env is None else "the env"
        raise ParseGymError(f"{owner} plays the system {task.system.name}, not {named.name}")
    if description is not None and (own := System.from_dict(description["system"])).effects != task.system.effects:
        raise ParseGymError(f"this agent plays the system {own.name}, not {task.system.name}")
    if env is not None and not _fits(policy, getattr(env, "single_observation_space", env.observation_space), task):
        raise _misfit(policy, "this env")
    return task


def _fitting_task(policy: Any, system: System, features: str | None, is_toy: bool) -> Task:
    if features is not None:
        tasks = [Task(system, [[0]], features=features)]
    else:
        tasks = []
        for name in [*MODULES, TOKENS]:
            with suppress(ParseGymError):  # a set may not serve this system
                tasks.append(Task(system, [[0]], features=name))
        space = getattr(policy, "observation_space", None)
        if is_toy and isinstance(space, spaces.Dict):
            tasks += [WordsTask(system, labels=labels) for labels in (False, True)]
    for task in tasks:
        if _fits(policy, task.spaces()[0], task):
            return task
    raise _misfit(policy, f"the system {system.name}, or needs its env as env=")


def _fits(policy: Any, space: spaces.Space, task: Task) -> bool:
    seen, actions = getattr(policy, "observation_space", space), len(task.action_names)
    sees_alike = seen is None or (seen == space if space.shape is None else seen.shape == space.shape)
    return sees_alike and getattr(getattr(policy, "action_space", None), "n", actions) == actions


def _misfit(policy: Any, task: str) -> ParseGymError:
    actions, space = (getattr(policy, name, None) for name in ("action_space", "observation_space"))
    return ParseGymError(f"this policy was not made for {task}: it acts in {actions}, and observes {space}")
