"""Which code is running."""

import subprocess
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from parse_gym_pipeline.experiment.cells import digest

PACKAGES = ("parse_gym", "parse_gym_agents", "parse_gym_parser", "parse_gym_pipeline")


@cache  # a process goes on running what it imported, whatever happens to the files
def code_version() -> dict[str, str | None]:
    folders = [Path(str(files(package))) for package in PACKAGES]
    sources = b"".join(path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py")))
    return {"version": version("parse-gym"), "commit": _commit(folders[0].parent), "sources": digest(sources)}


def _commit(checkout: Path) -> str | None:
    if not (checkout / ".git").exists():
        return None
    try:
        command = ["git", "-C", str(checkout), "rev-parse", "--short", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
