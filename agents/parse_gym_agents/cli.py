"""`parse-gym oracle train`."""

from pathlib import Path
from typing import Annotated

import typer

from parse_gym.cli import options
from parse_gym.cli.console import console, progress_bar
from parse_gym.cli.options import Recipe


def train(
    files: Annotated[
        list[str] | None,
        typer.Argument(help="CoNLL-U files, folders or UD names, pooled. By default, generated trees."),
    ] = None,
    *,
    out: Annotated[Path, typer.Option(help="The oracle file to write.")] = Path("oracle.safetensors"),
    system: options.SystemOption = "swap",
    recipe: options.RecipeOption = Recipe.tuned,
    size: options.SizeOption = options.Size.base,
    dev: Annotated[str | None, typer.Option(help="Trees to check on; the paper recipe stops early by them.")] = None,
    updates: Annotated[int | None, typer.Option(min=1, help="Mini-batches to train on, if not the recipe's.")] = None,
    minutes: options.MinutesOption = None,
    resume: options.ResumeOption = False,
    overwrite: options.OverwriteOption = False,
    skip_invalid: options.SkipInvalidOption = False,
    tensorboard: options.TensorboardOption = None,
    seed: options.SeedOption = 0,
    threads: options.ThreadsOption = 1,
    device: options.DeviceOption = "cpu",
) -> None:
    """Learn a dynamic oracle for a transition system."""
    from parse_gym.cli.treebanks import load_gold
    from parse_gym.transitions.system import load_system

    chosen = load_system(system)
    treebank = load_gold(files, skip_invalid) if files else None
    dev_treebank = load_gold(dev, skip_invalid) if dev else None

    from parse_gym_agents.training import train_oracle  # slow to import, so bad input is refused first

    with progress_bar(f"oracle for {chosen.name}") as progress:
        oracle = train_oracle(
            chosen,
            treebank,
            dev=dev_treebank,
            pool=len(files or ()) != 1,
            recipe=recipe.value,
            size=size.value,
            seed=seed,
            updates=updates,
            minutes=minutes,
            out=out,
            resume=resume,
            overwrite=overwrite,
            threads=threads,
            device=device,
            tensorboard=tensorboard,
            progress=progress,
        )
    console.print(f"Wrote {out}, an oracle of {oracle.training['updates']} updates.")
