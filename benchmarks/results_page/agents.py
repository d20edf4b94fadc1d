"""RL and imitation agents."""

from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from matplotlib.figure import Figure

from parse_gym.escaping import markdown_text
from parse_gym.tables import markdown_table
from parse_gym_pipeline.bench.report import Report, mean_and_error
from parse_gym_pipeline.bench.store import RunStore
from parse_gym_pipeline.experiment.plot import MEAN_COLOUR, OVERALL_COLOUR, as_svg
from parse_gym_pipeline.experiment.reports import MISSING

from .section import NOT_RUN, Section, command, load_json, load_runs, table_section


def _grouped(runs: list[dict], key: str) -> dict[str, list[dict]]:
    groups: dict[str, list[dict]] = {}
    for run in runs:
        groups.setdefault(run[key], []).append(run)
    return groups


def ladder(results: Path) -> Section:
    title, path = "The ladder", "images/ladder.svg"
    begun = _grouped(RunStore(results / "ladder" / "runs.json").runs(), "agent")
    finished = {agent: own for agent, own in begun.items() if len(own) == max(map(len, begun.values()))}
    runs = [run for own in finished.values() for run in own]
    parts = [command(f"parse-gym bench {' '.join(finished)} --out benchmarks/results/ladder")]
    if not runs:
        return Section(title, [*parts, f"{NOT_RUN.capitalize()}."])
    report, hours = Report(runs), sum(run["cpu_seconds"] for run in runs) / 3600
    parts += [
        f"[The benchmark](bench.md) describes the levels and the agents. These runs took {hours:.1f} CPU hours.",
        report.markdown().rstrip(),
        f"![Each agent's excess loss on each level]({path})",
    ]
    return Section(title, parts, plots={path: report.svg})


def imitation(results: Path) -> Section:
    runs, rows = load_runs(results / "imitation_words.json", "system", "learner"), []
    for (system, name), own in runs.items():
        cloned = {run["seed"]: run["test_uas"] for run in runs[system, "BehaviourCloning"]}
        gains = [run["test_uas"] - cloned[run["seed"]] for run in own]
        scores = (mean_and_error([run[key] for run in own], 2) for key in ("dev_uas", "test_uas"))
        rows.append([f"`{system}`", f"`{name}`", *scores, mean_and_error(gains, 2) if any(gains) else MISSING])
    about = (
        "The word environment on Hungarian, with gold tags, where the agent sees one word of the buffer. All learners\n"
        "have the same network and number of steps. These are means ± 95% intervals over three seeds."
    )
    header = ["System", "Learner", "Dev UAS", "Test UAS", "Test gain over cloning"]
    return table_section("Imitation on real words", "python benchmarks/imitation_words.py", about, header, rows)


def simple_players(results: Path) -> Section:
    rows = [
        [
            name.capitalize(),
            f"{own['excess_loss_percent']:.1f}",
            f"{own['wrong_heads_percent']:.1f}",
            f"{own['mean_regret']:.3f}",
        ]
        for name, own in (load_json(results / "fair_score.json") or {}).items()
    ]
    about = "Players that have learned nothing, in `swap` on generated trees. Mean regret ranks them wrongly."
    header = ["Player", "Excess loss, %", "Wrong heads from the start, %", "Mean regret"]
    return table_section("Simple players", "python benchmarks/fair_score.py", about, header, rows)


def env_speed(results: Path) -> Section:
    columns = {"single": "One env", "batched": "1,024 envs", "reusing": "With `copy=False`", "words": "1,024 word envs"}
    stored = load_json(results / "env_speed.json") or {}
    cartpole = stored.pop("cartpole_steps_per_second", 0)
    rows = [[f"`{name}`", *(f"{own[f'{key}_to_cartpole']:.1f}×" for key in columns)] for name, own in stored.items()]
    about = (
        "Steps a second on one core, with observations and resets, as ratios to `CartPole-v1`.\n"
        f"That made {cartpole:,} steps a second in the same run."
    )
    header = ["System", *columns.values()]
    return table_section("The speed of the environments", "python benchmarks/env_speed.py", about, header, rows)


def ablations(results: Path) -> Section:
    title, store, path = "DQNs and ablations", RunStore(results / "rl_curves.json"), "images/rl-curves.svg"
    parts, runs = [command("python benchmarks/rl_curves.py")], _grouped(store.runs(stage="equal steps"), "agent")
    if not runs:
        return Section(title, [*parts, f"{NOT_RUN.capitalize()}."])
    longer = {
        f"{name}, for as long as ours": own for name, own in _grouped(store.runs(stage="equal time"), "agent").items()
    }
    rows = []
    for name, own in (runs | longer).items():
        last = [run["curve"][-1] for run in own]
        costs = (f"{fmean(point[key] for point in last):,.0f}" for key in ("steps", "cpu_seconds"))
        rows.append([markdown_text(name), mean_and_error([point["excess_loss_percent"] for point in last], 2), *costs])
    parts += [
        "On `ParseEnv-Swap-v0`, with synthetic trees. Our DQN and Stable-Baselines3's have the same sizes, and each\n"
        "takes the best of the same four settings of learning rate and discount, by one run on dev trees. The\n"
        f"ablations take ours. These are means ± 95% intervals over {len(own)} seeds.",
        markdown_table(["Agent", "Excess loss, %", "Steps", "CPU seconds"], rows),
        f"![Each agent's excess loss as its training goes on]({path})",
    ]
    return Section(title, parts, plots={path: partial(as_svg, partial(_draw_curves, runs))})


def _draw_curves(runs: dict[str, list[dict]]) -> Figure:
    """One panel for each rival of the first agent."""
    ours, *rivals = runs
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    panels = figure.subplots(1, max(len(rivals), 1), sharex=True, sharey=True, squeeze=False).ravel()
    for panel, rival in zip(panels, rivals, strict=False):
        for name, colour in (ours, MEAN_COLOUR), (rival, OVERALL_COLOUR):
            steps = [point["steps"] / 1000 for point in runs[name][0]["curve"]]
            losses = np.array([[point["excess_loss_percent"] for point in run["curve"]] for run in runs[name]])
            panel.semilogy(steps, losses.mean(axis=0), ".-", color=colour, label=name)
            panel.fill_between(steps, losses.min(axis=0), losses.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        panel.yaxis.set_major_formatter("{x:g}")
        panel.legend(frameon=False, fontsize=8)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Thousands of steps", fontsize=10)
    figure.supylabel("Excess loss, %: mean and range", fontsize=10)
    return figure
