"""How good and how fast the oracles are."""

from pathlib import Path
from statistics import fmean

from parse_gym.escaping import markdown_text

from .section import Section, load_json, table_section

QUALITY = "python benchmarks/oracle_quality.py {} work"
POOLED = "all", "up to 20 words"


def rates(figures: dict) -> list[str]:
    return [f"{figures[key]:.3f}%" for key in ("suboptimal_percent", "baseline_suboptimal_percent")]


def shipped(results: Path) -> Section:
    rows = []
    for system, own in (load_json(results / "oracle_shipped.json") or {}).items():
        worst = max((name for name in own if name not in POOLED), key=lambda name: own[name]["suboptimal_percent"])
        rows.append([f"`{system}`", *rates(own["all"]), f"{rates(own[worst])[0]} ({markdown_text(worst)})"])
        rows[-1] += [
            f"{own['all']['mean_cost_error']:.3f}",
            *(f"{own[key]['coverage_percent']:.2f}%" for key in POOLED),
        ]
    about = (
        "Each oracle plays the test sets of 22 treebanks with 15% random moves, and the exact oracle judges its "
        "choice in about 400,000 of those states. With a swap most moves are free, so there the cost error says more "
        "than the share of suboptimal choices."
    )
    header = ["System", "Suboptimal choices", "Baseline", "On the worst treebank", "Cost error, arcs", "Coverage"]
    return table_section(
        "The shipped oracles", QUALITY.format("shipped"), about, [*header, "Coverage up to 20 words"], rows
    )


def lazy(results: Path) -> Section:
    stored = load_json(results / "oracle_lazy.json") or {}
    rows = [[f"`{system}`", *rates(own), f"{own['coverage_percent']:.2f}%"] for system, own in stored.items()]
    about = (
        "Here the states come from the exact oracle's noisy play on sentences of up to 15 words. That player shifts\n"
        "whenever a shift is free, and so gets into deep, scrambled stacks."
    )
    header = ["System", "Suboptimal choices", "Baseline", "Coverage"]
    return table_section("In another player's states", QUALITY.format("lazy"), about, header, rows)


def invented(results: Path) -> Section:
    rows = [
        [f"[{name}](../benchmarks/systems/{name}.toml)", f"{own['cpu_minutes']:.1f}", *rates(own)]
        + [f"{own[key]:.1f}%" for key in ("coverage_percent", "derivable_percent")]
        for name, own in (load_json(results / "oracle_invented.json") or {}).items()
    ]
    about = "Each oracle was trained with the default options, and judged in 20,000 states of its own noisy play."
    header = ["System", "CPU minutes", "Suboptimal choices", "Baseline", "Coverage", "Derivable trees"]
    return table_section("Systems from TOML files", QUALITY.format("invented"), about, header, rows)


def paper(results: Path) -> Section:
    stored = load_json(results / "oracle_paper.json") or {"treebanks": {}}
    rows = [
        [
            markdown_text(name),
            *(f"{own[key]['suboptimal_percent']:.2f}%" for key in ("paper", "paper, projective trees")),
        ]
        for name, own in stored["treebanks"].items()
    ]
    about = (
        "The paper's `hybrid` oracle is suboptimal in 0.53% of the states that a statically taught parser reaches on "
        "dev sets. This is the same test of an oracle of our `paper` recipe, which learned from the non-projective "
        "trees of 11 training sets and from generated ones. The paper's exact oracle holds only on projective trees, "
        "so those have a column of their own."
    )
    if gaps := [own["return_by_cost"] for own in stored["treebanks"].values()]:
        one, two, three = (f"{fmean(own[cost] for own in gaps):.1f}" for cost in "123")
        about += (
            "\n\nIts margins are differences in the paper's return, and so are not on the exact oracle's scale. Moves "
            f"that cost one, two and three arcs trail the best move by {one}, {two} and {three} on average."
        )
    header = ["Treebank", "Suboptimal choices", "On projective trees"]
    return table_section("The paper's recipe", QUALITY.format("paper"), about, header, rows)


def speed(results: Path) -> Section:
    stored = load_json(results / "oracle_speed.json") or {"times_cartpole": {}}
    rows = [[f"`{name}`", *(f"{one:.1f}×" for one in own.values())] for name, own in stored["times_cartpole"].items()]
    about = "States priced a second on one core, in batches of 1,024, as a ratio to CartPole's steps in the same run."
    for system, sizes in stored.get("by_length", {}).items():
        times = ", ".join(f"{own['microseconds_a_state']:g} µs at {int(words):,} words" for words, own in sizes.items())
        about += f"\nIn `{system}`, one state takes {times}."
    header = ["System", "Generated trees", "Hungarian"]
    return table_section("Speed", "python benchmarks/oracle_speed.py", about, header, rows)


def reach(results: Path) -> Section:
    stored = load_json(results / "exact_reach.json") or {}
    systems = {name: own for name, own in stored.items() if isinstance(own, dict) and "1-20" in own}
    rows = [
        [f"`{name}`", *(f"{one['solved_percent']:g}% in {one['ms_per_state']:g} ms" for one in own.values())]
        for name, own in systems.items()
    ]
    about = (
        "Test sentences of five treebanks are played by the static oracle's rules, with 15% random moves. Each cell "
        "has the share of states that are solved within the default budget, and the mean time for a state, failures "
        "included. The results file also has all the invented systems of five moves."
    )
    header = ["System", *(f"{span} words" for span in next(iter(systems.values()), []))]
    return table_section("The reach of the exact oracle", "python benchmarks/exact_reach.py", about, header, rows)
