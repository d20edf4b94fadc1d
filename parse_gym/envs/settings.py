"""An env's arguments as attributes. Setting one takes effect or raises, and is never ignored."""

from typing import Any

from parse_gym.envs.task import Task


class _Setting:
    """Reads the task's attribute of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: Any, owner: type | None = None) -> Any:
        return self if env is None else getattr(env.task, self.name)


class Live(_Setting):
    def __set__(self, env: Any, value: Any) -> None:
        env.task.change(**{self.name: value})


class Fixed(_Setting):
    def __set__(self, env: Any, value: Any) -> None:
        live = ", ".join(name for name, setting in vars(Settings).items() if isinstance(setting, Live))
        raise AttributeError(f"{self.name} is fixed when an env is made, so make a new one. These can change: {live}")


class Settings:
    """What both envs show of their task."""

    task: Task
    max_length, mid_start, max_illegal, on_illegal = Live(), Live(), Live(), Live()
    system, treebank, reward, features, observer, expert, infos = (Fixed() for _ in range(7))
    vocabulary, lookahead, labels, action_names = (Fixed() for _ in range(4))

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each bit of the observation, or of each slot if it is made of tokens."""
        task = self.task
        return getattr(task.observer, "slots", ()) if task.features is None else task.features.names
